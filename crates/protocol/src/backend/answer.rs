//! What a backend's answers prove.

use serde_json::Value;

use super::{Reading, text};
use crate::delivery::{Body, CallResult, Proof, Verdict};

/// A search that gives so many records of others may have had no room for ours.
const MAX_FOREIGN_HITS: usize = 20;

#[derive(Clone, Debug, PartialEq)]
pub enum UpdateOutcome {
    /// With the record, if the answer has it. Only the read-back proves which fields took.
    Taken(Option<Reading>),
    /// The record has changed since it was read, or the backend says so.
    Conflict(CallResult),
    Refused(CallResult),
    /// It may have had its effect, or may yet.
    Lost(CallResult),
    /// It has had no effect, and may pass later.
    NotSent(CallResult),
}

#[derive(Clone, Debug, PartialEq)]
pub enum ReadFailure {
    /// The backend answers, and does not show this record.
    Absent(String),
    Failed(CallResult),
}

/// What a search for our key has found.
#[derive(Clone, Debug, Default)]
pub struct Hits {
    ours: Vec<String>,
    foreign: usize,
    /// Some hit shows no key at all, or no id.
    is_blind: bool,
}

impl UpdateOutcome {
    /// `outcome` has the verdict that any follow-up's answer would get.
    pub fn of(outcome: CallResult, is_conflict: bool, record: Option<Reading>) -> Self {
        match (outcome.verdict, outcome.status) {
            (Verdict::Done, _) => Self::Taken(record),
            _ if is_conflict => Self::Conflict(outcome),
            // Many applications redirect to what they have just saved.
            (_, Some(300..=399)) => Self::Lost(outcome),
            // Neither says anything of the fields: the credentials or the settings are at fault.
            (Verdict::Refused, None | Some(401)) | (Verdict::Unavailable, _) => {
                Self::NotSent(CallResult { verdict: Verdict::Unavailable, ..outcome })
            }
            (Verdict::Refused, _) => Self::Refused(outcome),
            _ => Self::Lost(outcome),
        }
    }

    /// For an update of a record that is just as it was at the last conflict. Some backends also answer 409 to a
    /// value, such as a day that is fully booked.
    pub fn of_unchanged_record(self) -> Self {
        match self {
            Self::Conflict(answer) if answer.status.is_some_and(|status| status != 412) => {
                Self::Refused(CallResult { verdict: Verdict::Refused, ..answer })
            }
            outcome => outcome,
        }
    }
}

impl ReadFailure {
    /// For an answer that does not hold the record. `is_listed` says that it is an empty list.
    pub fn of(outcome: CallResult, body: Option<&Body>, is_listed: bool) -> Self {
        let status = outcome.status.unwrap_or_default();
        let is_missing = status == 404
            && body.is_some_and(|it| Proof::of_lookup(status, it, None, false).verdict == Verdict::NotFound);
        match status {
            _ if is_listed => Self::Absent("the backend lists no such record".to_owned()),
            _ if is_missing || matches!(status, 403 | 410) => Self::Absent(format!("the backend answers {status}")),
            _ => Self::Failed(CallResult { verdict: Verdict::Unavailable, ..outcome }),
        }
    }
}

impl Hits {
    pub fn is_key(key: &str, shown: &Value) -> bool {
        let plain = |key: &str| text::gist(key).to_uppercase();
        plain(&super::spelled(shown)) == plain(key)
    }

    /// A search can match loosely, or ignore its filter. So only a hit that holds the very key is ours.
    pub fn add(&mut self, key: &str, shown: Option<&Value>, reference: Option<String>) {
        let is_ours = shown.is_some_and(|shown| Self::is_key(key, shown));
        self.is_blind |= shown.is_none() || (is_ours && reference.is_none());
        match reference.filter(|_| is_ours) {
            Some(reference) if !self.ours.contains(&reference) => self.ours.push(reference),
            Some(_) => {}
            None => self.foreign += 1,
        }
    }

    pub fn has_foreign(&self) -> bool {
        self.foreign > 0
    }

    /// `is_whole` says that the last page has been read; `None` if the request has no paging. `may_exist` says that an
    /// earlier request may have made the record, so that only a search without a flaw proves that there is none.
    pub fn verdict(mut self, is_whole: Option<bool>, may_exist: bool) -> CallResult {
        let flaw = match is_whole.unwrap_or(self.foreign < MAX_FOREIGN_HITS) {
            false => Some("the search gives so many other records that ours may be among the rest"),
            true => self.is_blind.then_some("the search gives records without their key or their id"),
        };
        match (self.ours.pop(), self.ours.pop(), flaw.filter(|_| may_exist)) {
            (Some(one), Some(other), _) => CallResult::new(
                Verdict::Refused,
                format!("both {other} and {one} have the key: resolve this with the id of the right one"),
            ),
            (reference @ Some(_), ..) => CallResult { reference, ..CallResult::new(Verdict::Done, "") },
            (None, _, Some(flaw)) => CallResult::new(Verdict::Refused, flaw),
            (None, _, None) => CallResult::new(Verdict::NotFound, ""),
        }
    }
}
