//! Turns a task's events into deliveries, in the task's order.
//!
//! A delivery's id follows from its event, and it is written only where there is none. So a fan-out
//! that is cut short, repeated or run twice at once makes each delivery once, however many there are.

use equitri_config::delivery::{BUS, CALLBACKS, Fill, PatternError, Target};
use equitri_protocol::Event;
use equitri_protocol::delivery::{Delivery, DeliveryId, EventPosition};
use equitri_store::deliveries::{DeliveryRecord, EventRecord, KeySlot, Kind};
use equitri_store::{Commit, DocumentRef, Key, Race, Record, StoreError};

use crate::{Deliverer, logs};

/// One event of a record.
#[derive(Clone, Copy)]
struct Cause<'a> {
    record: &'a EventRecord,
    index: usize,
    event: &'a Event<DocumentRef>,
}

impl Deliverer {
    pub(super) async fn fan_out(&self, woken: &Key) -> Result<(), StoreError> {
        let mut race = Race::default();
        while let Some(record) = self.deliveries.next_events(woken).await? {
            logs::about_task(&record.task);
            logs::about_conversation(record.correlation_id.as_deref());
            for (index, event) in record.events.iter().enumerate() {
                self.fan_out_event(Cause { record: &record, index, event }).await?;
            }
            if race.won(self.deliveries.publish(&record).await).await? && record.key() == *woken {
                break;
            }
        }
        Ok(())
    }

    async fn fan_out_event(&self, cause: Cause<'_>) -> Result<(), StoreError> {
        let deliveries = &self.connector.config.deliveries;
        let mut targets: Vec<_> = deliveries.targets.values().filter(|target| cause.concerns(target)).collect();
        // An action has to exist before anything can come after it.
        targets.sort_by_key(|target| deliveries.predecessors(target).count());
        for target in targets {
            self.fan_out_to(target, cause).await?;
        }
        if deliveries.bus.as_ref().is_some_and(|bus| bus.events.contains(&cause.event.name())) {
            let mut record = self.draft(cause, BUS, Kind::Bus, 0);
            record.event_id = Some(cause.record.event_id(cause.index));
            self.create_in_turn(record, None).await?;
        }
        if let Event::OperationEnded(ending) = cause.event
            && let Some((_, callback)) = cause.record.callbacks.iter().find(|(id, _)| *id == ending.operation)
        {
            let mut record = self.draft(cause, CALLBACKS, Kind::Callback, 0);
            record.callback = Some(callback.clone());
            // Each callback has a receiver of its own, so it waits for no other.
            self.create(record, None).await?;
        }
        Ok(())
    }

    async fn fan_out_to(&self, target: &Target, cause: Cause<'_>) -> Result<(), StoreError> {
        let (kind, subscription) = (self.deliveries.kind_of(target.name.as_str()), &target.subscription);
        let draft = |element| self.draft(cause, target.name.as_str(), kind, element);
        let document = match cause.event.document().or(cause.record.document.as_ref()) {
            Some(reference) if subscription.for_each.is_some() => {
                Some(self.connector.store.document(&cause.record.task, reference).await?)
            }
            _ => None,
        };
        let items = match subscription.items(document.as_ref().map(|document| document.value())) {
            Ok(items) => items,
            Err(defect) => return self.create_defective(draft(0), defect).await,
        };
        for (element, item) in (0..).zip(items) {
            let mut record = draft(element);
            record.item = item;
            self.register(target, record).await?;
        }
        Ok(())
    }

