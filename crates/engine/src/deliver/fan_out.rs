//! Turns a task's events into deliveries, in the task's order.
//!
//! A delivery's id follows from its event, and it is written only where there is none. So a fan-out
//! that is cut short, repeated or run twice at once makes each delivery once, however many there are.

use equitri_config::delivery::{BUS, CALLBACKS, Target};
use equitri_protocol::delivery::{Cause, DeliveryRecord, EventRecord, Kind, Occasion, Plan};
use equitri_protocol::files::{AddedFile, FileEntry};
use equitri_protocol::{Document, Event, TaskKey};
use equitri_store::{StoreError, Stored};

use super::create::{WantedKey, create};
use super::recipient::{kind_of, read_task, recipient, wanted_key, was_meant};
use super::request::is_wanted;
use crate::connector::Connector;
use crate::{logs, names, restore};

/// The fan-out of one record of events.
struct FanOut<'a> {
    connector: &'a Connector,
    record: &'a Stored<EventRecord>,
}

/// For the task's event records up to this number.
pub(crate) async fn fan_out(connector: &Connector, task: &TaskKey, seq: u64) -> Result<(), StoreError> {
    names::note_once(connector).await?;
    for mut record in connector.store.waiting_events(task, seq).await? {
        logs::about_task(task);
        logs::about_conversation(record.correlation_id.as_deref());
        if let Err(error) = (FanOut { connector, record: &record }).run().await {
            // Nothing has failed if another worker has finished the record, or if its task has been erased.
            if connector.store.is_still_waiting(&record).await? {
                return Err(error);
            }
            continue;
        }
        record.hand_to_feed(connector.clock.now() + connector.config.retention.records);
        // If it is not stored, another worker has done the same, or the task has been erased.
        connector.try_put(&mut record).await?;
    }
    Ok(())
}

/// A delivery for the event, as yet without its element.
pub(super) fn draft(connector: &Connector, cause: Cause, target: &str, element: u8) -> DeliveryRecord {
    let link = connector.config.link_name(&cause.record.task.link);
    cause.draft(target, kind_of(&connector.config, target), element, link, connector.clock.now())
}

