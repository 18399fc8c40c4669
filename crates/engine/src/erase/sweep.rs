//! Finds and removes all that holds the content of an erased task. It must know every place that can.
//!
//! A sweep can be cut short and repeated. Each of its writes depends on the erasure's record, so a sweep that is late
//! cannot take what a refresh has brought back.

use equitri_protocol::delivery::DeliveryRecord;
use equitri_protocol::erasure::Erasure;
use equitri_protocol::feed::shard_of;
use equitri_protocol::{TaskKey, TaskRecord};
use equitri_store::files::UPLOAD_LIFETIME;
use equitri_store::keys::{self, TaskItem};
use equitri_store::tasks::Leftovers;
use equitri_store::{Commit, Key, Paging, Store, StoreError, Stored};
use tokio::time::Instant;

use crate::connector::Connector;
use crate::gate::Gate;
use crate::{deliver, source};

/// A key of DynamoDB takes 500 KB a second in transactions, and a delete counts with the size of its item. That is room
/// for ten records, or for one part of a document or of a large body.
const REMOVED_AT_ONCE: usize = 10;
const OPERATIONS_AT_ONCE: usize = 100;
/// How many entries of the feed are read between two looks at the time.
const SEARCHED_AT_ONCE: usize = 1000;

struct Sweep<'a> {
    connector: &'a Connector,
    /// It also shows what has expired and is still in the table.
    store: Store,
    erasure: Stored<Erasure>,
    deadline: Instant,
}

/// Why a sweep has not reached its end.
#[derive(Debug, thiserror::Error)]
enum Interruption {
    #[error("its time is up")]
    OutOfTime,
    #[error(transparent)]
    Store(#[from] StoreError),
}

/// Removes what it finds until the deadline, and says whether that was all.
pub(super) async fn sweep(connector: &Connector, task: &TaskKey, deadline: Instant) -> Result<bool, StoreError> {
    let sweeping = connector.transact(async |commit| {
        let Some(erasure) = connector.store.get_settled(&TaskItem::Erasure.of(task)).await? else { return Ok(true) };
        let began = connector.clock.now();
        let mut sweep = Sweep { connector, store: connector.store.with_expired(), erasure, deadline };
        let took_all = match sweep.run(task).await {
            Ok(()) => true,
            Err(Interruption::OutOfTime) => false,
            Err(Interruption::Store(error)) => return Err(error),
        };
        let uploads = connector.files()?.bucket().map(|_| UPLOAD_LIFETIME);
        match sweep.erasure.next_sweep(began, took_all, uploads, connector.clock.now()) {
            Some(due) => {
                sweep.erasure.due = due;
                commit.put(&mut sweep.erasure)?;
            }
            None => commit.delete(&sweep.erasure),
        }
        Ok(took_all)
    });
    sweeping.await
}

impl Sweep<'_> {
    /// Whatever leads to something else goes after that.
    async fn run(&mut self, task: &TaskKey) -> Result<(), Interruption> {
        self.remove_leftovers().await?;
        let mut items = self.store.items_of(task).await?;
        items.retain(|key| match TaskItem::at(key) {
            Some(TaskItem::Task | TaskItem::Erasure | TaskItem::Leftovers | TaskItem::Files) => false,
            Some(TaskItem::Event(seq)) => self.erasure.takes_event(seq),
            Some(TaskItem::Log(seq)) => self.erasure.takes_log(seq),
            _ => true,
        });
        // Once its events are gone, the task can gain no entry in the feed.
        let events = Vec::from_iter(items.extract_if(.., |key| matches!(TaskItem::at(key), Some(TaskItem::Event(_)))));
        self.remove(events).await?;
        let has_history = items.iter().any(|key| matches!(TaskItem::at(key), Some(TaskItem::Log(_))));
        self.empty_feed_entries(task, has_history).await?;

        let mut deliveries = self.store.deliveries_stored_with(task).await?;
        deliveries.retain(|record| self.erasure.takes_event(record.id().record()));
        for message in source::messages_about(&self.store, &self.connector.config, task, &items, &deliveries).await? {
            self.commit(|commit| {
                commit.delete(&message);
                Ok(())
            })
            .await?;
        }
        for delivery in deliveries {
            self.erase_delivery(delivery).await?;
        }
        self.remove_operations(task).await?;
        self.erase_inventory(task).await?;
        self.remove(items).await?;
        // No transaction can guard a file, so this asks just before whether the erasure still stands.
        self.commit(|_| Ok(())).await?;
        self.connector.files()?.erase(task).await?;
        self.erase_orphans(task).await
    }

    /// A crash or a restore can leave versions and files without their task. It may then have come again under another
    /// name of its link.
    async fn erase_orphans(&self, task: &TaskKey) -> Result<(), Interruption> {
        let links = self.store.names().links.ids_of(task.link.as_str());
        for twin in links.iter().map(|link| task.on(link)).filter(|twin| twin != task) {
            if self.store.get_settled::<TaskRecord>(&TaskItem::Task.of(&twin)).await?.is_none() {
                let mut items = self.store.items_of(&twin).await?;
                items.retain(|key| matches!(TaskItem::at(key), Some(TaskItem::Document(_))));
                self.remove(items).await?;
                self.connector.files()?.erase(&twin).await?;
            }
        }
        Ok(())
    }

