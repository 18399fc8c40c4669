//! What an operator does to one delivery.

use equitri_config::delivery::Target;
use equitri_protocol::delivery::{DeliveryId, DeliveryRecord, InterventionError, Purpose, Resolution, Witness};
use equitri_protocol::{Event, TaskKey};
use equitri_store::{Commit, StoreError};
use futures::FutureExt;
use serde_json::Value;

use self::DeliveryRefusal::CannotRebuild;
use super::create::{WantedKey, give_key, put};
use super::effects::Surroundings;
use super::recipient::{read_task, wanted_key};
use super::reference::claim_reference;
use crate::connector::Connector;
use crate::{binding, restore};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum DeliveryCommand {
    Retry,
    /// Retry, with the task as it is now.
    RetryLatest,
    Resolve(Resolution),
    /// For one that has finished, with the task as it is now.
    SendAgain,
}

#[derive(Debug, thiserror::Error)]
pub enum DeliveryRefusal {
    #[error("there is no such delivery, or its record has expired")]
    Missing,
    #[error("it has changed since you saw it: look at it again")]
    MovedOn,
    #[error(transparent)]
    Intervention(#[from] InterventionError),
    #[error("{0}")]
    CannotRebuild(&'static str),
    /// The text does not name that task, which the caller may not be allowed to see.
    #[error("another task holds that reference")]
    ReferenceTaken(TaskKey),
    #[error(transparent)]
    Store(#[from] StoreError),
}

/// Gives the delivery as the command has left it, and what will come of that. `expects` judges its ETag.
pub async fn command(
    connector: &Connector,
    id: &DeliveryId,
    command: &DeliveryCommand,
    expects: impl Fn(&str) -> bool + Sync,
    actor: &str,
) -> Result<(DeliveryRecord, String), DeliveryRefusal> {
    let commanding = connector.transact(async |commit| {
        let mut record = connector.store.delivery(id).await?.ok_or(DeliveryRefusal::Missing)?;
        if !expects(&record.delivery.etag()) {
            return Err(DeliveryRefusal::MovedOn);
        }
        let before = record.value.clone();
        obey(connector, &mut record, command, actor, commit).await?;
        if let DeliveryCommand::Resolve(Resolution::Completed { reference: Some(reference) }) = command
            && let Some(holder) = claim_reference(connector, &record, reference, Witness::Person, commit).await?
        {
            return Err(DeliveryRefusal::ReferenceTaken(holder));
        }
        binding::bind(connector, &record, binding::Acquired::Found, commit).await?;
        let effect = Surroundings::of(connector, &before).await?.effect(&before, &record, command).await?;
        put(connector, &mut record, commit)?;
        commit.wake(&record.value);
        Ok((record.value, effect))
    });
    commanding.boxed().await
}

/// Changes the record in memory. If that gives it a key, `commit` makes its task the owner.
pub(super) async fn obey(
    connector: &Connector,
    record: &mut DeliveryRecord,
    command: &DeliveryCommand,
    actor: &str,
    commit: &mut Commit,
) -> Result<(), DeliveryRefusal> {
    let now = connector.clock.now();
    // What a person says after a restore counts, also of an action that no worker has looked at since.
    restore::provenance(connector).await?.unsettled().inspect(|restore| record.delivery.learn_of(restore));
    match command {
        DeliveryCommand::Retry => {
            record.delivery.retry(&connector.config.deliveries.rules_or_default(&record.target), actor, now)?;
        }
        DeliveryCommand::RetryLatest => {
            record.delivery.retry_latest(actor, now)?;
            rebuild(connector, record, commit).await?;
        }
        DeliveryCommand::SendAgain => {
            record.cannot_be_sent_again().map_or(Ok(()), Err)?;
            record.delivery.send_again(actor, now)?;
            rebuild(connector, record, commit).await?;
        }
        DeliveryCommand::Resolve(resolution) => record.delivery.resolve(resolution.clone(), actor, now)?,
    }
    Ok(())
}

/// Puts the task as the backend sees it now in place of the event's. The id stays, and so does a key.
async fn rebuild(
    connector: &Connector,
    record: &mut DeliveryRecord,
    commit: &mut Commit,
) -> Result<(), DeliveryRefusal> {
    let target = connector.config.deliveries.target(&record.target);
    let target = target.ok_or(CannotRebuild("it goes to no target of the configuration"))?;
    let current = connector.store.task(&record.task).await?.and_then(|it| Some((it.view.clone()?, it.value.task)));
    let (view, task) = current.ok_or(CannotRebuild("its task has no version"))?;
    if record.item.is_some() && !target.subscription.is_for_files() {
        let document = connector.store.document(&record.task, &view).await?;
        let item = same_element(connector, target, record, document.value());
        record.item = Some(item.ok_or(CannotRebuild("the task no longer has its element"))?);
    }
    match &mut record.event {
        Event::TaskCreated(change) | Event::TaskUpdated(change) | Event::TaskReverted(change) => {
            change.count = task.count().unwrap_or(change.count);
            change.document = view;
            change.status.clone_from(&task.summary().status);
        }
        _ => record.document = Some(view),
    }
    // A notice whose `when` has failed lacks nothing: the operator's word takes the place of that test.
    let lacks_element = target.subscription.for_each.is_some() && record.item.is_none();
    if record.defect.take().is_none() || (target.action.is_none() && !lacks_element) {
        return Ok(());
    }

    // If a later event has made the element's action meanwhile, this one yields to that when its turn comes.
    let action = target.action.as_ref().filter(|_| !lacks_element);
    let action = action.ok_or(CannotRebuild("its event had no array of elements: mend the task, and skip this"))?;
    let task = read_task(connector, &record.task, record.task_document()).await?;
    let key = wanted_key(action, record, task.as_ref()).map_err(|_| CannotRebuild("it still gives no key"))?;
    let others = connector.store.actions_of(&record.task, &record.target).await?;
    record.id_fields.clone_from(&action.id_fields);
    Ok(give_key(connector, record, &WantedKey { key, others: &Vec::from_iter(&others) }, Some(commit)).await?)
}

fn same_element(connector: &Connector, target: &Target, record: &DeliveryRecord, task: &Value) -> Option<Value> {
    let mut items = target.subscription.items(Some(task)).ok()?.into_iter().flatten();
    // An element that gave no key has nothing to be known by but its place.
    if record.defect.is_some() && record.key.is_none() {
        return items.nth(record.id().element());
    }
    // A notice knows its element by the key of the action that it follows.
    let followed = connector.config.deliveries.predecessors(target).next();
    let keyed = target.action.as_ref().or(followed.and_then(|followed| followed.action.as_ref()));
    let id_fields = keyed.filter(|_| record.id_fields.is_empty()).map_or(&record.id_fields, |action| &action.id_fields);
    items.find(|item| Purpose { id_fields, ..record.purpose() }.is_for(item))
}
