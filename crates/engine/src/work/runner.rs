//! Does one piece of work, and sees to what follows from its end.
//!
//! | The work | Then |
//! |---|---|
//! | is done | Nothing. |
//! | asks for a later time | It is woken then. |
//! | returns an error, panics, or takes too long | That is logged and counted in a record of its own. It is tried again after 2 seconds, and then after twice as long each time, up to 15 minutes. Meanwhile the schedule passes over its due time, and counts it in `WorkFailing`, which has an alarm. A wake-up that comes from elsewhere, such as for the end of its lease, still runs it. |
//! | is cut short, or its failure cannot be stored | Its record is still due, so the schedule wakes it again. |

use std::panic::AssertUnwindSafe;
use std::time::Duration;

use equitri_protocol::Timestamp;
use equitri_store::work::Work;
use equitri_store::{StoreError, failing};
use futures::FutureExt;
use tracing::Instrument;

use super::Worker;
use crate::connector::Connector;
use crate::logs;
use crate::wake::Outcome;

/// Just within the time of a function on AWS, so that work which overruns it there is counted too.
const LONGEST_RUN: Duration = Duration::from_secs(115);

/// The work has failed, and will be tried again. The log has the cause.
#[derive(Debug, PartialEq, Eq)]
pub struct Failed;

pub async fn run(connector: &Connector, work: &Work, worker: Worker) -> Result<(), Failed> {
    let running = async {
        let performing = AssertUnwindSafe(perform(connector, work, worker)).catch_unwind();
        let ended = match tokio::time::timeout(LONGEST_RUN, performing).await {
            Ok(Ok(result)) => result.map_err(|error| error.to_string()),
            Ok(Err(_)) => Err("it panicked".to_owned()),
            Err(_) => Err(format!("it took over {} s", LONGEST_RUN.as_secs())),
        };
        match ended {
            Ok(Outcome::Done) => {}
            Ok(Outcome::At(wake_up)) => connector.wake(vec![wake_up]).await,
            Err(error) => {
                tracing::error!(record = %work.key(), error, "a wake-up failed, and will come again");
                let work = if let Work::Retry(work) = work { work } else { work };
                if let Err(error) = back_off(connector, work).await {
                    tracing::warn!(%error, "a failure was not counted: the schedule will find its work");
                }
                return Err(Failed);
            }
        }
        Ok(())
    };
    running.instrument(logs::wake_up_span(&work.key())).await
}

/// The work that is failing, each with the time of its next try: the soonest 1,000.
pub async fn failing(connector: &Connector) -> Result<Vec<(Work, Timestamp)>, StoreError> {
    connector.store.failing_work().await
}

async fn perform(connector: &Connector, work: &Work, worker: Worker) -> Result<Outcome, StoreError> {
    let begin = |work| worker(connector, work).unwrap_or_else(|| panic!("{work:?} has no line in its queue's worker"));
    let Work::Retry(work) = work else { return begin(work).await };

    let mut record = connector.store.failures_of(work).await?;
    let (next_try, now) = (record.failures.next_try(), connector.clock.now());
    if next_try.is_none_or(|at| now < at) {
        return Ok(Outcome::not_yet(next_try.map(|at| failing::retry(Work::clone(work), at)), now));
    }
    let outcome = begin(work).await?;
    record.failures.pass(connector.clock.now());
    connector.try_put(&mut record).await.map(|_| outcome)
}

async fn back_off(connector: &Connector, work: &Work) -> Result<(), StoreError> {
    let mut record = connector.store.failures_of(work).await?;
    // If this write loses its race, another worker has counted the same failure.
    if let Some(next_try) = record.failures.count(connector.clock.now())
        && connector.try_put(&mut record).await?
    {
        connector.wake(vec![failing::retry(work.clone(), next_try)]).await;
    }
    Ok(())
}
