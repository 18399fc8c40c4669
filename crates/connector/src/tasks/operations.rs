//! The record by which a write is polled.

use equitri_protocol::{OperationId, Outcome, TaskKey, Timestamp};
use serde::{Deserialize, Serialize};

use crate::ledger::Callback;
use crate::store::{Key, Place, Record};

#[derive(Clone, Serialize, Deserialize)]
pub struct OperationRecord {
    pub id: OperationId,
    pub task: TaskKey,
    /// The name of the API key that made it.
    pub actor: String,
    pub test: bool,
    pub created: Timestamp,
    pub ended: Option<Timestamp>,
    pub outcome: Outcome,
    /// Handed to the ledger when the operation ends. Its headers are secrets.
    pub callback: Option<Callback>,
    pub expires: Option<Timestamp>,
}

impl OperationRecord {
    pub fn key_of(id: &OperationId) -> Key {
        Key::new(format!("operation/{id}"), "operation")
    }

    /// The partition of the `list` index that has a task's operations.
    pub fn shelf(task: &TaskKey) -> String {
        format!("operations/{task}")
    }
}

impl Record for OperationRecord {
    fn key(&self) -> Key {
        Self::key_of(&self.id)
    }

    fn listed(&self) -> Option<Place> {
        Some(Place { partition: Self::shelf(&self.task), at: self.created })
    }

    fn expires(&self) -> Option<Timestamp> {
        self.expires
    }
}
