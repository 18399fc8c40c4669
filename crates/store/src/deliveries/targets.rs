//! The health of targets, and what the schedule and operators do to a target as a whole.
//!
//! The deliveries of a paused or held target stay in its partition of the `due` index, which nobody walks
//! meanwhile. So nothing has to be moved to stop or restart a target, and nothing can be left behind.

use equitri_protocol::delivery::{DeliveryId, Health, State};
use futures::{StreamExt, TryStreamExt, stream};
use serde::{Deserialize, Serialize};

use super::list::DeliveryPartition;
use super::{DeliveryStore, EventRecord};
use crate::wakeup::{DuePartition, HORIZON, Queue};
use crate::{Commit, Due, Index, IndexEntry, IndexRange, Key, Race, Record, StoreError};

pub(super) const PREFIX: &str = "target/";
/// How many deliveries are woken as soon as a target is back. The schedule drains the rest.
const FIRST_DRAINED: usize = 100;
/// As many as one request can retry well within the gateway's time.
const MAX_RETRIED: usize = 1000;
const PARALLEL_RETRIES: usize = 8;

pub struct Retried {
    pub count: usize,
    /// There are more than one request takes.
    pub more: bool,
}

#[derive(Serialize, Deserialize)]
struct HealthRecord {
    target: String,
    health: Health,
}

impl DeliveryStore {
    /// The partitions that the schedule has to walk.
    pub async fn due_partitions(&self) -> Result<Vec<DuePartition>, StoreError> {
        let open = self
            .healths()
            .await?
            .into_iter()
            .filter(|(_, health)| health.is_open())
            .map(|(name, _)| due_partition(name));
        Ok(self.config.links.keys().map(EventRecord::due_partition).chain([probe_partition()]).chain(open).collect())
    }

    /// Every target of the configuration, in its order.
    pub async fn healths(&self) -> Result<Vec<(&str, Health)>, StoreError> {
        let keys: Vec<_> = self.config.deliveries.names().map(key_of).collect();
        let stored = self.store.get_many::<HealthRecord>(&keys).await?;
        let health = |name| stored.iter().find(|it| it.target == name).map(|it| it.health.clone()).unwrap_or_default();
        Ok(self.config.deliveries.names().map(|name| (name, health(name))).collect())
    }

    pub async fn health(&self, target: &str) -> Result<Health, StoreError> {
        Ok(self.store.get::<HealthRecord>(&key_of(target)).await?.map(|it| it.value.health).unwrap_or_default())
    }

    /// Stores a change, if it is one. A target that it opens starts to drain.
    pub async fn change_health<R>(
        &self,
        target: &str,
        mut change: impl FnMut(&mut Health) -> R,
    ) -> Result<R, StoreError> {
        let mut race = Race::default();
        loop {
            let stored = self.store.get::<HealthRecord>(&key_of(target)).await?;
            let before = stored.as_ref().map(|stored| stored.health.clone()).unwrap_or_default();
            let mut record = HealthRecord { target: target.to_owned(), health: before.clone() };
            let result = change(&mut record.health);
            let mut commit = Commit::default();
            if record.health != before {
                commit.put(&record, stored.as_ref().map(|stored| &stored.revision))?;
            }
            if race.won(self.store.commit(commit).await).await? {
                if record.health.is_open() && !before.is_open() {
                    self.drain(target).await?;
                }
                return Ok(result);
            }
        }
    }

    /// The target's deliveries that have been due the longest.
    pub async fn overdue(&self, target: &str, limit: usize) -> Result<Vec<DeliveryId>, StoreError> {
        let range = IndexRange { until: Some(self.clock.now()), ..IndexRange::default() };
        Ok(ids(self.store.entries(Index::Due, &[due_partition(target).to_string()], &range, limit).await?))
    }

    /// Retries the target's rejected and exhausted deliveries, the oldest first.
    pub async fn retry_target(&self, target: &str, actor: &str) -> Result<Retried, StoreError> {
        let partitions =
            [DeliveryPartition::Rejected, DeliveryPartition::Exhausted].map(|partition| partition.of_target(target));
        let entries = self.store.entries(Index::Open, &partitions, &IndexRange::default(), MAX_RETRIED + 1).await?;
        let more = entries.len() > MAX_RETRIED;
        let rules = self.config.deliveries.rules(target).copied().unwrap_or_default();
        let retries = stream::iter(ids(entries).into_iter().take(MAX_RETRIED)).map(|id| async move {
            let changed = self.change(&id, |record, now| {
                // The index may be behind.
                matches!(record.delivery.state(), State::Rejected | State::Exhausted)
                    && record.delivery.retry(&rules, actor, now).is_ok()
            });
            Ok::<_, StoreError>(changed.await?.is_some_and(|(_, retried)| retried))
        });
        let retried: Vec<bool> = retries.buffered(PARALLEL_RETRIES).try_collect().await?;
        Ok(Retried { count: retried.into_iter().filter(|retried| *retried).count(), more })
    }

    async fn drain(&self, target: &str) -> Result<(), StoreError> {
        let range = IndexRange { until: Some(self.clock.now() + HORIZON), ..IndexRange::default() };
        let entries =
            self.store.entries(Index::Due, &[due_partition(target).to_string()], &range, FIRST_DRAINED).await?;
        self.store
            .wake(entries.into_iter().map(|it| (it.key, Due { partition: due_partition(target), at: it.position.at })))
            .await;
        Ok(())
    }
}

impl Record for HealthRecord {
    fn key(&self) -> Key {
        key_of(&self.target)
    }

    fn due(&self) -> Option<Due> {
        Some(Due { partition: probe_partition(), at: self.health.next_probe()? })
    }
}

pub(super) fn due_partition(target: &str) -> DuePartition {
    DuePartition::new(Queue::Deliver, format!("{PREFIX}{target}"))
}

fn probe_partition() -> DuePartition {
    DuePartition::new(Queue::Deliver, "probes")
}

fn key_of(target: &str) -> Key {
    Key::new(format!("{PREFIX}{target}"), "health")
}

fn ids(entries: Vec<IndexEntry>) -> Vec<DeliveryId> {
    entries.iter().filter_map(|entry| DeliveryId::parse(&entry.key.sk)).collect()
}
