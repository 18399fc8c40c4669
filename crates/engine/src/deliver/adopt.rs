//! Records an order that the target already has, as the completed action of its task.
//!
//! The target makes no call meanwhile. So an action that an event has made is either found here before it is sent, or
//! finds the adopted one when its turn comes, and yields to that.

use equitri_config::delivery::{Action, Target};
use equitri_protocol::delivery::{Contradiction, Delivery, DeliveryId, DeliveryRecord, Step, Witness};
use equitri_protocol::job::{Job, RowOutcome};
use equitri_protocol::{Document, TaskKey, TaskRecord, Timestamp};
use equitri_store::{Commit, StoreError, Stored};
use serde_json::Value;

use super::create::{WantedKey, give_key, put};
use super::recipient::{read_task, recipient, wanted_key};
use super::reference::claim_reference;
use crate::binding::{self, Acquired};
use crate::connector::Connector;

/// An order that a row of an adoption names.
pub(crate) struct ExistingOrder<'a> {
    pub target: &'a Target,
    pub action: &'a Action,
    /// As it is stored, or will be.
    pub task: &'a TaskKey,
    pub item: Option<&'a str>,
    pub reference: &'a str,
}

/// The row has changed something if it is this job that has recorded the order, now or in an earlier step.
/// A dry run stores nothing.
pub(crate) async fn adopt(
    connector: &Connector,
    order: &ExistingOrder<'_>,
    job: &Job,
) -> Result<RowOutcome, StoreError> {
    let adopting = connector.transact(async |commit| {
        let mut unused = connector.store.begin();
        let commit = if job.dry_run { &mut unused } else { commit };
        let (earlier, now) = (connector.store.deliveries_of(order.task).await?, connector.clock.now());
        let mut adopted = Stored::new(adopted(connector, order, &job.actor, job.created));
        let holder =
            recipient(&connector.config, order.target, earlier.own.iter().map(|it| &it.value)).holder(&adopted);
        let taken = Ok(RowOutcome::Failed(Contradiction::ReferenceTaken.to_string()));
        let Some(mut holder) = holder.and_then(|id| earlier.find(&id).cloned()) else {
            if is_taken(connector, order, &adopted, commit).await? {
                return taken;
            }
            give_key_if_spelled(connector, order.action, &mut adopted, None, commit).await?;
            binding::bind(connector, &adopted, Acquired::Adopted, commit).await?;
            return put(connector, &mut adopted, commit).map(|()| RowOutcome::Changed);
        };

        let before = holder.delivery.clone();
        // No worker would see to a lease that has run out, since the target waits.
        if holder.delivery.step(now) == Step::Recover {
            holder.delivery.recover(&order.target.rules, now);
        }
        let result = holder.delivery.adopt(order.reference, &job.actor, now);
        if holder.delivery != before {
            if result.is_ok() && is_taken(connector, order, &holder, commit).await? {
                return taken;
            }
            binding::bind(connector, &holder, Acquired::Adopted, commit).await?;
            put(connector, &mut holder, commit)?;
            commit.wake(&holder.value);
        }
        Ok(match result {
            Ok(()) => RowOutcome::changed_if(holder.delivery.changed() >= job.created),
            Err(contradiction) => RowOutcome::Failed(contradiction.to_string()),
        })
    });
    adopting.await
}

/// Adds the action for a record from which its task is about to be made. Gives the action's key, or `None` if
/// another task holds the record.
pub(crate) async fn adopt_for_new_task(
    connector: &Connector,
    order: &ExistingOrder<'_>,
    actor: &str,
    commit: &mut Commit,
) -> Result<Option<String>, StoreError> {
    let mut adopted = Stored::new(adopted(connector, order, actor, connector.clock.now()));
    if is_taken(connector, order, &adopted, commit).await? {
        return Ok(None);
    }
    give_key_if_spelled(connector, order.action, &mut adopted, None, commit).await?;
    put(connector, &mut adopted, commit).map(|()| Some(adopted.key.clone().unwrap_or_default()))
}

/// A key that is made of the task's content can only be given to an adopted action once the task is there.
pub(crate) async fn give_keys(connector: &Connector, target: &Target, task: &TaskRecord) -> Result<(), StoreError> {
    let Some(action) = target.action.as_ref().filter(|_| target.has_task_fields()) else { return Ok(()) };
    let document = read_task(connector, &task.key, task.view.as_ref()).await?;
    for keyless in connector.store.actions_of(&task.key, target.name.as_str()).await? {
        let giving = connector.transact(async |commit| {
            if let Some(mut record) = connector.store.delivery(keyless.id()).await?
                && record.key.as_deref() == Some("")
                && give_key_if_spelled(connector, action, &mut record, document.as_ref(), commit).await?
            {
                binding::bind(connector, &record, Acquired::Adopted, commit).await?;
                put(connector, &mut record, commit)?;
            }
            Ok::<_, StoreError>(())
        });
        giving.await?;
    }
    Ok(())
}

/// Whether another task holds the order. Otherwise `commit` gives it to this one.
async fn is_taken(
    connector: &Connector,
    order: &ExistingOrder<'_>,
    action: &DeliveryRecord,
    commit: &mut Commit,
) -> Result<bool, StoreError> {
    Ok(claim_reference(connector, action, order.reference, Witness::Person, commit).await?.is_some())
}

fn adopted(connector: &Connector, order: &ExistingOrder, actor: &str, began: Timestamp) -> DeliveryRecord {
    let (name, now) = (order.target.name.as_str(), connector.clock.now().max(began));
    let delivery = Delivery::adopted(DeliveryId::adopted(order.task, name, order.item), order.reference, actor, now);
    // With the time at which the adoption began, it is older than every event since, so that their follow-ups go to it.
    let mut record = DeliveryRecord::bare_action(delivery, name, order.task.clone(), began, false);
    record.name_link(connector.config.link_name(&order.task.link));
    record.id_fields = Vec::from_iter(order.action.item_field());
    record.item = order.item.zip(record.id_fields.first()).map(|(id, field)| {
        let mut item = Value::Null;
        field.set(&mut item, id.into());
        item
    });
    record
}

/// `false` if the key needs what the task has yet to show.
async fn give_key_if_spelled(
    connector: &Connector,
    action: &Action,
    record: &mut DeliveryRecord,
    task: Option<&Document>,
    commit: &mut Commit,
) -> Result<bool, StoreError> {
    let Ok(key) = wanted_key(action, record, task) else { return Ok(false) };
    give_key(connector, record, &WantedKey { key, others: &[] }, Some(commit)).await.map(|()| true)
}
