//! The business checks on a new version of a task.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use serde_json::Value;

use crate::json::equality::same_or_both_missing;
use crate::{Pointer, Policy};

/// A rule that a version breaks.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Breach {
    #[error("{0} must never change")]
    Immutable(Pointer),
    #[error("the task has the final status {0:?}, which allows no further change")]
    Final(String),
    #[error("the status cannot go from {from:?} to {to:?}")]
    Transition { from: String, to: String },
    #[error("{path} is required in the status {status:?}")]
    Required { path: Pointer, status: String },
}

/// How far apart two versions may be.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Steps {
    One,
    /// A follower does not see every version of the master.
    Any,
}

impl Breach {
    pub fn code(&self) -> &'static str {
        match self {
            Self::Immutable(_) => "immutable_field",
            Self::Final(_) => "task_final",
            Self::Transition { .. } => "transition_not_allowed",
            Self::Required { .. } => "field_required",
        }
    }
}

impl Policy {
    pub(crate) fn status(&self, document: &Value) -> Option<String> {
        label(self.shape.status.get(document)?)
    }

    pub(crate) fn task_type(&self, document: &Value) -> Option<String> {
        label(self.shape.task_type.get(document)?)
    }

    pub(crate) fn is_final(&self, status: &str) -> bool {
        self.final_statuses.iter().any(|last| last.eq_ignore_ascii_case(status))
    }

    pub(crate) fn check_not_final(&self, document: &Value) -> Result<(), Breach> {
        self.status(document).filter(|status| self.is_final(status)).map_or(Ok(()), |status| Err(Breach::Final(status)))
    }

    pub(crate) fn check(&self, before: Option<&Value>, after: &Value, steps: Steps) -> Result<(), Breach> {
        if let Some(before) = before {
            self.check_identity(before, after)?;
            self.check_transition(before, after, steps)?;
        }
        let Some(status) = self.status(after) else { return Ok(()) };
        let required = listed(&self.required, &status).unwrap_or_default();
        let missing = required.iter().find(|path| path.get(after).is_none_or(Value::is_null));
        missing.map_or(Ok(()), |path| Err(Breach::Required { path: path.clone(), status }))
    }

    /// A connection or type that has no value yet may get one.
    pub(crate) fn check_identity(&self, before: &Value, after: &Value) -> Result<(), Breach> {
        let changed = self.shape.connection.iter().chain([&self.shape.task_type]).find(|path| {
            let before = path.get(before).filter(|value| !value.is_null());
            before.is_some() && !same_or_both_missing(before, path.get(after))
        });
        changed.map_or(Ok(()), |path| Err(Breach::Immutable(path.clone())))
    }

    /// The statuses to which a write may set a task that has this one. `None` if the link allows any.
    pub fn statuses_after(&self, status: &str) -> Option<&[String]> {
        if self.is_final(status) { Some(&[]) } else { listed(&self.transitions, status) }
    }

    /// Every status that the link's settings name.
    pub fn known_statuses(&self) -> BTreeSet<&String> {
        let moves = self.transitions.iter().flat_map(|(from, to)| to.iter().chain([from]));
        moves.chain(&self.final_statuses).chain(self.required.keys()).collect()
    }

    /// The statuses on the shortest way from one to the other, if that takes more than one step.
    pub(crate) fn statuses_between(&self, from: &str, to: &str) -> Vec<String> {
        let (mut seen, mut ways) = (BTreeSet::new(), VecDeque::from([Vec::<String>::new()]));
        while let Some(way) = ways.pop_front() {
            let status = way.last().map_or(from, String::as_str);
            let is_final = self.is_final(status);
            match listed(&self.transitions, status) {
                _ if is_final => {}
                Some(next) if !next.iter().any(|status| status.eq_ignore_ascii_case(to)) => {
                    let unseen = next.iter().filter(|status| seen.insert(*status));
                    ways.extend(unseen.map(|status| [&way[..], std::slice::from_ref(status)].concat()));
                }
                _ => return way,
            }
        }
        Vec::new()
    }

    fn check_transition(&self, before: &Value, after: &Value, steps: Steps) -> Result<(), Breach> {
        let Some(from) = self.status(before) else { return Ok(()) };
        let to = self.status(after).unwrap_or_default();
        let mut seen = BTreeSet::new();
        let mut frontier = vec![from.as_str()];
        while let Some(status) = frontier.pop() {
            let is_final = self.is_final(status);
            let next = match listed(&self.transitions, status) {
                Some(next) => next,
                None if is_final && status != from => &[],
                None => return Ok(()),
            };
            if status.eq_ignore_ascii_case(&to) || next.iter().any(|status| status.eq_ignore_ascii_case(&to)) {
                return Ok(());
            }
            frontier.extend(next.iter().map(String::as_str).filter(|next| steps == Steps::Any && seen.insert(*next)));
        }
        Err(Breach::Transition { from, to })
    }
}

fn listed<'a, T>(by_status: &'a BTreeMap<String, Vec<T>>, status: &str) -> Option<&'a [T]> {
    by_status.iter().find(|(key, _)| key.eq_ignore_ascii_case(status)).map(|(_, list)| list.as_slice())
}

pub(crate) fn label(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(crate::history::clip(text, 128)),
        Value::Number(number) => Some(crate::history::clip(number.as_str(), 128)),
        _ => None,
    }
}
