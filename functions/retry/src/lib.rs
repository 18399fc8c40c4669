//! The schedule. It wakes the workers for what is due soon, which gives backoff to the second, and for
//! what is overdue, which mends every lost wake-up and every crash.

use equitri_config::Link;
use equitri_connector::Connector;
use equitri_connector::backlog::Backlog;
use equitri_connector::links::Gate;
use equitri_connector::metrics::Metric;
use equitri_connector::store::StoreError;
use equitri_connector::wakeup::{LANE_SHARE, Lane};
use futures::future::join_all;

/// A call to a peer that hangs holds a worker until the timeout. A full share of them would hold all workers.
const FAILING_SHARE: usize = LANE_SHARE / 10;

/// One run of the schedule.
pub async fn handle(connector: &Connector) -> Result<(), StoreError> {
    wake_what_is_due(connector).await?;
    all(connector.config.links.values().map(|link| publish_backlog(connector, link)).collect()).await?;
    connector.ledger().publish_health(&connector.metrics).await?;
    connector.metrics.count(Metric::ScheduleRuns, "");
    Ok(())
}

pub async fn wake_what_is_due(connector: &Connector) -> Result<(), StoreError> {
    let shares = shares(connector).await?;
    all(shares.into_iter().map(|(lane, share)| connector.store.wake_lane(lane, share)).collect()).await.map(drop)
}

/// The lanes whose work may be done, each with its number of wake-ups. A paused link has none, nor has a paused
/// or held target.
pub async fn shares(connector: &Connector) -> Result<Vec<(Lane, usize)>, StoreError> {
    let gates = all(connector.config.links.values().map(|link| Gate::load(connector, link)).collect()).await?;
    let mut shares = Vec::new();
    for link in gates.iter().map(Gate::record).filter(|link| !link.paused) {
        let share = if link.failing.is_some() { FAILING_SHARE } else { LANE_SHARE };
        shares.extend(Lane::of_link(&link.name).map(|lane| (lane, share)));
    }
    shares.extend(connector.ledger().lanes().await?.into_iter().map(|lane| (lane, LANE_SHARE)));
    Ok(shares)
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
