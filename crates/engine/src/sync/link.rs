//! How a link stands, and what an operator does to it as a whole.

use equitri_config::Link;
use equitri_protocol::Id;
use equitri_protocol::delivery::is_ahead;
use equitri_protocol::health::Health;
use equitri_store::StoreError;
pub use equitri_store::tasks::LinkBacklog;

use crate::connector::Connector;
use crate::gate::Gate;
use crate::wake::PARTITION_SHARE;

pub async fn health(connector: &Connector, link: &Link) -> Result<Health, StoreError> {
    Ok(Gate::of_link(connector, link).await?.record.value.health)
}

/// The link may have left the configuration.
pub async fn backlog(connector: &Connector, link: &Id) -> Result<LinkBacklog, StoreError> {
    connector.store.link_backlog(link).await
}

/// Whether a task has changed at a time that has not come yet.
pub async fn is_ahead_of_clock(connector: &Connector, link: &Link) -> Result<bool, StoreError> {
    Ok(connector.store.last_change(&link.name).await?.is_some_and(|time| is_ahead(time, connector.clock.now())))
}

pub async fn pause(connector: &Connector, link: &Link, actor: &str) -> Result<(), StoreError> {
    Gate::of_link(connector, link).await?.change(|health, now| health.pause(actor, now)).await
}

/// Ends a pause and a wait for `Retry-After`, and wakes the tasks that either held back.
pub async fn resume(connector: &Connector, link: &Link) -> Result<(), StoreError> {
    let mut gate = Gate::of_link(connector, link).await?;
    gate.change(|health, now| health.resume(false, now)).await?;
    let partitions = connector.store.due_partitions(&gate.record.callee, link.files.is_some());
    connector.wake_partitions(&partitions, PARTITION_SHARE).await
}
