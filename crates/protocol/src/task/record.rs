//! A task as it is stored: with references in place of its documents.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Next, State, Task, TaskWork};
use crate::{DocumentRef, Entry, Policy, Role, TaskKey, Timestamp};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TaskRecord {
    /// With the name that its link had when the task came.
    pub key: TaskKey,
    pub task: Task,
    pub base: Option<DocumentRef>,
    pub offer: Option<DocumentRef>,
    pub view: Option<DocumentRef>,
    /// Matches the stamp of the pending writes that belong with this record, if there are any.
    pub pending: Option<u64>,
    /// Its first version was a write of the backend's, so it has had no `task.created`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub made_by_backend: bool,
    /// It has been erased, and then refreshed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub was_erased: bool,
    /// How many event records it has had.
    pub events: u64,
    /// How many log records it has had.
    pub logs: u64,
    /// The newest history. It waits here for a transaction, so that a plain message costs one plain write.
    pub unlogged: Vec<Entry<DocumentRef>>,
    /// By name, the values that have an entry by which it is found. `None` until it is first indexed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub indexed: Option<BTreeMap<String, String>>,
    /// What people call it, such as its address.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    /// When a worker next looks at what has expired of it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expiry: Option<Timestamp>,
}

impl TaskRecord {
    pub fn new(key: TaskKey, role: Role, now: Timestamp) -> Self {
        Self {
            key,
            task: Task::new(role, now),
            base: None,
            offer: None,
            view: None,
            pending: None,
            made_by_backend: false,
            was_erased: false,
            events: 0,
            logs: 0,
            unlogged: Vec::new(),
            indexed: None,
            title: None,
            expiry: None,
        }
    }

    /// A link that ran under a new name before it got `formerly` can have one task twice. The peer's messages reach
    /// the copy that ranks highest: one with pending writes until those have ended, and otherwise the later version.
    pub fn rank(&self) -> impl Ord + use<> {
        (self.pending.is_some(), self.task.count())
    }

    /// It names the document as well as the revision, which a restore from a backup would use again.
    pub fn etag(&self) -> Option<String> {
        let digest = self.view.as_ref()?.as_str().get(..8)?;
        Some(format!("\"{}-{digest}\"", self.task.summary().revision))
    }

    /// Whether all that it waits for is its first FETCH since it was last in sync.
    pub fn is_just_announced(&self) -> bool {
        let summary = self.task.summary();
        summary.state == State::Receiving
            && self.task.losses().is_empty()
            && self.task.next() == Some(Next { at: summary.state_since, work: TaskWork::Fetch })
    }

    /// Whether the claim of its FETCH may stay [unstored](super::UnstoredClaim): it has only just been announced, so
    /// little can cross that FETCH and no worker has died of it, and a worker has the time to make it twice.
    pub fn needs_no_stored_claim(&self, policy: &Policy, now: Timestamp) -> bool {
        const FRESH: Duration = Duration::from_secs(5);
        const LONGEST_CALL: Duration = Duration::from_secs(30);
        let is_fresh = now.since(self.task.summary().state_since) <= FRESH;
        self.is_just_announced() && is_fresh && policy.longest_call <= LONGEST_CALL
    }

    /// Its base, offer and view, each once.
    pub fn documents(&self) -> Vec<DocumentRef> {
        let mut references = Vec::new();
        for reference in [&self.base, &self.offer, &self.view].into_iter().flatten() {
            if !references.contains(reference) {
                references.push(reference.clone());
            }
        }
        references
    }
}
