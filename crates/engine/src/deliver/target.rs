//! How a target stands, and what an operator does to it as a whole. The bus and the callbacks count as targets here.

use equitri_protocol::Timestamp;
use equitri_protocol::delivery::{DeliveryId, DeliveryRecord, Kind, is_ahead};
use equitri_protocol::health::Health;
pub use equitri_store::deliveries::TargetBacklog;
use equitri_store::{MAX_COUNTED, StoreError, keys};
use futures::{StreamExt, stream};

use super::create::change;
use super::recipient::kind_of;
use crate::connector::Connector;
use crate::gate::Gate;

const PARALLEL_RETRIES: usize = 8;
/// How many waiting deliveries are searched for a sign that the clock has gone back.
const SEARCHED: usize = 20;

pub struct TargetStanding {
    pub kind: Kind,
    pub health: Health,
    pub backlog: TargetBacklog,
    /// It has a delivery from a time that has not come yet. Its waits are then longer by as much.
    pub is_ahead_of_clock: bool,
}

#[derive(Default)]
pub struct BulkRetry {
    pub count: usize,
    /// There are more than one request takes.
    pub more: bool,
    /// Those that stay as they were, and why.
    pub failures: Vec<(DeliveryId, String)>,
}

pub async fn standing(connector: &Connector, name: &str) -> Result<TargetStanding, StoreError> {
    let (store, now) = (&connector.store, connector.clock.now());
    let waiting = store.due_deliveries(name, now..=Timestamp::MAX, SEARCHED);
    let (gate, backlog, waiting) =
        futures::try_join!(Gate::of_target(connector, name), store.target_backlog(name), waiting)?;
    let waiting = store.get_many::<DeliveryRecord>(&Vec::from_iter(waiting.iter().map(keys::delivery))).await?;
    let is_ahead_of_clock = waiting.iter().any(|record| is_ahead(record.delivery.changed(), now));
    let kind = kind_of(&connector.config, name);
    Ok(TargetStanding { kind, health: gate.record.value.health, backlog, is_ahead_of_clock })
}

pub async fn pause(connector: &Connector, name: &str, actor: &str) -> Result<(), StoreError> {
    Gate::of_target(connector, name).await?.change(|health, now| health.pause(actor, now)).await
}

/// `false` if the target has to pass a probe first.
pub async fn resume(connector: &Connector, name: &str) -> Result<bool, StoreError> {
    let overdue = connector.store.due_deliveries(name, Timestamp::default()..=connector.clock.now(), 1).await?;
    let mut gate = Gate::of_target(connector, name).await?;
    gate.change(|health, now| health.resume(!overdue.is_empty(), now)).await?;
    Ok(gate.health().held_since().is_none())
}

/// Retries the target's rejected and exhausted deliveries, the oldest first: as many as one request can, well within
/// the gateway's time.
pub async fn retry(connector: &Connector, name: &str, actor: &str) -> Result<BulkRetry, StoreError> {
    let ids = connector.store.failed_deliveries(name).await?;
    let rules = connector.config.deliveries.rules_or_default(name);
    let retry_one = |record: &mut DeliveryRecord, now| {
        // The index may be behind.
        record.delivery.has_failed().then(|| record.delivery.retry(&rules, actor, now))
    };
    let mut retries = Vec::new();
    for id in ids.iter().take(MAX_COUNTED) {
        retries.push(async move {
            let Some(mut record) = connector.store.delivery(id).await? else { return Ok(None) };
            change(connector, &mut record, retry_one).await.map(Option::flatten)
        });
    }
    let results: Vec<_> = stream::iter(retries).buffered(PARALLEL_RETRIES).collect().await;
    let mut retried = BulkRetry { more: ids.len() > MAX_COUNTED, ..BulkRetry::default() };
    for (id, result) in ids.into_iter().zip(results) {
        match result {
            Ok(None) => {}
            Ok(Some(Ok(()))) => retried.count += 1,
            Ok(Some(Err(refusal))) => retried.failures.push((id, refusal.to_string())),
            Err(error) => {
                tracing::error!(delivery = %id, %error, "a delivery was not retried");
                retried.failures.push((id, "the store failed: try again".to_owned()));
            }
        }
    }
    Ok(retried)
}