    async fn register(&self, target: &Target, mut record: DeliveryRecord) -> Result<(), StoreError> {
        let (test, now) = (record.event.is_test(), self.connector.clock.now());
        if let Some(before) = self.connector.config.deliveries.predecessors(target).next() {
            record.after = self.slot(before, &record).await?.ok().flatten().and_then(|slot| slot.action);
        }
        record.delivery = target.subscription.begin(record.id().clone(), test, record.after.clone(), now);
        if target.subscription.turns_away(test) {
            return self.create_in_turn(record, None).await.map(drop);
        }
        let mut race = Race::default();
        loop {
            let slot = match self.slot(target, &record).await? {
                Ok(Some(slot)) => slot,
                Ok(None) => return self.create_in_turn(record, None).await.map(drop),
                Err(error) => return self.create_defective(record, format!("its key cannot be made: {error}")).await,
            };
            if self.is_taken(&slot, record.id()).await? {
                return Ok(());
            }
            record.key = Some(slot.key.clone());
            // Whoever came first may have taken the key for another task, and then this one needs another key.
            if self.create_in_turn(record.clone(), Some(&slot)).await?
                || self.deliveries.delivery(record.id()).await?.is_some()
            {
                return Ok(());
            }
            race.pause().await?;
        }
    }

    /// The key that an action's target has for the record's task and element. `None` for any other target.
    async fn slot(
        &self,
        target: &Target,
        record: &DeliveryRecord,
    ) -> Result<Result<Option<KeySlot>, PatternError>, StoreError> {
        let fill = Fill { task: &record.task, item: record.item.as_ref(), key: None, reference: None };
        let key = match target.action.as_ref().map(|action| action.key.to_key(fill)).transpose() {
            Ok(Some(key)) => key,
            other => return Ok(other.map(|_| None)),
        };
        Ok(Ok(Some(self.deliveries.key_slot(target.name.as_str(), &record.task, record.event.is_test(), &key).await?)))
    }

    async fn is_taken(&self, slot: &KeySlot, id: &DeliveryId) -> Result<bool, StoreError> {
        let Some(holder) = &slot.action else { return Ok(false) };
        let stored = self.deliveries.delivery(holder).await?;
        Ok(holder.keeps_key_from(id, stored.as_ref().map(|stored| &stored.delivery)))
    }

    fn draft(&self, cause: Cause, target: &str, kind: Kind, element: u8) -> DeliveryRecord {
        let Cause { record, index, event } = cause;
        let position = EventPosition {
            record: record.seq.try_into().unwrap_or(u32::MAX),
            event: index.try_into().unwrap_or(u16::MAX),
            element,
            time: record.at,
        };
        let delivery =
            Delivery::new(DeliveryId::new(&record.task, target, position), false, self.connector.clock.now());
        let mut draft = DeliveryRecord::new(delivery, kind, target, record.task.clone(), record.at, event.clone());
        draft.document = record.document.clone().filter(|_| event.document().is_none());
        draft.correlation_id.clone_from(&record.correlation_id);
        draft
    }

    /// Its first attempt is refused, which calls a person.
    async fn create_defective(&self, mut record: DeliveryRecord, defect: String) -> Result<(), StoreError> {
        record.defect = Some(defect);
        self.create_in_turn(record, None).await.map(drop)
    }

    async fn create_in_turn(&self, mut record: DeliveryRecord, slot: Option<&KeySlot>) -> Result<bool, StoreError> {
        if let Some(last) = self.deliveries.delivery_before(record.id()).await? {
            record.delivery.follow(&last.delivery);
        }
        self.create(record, slot).await
    }

    /// False if another worker came first.
    async fn create(&self, mut record: DeliveryRecord, slot: Option<&KeySlot>) -> Result<bool, StoreError> {
        let mut commit = Commit::default();
        self.deliveries.put(&mut commit, &mut record, None)?;
        if let Some(slot) = slot {
            slot.take(&mut commit, &record.task, record.id())?;
        }
        match self.connector.store.commit(commit).await {
            Err(StoreError::Conflict) => Ok(false),
            result => result.map(|()| true),
        }
    }
}

impl Cause<'_> {
    fn concerns(&self, target: &Target) -> bool {
        let status = match self.event {
            Event::TaskCreated(change) | Event::TaskUpdated(change) => change.status.as_deref(),
            _ => self.record.status.as_deref(),
        };
        target.subscription.wants(self.event.name(), self.record.task.link.as_str(), status)
    }
}
