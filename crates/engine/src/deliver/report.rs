//! Tells a task that one of its deliveries needs a person, or that none does any more.

use equitri_protocol::TaskKey;
use equitri_protocol::delivery::{DeliveryRecord, State};
use equitri_store::StoreError;
use futures::FutureExt;

use crate::connector::Connector;
use crate::metrics::Metric;
use crate::task::OpenTask;

pub(super) async fn report(connector: &Connector, record: &DeliveryRecord) -> Result<(), StoreError> {
    restate_losses(connector, &record.task).await?;
    log(connector, record);
    Ok(())
}

/// Makes the task show a loss for each of its deliveries that calls for attention, and for no other.
pub(crate) async fn restate_losses(connector: &Connector, key: &TaskKey) -> Result<(), StoreError> {
    let Some(mut task) = OpenTask::stored(connector, key).await? else { return Ok(()) };
    let reporting = connector.transact_from(&mut task, async |task, commit| {
        let losses = connector.store.deliveries_stored_with(key).await?.iter().filter_map(|it| it.loss()).collect();
        let ((), decision) = task.decide(|decider| decider.deliveries_failing(losses));
        task.stage(decision, commit).await?;
        // The task is written even so, which stops a slower worker from storing what it saw earlier.
        if commit.is_empty() && task.is_stored() { commit.put(&mut task.record) } else { Ok(()) }
    });
    reporting.boxed().await
}

fn log(connector: &Connector, record: &DeliveryRecord) {
    if record.delivery.needs_person() {
        let (state, target) = (record.delivery.state(), record.target.as_str());
        tracing::warn!(task = %record.task, delivery = %record.id(), target, ?state, "a delivery needs a person");
        let metric = if state == State::Unknown { Metric::UnknownOutcomes } else { Metric::DeliveriesFailed };
        connector.metrics.count(metric, target);
    }
}
