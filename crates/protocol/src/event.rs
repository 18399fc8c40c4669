//! What the backend is told.

use serde::{Deserialize, Serialize};

use crate::files::AddedFile;
use crate::{AttentionCode, Count, Difference, Document, OperationId, Outcome, Pointer};

/// `D` stands for a document: the store puts a reference in its place.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Event<D = Document> {
    TaskCreated(PeerChange<D>),
    TaskUpdated(PeerChange<D>),
    /// The backend may hold something that the task does not. Its document includes the writes that are still pending.
    TaskReverted(PeerChange<D>),
    OperationEnded(Ending),
    TaskAttention {
        code: AttentionCode,
        message: String,
        test: bool,
    },
    AttachmentAdded {
        added: AddedFile,
        test: bool,
    },
}

/// A version with changes that came from the peer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PeerChange<D = Document> {
    pub count: Count,
    /// That version, without the backend's pending writes.
    pub document: D,
    pub status: Option<String>,
    pub previous_status: Option<String>,
    pub changed: Vec<Pointer>,
    /// The task is a test, or this update is.
    pub test: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ending {
    pub operation: OperationId,
    pub outcome: Outcome,
    pub task_type: Option<String>,
    pub test: bool,
}

/// The comments and attachments of an overruled operation are still offered. These of them did not take either.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LateDifferences {
    pub operation: OperationId,
    pub differences: Vec<Difference>,
}

impl<D> Event<D> {
    pub fn name(&self) -> &'static str {
        match self {
            Self::TaskCreated(_) => "task.created",
            Self::TaskUpdated(_) => "task.updated",
            Self::TaskReverted(_) => "task.reverted",
            Self::OperationEnded(_) => "operation.ended",
            Self::TaskAttention { .. } => "task.attention",
            Self::AttachmentAdded { .. } => "attachment.added",
        }
    }

    /// The version that it tells of.
    pub fn change(&self) -> Option<&PeerChange<D>> {
        match self {
            Self::TaskCreated(change) | Self::TaskUpdated(change) | Self::TaskReverted(change) => Some(change),
            Self::OperationEnded(_) | Self::TaskAttention { .. } | Self::AttachmentAdded { .. } => None,
        }
    }

    pub fn document(&self) -> Option<&D> {
        self.change().map(|change| &change.document)
    }

    /// A `task.created` as a `task.updated`, for whoever has had the task before. `None` for any other event.
    pub fn as_update(&self) -> Option<Self>
    where
        D: Clone,
    {
        if let Self::TaskCreated(change) = self { Some(Self::TaskUpdated(change.clone())) } else { None }
    }

    /// The file that it is about.
    pub fn file(&self) -> Option<&AddedFile> {
        if let Self::AttachmentAdded { added, .. } = self { Some(added) } else { None }
    }

    pub fn is_test(&self) -> bool {
        match self {
            Self::TaskCreated(change) | Self::TaskUpdated(change) | Self::TaskReverted(change) => change.test,
            Self::OperationEnded(Ending { test, .. })
            | Self::TaskAttention { test, .. }
            | Self::AttachmentAdded { test, .. } => *test,
        }
    }
}

impl Event {
    pub fn map_document<D, E>(self, map: impl FnOnce(Document) -> Result<D, E>) -> Result<Event<D>, E> {
        let map_change = |PeerChange { count, document, status, previous_status, changed, test }| {
            Ok(PeerChange { count, document: map(document)?, status, previous_status, changed, test })
        };
        Ok(match self {
            Self::TaskCreated(change) => Event::TaskCreated(map_change(change)?),
            Self::TaskUpdated(change) => Event::TaskUpdated(map_change(change)?),
            Self::TaskReverted(change) => Event::TaskReverted(map_change(change)?),
            Self::OperationEnded(ending) => Event::OperationEnded(ending),
            Self::TaskAttention { code, message, test } => Event::TaskAttention { code, message, test },
            Self::AttachmentAdded { added, test } => Event::AttachmentAdded { added, test },
        })
    }
}