impl FanOut<'_> {
    async fn run(&self) -> Result<(), StoreError> {
        for cause in Vec::from_iter(self.record.causes()) {
            self.fan_out_event(cause).await?;
            self.update_earlier_order(cause).await?;
        }
        Ok(())
    }

    async fn fan_out_event(&self, cause: Cause<'_>) -> Result<(), StoreError> {
        let connector = self.connector;
        let (deliveries, record) = (&connector.config.deliveries, self.record);
        let occasion = if record.backfill.is_some() { Occasion::Backfill } else { Occasion::Subscribed };
        let mut targets =
            Vec::from_iter(deliveries.targets.values().filter(|target| concerns(connector, cause, target)));
        targets.retain(|target| record.backfill.as_ref().is_none_or(|only| *only == target.name));
        // An action has to exist before anything can come after it.
        targets.sort_by_key(|target| deliveries.predecessors(target).count());
        let reads_task =
            targets.iter().any(|it| it.subscription.for_each.is_some() || it.when.is_some() || it.has_task_fields());
        let document = read_task(connector, &record.task, cause.task_document().filter(|_| reads_task)).await?;
        for target in targets {
            self.fan_out_to(target, cause, occasion, document.as_ref(), 0).await?;
            self.send_earlier_files(target, cause, occasion).await?;
        }
        if record.backfill.is_none() && deliveries.goes_to_bus(cause.event) {
            create(connector, self.record, draft(connector, cause, BUS, 0), None).await?;
        }
        if let Event::OperationEnded(ending) = cause.event
            && let Some((_, callback)) = record.callbacks.iter().find(|(id, _)| *id == ending.operation)
        {
            let callback = DeliveryRecord { callback: Some(callback.clone()), ..draft(connector, cause, CALLBACKS, 0) };
            create(connector, self.record, callback, None).await?;
        }
        Ok(())
    }

    /// A task that comes as new may have had its order before: it has been erased, or the table has been restored. The
    /// follow-ups that take no `task.created` get it as a change, since that order has missed any number of them.
    async fn update_earlier_order(&self, cause: Cause<'_>) -> Result<(), StoreError> {
        let (connector, record) = (self.connector, self.record);
        let Some(update) = cause.event.as_update().filter(|_| record.backfill.is_none()) else { return Ok(()) };
        let as_update = Cause { event: &update, ..cause };
        let (deliveries, link) = (&connector.config.deliveries, connector.config.link_name(&record.task.link));
        let mut followers =
            Vec::from_iter(deliveries.targets.values().filter(|it| cause.is_missed_by(&it.subscription, link)));
        if followers.is_empty() || !(record.is_return || restore::provenance(connector).await?.unsettled().is_some()) {
            return Ok(());
        }
        followers.sort_by_key(|target| deliveries.predecessors(target).count());
        let document = read_task(connector, &record.task, cause.task_document()).await?;
        for follower in followers {
            self.fan_out_to(follower, as_update, Occasion::CatchUp, document.as_ref(), 0).await?;
        }
        Ok(())
    }

    /// An order may be made long after its task's first files have come. They go to the order's followers now.
    async fn send_earlier_files(
        &self,
        action: &Target,
        cause: Cause<'_>,
        occasion: Occasion,
    ) -> Result<(), StoreError> {
        let connector = self.connector;
        let follows = |it: &&Target| {
            it.subscription.is_for_files() && it.action.is_some() && it.after.as_ref() == Some(&action.name)
        };
        let followers = Vec::from_iter(connector.config.deliveries.targets.values().filter(follows));
        let (store, task) = (&connector.store, &cause.record.task);
        if followers.is_empty()
            || action.subscription.is_for_files()
            || !store.actions_of(task, action.name.as_str()).await?.iter().any(|made| made.at == cause.record.at)
        {
            return Ok(());
        }
        let files = Vec::from_iter(store.inventory(task).await?.inventory.entries().filter_map(FileEntry::added));
        let document = read_task(connector, task, cause.record.document.as_ref()).await?;
        for (element, added) in (0..).zip(files) {
            let cause = Cause { event: &Event::AttachmentAdded { added, test: cause.event.is_test() }, ..cause };
            for follower in &followers {
                if concerns(connector, cause, follower) {
                    self.fan_out_to(follower, cause, occasion, document.as_ref(), element).await?;
                }
            }
        }
        Ok(())
    }

    /// The deliveries are numbered from `first`.
    async fn fan_out_to(
        &self,
        target: &Target,
        cause: Cause<'_>,
        occasion: Occasion,
        document: Option<&Document>,
        first: u8,
    ) -> Result<(), StoreError> {
        let connector = self.connector;
        let (config, name) = (&connector.config, target.name.as_str());
        let items = match target.subscription.items(document.map(Document::value)) {
            Ok(items) => items,
            Err(defect) => {
                let defective = DeliveryRecord { defect: Some(defect), ..draft(connector, cause, name, 0) };
                return create(connector, self.record, defective, None).await.map(drop);
            }
        };
        let mut earlier = earlier_deliveries(connector, target, &cause.record.task, occasion).await?;
        let file = cause.event.file().filter(|_| target.subscription.is_for_files()).map(AddedFile::described);
        for (element, item) in (first..).zip(items) {
            let mut record = DeliveryRecord { item: item.or(file.clone()), ..draft(connector, cause, name, element) };
            let recipient = recipient(config, target, earlier.iter());
            let when = |record: &DeliveryRecord| is_wanted(config, target, record, document);
            let needs_key = match recipient.plan(&mut record, occasion, when, connector.clock.now()) {
                Plan::Drop => continue,
                Plan::UnlessOrderIsToCome { .. } if is_order_to_come(connector, target, &record).await? => continue,
                Plan::UnlessOrderIsToCome { needs_key } => needs_key,
                Plan::StoreWithKey => true,
                Plan::Store => false,
            };
            let mut wanted = None;
            if let Some(action) = target.action.as_ref().filter(|_| needs_key) {
                match wanted_key(action, &record, document) {
                    Ok(key) => {
                        record.id_fields.clone_from(&action.id_fields);
                        wanted = Some(WantedKey { key, others: &recipient.deliveries });
                    }
                    Err(error) => record.defect = Some(format!("its key cannot be made: {error}")),
                }
            }
            let made = create(connector, self.record, record, wanted.as_ref()).await?;
            earlier.extend((made.kind == Kind::Action).then_some(made));
        }
        Ok(())
    }
}

/// What a [`Recipient`](equitri_protocol::delivery::Recipient) needs. For a plain notice, that is nothing.
async fn earlier_deliveries(
    connector: &Connector,
    target: &Target,
    task: &TaskKey,
    occasion: Occasion,
) -> Result<Vec<DeliveryRecord>, StoreError> {
    if occasion == Occasion::Backfill {
        return Ok(connector.store.deliveries_of(task).await?.own.into_iter().map(|record| record.value).collect());
    }
    let before = connector.config.deliveries.predecessors(target).next();
    let mut actions = Vec::new();
    for target in [before, target.action.as_ref().map(|_| target)].into_iter().flatten() {
        actions.extend(connector.store.actions_of(task, target.name.as_str()).await?);
    }
    Ok(actions)
}

/// Whether the task has yet to qualify for the action that the target follows, so far as can be told.
async fn is_order_to_come(connector: &Connector, target: &Target, record: &DeliveryRecord) -> Result<bool, StoreError> {
    let Some(action) = connector.config.deliveries.predecessors(target).next() else { return Ok(false) };
    let deliveries = connector.store.deliveries_of(&record.task).await?;
    Ok(!was_meant(connector, action, record).await?
        && !names::block(connector, &record.task, action.name.as_str(), &deliveries).await?)
}

fn concerns(connector: &Connector, cause: Cause, target: &Target) -> bool {
    cause.concerns(&target.subscription, connector.config.link_name(&cause.record.task.link))
}
