//! Turns a task's events into deliveries, in the task's order.
//!
//! A delivery's id follows from its event, and it is written only where there is none. So a fan-out
//! that is cut short, repeated or run twice at once makes each delivery once, however many there are.

use equitri_config::delivery::{BUS, CALLBACKS, Fill, PatternError, Target};
use equitri_protocol::delivery::{Delivery, DeliveryId, EventPosition};
use equitri_protocol::{Event, Pointer};
use equitri_store::deliveries::{DeliveryRecord, EventRecord, KeySlot, Kind};
use equitri_store::{Commit, DocumentRef, Key, Race, Record, StoreError};
use serde_json::Value;

use crate::{Deliverer, logs};

/// As many as one invocation can register with ease.
const MAX_ELEMENTS: usize = 250;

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
        let kind = self.deliveries.kind_of(target.name.as_str());
        let draft = |element| self.draft(cause, target.name.as_str(), kind, element);
        let Some(array) = &target.for_each else { return self.register(target, draft(0)).await };
        match self.elements(cause, array).await? {
            Ok(elements) => {
                for (element, item) in (0..).zip(elements) {
                    let mut record = draft(element);
                    record.item = Some(item);
                    self.register(target, record).await?;
                }
                Ok(())
            }
            Err(defect) => self.create_defective(draft(0), defect).await,
        }
    }

    /// The inner error says why there can be no delivery for each.
    async fn elements(&self, cause: Cause<'_>, array: &Pointer) -> Result<Result<Vec<Value>, String>, StoreError> {
        let Some(reference) = cause.event.document().or(cause.record.document.as_ref()) else { return Ok(Ok(vec![])) };
        Ok(match array.get(self.connector.store.document(&cause.record.task, reference).await?.value()) {
            None | Some(Value::Null) => Ok(Vec::new()),
            Some(Value::Array(elements)) if elements.len() <= MAX_ELEMENTS => Ok(elements.clone()),
            Some(_) => Err(format!("the task's {array} is not an array of up to {MAX_ELEMENTS} elements")),
        })
    }

    async fn register(&self, target: &Target, mut record: DeliveryRecord) -> Result<(), StoreError> {
        if record.event.is_test() && target.test_url.is_none() && (target.action.is_some() || target.after.is_some()) {
            record.delivery.skip("a test starts no work, and this target has no test_url", self.connector.clock.now());
            return self.create_in_turn(record, None).await.map(drop);
        }
        if let Some(before) = self.connector.config.deliveries.predecessors(target).next() {
            record.after = self.slot(before, &record).await?.ok().flatten().and_then(|slot| slot.action);
            match record.after.clone() {
                Some(action) => record.delivery.after(action),
                None => record.delivery.skip("the task has no action for it to follow", self.connector.clock.now()),
            }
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
        // A holder that is not older means that another worker has been through this event.
        Ok(holder >= id || self.deliveries.delivery(holder).await?.is_some_and(|holder| holder.delivery.holds_key()))
    }

    fn draft(&self, cause: Cause, target: &str, kind: Kind, element: u8) -> DeliveryRecord {
        let Cause { record, index, event } = cause;
        let position = EventPosition {
            record: record.seq.try_into().unwrap_or(u32::MAX),
            event: index.try_into().unwrap_or(u16::MAX),
            element,
            time: record.at,
        };
        // A test's action goes to the test_url, where the real target's lookups could never find it.
        let once = kind == Kind::Action && !event.is_test();
        let delivery = Delivery::new(DeliveryId::new(&record.task, target, position), once, self.connector.clock.now());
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
        let selects =
            |list: &[String], value: Option<&str>| list.is_empty() || list.iter().any(|it| Some(it.as_str()) == value);
        target.events.contains(&self.event.name())
            && selects(&target.links, Some(self.record.task.link.as_str()))
            && selects(&target.statuses, status)
    }
}
