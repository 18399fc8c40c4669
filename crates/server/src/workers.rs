//! In place of Lambda's triggers: the queues' workers, the schedule, and the expiry of records.

use std::sync::Arc;
use std::time::Duration;

use equitri_engine::Connector;
use equitri_engine::metrics::Metric;
use equitri_engine::work::{self, schedule};
use equitri_table::Table;
use equitri_wire::Clock;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use crate::queues::Queues;

/// Quicker than on AWS, so that a backlog is soon taken up after a restart.
const SCHEDULE: Duration = Duration::from_secs(10);
/// Meanwhile, what has expired already reads as missing.
const EXPIRY: Duration = Duration::from_secs(3600);

/// Once it is `stopping`, it takes no more wake-ups, and returns when those that it has are done.
pub async fn work(connector: Arc<Connector>, queues: Arc<Queues>, stopping: CancellationToken) {
    let mut workers = JoinSet::new();
    while let Some(wake_up) = stopping.run_until_cancelled(queues.take()).await {
        let (connector, queues) = (connector.clone(), queues.clone());
        workers.spawn(async move {
            let ended = work::run(&connector, &wake_up.work, work::ANY).await;
            queues.finish(wake_up, ended.is_err());
        });
        while workers.try_join_next().is_some() {}
    }
    workers.join_all().await;
}

pub async fn schedule(connector: Arc<Connector>) {
    loop {
        match schedule::wake_what_is_due(&connector).await {
            Ok(_) => connector.metrics.count(Metric::ScheduleRuns, ""),
            Err(error) => tracing::error!(%error, "a run of the schedule failed"),
        }
        tokio::time::sleep(SCHEDULE).await;
    }
}

pub async fn expire(table: Arc<dyn Table>, clock: Clock) {
    loop {
        match table.remove_expired(clock.now()).await {
            Ok(0) => {}
            Ok(count) => tracing::info!(count, "expired records were removed"),
            Err(error) => tracing::error!(%error, "expired records could not be removed"),
        }
        tokio::time::sleep(EXPIRY).await;
    }
}
