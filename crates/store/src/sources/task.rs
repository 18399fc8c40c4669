//! What is kept with a task for its sources.

use equitri_protocol::source::Mirror;
use equitri_protocol::{Id, TaskKey, Timestamp};
use equitri_table::Key;
use serde::{Deserialize, Serialize};

use super::message::{MessageId, subject_digest};
use crate::error::StoreError;
use crate::keys::TaskItem;
use crate::record::{Record, Stored};
use crate::store::Store;
use crate::work::{DuePartition, WakeUp, Work};

/// A task has one for each of its records in the backend: there are several where it has an order for each line.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct MirrorRecord {
    pub task: TaskKey,
    pub source: Id,
    subject: String,
    pub mirror: Mirror,
    /// When its unjudged values are reported.
    pub due: Option<Timestamp>,
}

#[derive(Serialize, Deserialize)]
pub struct FailedMessages {
    pub task: TaskKey,
    /// Each with what the task's attention says of it.
    pub messages: Vec<(MessageId, String)>,
}

impl Store {
    /// A blank one if none is stored.
    pub async fn mirror(&self, task: &TaskKey, source: &Id, subject: &str) -> Result<Stored<MirrorRecord>, StoreError> {
        let blank = |source| MirrorRecord {
            task: task.clone(),
            source,
            subject: subject_digest(subject),
            mirror: Mirror::default(),
            due: None,
        };
        let keys = Vec::from_iter(self.names.sources.ids_of(source.as_str()).into_iter().map(|name| blank(name).key()));
        Ok(self.get_many(&keys).await?.into_iter().next().unwrap_or(Stored::new(blank(source.clone()))))
    }
}

impl MirrorRecord {
    fn line(&self) -> String {
        format!("{}/{}", self.source, self.subject)
    }
}

impl Record for MirrorRecord {
    fn key(&self) -> Key {
        TaskItem::Mirror(self.line()).of(&self.task)
    }

    fn due(&self) -> Option<WakeUp> {
        let work = Work::ReviewMirror(self.task.clone(), self.line());
        Some(DuePartition::messages(self.source.as_str()).wake_up(work, self.due?))
    }
}

impl Record for FailedMessages {
    fn key(&self) -> Key {
        TaskItem::FailedMessages.of(&self.task)
    }
}
