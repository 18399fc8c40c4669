//! An order that an adoption has put on record for a task that does not exist, as after a mistyped id.

use equitri_config::delivery::Target;
use equitri_protocol::Id;
use equitri_protocol::delivery::{DeliveryId, DeliveryRecord, InterventionError};
use equitri_store::StoreError;
use futures::FutureExt;

use super::commands::DeliveryRefusal;
use crate::connector::Connector;
use crate::task::OpenTask;

pub const WITHDRAWAL: &str = "The order is taken off the record, so that the right task can be adopted with it. Nothing \
    changes in the target. If a task with this id does come, it gets a new order.";

/// Deletes the action, with the pair that it has made.
pub async fn withdraw(connector: &Connector, id: &DeliveryId, actor: &str) -> Result<(), DeliveryRefusal> {
    let withdrawing = connector.transact(async |commit| {
        let action = connector.store.delivery(id).await?.ok_or(DeliveryRefusal::Missing)?;
        let refusal = InterventionError::NotAgain("only an adopted order whose task does not exist can be withdrawn");
        let task = absent_task(connector, &action).await?.ok_or(refusal)?;
        commit.depend_on(&task.record);
        commit.delete(&action);
        connector.store.pairs_of(&action.task, &action.target).await?.iter().for_each(|pair| commit.delete(pair));
        Ok::<_, DeliveryRefusal>(())
    });
    withdrawing.boxed().await?;
    tracing::info!(delivery = %id, actor, "an adopted order was withdrawn");
    Ok(())
}

/// The action that holds a reference for a task of this link which does not exist.
pub(crate) async fn stray_order(
    connector: &Connector,
    target: &Target,
    link: &Id,
    reference: &str,
) -> Result<Option<DeliveryId>, StoreError> {
    for action in connector.store.owners_of(target.name.as_str(), reference).await? {
        let is_on_link = connector.config.link_name(&action.task.link) == connector.config.link_name(link);
        if is_on_link && action.holds_reference(reference) && absent_task(connector, &action).await?.is_some() {
            return Ok(Some(action.id().clone()));
        }
    }
    Ok(None)
}

/// The task of an adopted action, if it has never had a version and none is on its way.
pub(super) async fn absent_task<'a>(
    connector: &'a Connector,
    action: &DeliveryRecord,
) -> Result<Option<OpenTask<'a>>, StoreError> {
    let Some(link) = connector.link(action.task.link.as_str()).filter(|_| action.is_adopted()) else { return Ok(None) };
    let task = OpenTask::load(connector, link, &action.task.on(&link.name)).await?;
    Ok(task.record.task.has_never_come().then_some(task))
}
