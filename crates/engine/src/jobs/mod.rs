//! Jobs: work on many tasks. A worker takes a lease, does one bounded step, and stores how far it has come.
//!
//! A step that is cut short is done again, so all that a step does must be harmless to do twice.

mod adopt;
pub mod adoption_file;
mod commands;
mod index;
pub mod spreadsheet;
mod walk;

use std::time::Duration;

pub use commands::{JobRefusal, adopt, backfill, cancel, find, list, run_for_real};
use equitri_protocol::delivery::GoneName;
use equitri_protocol::job::{Job, JobId, JobKind, JobState, RowOutcome, Then};
use equitri_store::{Record, StoreError, Stored, keys};
use futures::{StreamExt, stream};
pub(crate) use index::{are_built, plan_indexes, wake_to_index};

use crate::connector::Connector;
use crate::wake::Outcome;

/// Each may hold the documents of a task.
const ROWS_AT_ONCE: usize = 8;
/// For a target that is gone.
const UNTIL_NEXT_LOOK: Duration = Duration::from_secs(300);

pub(crate) async fn advance(connector: &Connector, id: &JobId) -> Result<Outcome, StoreError> {
    let Some(mut job) = connector.store.get::<Job>(&keys::job(id)).await? else { return Ok(Outcome::Done) };
    let now = connector.clock.now();
    if job.due.is_none_or(|due| now < due) {
        return Ok(Outcome::not_yet(Record::due(&job.value), now));
    }
    if job.state == JobState::Running {
        job.claim(now);
        if !connector.try_put(&mut job).await? {
            return Ok(Outcome::Done);
        }
        step(connector, &mut job).await?;
        store_step(connector, job).await?;
    } else {
        while let Some(rows) = connector.store.some_rows_of(&job).await?.filter(|rows| rows.expires.is_none()) {
            let mut commit = connector.store.begin();
            commit.leave_no_trace();
            commit.delete(&rows);
            connector.try_commit(commit).await?;
        }
        job.retire(connector.config.retention.records, now);
        connector.try_put(&mut job).await?;
    }
    Ok(Outcome::Done)
}

/// A step that has outlasted its lease counts all the same, unless another worker has ended it first, or a person has
/// cancelled the job. Otherwise two slow workers could take the job from each other for ever.
async fn store_step(connector: &Connector, mut job: Stored<Job>) -> Result<(), StoreError> {
    let result = job.value.clone();
    if connector.try_put(&mut job).await? {
        return Ok(());
    }
    let storing = connector.transact(async |commit| {
        let stored = connector.store.get::<Job>(&result.key()).await?;
        let Some(mut job) = stored.filter(|job| job.lacks_step_of(&result)) else { return Ok(()) };
        job.value = result.clone();
        commit.put(&mut job)
    });
    storing.await
}

async fn step(connector: &Connector, job: &mut Job) -> Result<(), StoreError> {
    job.reason = None;
    let then = match job.kind {
        JobKind::Adopt => adopt::step(connector, job).await?,
        JobKind::Backfill | JobKind::Reread => walk::for_target(connector, job).await?,
        JobKind::Index => index::step(connector, job).await?,
    };
    job.end_step(then, connector.clock.now());
    if job.state != JobState::Running {
        tracing::info!(job = %job.id, kind = ?job.kind, state = ?job.state, counts = ?job.counts, "a job has ended");
    }
    Ok(())
}

/// Does the work of several rows, and gives the results in their order. An item that cannot be read fails its row
/// alone. After any other fault of the store, the step is done again.
async fn side_by_side<T: From<RowOutcome>>(
    rows: Vec<impl Future<Output = Result<T, StoreError>>>,
) -> Result<Vec<T>, StoreError> {
    let results: Vec<_> = stream::iter(rows).buffered(ROWS_AT_ONCE).collect().await;
    let alone = |result| match result {
        Err(error @ StoreError::Unreadable { .. }) => {
            tracing::error!(%error, "a row of a job has failed");
            Ok(RowOutcome::Failed("a stored item is faulty: the log says which".to_owned()).into())
        }
        result => result,
    };
    results.into_iter().map(alone).collect()
}

/// It may have been renamed. An adoption that gave up then would leave its orders to be made again.
fn target_is_gone(connector: &Connector, job: &mut Job) -> Then {
    if connector.config.deliveries.names.retired.contains(job.subject.as_str()) {
        return Then::Stop(format!("The target {} has been retired.", job.subject));
    }
    job.reason = Some(GoneName { name: job.subject.to_string(), heirs: Vec::new() }.explain("target"));
    Then::GoOn { after: UNTIL_NEXT_LOOK }
}
