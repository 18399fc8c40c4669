//! The record by which a write is polled.

use std::collections::BTreeSet;

use equitri_protocol::delivery::Callback;
use equitri_protocol::{OperationId, Outcome, TaskKey, Timestamp, WrittenChange};
use equitri_table::{Index, Key, Partition, Place};
use serde::{Deserialize, Serialize};

use crate::error::StoreError;
use crate::keys;
use crate::page::{Page, Paging};
use crate::record::{Record, Stored};
use crate::store::Store;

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
    /// Its first few.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub changes: Vec<WrittenChange>,
    /// Handed to a delivery when the operation ends. Its headers are secrets.
    pub callback: Option<Callback>,
    pub expires: Option<Timestamp>,
    /// Where the answer to its `Idempotency-Key` is, so that erasing its task finds that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub answer: Option<Key>,
}

impl OperationRecord {
    pub fn begun(id: OperationId, task: TaskKey, actor: String, test: bool, now: Timestamp) -> Self {
        let (ended, outcome, changes, callback, expires, answer) = Default::default();
        Self { id, task, actor, test, created: now, ended, outcome, changes, callback, expires, answer }
    }
}

impl Store {
    pub async fn operation(&self, id: &OperationId) -> Result<Option<OperationRecord>, StoreError> {
        Ok(self.get_settled(&keys::operation(id)).await?.map(|stored| stored.value))
    }

    /// Those that exist. One is written with its task and may show a moment later, so each that is missing is read again.
    pub async fn operations(&self, ids: BTreeSet<&OperationId>) -> Result<Vec<Stored<OperationRecord>>, StoreError> {
        let keys = Vec::from_iter(ids.into_iter().map(keys::operation));
        let mut operations = self.get_many::<OperationRecord>(&keys).await?;
        let found = BTreeSet::from_iter(operations.iter().map(|operation| operation.key()));
        for key in keys.iter().filter(|key| !found.contains(*key)) {
            operations.extend(self.get_isolated(key).await?);
        }
        Ok(operations)
    }

    pub async fn operations_of(
        &self,
        task: &TaskKey,
        paging: &Paging,
    ) -> Result<Page<Stored<OperationRecord>>, StoreError> {
        self.page(&[listed_in(task)], paging).await
    }

    /// Fills in each large value of the master that is stored with another operation. One that has expired with that
    /// operation stays abridged.
    pub async fn fill_in_values(&self, outcome: &mut Outcome) -> Result<(), StoreError> {
        let holders = Vec::from_iter(outcome.differences.iter().flat_map(|it| &it.theirs_in).map(keys::operation));
        for holder in self.get_many::<OperationRecord>(&holders).await? {
            for abridged in outcome.differences.iter_mut().filter(|it| it.theirs_in.as_ref() == Some(&holder.id)) {
                let mut held = holder.outcome.differences.iter();
                if let Some(whole) = held.find(|it| it.path == abridged.path && it.theirs_in.is_none()) {
                    abridged.theirs = whole.theirs.clone();
                    abridged.theirs_in = None;
                }
            }
        }
        Ok(())
    }
}

impl Record for OperationRecord {
    fn key(&self) -> Key {
        keys::operation(&self.id)
    }

    fn listed(&self) -> Option<Place> {
        Some(listed_in(&self.task).at(self.created))
    }

    fn expires(&self) -> Option<Timestamp> {
        self.expires
    }
}

fn listed_in(task: &TaskKey) -> Partition {
    Index::List.quiet(format!("operations/{task}"))
}
