//! The preconditions of a request (RFC 9110, section 13).

use super::WriteRefusal;

pub struct Preconditions {
    pub if_match: Option<String>,
    pub if_none_match: Option<String>,
}

impl Preconditions {
    /// A write must say what it expects to find, so that none overwrites another by accident.
    pub fn require(&self, may_create: bool) -> Result<(), WriteRefusal> {
        if self.if_match.is_some() || (may_create && self.if_none_match.as_deref() == Some("*")) {
            return Ok(());
        }
        let create = if may_create { ", or `If-None-Match: *` to create the task" } else { "" };
        let detail =
            format!("a write needs `If-Match` with the task's ETag, `If-Match: *` to win whatever it is{create}");
        Err(WriteRefusal::PreconditionMissing(detail))
    }

    /// Whether the caller has this version already.
    pub fn is_known(&self, current: &str) -> bool {
        let weakly = |tag: &str| tag == "*" || tag.trim_start_matches("W/") == current;
        self.if_none_match.as_deref().is_some_and(|list| tags(list).any(weakly))
    }

    /// Whether `If-Match`, if there is one, names this version.
    pub fn expects(&self, current: &str) -> bool {
        self.if_match.as_deref().is_none_or(|list| tags(list).any(|tag| tag == "*" || tag == current))
    }

    /// `current` is `None` if there is no such task.
    pub fn check_write(&self, current: Option<&str>) -> Result<(), WriteRefusal> {
        let failure = match (self.if_match.as_deref(), current) {
            (Some(_), None) => "there is no such task: create it with PUT and `If-None-Match: *`",
            (Some(list), Some(current)) if !self.expects(current) => mismatch(list),
            (_, Some(current)) if self.is_known(current) => "the task exists already",
            _ => return Ok(()),
        };
        Err(WriteRefusal::PreconditionFailed(failure))
    }
}

/// No ETag of ours has a comma, so one that does may be split without harm.
fn tags(list: &str) -> impl Iterator<Item = &str> {
    list.split(',').map(str::trim)
}

fn mismatch(list: &str) -> &'static str {
    if tags(list).any(|tag| tag.starts_with("W/")) {
        "a weak ETag (W/) never matches in If-Match: send it without the W/, which a proxy may have added"
    } else if !list.contains('"') {
        "an ETag matches only with its quotation marks: send it exactly as you got it"
    } else {
        "the task has changed since you saw it: read it, and write again"
    }
}
