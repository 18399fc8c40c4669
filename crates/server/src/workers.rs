//! In place of Lambda's triggers: the queues' workers, and the schedule.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use equitri_engine::{
    logs, merge, notify, schedule, {Connector, Deliverer},
};
use equitri_store::wakeup::{Queue, WakeUp, Waker};
use futures::FutureExt;
use tokio::task::JoinSet;
use tracing::Instrument;

use crate::queues::Queues;

const REDELIVERY: Duration = Duration::from_secs(2);
/// Quicker than on AWS, so that a backlog is soon taken up after a restart.
const SCHEDULE: Duration = Duration::from_secs(10);

pub async fn work(connector: Arc<Connector>, queues: Arc<Queues>) {
    let deliverer = Arc::new(Deliverer::new(connector.clone(), None));
    let mut workers = JoinSet::new();
    loop {
        let wake_up = queues.take().await;
        let (connector, deliverer, queues) = (connector.clone(), deliverer.clone(), queues.clone());
        let span = logs::wake_up_span(&wake_up.key);
        let work = async move {
            let handle = async {
                match wake_up.partition.queue {
                    Queue::Merge => merge::handle(&connector, &wake_up.key).await,
                    Queue::Notify => notify::handle(&connector, &wake_up.key).await,
                    Queue::Deliver => deliverer.handle(&wake_up.key).await,
                }
            };
            // A panic has been printed, and must not use up one of the partition's workers.
            if let Ok(Err(error)) = AssertUnwindSafe(handle).catch_unwind().await {
                tracing::error!(%error, "a wake-up failed, and will come again");
                queues.send(vec![WakeUp { at: connector.clock.now() + REDELIVERY, ..wake_up.clone() }]).await;
            }
            queues.finish(wake_up.partition);
        };
        workers.spawn(work.instrument(span));
        while workers.try_join_next().is_some() {}
    }
}

pub async fn schedule(connector: Arc<Connector>) {
    loop {
        if let Err(error) = schedule::wake_what_is_due(&connector).await {
            tracing::error!(%error, "a run of the schedule failed");
        }
        tokio::time::sleep(SCHEDULE).await;
    }
}
