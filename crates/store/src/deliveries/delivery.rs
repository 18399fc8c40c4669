//! A delivery's record, and the deliveries of one task.

use equitri_protocol::delivery::{DeliveryId, DeliveryRecord, Kind, Names};
use equitri_protocol::{TaskKey, Timestamp, digest};
use equitri_table::{Index, Key, Order, Partition, Place};
use futures::future::try_join_all;

use super::list::{DeliveryPartition, listed_in};
use crate::error::StoreError;
use crate::page::Paging;
use crate::record::{Record, Stored};
use crate::store::Store;
use crate::work::{DuePartition, WakeUp, Work};
use crate::{formats, keys};

const MAX_WITH_ONE_REFERENCE: usize = 100;

/// Every delivery of the tasks with one `orgId` and `taskId`.
#[derive(Default)]
pub struct TaskDeliveries {
    /// Those of the task that was asked for, under any name of its link.
    pub own: Vec<Stored<DeliveryRecord>>,
    /// Those on other links. One of those links may be this one, renamed without a word.
    pub on_other_links: Vec<Stored<DeliveryRecord>>,
}

impl TaskDeliveries {
    pub fn at(&self, target: &str) -> Vec<&DeliveryRecord> {
        self.own.iter().map(|record| &record.value).filter(|record| record.target == target).collect()
    }

    pub fn find(&self, id: &DeliveryId) -> Option<&Stored<DeliveryRecord>> {
        self.own.iter().find(|record| record.id() == id)
    }

    /// On any link.
    pub fn actions(&self) -> Vec<&DeliveryRecord> {
        let all = self.own.iter().chain(&self.on_other_links);
        all.map(|record| &record.value).filter(|record| record.key.is_some()).collect()
    }
}

impl Store {
    pub async fn delivery(&self, id: &DeliveryId) -> Result<Option<Stored<DeliveryRecord>>, StoreError> {
        self.get(&keys::delivery(id)).await
    }

    pub async fn deliveries_of(&self, task: &TaskKey) -> Result<TaskDeliveries, StoreError> {
        let all = self.deliveries_from(task, &DeliveryId::group_of(task.task_id.as_str())).await?;
        let links = self.names.links.ids_of(task.link.as_str());
        let (own, on_other_links) = all.into_iter().partition(|record| links.contains(&record.task.link));
        Ok(TaskDeliveries { own, on_other_links })
    }

    /// Those of exactly this stored task, and of no copy under another name of its link.
    pub async fn deliveries_stored_with(&self, task: &TaskKey) -> Result<Vec<Stored<DeliveryRecord>>, StoreError> {
        Ok(self.deliveries_of(task).await?.own.into_iter().filter(|record| record.task == *task).collect())
    }

    /// The task's actions at one target. It reads less than [`Self::deliveries_of`].
    pub async fn actions_of(&self, task: &TaskKey, target: &str) -> Result<Vec<DeliveryRecord>, StoreError> {
        let records = self.deliveries_in(task, &self.sequences_of(task, target)).await?;
        Ok(records.into_iter().map(|record| record.value).filter(|record| record.key.is_some()).collect())
    }

    /// Those that can stand in the way of an action, and the action itself. The first element of an event needs them
    /// all. A further one reads around its event, so that an order costs the same however many lines its task has.
    pub async fn deliveries_that_bear_on(&self, action: &Stored<DeliveryRecord>) -> Result<TaskDeliveries, StoreError> {
        let (id, task) = (action.id(), &action.task);
        if !action.delivery.is_cleared_within_event() {
            return self.deliveries_of(task).await;
        }
        let mut others = self.sequences_of(task, &action.target);
        others.retain(|sequence| sequence != id.sequence());
        let (earlier, later, renamed) = futures::try_join!(
            self.all_past(id.group(), id.sequence(), Some(id.event().to_owned()), Order::NewestFirst),
            self.all_past(id.group(), id.sequence(), Some(format!("{}~", id.event())), Order::OldestFirst),
            self.deliveries_in(task, &others)
        )?;
        let own = [earlier, vec![action.clone()], later, renamed].into_iter().flatten().collect();
        Ok(TaskDeliveries { own, on_other_links: Vec::new() })
    }

