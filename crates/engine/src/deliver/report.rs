//! Tells a task that one of its deliveries needs a person, or that none does any more.

use equitri_protocol::delivery::{DeliveryRecord, State};
use equitri_store::StoreError;

use crate::connector::Connector;
use crate::metrics::Metric;
use crate::task::OpenTask;

/// Each further look means that another worker has changed the task's trouble meanwhile.
const MAX_LOOKS: usize = 20;

/// Raises `delivery_failed` if any delivery of the task calls for attention, and clears it otherwise.
pub(super) async fn report(connector: &Connector, record: &DeliveryRecord) -> Result<(), StoreError> {
    let mut told = None;
    for _ in 0..MAX_LOOKS {
        // Another worker may report between our look and our write, so we look again after each write.
        let deliveries = connector.store.deliveries_stored_with(&record.task).await?;
        let trouble = DeliveryRecord::trouble(deliveries.iter().map(|record| &record.value));
        if told.as_ref() == Some(&trouble) {
            log(connector, record);
            return Ok(());
        }
        if let Some(mut task) = OpenTask::stored(connector, &record.task).await? {
            task.update(|decider| decider.deliveries_failing(trouble.as_deref())).await?;
        }
        told = Some(trouble);
    }
    Err(StoreError::Contended)
}

fn log(connector: &Connector, record: &DeliveryRecord) {
    if record.delivery.needs_person() {
        let (state, target) = (record.delivery.state(), record.target.as_str());
        tracing::warn!(task = %record.task, delivery = %record.id(), target, ?state, "a delivery needs a person");
        let metric = if state == State::Unknown { Metric::UnknownOutcomes } else { Metric::DeliveriesFailed };
        connector.metrics.count(metric, target);
    }
}
