//! The large part of a task.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::lost_writes::LostWrite;
use crate::json::change::{EMPTY_OBJECT, apply};
use crate::operation::Operation;
use crate::{Count, Document, Ending, LateDifferences, OperationId, Outcome, Pointer, SetShape, Shape, canonical};

const MAX_RENAMED: usize = 1000;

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
    pub(super) lost_writes: Vec<LostWrite>,
    /// Differences to add to operations that have already ended, and for which the last decision had no room.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[serde(rename = "postscripts")]
    pub(super) late_differences: Vec<LateDifferences>,
    /// Digests of comments and attachments as the backend wrote them, which the master holds in another form.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    renamed: Vec<String>,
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

    /// A backend that writes its whole task again still has its own form of the member, which must not count as new.
    /// One with neither an id nor a time is not remembered: the same words again are then another comment.
    pub(super) fn remember_renamed(&mut self, set: &SetShape, member: &Value) {
        if set.created.iter().chain([&set.id]).any(|field| field.get(member).is_some_and(|value| !value.is_null())) {
            self.renamed.push(digest(member));
            self.renamed.drain(..self.renamed.len().saturating_sub(MAX_RENAMED));
        }
    }

    pub(super) fn is_renamed(&self, member: &Value) -> bool {
        !self.renamed.is_empty() && self.renamed.contains(&digest(member))
    }
}

fn digest(member: &Value) -> String {
    hex::encode(&Sha256::digest(canonical(member))[..8])
}

impl Contents {
    /// Lets go of the parsed form of each large document. They are parsed again when a decision needs them.
    pub fn release(&mut self) {
        self.documents().for_each(|document| *document = document.clone());
    }

    /// Has each document that is the same as this one share its parsed form. A read-back often is the offer itself.
    pub(super) fn share(&mut self, fetched: &Document) {
        self.documents().filter(|document| document.is(fetched)).for_each(|document| *document = fetched.clone());
    }

    fn documents(&mut self) -> impl Iterator<Item = &mut Document> {
        [&mut self.base, &mut self.offer, &mut self.view].into_iter().flatten()
    }

    /// The base, which is empty before the master has the task.
    pub(super) fn base_value(&self) -> &Value {
        self.base.as_ref().map_or(&EMPTY_OBJECT, Document::value)
    }

    /// The base plus the first `count` operations.
    pub(super) fn with_operations(&self, count: usize, shape: &Shape) -> Option<Document> {
        if count == 0 {
            return self.base.clone();
        }
        let mut value = self.base.as_ref().map_or_else(|| EMPTY_OBJECT.clone(), Document::to_value);
        let operations = self.pending.operations.iter().take(count);
        apply(&mut value, operations.flat_map(|operation| &operation.changes), shape);
        Some(Document::assembled(value))
    }
}
