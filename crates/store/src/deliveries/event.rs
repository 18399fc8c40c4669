//! The record of a commit's events. It stays in its task's partition until a reader of the feed asks for it.

use std::collections::VecDeque;

use equitri_protocol::delivery::{DeliveryRecord, EventRecord, Names};
use equitri_protocol::{TaskKey, Timestamp};
use equitri_table::{Index, Key, Partition, Place};
use futures::future::try_join_all;

use crate::error::StoreError;
use crate::keys::{self, TaskItem};
use crate::record::{Record, Stored};
use crate::store::Store;
use crate::work::{DuePartition, WakeUp, Work};

const MAX_WAITING_AT_ONCE: usize = 100;

impl Store {
    pub async fn events_of(&self, task: &TaskKey) -> Result<Vec<Stored<EventRecord>>, StoreError> {
        self.all(&keys::partition_of(task), keys::EVENT).await
    }

    /// The record with this number and those before it, the oldest first, as far as they are still to be fanned out.
    /// Of a longer line it gives the first hundred.
    pub async fn waiting_events(&self, task: &TaskKey, seq: u64) -> Result<Vec<Stored<EventRecord>>, StoreError> {
        let mut records = VecDeque::new();
        let latest = self.get::<EventRecord>(&TaskItem::Event(seq).of(task)).await?;
        self.await_deliveries_of(latest.as_slice()).await?;
        let mut next = latest.filter(|it| !it.is_fanned_out());
        while let Some(record) = next {
            next = self.waiting_before(&record).await?;
            records.push_front(record);
            records.truncate(MAX_WAITING_AT_ONCE);
        }
        Ok(records.into())
    }

    /// Whether nobody has fanned it out or erased it since it was read.
    pub async fn is_still_waiting(&self, record: &EventRecord) -> Result<bool, StoreError> {
        Ok(self.get_isolated::<EventRecord>(&record.key()).await?.is_some_and(|record| !record.is_fanned_out()))
    }

    /// The task's record before this one, if that is still to be fanned out. If it is not, neither is any earlier one.
    pub async fn waiting_before(&self, record: &EventRecord) -> Result<Option<Stored<EventRecord>>, StoreError> {
        if record.seq <= 1 {
            return Ok(None);
        }
        // Its transaction may have shown the task's new version, and not yet the record.
        let before = self.get_settled::<EventRecord>(&TaskItem::Event(record.seq - 1).of(&record.task)).await?;
        self.await_deliveries_of(before.as_slice()).await?;
        Ok(before.filter(|before| !before.is_fanned_out()))
    }

    /// A record can show before the deliveries of its own commit. Whoever takes it for fanned out waits for those, so
    /// that the task's next delivery is sure to find the one that it comes after.
    pub async fn await_deliveries_of(&self, records: &[Stored<EventRecord>]) -> Result<(), StoreError> {
        let keys = Vec::from_iter(records.iter().flat_map(|record| &record.deliveries).map(keys::delivery));
        try_join_all(keys.iter().map(|key| self.get_settled::<DeliveryRecord>(key))).await.map(drop)
    }
}

impl Record for EventRecord {
    fn key(&self) -> Key {
        TaskItem::Event(self.seq).of(&self.task)
    }

    fn due(&self) -> Option<WakeUp> {
        let work = Work::FanOut(self.task.clone(), self.seq);
        (!self.is_fanned_out()).then(|| DuePartition::events(&self.task.link).wake_up(work, self.at))
    }

    fn open(&self) -> Option<Place> {
        Some(unread_events().at(self.kept_until?))
    }

    fn expires(&self) -> Option<Timestamp> {
        self.kept_until
    }

    fn rename(&mut self, names: &Names) {
        self.backfill =
            self.backfill.take().and_then(|target| names.targets.ids_of(target.as_str()).into_iter().next());
    }
}

/// Where the records stand that are fanned out, and that no reader of the feed has asked for yet.
pub(crate) fn unread_events() -> Partition {
    Index::Open.busy("unread-events".to_owned())
}