    /// No index leads from a task to its entries, since that would cost every event a write. An entry is left in place,
    /// since a reader takes a gap for events that it has missed.
    async fn empty_feed_entries(&mut self, task: &TaskKey, has_history: bool) -> Result<(), Interruption> {
        let shard = shard_of(task);
        if self.erasure.can_skip_feed(has_history) {
            self.erasure.feed_read = self.store.feed_heads(&[shard]).await?.pop().map(|head| head.entries);
        }
        loop {
            let entries = self.store.feed_entries(shard, self.erasure.feed_read.unwrap_or(0), SEARCHED_AT_ONCE).await?;
            let Some(last) = entries.last().map(|entry| entry.number) else { return Ok(()) };
            for mut entry in entries {
                let record = &mut entry.record;
                if record.task == *task && self.erasure.takes_event(record.seq) && !record.events.is_empty() {
                    record.events.clear();
                    self.commit(|commit| commit.put(&mut entry)).await?;
                }
            }
            self.erasure.feed_read = Some(last);
            self.check_time()?;
        }
    }

    async fn erase_delivery(&self, mut record: Stored<DeliveryRecord>) -> Result<(), Interruption> {
        let config = &self.connector.config;
        let causes: Vec<_> = record.delivery.attempts().iter().filter_map(|it| it.outcome.as_ref()?.cause()).collect();
        if !causes.is_empty() {
            Gate::of_target(self.connector, &record.target).await?.change(|health, _| health.forget(&causes)).await?;
        }
        let action = config.deliveries.target(&record.target).and_then(|target| target.action.as_ref());
        let spell_key = |bare: &DeliveryRecord| deliver::wanted_key(action?, bare, None).ok();
        let remains = record.erased(action.map_or(&[], |it| &it.id_fields), spell_key, self.connector.clock.now());
        // A delivery from after the erasure may wait for this one, which will not be there to wake it.
        let later = record.delivery.waiters().iter().filter(|id| !self.erasure.takes_event(id.record()));
        let mut waiters = self.store.get_many::<DeliveryRecord>(&Vec::from_iter(later.map(keys::delivery))).await?;
        let erasing = self.commit(|commit| {
            for waiter in &mut waiters {
                waiter.delivery.resume(self.connector.clock.now());
                waiter.plan(config.retention.records);
                commit.put(waiter)?;
            }
            let Some(remains) = remains else {
                commit.delete(&record);
                return Ok(());
            };
            record.value = remains;
            record.plan(config.retention.records);
            commit.put(&mut record)
        });
        erasing.await
    }

    async fn erase_inventory(&self, task: &TaskKey) -> Result<(), Interruption> {
        let mut record = self.store.inventory(task).await?;
        let erasing = self.commit(|commit| {
            match record.inventory.erased(self.connector.clock.now()) {
                Some(remains) => {
                    record.inventory = remains;
                    commit.put(&mut record)?;
                }
                None => commit.delete(&record),
            }
            Ok(())
        });
        erasing.await
    }

    async fn remove_operations(&self, task: &TaskKey) -> Result<(), Interruption> {
        let mut paging = Paging::oldest(OPERATIONS_AT_ONCE);
        loop {
            let page = self.store.operations_of(task, &paging).await?;
            for operation in page.items {
                // Once the answer has expired, its key may have been used for another task.
                let is_kept = operation.created + self.connector.config.retention.records > self.connector.clock.now();
                let removing = self.commit(|commit| {
                    commit.delete(&operation);
                    operation.answer.iter().filter(|_| is_kept).for_each(|answer| commit.force_delete(answer.clone()));
                    Ok(())
                });
                removing.await?;
            }
            let Some(next) = page.next else { return Ok(()) };
            paging.after = Some(next);
        }
    }

    async fn remove(&self, keys: Vec<Key>) -> Result<(), Interruption> {
        let is_part = |key: &Key| matches!(TaskItem::at(key), None | Some(TaskItem::Document(_)));
        let batches = keys.chunk_by(|one, next| !is_part(one) && !is_part(next));
        for batch in Vec::from_iter(batches.flat_map(|run| run.chunks(REMOVED_AT_ONCE))) {
            let mut commit = self.store.begin();
            batch.iter().for_each(|key| commit.force_delete(key.clone()));
            self.commit_if_erased(commit).await?;
            self.check_time()?;
        }
        Ok(())
    }

    /// The parts of large bodies that the changes give up are noted in the same commit, and removed after it.
    async fn commit(&self, fill: impl FnOnce(&mut Commit) -> Result<(), StoreError>) -> Result<(), Interruption> {
        let mut commit = self.store.begin();
        fill(&mut commit)?;
        let parts = commit.take_old_parts();
        let leaves_parts = !parts.is_empty();
        if leaves_parts {
            // This fails while another sweep's are noted, and the next try begins by removing those.
            commit.insert(&Leftovers { task: self.erasure.task.clone(), parts })?;
        }
        self.commit_if_erased(commit).await?;
        if leaves_parts {
            self.remove_leftovers().await?;
        }
        self.check_time()
    }

    /// Nothing uses these parts, so their removal needs no guard.
    async fn remove_leftovers(&self) -> Result<(), StoreError> {
        let key = TaskItem::Leftovers.of(&self.erasure.task);
        let Some(leftovers) = self.store.get_isolated::<Leftovers>(&key).await? else { return Ok(()) };
        for part in &leftovers.parts {
            let mut commit = self.store.begin();
            commit.force_delete(part.clone());
            self.connector.commit(commit).await?;
        }
        let mut commit = self.store.begin();
        commit.delete(&leftovers);
        self.connector.try_commit(commit).await.map(drop)
    }

    async fn commit_if_erased(&self, mut commit: Commit) -> Result<(), StoreError> {
        commit.depend_on(&self.erasure);
        self.connector.commit(commit).await
    }

    fn check_time(&self) -> Result<(), Interruption> {
        if Instant::now() < self.deadline { Ok(()) } else { Err(Interruption::OutOfTime) }
    }
}
