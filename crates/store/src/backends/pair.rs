//! A task's pair with its record in one backend, and the mark that makes it due.

use std::collections::HashSet;

use equitri_protocol::backend::Pair;
use equitri_protocol::{TaskKey, Timestamp};
use equitri_table::{Index, IndexRange, Key, Partition, Place};
use serde::{Deserialize, Serialize};

use crate::error::StoreError;
use crate::keys::TaskItem;
use crate::page::{MAX_COUNTED, Page, Paging};
use crate::record::{Record, Stored};
use crate::store::Store;
use crate::work::{DuePartition, WakeUp, Work};

#[derive(Clone, Serialize, Deserialize)]
pub struct PairRecord {
    pub task: TaskKey,
    /// The name that the backend had when this was first stored.
    pub backend: String,
    /// That of the action which made the record. It is empty if that is not known.
    pub key: String,
    pub pair: Pair,
}

/// Makes a pair due. It is apart from the pair and has no content, so that anyone can write it without a read, and
/// without getting in the way of the pair's worker.
#[derive(Clone, Serialize, Deserialize)]
pub struct DueMark {
    pub task: TaskKey,
    pub backend: String,
    pub at: Timestamp,
}

/// Each is counted up to 1,000.
pub struct PairBacklog {
    /// Those that are due, or will go on by themselves.
    pub waiting: usize,
    pub differing: usize,
}

impl Store {
    /// There is more than one only if the backend has run under a new name without `formerly`. The first then counts.
    pub async fn pairs_of(&self, task: &TaskKey, backend: &str) -> Result<Vec<Stored<PairRecord>>, StoreError> {
        self.get_many(&self.under_each_name(task, backend, TaskItem::Pair)).await
    }

    pub async fn marks_of(&self, task: &TaskKey, backend: &str) -> Result<Vec<Stored<DueMark>>, StoreError> {
        self.get_many(&self.under_each_name(task, backend, TaskItem::Mark)).await
    }

    /// The backend's pairs that need a person.
    pub async fn differing_pairs(&self, backend: &str, paging: &Paging) -> Result<Page<PairRecord>, StoreError> {
        let partitions = Vec::from_iter(self.names.targets.all_of(backend).map(differing));
        let mut page = self.page::<PairRecord>(&partitions, paging).await?.map(|record| record.value);
        page.items.retain(|record| record.pair.differs());
        Ok(page)
    }

    pub async fn pair_backlog(&self, backend: &str) -> Result<PairBacklog, StoreError> {
        let of_each_name =
            |partition: fn(&str) -> Partition| Vec::from_iter(self.names.targets.all_of(backend).map(partition));
        let (due, waiting, differing) =
            (of_each_name(|name| DuePartition::pairs(name).in_index()), of_each_name(waiting), of_each_name(differing));
        let (until_now, all) =
            (IndexRange { until: Some(self.clock.now()), ..IndexRange::default() }, IndexRange::default());
        let (due, waiting, differing) = futures::try_join!(
            self.entries(&due, &until_now, MAX_COUNTED),
            self.entries(&waiting, &all, MAX_COUNTED),
            self.times(&differing)
        )?;
        let tasks = HashSet::<_>::from_iter(due.iter().chain(&waiting).map(|entry| &entry.key.pk));
        Ok(PairBacklog { waiting: tasks.len().min(MAX_COUNTED), differing: differing.len() })
    }

    pub fn pair_partitions(&self, backend: &str) -> Vec<DuePartition> {
        self.names.targets.all_of(backend).map(DuePartition::pairs).collect()
    }

    fn under_each_name(&self, task: &TaskKey, backend: &str, item: fn(String) -> TaskItem) -> Vec<Key> {
        self.names.targets.all_of(backend).map(|name| item(name.to_owned()).of(task)).collect()
    }
}

impl PairRecord {
    pub fn blank(task: &TaskKey, backend: &str) -> Stored<Self> {
        Stored::new(Self { task: task.clone(), backend: backend.to_owned(), key: String::new(), pair: Pair::default() })
    }
}

impl Record for PairRecord {
    fn key(&self) -> Key {
        TaskItem::Pair(self.backend.clone()).of(&self.task)
    }

    fn due(&self) -> Option<WakeUp> {
        Some(wake_up(&self.task, &self.backend, self.pair.due()?))
    }

    fn open(&self) -> Option<Place> {
        // The time is fixed, so that a reread does not move the entry.
        let partition = if self.pair.differs() { differing } else { self.pair.is_waiting().then_some(waiting)? };
        Some(partition(&self.backend).at(Timestamp::default()))
    }

    fn expires(&self) -> Option<Timestamp> {
        self.pair.expires()
    }
}

impl Record for DueMark {
    fn key(&self) -> Key {
        TaskItem::Mark(self.backend.clone()).of(&self.task)
    }

    fn due(&self) -> Option<WakeUp> {
        Some(wake_up(&self.task, &self.backend, self.at))
    }
}

fn wake_up(task: &TaskKey, backend: &str, at: Timestamp) -> WakeUp {
    DuePartition::pairs(backend).wake_up(Work::Reconcile(task.clone(), backend.to_owned()), at)
}

fn differing(backend: &str) -> Partition {
    Index::Open.quiet(format!("pairs/{backend}/differing"))
}

fn waiting(backend: &str) -> Partition {
    Index::Open.busy(format!("pairs/{backend}/waiting"))
}
