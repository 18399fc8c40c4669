//! One delivery, with what it carries and where to.

use equitri_protocol::delivery::{Delivery, DeliveryId, InterventionError, Rules, State};
use equitri_protocol::{Event, TaskKey, Timestamp};
use serde::{Deserialize, Serialize};

use super::list::{DeliveryPartition, listed_in};
use super::{Callback, DeliveryStore, targets};
use crate::{Commit, DocumentRef, Due, IndexPlace, Key, Order, Race, Record, Revision, StoreError, Stored};

const TASK_PAGE: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Action,
    Notice,
    Callback,
    Bus,
}

/// It holds no body: one is made from the event and the task's unchanging document for each attempt.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DeliveryRecord {
    pub delivery: Delivery,
    pub kind: Kind,
    pub target: String,
    pub task: TaskKey,
    /// The time of the event.
    pub at: Timestamp,
    pub event: Event<DocumentRef>,
    /// For the bus, whose entries have no header for an id.
    pub event_id: Option<String>,
    /// The task as it stood, where the event has no document of its own.
    pub document: Option<DocumentRef>,
    /// The element of the target's `for_each` that it is about.
    pub item: Option<serde_json::Value>,
    pub key: Option<String>,
    /// The action whose reference it is given.
    pub after: Option<DeliveryId>,
    pub callback: Option<Callback>,
    /// Why no request can be made from the event.
    pub defect: Option<String>,
    /// That of its event, for the logs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub correlation_id: Option<String>,
    due: Option<Timestamp>,
    expires: Option<Timestamp>,
}

impl DeliveryRecord {
    pub fn new(
        delivery: Delivery,
        kind: Kind,
        target: &str,
        task: TaskKey,
        at: Timestamp,
        event: Event<DocumentRef>,
    ) -> Self {
        Self {
            delivery,
            kind,
            target: target.to_owned(),
            task,
            at,
            event,
            event_id: None,
            document: None,
            item: None,
            key: None,
            after: None,
            callback: None,
            defect: None,
            correlation_id: None,
            due: None,
            expires: None,
        }
    }

    pub fn id(&self) -> &DeliveryId {
        self.delivery.id()
    }
}

impl Record for DeliveryRecord {
    fn key(&self) -> Key {
        key_of(self.id())
    }

    fn due(&self) -> Option<Due> {
        Some(Due { partition: targets::due_partition(&self.target), at: self.due? })
    }

    fn listed(&self) -> Option<IndexPlace> {
        Some(IndexPlace { partition: listed_in(&self.target), at: self.at })
    }

    fn open(&self) -> Option<IndexPlace> {
        Some(IndexPlace { partition: DeliveryPartition::of(&self.delivery)?.of_target(&self.target), at: self.at })
    }

    fn expires(&self) -> Option<Timestamp> {
        self.expires
    }
}

impl DeliveryStore {
    pub async fn delivery(&self, id: &DeliveryId) -> Result<Option<Stored<DeliveryRecord>>, StoreError> {
        self.store.get(&key_of(id)).await
    }

    /// The last delivery of the same task and target that comes before this one.
    pub async fn delivery_before(&self, id: &DeliveryId) -> Result<Option<Stored<DeliveryRecord>>, StoreError> {
        Ok(self.store.query(id.group(), id.sequence(), Some(id.as_str()), Order::NewestFirst, 1).await?.pop())
    }

    /// Adds the record to a commit, with the due time and the expiry that its state calls for.
    pub fn put(
        &self,
        commit: &mut Commit,
        record: &mut DeliveryRecord,
        read: Option<&Revision>,
    ) -> Result<Revision, StoreError> {
        let delivery = &record.delivery;
        // A claim leaves the record overdue, which saves two index writes and a message on every attempt.
        // Should its worker die, the schedule wakes another.
        if delivery.state() != State::InProgress {
            record.due = delivery.due();
        }
        // An action is the record of what its key brought about, so it stays for as long as it holds the key.
        let kept = record.due.is_some() || !delivery.is_finished() || (record.key.is_some() && delivery.holds_key());
        record.expires = (!kept).then(|| delivery.changed() + self.config.retention.records);
        // Credentials are kept no longer than they are needed.
        if let Some(callback) = record.callback.as_mut().filter(|_| delivery.is_finished()) {
            callback.headers.clear();
        }
        commit.put(record, read)
    }

    /// Loads, changes and stores a delivery until no other writer has come between. `None` if there is none.
    pub async fn change<R>(
        &self,
        id: &DeliveryId,
        change: impl FnMut(&mut DeliveryRecord, Timestamp) -> R,
    ) -> Result<Option<(DeliveryRecord, R)>, StoreError> {
        self.change_from(self.delivery(id).await?, change).await
    }

    /// As [`Self::change`], for a caller who has read or written the record itself.
    pub async fn change_from<R>(
        &self,
        mut latest: Option<Stored<DeliveryRecord>>,
        mut change: impl FnMut(&mut DeliveryRecord, Timestamp) -> R,
    ) -> Result<Option<(DeliveryRecord, R)>, StoreError> {
        let mut race = Race::default();
        while let Some(Stored { value: mut record, revision }) = latest {
            let before = record.delivery.clone();
            let result = change(&mut record, self.clock.now());
            let mut commit = Commit::default();
            if record.delivery != before {
                self.put(&mut commit, &mut record, Some(&revision))?;
                commit.wake(&record);
            }
            if race.won(self.store.commit(commit).await).await? {
                return Ok(Some((record, result)));
            }
            latest = self.delivery(record.id()).await?;
        }
        Ok(None)
    }

    /// An operator's retry.
    pub async fn retry(
        &self,
        id: &DeliveryId,
        actor: &str,
    ) -> Result<Option<(DeliveryRecord, Result<(), InterventionError>)>, StoreError> {
        self.change(id, |record, now| {
            let rules = self.config.deliveries.rules(&record.target).copied().unwrap_or_else(Rules::default);
            record.delivery.retry(&rules, actor, now)
        })
        .await
    }

    /// A delivery of the task that needs a person, if it has any.
    pub async fn stuck_delivery(&self, task: &TaskKey) -> Result<Option<DeliveryRecord>, StoreError> {
        let (group, mut after) = (DeliveryId::group_of(task.task_id.as_str()), None);
        loop {
            let page: Vec<Stored<DeliveryRecord>> =
                self.store.query(&group, &group, after.as_deref(), Order::OldestFirst, TASK_PAGE).await?;
            after = page.get(TASK_PAGE - 1).map(|last| last.id().to_string());
            let stuck = page.into_iter().find(|record| record.task == *task && record.delivery.needs_person());
            if stuck.is_some() || after.is_none() {
                return Ok(stuck.map(|record| record.value));
            }
        }
    }
}

fn key_of(id: &DeliveryId) -> Key {
    Key::new(id.group(), id.as_str())
}
