//! Tells a task that one of its deliveries needs a person, or that none does any more.

use equitri_protocol::delivery::{DeliveryRecord, State};
use equitri_store::StoreError;
use futures::FutureExt;

use crate::connector::Connector;
use crate::metrics::Metric;
use crate::task::OpenTask;

/// Raises `delivery_failed` if any delivery of the task calls for attention, and clears it otherwise.
pub(super) async fn report(connector: &Connector, record: &DeliveryRecord) -> Result<(), StoreError> {
    if let Some(mut task) = OpenTask::stored(connector, &record.task).await? {
        let reporting = connector.transact_from(&mut task, async |task, commit| {
            let deliveries = connector.store.deliveries_stored_with(&record.task).await?;
            let trouble = DeliveryRecord::trouble(deliveries.iter().map(|record| &record.value));
            let ((), decision) = task.decide(|decider| decider.deliveries_failing(trouble.as_deref()));
            task.stage(decision, commit).await?;
            // The task is written even so, which stops a slower worker from storing what it saw earlier.
            if commit.is_empty() && task.is_stored() { commit.put(&mut task.record) } else { Ok(()) }
        });
        reporting.boxed().await?;
    }
    log(connector, record);
    Ok(())
}

fn log(connector: &Connector, record: &DeliveryRecord) {
    if record.delivery.needs_person() {
        let (state, target) = (record.delivery.state(), record.target.as_str());
        tracing::warn!(task = %record.task, delivery = %record.id(), target, ?state, "a delivery needs a person");
        let metric = if state == State::Unknown { Metric::UnknownOutcomes } else { Metric::DeliveriesFailed };
        connector.metrics.count(metric, target);
    }
}
