//! The stored form of a task's inventory. Only a task that has had an attachment has one.

use equitri_protocol::TaskKey;
use equitri_protocol::files::Inventory;
use equitri_table::Key;
use serde::{Deserialize, Serialize};

use crate::error::StoreError;
use crate::keys::TaskItem;
use crate::record::{Record, Stored};
use crate::store::Store;
use crate::work::{DuePartition, WakeUp, Work};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct InventoryRecord {
    pub task: TaskKey,
    pub inventory: Inventory,
}

impl Store {
    /// An empty one if none is stored.
    pub async fn inventory(&self, task: &TaskKey) -> Result<Stored<InventoryRecord>, StoreError> {
        self.get_or(InventoryRecord { task: task.clone(), inventory: Inventory::default() }).await
    }
}

impl Record for InventoryRecord {
    fn key(&self) -> Key {
        TaskItem::Files.of(&self.task)
    }

    fn due(&self) -> Option<WakeUp> {
        Some(DuePartition::files(&self.task.link).wake_up(Work::TakeFile(self.task.clone()), self.inventory.due()?))
    }
}
