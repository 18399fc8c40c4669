//! The stored form of a task.

use equitri_protocol::{Entry, Id, Pending, Role, State, Task, TaskKey, Timestamp, Work};
use serde::{Deserialize, Serialize};

use crate::wakeup::{DuePartition, Queue};
use crate::{DocumentRef, Due, IndexPlace, Key, Record};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TaskRecord {
    pub key: TaskKey,
    pub task: Task,
    pub base: Option<DocumentRef>,
    pub offer: Option<DocumentRef>,
    pub view: Option<DocumentRef>,
    /// Matches the stamp of the pending record that belongs with this one, if there is any.
    pub pending: Option<u64>,
    /// Its first version was a write of the backend's, so it has had no `task.created`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub made_by_backend: bool,
    /// How many event records it has had.
    pub events: u64,
    /// How many log records it has had.
    pub logs: u64,
    /// The newest history. It waits here for a transaction, so that a plain message costs one plain write.
    pub unlogged: Vec<Entry<DocumentRef>>,
}

#[derive(Serialize, Deserialize)]
pub struct PendingRecord {
    pub task: TaskKey,
    pub stamp: u64,
    pub pending: Pending,
}

/// The partitions of the indexes in which a link's tasks stand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TaskPartition {
    /// In `list`: every task, by the time of its last change.
    All,
    /// In `open`: those that need a person, by how long they have.
    Attention,
    /// In `open`: the others that are not in sync, by how long they have not been.
    OutOfSync,
}

impl TaskPartition {
    pub fn of(self, link: &Id) -> String {
        let name = match self {
            Self::All => "tasks",
            Self::Attention => "attention",
            Self::OutOfSync => "out-of-sync",
        };
        format!("{name}/{link}")
    }
}

impl TaskRecord {
    pub fn key_of(task: &TaskKey) -> Key {
        key_in(task, "task")
    }

    /// It names the document as well as the revision, which a restore from a backup would use again.
    pub fn etag(&self) -> Option<String> {
        let digest = self.view.as_ref()?.as_str().get(..8)?;
        Some(format!("\"{}-{digest}\"", self.task.summary().revision))
    }

    pub fn new(key: TaskKey, role: Role, now: Timestamp) -> Self {
        let task = Task::new(role, now);
        Self {
            key,
            task,
            base: None,
            offer: None,
            view: None,
            pending: None,
            made_by_backend: false,
            events: 0,
            logs: 0,
            unlogged: Vec::new(),
        }
    }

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

impl Record for TaskRecord {
    fn key(&self) -> Key {
        Self::key_of(&self.key)
    }

    fn due(&self) -> Option<Due> {
        let next = self.task.next()?;
        let queue = if next.work == Work::Indicate { Queue::Notify } else { Queue::Merge };
        Some(Due { partition: DuePartition::new(queue, self.key.link.as_str()), at: next.at })
    }

    fn listed(&self) -> Option<IndexPlace> {
        Some(IndexPlace { partition: TaskPartition::All.of(&self.key.link), at: self.task.summary().changed_at })
    }

    fn open(&self) -> Option<IndexPlace> {
        let summary = self.task.summary();
        let (partition, at) = match self.task.attention().iter().map(|attention| attention.since).min() {
            Some(since) => (TaskPartition::Attention, since),
            None if summary.state != State::InSync => (TaskPartition::OutOfSync, summary.state_since),
            None => return None,
        };
        Some(IndexPlace { partition: partition.of(&self.key.link), at })
    }
}

impl PendingRecord {
    pub fn key_of(task: &TaskKey) -> Key {
        key_in(task, "pending")
    }
}

impl Record for PendingRecord {
    fn key(&self) -> Key {
        Self::key_of(&self.task)
    }
}

pub fn key_in(task: &TaskKey, sk: impl Into<String>) -> Key {
    Key::new(format!("task/{task}"), sk)
}
