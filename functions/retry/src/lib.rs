//! The schedule. It wakes the workers for what is due soon, which gives backoff to the second, and for
//! what is overdue, which mends every lost wake-up and every crash.

use equitri_config::Link;
use equitri_connector::Connector;
use equitri_connector::backlog::Backlog;
use equitri_connector::links::Gate;
use equitri_connector::metrics::Metric;
use equitri_connector::store::StoreError;
use equitri_connector::wakeup::Lane;
use futures::future::join_all;

/// One run of the schedule.
pub async fn handle(connector: &Connector) -> Result<(), StoreError> {
    wake_what_is_due(connector).await?;
    all(connector.config.links.values().map(|link| publish_backlog(connector, link)).collect()).await?;
    connector.ledger().publish_health(&connector.metrics).await?;
    connector.metrics.count(Metric::ScheduleRuns, "");
    Ok(())
}

pub async fn wake_what_is_due(connector: &Connector) -> Result<(), StoreError> {
    all(lanes(connector).await?.into_iter().map(|lane| connector.store.wake_lane(lane)).collect()).await.map(drop)
}

/// Those whose work may be done: not a paused link's, nor a paused or held target's.
pub async fn lanes(connector: &Connector) -> Result<Vec<Lane>, StoreError> {
    let gates = all(connector.config.links.values().map(|link| Gate::load(connector, link)).collect()).await?;
    let running = gates.iter().map(Gate::record).filter(|link| !link.paused);
    let mut lanes: Vec<_> = running.flat_map(|link| Lane::of_link(&link.name)).collect();
    lanes.extend(connector.ledger().lanes().await?);
    Ok(lanes)
}

async fn publish_backlog(connector: &Connector, link: &Link) -> Result<(), StoreError> {
    let backlog = Backlog::of(&connector.store, &link.name).await?;
    let age = backlog.oldest_unanswered.map(|since| connector.clock.now().since(since)).unwrap_or_default();
    let gauge = |metric, value| connector.metrics.record(metric, link.name.as_str(), value);
    gauge(Metric::TasksOutOfSync, backlog.out_of_sync as u64);
    gauge(Metric::TasksNeedingAttention, backlog.attention as u64);
    gauge(Metric::OldestUnansweredOffer, age.as_secs());
    Ok(())
}

/// Lets each finish although another fails, so that one bad lane stops no other.
async fn all<T>(work: Vec<impl Future<Output = Result<T, StoreError>>>) -> Result<Vec<T>, StoreError> {
    join_all(work).await.into_iter().collect()
}