    /// The last delivery of the same task and target that comes before a new one.
    pub async fn delivery_before(&self, new: &DeliveryRecord) -> Result<Option<DeliveryRecord>, StoreError> {
        let id = new.id();
        let mut earlier = self.range(id.group(), id.sequence(), Some(id.to_string()), Order::NewestFirst, 1).await?;
        if earlier.is_empty() {
            for former in self.names.targets.all_of(&new.target).skip(1) {
                let sequence = DeliveryId::sequence_of(&new.task, former);
                earlier.extend(self.range(id.group(), &sequence, None, Order::NewestFirst, 1).await?);
            }
        }
        Ok(earlier.into_iter().map(|last: Stored<DeliveryRecord>| last.value).max_by_key(|last| last.at))
    }

    /// The completed actions that have this reference, at any target. One may show a moment after it has completed.
    pub async fn actions_with(&self, reference: &str) -> Result<Vec<DeliveryRecord>, StoreError> {
        let page = self.page::<DeliveryRecord>(&[with(reference)], &Paging::oldest(MAX_WITH_ONE_REFERENCE)).await?;
        Ok(page.items.into_iter().map(|it| it.value).filter(|it| it.delivery.reference() == Some(reference)).collect())
    }

    /// The task's actions that [`Self::actions_with`] misses until they are written again.
    pub async fn unindexed_actions(&self, task: &TaskKey) -> Result<Vec<Stored<DeliveryRecord>>, StoreError> {
        let mut actions = self.deliveries_stored_with(task).await?;
        actions.retain(|action| {
            let is_indexed = action.revision.as_ref().is_some_and(|it| formats::has_reference_indexed(it.format));
            !is_indexed && action.kind == Kind::Action && action.delivery.reference().is_some()
        });
        Ok(actions)
    }

    /// Under each name of the task's link, and of the target.
    fn sequences_of(&self, task: &TaskKey, target: &str) -> Vec<String> {
        let mut sequences = Vec::new();
        for task in self.names.links.ids_of(task.link.as_str()).iter().map(|link| task.on(link)) {
            sequences.extend(self.names.targets.all_of(target).map(|name| DeliveryId::sequence_of(&task, name)));
        }
        sequences
    }

    async fn deliveries_in(
        &self,
        task: &TaskKey,
        sequences: &[String],
    ) -> Result<Vec<Stored<DeliveryRecord>>, StoreError> {
        let reads = Vec::from_iter(sequences.iter().map(|sequence| self.deliveries_from(task, sequence)));
        Ok(try_join_all(reads).await?.into_iter().flatten().collect())
    }

    /// Those whose ids start so. Other tasks can share the start of an id.
    async fn deliveries_from(&self, task: &TaskKey, start: &str) -> Result<Vec<Stored<DeliveryRecord>>, StoreError> {
        let mut records = self.all::<DeliveryRecord>(&DeliveryId::group_of(task.task_id.as_str()), start).await?;
        records.retain(|record| record.task.org_id == task.org_id && record.task.task_id == task.task_id);
        Ok(records)
    }
}

impl Record for DeliveryRecord {
    fn key(&self) -> Key {
        keys::delivery(self.id())
    }

    fn due(&self) -> Option<WakeUp> {
        let partition = match DuePartition::deliveries(&self.target) {
            _ if self.only_awaits_word() => DuePartition::awaiting_word(),
            partition if self.is_first_attempt() => partition.first_attempts(),
            partition => partition,
        };
        Some(partition.wake_up(Work::Deliver(self.id().clone()), self.due?))
    }

    fn listed(&self) -> Option<Place> {
        Some(listed_in(&self.target).at(self.at))
    }

    fn open(&self) -> Option<Place> {
        // A completed action has no other use for this index, so it is found there by its reference.
        let partition = match DeliveryPartition::of(&self.delivery) {
            _ if self.is_first_attempt() => return None,
            Some(partition) => partition.of_target(&self.target),
            None => with(self.delivery.reference().filter(|_| self.kind == Kind::Action)?),
        };
        Some(partition.at(self.at))
    }

    fn expires(&self) -> Option<Timestamp> {
        self.expires
    }

    fn rename(&mut self, names: &Names) {
        self.target = names.targets.shown(&self.target).to_owned();
    }
}

fn with(reference: &str) -> Partition {
    Index::Open.quiet(format!("reference/{}", digest(reference)))
}
