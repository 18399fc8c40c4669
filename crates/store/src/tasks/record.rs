//! Where a task's record stands in the table and in its indexes.

use equitri_protocol::{Id, Pending, State, TaskKey, TaskRecord, TaskWork};
use equitri_table::{Index, Key, Partition, Place};
use serde::{Deserialize, Serialize};

use crate::error::StoreError;
use crate::keys::{self, TaskItem};
use crate::record::{Record, Stored};
use crate::store::Store;
use crate::work::{DuePartition, WakeUp, Work};

/// The writes that wait for the peer. They are apart from the task, whose record each message rewrites.
#[derive(Serialize, Deserialize)]
pub struct PendingRecord {
    pub task: TaskKey,
    pub stamp: u64,
    pub pending: Pending,
}

/// The partitions of the indexes in which a link's tasks stand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum TaskPartition {
    /// In `list`: every task that is not erased, by the time of its last change.
    All,
    /// In `open`: those that need a person, by how long they have.
    Attention,
    /// In `open`: the others that are not in sync, by how long they have not been.
    OutOfSync,
    /// In `due`, and not in `open`: those whose first FETCH has yet to bring them back in sync.
    JustAnnounced,
}

impl Store {
    /// The task that is stored under exactly this key.
    pub async fn task(&self, task: &TaskKey) -> Result<Option<Stored<TaskRecord>>, StoreError> {
        self.get(&TaskItem::Task.of(task)).await
    }

    pub async fn tasks(&self, tasks: &[TaskKey]) -> Result<Vec<Stored<TaskRecord>>, StoreError> {
        self.get_many(&Vec::from_iter(tasks.iter().map(|task| TaskItem::Task.of(task)))).await
    }

    /// As [`Self::tasks`], for a list that one damaged task must not take down.
    pub async fn readable_tasks(&self, tasks: &[TaskKey]) -> Result<Vec<Stored<TaskRecord>>, StoreError> {
        self.get_readable(&Vec::from_iter(tasks.iter().map(|task| TaskItem::Task.of(task)))).await
    }

    /// The task under each name that its link has had, the one in use first. There is seldom more than one.
    pub async fn copies_of(&self, task: &TaskKey) -> Result<Vec<Stored<TaskRecord>>, StoreError> {
        match &self.names.links.ids_of(task.link.as_str())[..] {
            [only] => self.task(&task.on(only)).await.map(Vec::from_iter),
            links => self.tasks(&Vec::from_iter(links.iter().map(|link| task.on(link)))).await,
        }
    }

    /// The keys of all that the task's partition holds.
    pub async fn items_of(&self, task: &TaskKey) -> Result<Vec<Key>, StoreError> {
        self.keys(keys::partition_of(task)).await
    }

    pub(super) fn task_partitions(&self, sorts: &[TaskPartition], links: &[Id]) -> Vec<Partition> {
        let names = links.iter().flat_map(|link| self.names.links.ids_of(link.as_str()));
        names.flat_map(|link| sorts.iter().map(move |sort| sort.of(&link))).collect()
    }
}

impl TaskPartition {
    fn of(self, link: &Id) -> Partition {
        match self {
            Self::All => Index::List.busy(format!("tasks/{link}")),
            Self::Attention => Index::Open.quiet(format!("attention/{link}")),
            Self::OutOfSync => Index::Open.busy(format!("out-of-sync/{link}")),
            Self::JustAnnounced => DuePartition::fetches(link).first_attempts().in_index(),
        }
    }
}

impl Record for TaskRecord {
    fn key(&self) -> Key {
        TaskItem::Task.of(&self.key)
    }

    fn due(&self) -> Option<WakeUp> {
        let (next, task) = (self.task.next()?, self.key.clone());
        let (partition, work) = match next.work {
            TaskWork::Indicate => (DuePartition::indications(&task.link), Work::Indicate(task)),
            _ if self.is_just_announced() => (DuePartition::fetches(&task.link).first_attempts(), Work::Fetch(task)),
            TaskWork::Fetch | TaskWork::Settle => (DuePartition::fetches(&task.link), Work::Fetch(task)),
        };
        Some(partition.wake_up(work, next.at))
    }

    fn listed(&self) -> Option<Place> {
        let place = TaskPartition::All.of(&self.key.link).at(self.task.summary().changed_at);
        self.task.erased_at().is_none().then_some(place)
    }

    fn open(&self) -> Option<Place> {
        let summary = self.task.summary();
        match self.task.losses().iter().map(|loss| loss.since).min() {
            Some(since) => Some(TaskPartition::Attention.of(&self.key.link).at(since)),
            None if summary.state == State::InSync || self.is_just_announced() => None,
            None => Some(TaskPartition::OutOfSync.of(&self.key.link).at(summary.state_since)),
        }
    }
}

impl Record for PendingRecord {
    fn key(&self) -> Key {
        TaskItem::Pending.of(&self.task)
    }
}
