//! The records that have a task expired or swept.

use equitri_protocol::erasure::Erasure;
use equitri_protocol::{TaskKey, TaskRecord, Timestamp};
use equitri_table::Key;
use serde::{Deserialize, Serialize};

use crate::commit::Commit;
use crate::error::StoreError;
use crate::keys::TaskItem;
use crate::record::Record;
use crate::work::{DuePartition, WakeUp, Work};

/// It only holds a place in the `due` index, since the task's own is taken.
#[derive(Serialize, Deserialize)]
struct Expiry {
    task: TaskKey,
    at: Timestamp,
}

/// The parts of large bodies whose records a sweep has erased. They are too large to go in the same transaction, and
/// nothing else leads to them any more.
#[derive(Serialize, Deserialize)]
pub struct Leftovers {
    pub task: TaskKey,
    pub parts: Vec<Key>,
}

impl Commit {
    /// Sets when a worker next looks at what has expired of a task that this commit puts.
    pub fn plan_expiry(&mut self, task: &mut TaskRecord, at: Option<Timestamp>) -> Result<(), StoreError> {
        task.expiry = at;
        match at {
            Some(at) => self.force_put(&Expiry { task: task.key.clone(), at })?,
            None => self.force_delete(TaskItem::Expiry.of(&task.key)),
        }
        Ok(())
    }
}

impl Record for Expiry {
    fn key(&self) -> Key {
        TaskItem::Expiry.of(&self.task)
    }

    fn due(&self) -> Option<WakeUp> {
        Some(DuePartition::upkeep().wake_up(Work::Expire(self.task.clone()), self.at))
    }
}

impl Record for Leftovers {
    fn key(&self) -> Key {
        TaskItem::Leftovers.of(&self.task)
    }
}

impl Record for Erasure {
    fn key(&self) -> Key {
        TaskItem::Erasure.of(&self.task)
    }

    fn due(&self) -> Option<WakeUp> {
        Some(DuePartition::upkeep().wake_up(Work::Sweep(self.task.clone()), self.due))
    }
}
