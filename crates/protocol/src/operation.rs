//! A write of the backend, from its acceptance to its end.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::history::clip;
use crate::json::change::Change;
use crate::json::compact::{self, compact_copy};
use crate::{Count, OperationId, Pointer, Shape};

const MAX_REFUSAL_CHARS: usize = 2000;
/// A value of the master is large from this many bytes of JSON, and then not copied into each operation.
const LARGE_VALUE_BYTES: usize = 2000;
const EXCERPT_CHARS: usize = 200;
/// With these two, an operation's record stays within the first kilobyte, by which its writes are billed.
const MAX_CHANGES_SHOWN: usize = 5;
const MAX_CHANGE_CHARS: usize = 60;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum OperationState {
    #[default]
    Pending,
    /// Every change took.
    Confirmed,
    /// The peer refused.
    Rejected,
    /// Some change did not take, or was undone at once.
    Overruled,
    Cancelled,
}

/// How an operation stands.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    pub state: OperationState,
    pub reason: Option<String>,
    pub clarification: Option<String>,
    /// Whether it was judged by the master's own copy, and not by a SYNC alone.
    pub verified: bool,
    /// The changes that did not take.
    pub differences: Vec<Difference>,
    /// The values that took, and that the master holds in another form.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub adjustments: Vec<Difference>,
}

/// A value of ours beside the master's. A missing value is `null`. Clones share both, since they can be large.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Difference {
    pub path: Pointer,
    #[serde(deserialize_with = "compact::shared_value")]
    pub ours: Arc<Value>,
    #[serde(deserialize_with = "compact::shared_value")]
    pub theirs: Arc<Value>,
    /// If `theirs` is only the beginning of a large value: the operation whose difference at this path has all of it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub theirs_in: Option<OperationId>,
}

/// One thing that a write changes, for a person to tell it from others.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct WrittenChange {
    pub path: String,
    /// The beginning of the new value, of a comment's words, or of a file's name. `None` for a removal.
    pub value: Option<String>,
}

/// What a SYNC says of a version that failed validation.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Refusal {
    pub reason: String,
    pub clarification: Option<String>,
}

/// An operation that has not ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Operation {
    pub id: OperationId,
    /// The task's serial number when it was written.
    pub serial: u64,
    /// Those that the master does not hold yet.
    pub changes: Vec<Change>,
    /// The size of the changes as JSON.
    pub bytes: usize,
    /// Where it changes the task, for the first few places.
    pub paths: Vec<Pointer>,
    /// The [`Shape::marks`] of its first few comments and attachments, if it may mend a lost one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub added: Vec<u64>,
    pub test: bool,
    /// It makes the task.
    pub creates: bool,
    /// A person has written again what another operation had lost, and that loss has ended for it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub repeats_loss: bool,
    /// A pending operation that must be confirmed before this one is offered.
    pub depends_on: Option<OperationId>,
    /// It was in a refused offer with others, so it gets an offer of its own.
    pub alone: bool,
    /// How many accepted offers did not bring it about.
    #[serde(rename = "misses")]
    pub accepted_offers: u32,
    /// The count of the first offer in which the peer fetched it.
    pub fetched_in: Option<Count>,
    /// It has been reported as overruled, and stays only to carry its comments and attachments.
    pub reported: bool,
    /// On a master: the version that it made.
    pub version: Option<Count>,
    /// The values that have taken so far, and that the master holds in another form.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub adjustments: Vec<Difference>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub doubt: Option<Doubt>,
}

/// The master has fetched an operation's comments or attachments, and its copy does not show them yet. A master that
/// gives its own ids would store them twice if they were offered again now.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Doubt {
    /// It may still be merging them, or its replica may lag.
    NotYetShown,
    /// It has also gained a member that we cannot explain, which may be ours in other words.
    MaybeRewritten,
}

impl Difference {
    /// With only the beginning of a large value of the master.
    pub(crate) fn abridged(path: Pointer, ours: &Value, theirs: &Value) -> Self {
        let theirs = excerpt(theirs).unwrap_or_else(|| theirs.clone());
        Self { path, ours: compact_copy(ours).into(), theirs: theirs.into(), theirs_in: None }
    }
}

/// The beginning of a large value, as text. `None` for a small one.
pub(crate) fn excerpt(value: &Value) -> Option<Value> {
    // Writing stops when the buffer is full, so this takes no longer for a larger value.
    let mut buffer = [0; LARGE_VALUE_BYTES];
    serde_json::to_writer(&mut buffer[..], value).err()?;
    let beginning = String::from_utf8_lossy(&buffer);
    Some(clip(value.as_str().unwrap_or(&beginning), EXCERPT_CHARS).into())
}

impl WrittenChange {
    pub(crate) fn first_of(changes: &[Change], shape: &Shape) -> Vec<Self> {
        let shown = |change: &Change| {
            let value = change.members().next().map_or(change.value(), |(kind, member)| shape.label(kind, member));
            let text = |value: &Value| crate::backend::spelled(excerpt(value).as_ref().unwrap_or(value));
            let path = clip(&change.path(shape).to_string(), MAX_CHANGE_CHARS);
            Self { path, value: value.map(|value| clip(&text(value), MAX_CHANGE_CHARS)) }
        };
        changes.iter().filter(|it| !matches!(it, Change::MakeObject(_))).take(MAX_CHANGES_SHOWN).map(shown).collect()
    }
}

impl Operation {
    pub fn adds_members(&self) -> bool {
        self.changes.iter().any(|change| matches!(change, Change::Add(_, members) if !members.is_empty()))
    }

    pub fn moves_status(&self, shape: &Shape) -> bool {
        self.changes.iter().any(|change| change.path(shape).overlaps(&shape.status))
    }
}

impl OperationState {
    pub fn as_str(self) -> &'static str {
        self.into()
    }
}

impl Outcome {
    pub(crate) fn confirmed(verified: bool) -> Self {
        Self { state: OperationState::Confirmed, verified, ..Self::default() }
    }

    pub(crate) fn cancelled(reason: String) -> Self {
        Self { state: OperationState::Cancelled, reason: Some(reason), ..Self::default() }
    }
}

impl Refusal {
    /// `None` if there is no reason: such a SYNC accepts.
    pub fn new(reason: Option<&str>, clarification: Option<&str>) -> Option<Self> {
        let text = |text: Option<&str>| text.filter(|text| !text.trim().is_empty()).map(|t| clip(t, MAX_REFUSAL_CHARS));
        Some(Self { reason: text(reason)?, clarification: text(clarification) })
    }
}

impl std::fmt::Display for Refusal {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.reason)?;
        self.clarification.iter().try_for_each(|clarification| write!(f, ": {clarification}"))
    }
}
