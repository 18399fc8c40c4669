//! The large part of a task.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::losses::Loss;
use crate::json::change::{EMPTY_OBJECT, apply};
use crate::operation::Operation;
use crate::{Count, Document, Ending, OperationId, Outcome, Pointer, Shape};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Contents {
    /// The last version fetched from the master; on a master, the current one.
    pub base: Option<Document>,
    /// What a FETCH gets in place of the base.
    pub offer: Option<Document>,
    /// What the backend sees: the base plus the pending operations.
    pub view: Option<Document>,
    pub pending: Pending,
}

/// What is unfinished about the backend's writes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Pending {
    pub(super) operations: Vec<Operation>,
    /// Operations that have ended, and for whose events the last decision had no room.
    pub(super) endings: Vec<Ending>,
    #[serde(rename = "exposure")]
    pub(super) fetched_paths: Option<FetchedPaths>,
    pub(super) losses: Vec<Loss>,
}

/// The paths that were changed by offers which the master has fetched, and so may have taken or may yet take.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct FetchedPaths {
    /// The count of the first of those offers.
    pub count: Count,
    pub paths: BTreeSet<Pointer>,
}

impl Pending {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// How an operation stands, unless an event has already told of its end.
    pub fn outcome(&self, id: &OperationId) -> Option<Outcome> {
        let ended = self.endings.iter().find(|ending| ending.operation == *id).map(|ending| ending.outcome.clone());
        let waiting = self.operations.iter().any(|operation| operation.id == *id && !operation.reported);
        ended.or_else(|| waiting.then(Outcome::default))
    }
}

impl Contents {
    /// The base, which is empty before the master has the task.
    pub(super) fn base_value(&self) -> &Value {
        self.base.as_ref().map_or(&EMPTY_OBJECT, Document::value)
    }

    /// The base plus the first `count` operations.
    pub(super) fn with_operations(&self, count: usize, shape: &Shape) -> Option<Document> {
        if count == 0 {
            return self.base.clone();
        }
        let mut value = self.base_value().clone();
        let operations = self.pending.operations.iter().take(count);
        apply(&mut value, operations.flat_map(|operation| &operation.changes), shape);
        Some(Document::assembled(value))
    }
}
