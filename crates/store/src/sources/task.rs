//! What is kept with a task for its sources.

use equitri_protocol::source::Mirror;
use equitri_protocol::{DocumentRef, Event, Id, TaskKey, TaskRecord, Timestamp};
use equitri_table::{Key, Order};
use serde::{Deserialize, Serialize};

use super::message::{MessageId, subject_digest};
use crate::error::StoreError;
use crate::keys::{self, TaskItem};
use crate::record::{Record, Stored};
use crate::store::Store;
use crate::work::{DuePartition, WakeUp, Work};

/// The events of one commit that carry the task. Unlike the event record, it stays once they are fanned out.
#[derive(Serialize, Deserialize)]
pub struct NewsRecord {
    pub task: TaskKey,
    /// That of the event record.
    pub seq: u64,
    pub at: Timestamp,
    pub events: Vec<Event<DocumentRef>>,
    pub expires: Timestamp,
}

/// A task has one for each of its records in the backend: there are several where it has an order for each line.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct MirrorRecord {
    pub task: TaskKey,
    pub source: Id,
    subject: String,
    pub mirror: Mirror,
    /// When it has to be reviewed.
    pub due: Option<Timestamp>,
}

#[derive(Serialize, Deserialize)]
pub struct FailedMessages {
    pub task: TaskKey,
    /// Each with what the task's attention says of it.
    pub messages: Vec<(MessageId, String)>,
}

impl Store {
    pub async fn all_news_of(&self, task: &TaskKey) -> Result<Vec<Stored<NewsRecord>>, StoreError> {
        self.all(&keys::partition_of(task), keys::NEWS).await
    }

    /// The newest first.
    pub async fn news_of(&self, task: &TaskRecord, limit: usize) -> Result<Vec<NewsRecord>, StoreError> {
        let last = TaskItem::News(task.events).of(&task.key);
        let mut found = self.range::<NewsRecord>(&last.pk, keys::NEWS, None, Order::NewestFirst, limit).await?;
        // The task's latest transaction may have shown its version, and not yet its news.
        if found.iter().all(|news| news.seq != task.events) {
            found.extend(self.get_isolated(&last).await?);
        }
        Ok(found.into_iter().map(|news| news.value).collect())
    }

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

impl Record for NewsRecord {
    fn key(&self) -> Key {
        TaskItem::News(self.seq).of(&self.task)
    }

    fn expires(&self) -> Option<Timestamp> {
        Some(self.expires)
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
