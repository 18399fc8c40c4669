//! The one thread that writes.
//!
//! A flush takes far longer than a commit's statements. So all commits that are waiting share one transaction and its
//! flush. One whose condition does not hold writes nothing, and so fails alone.

use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use equitri_protocol::Timestamp;
use rusqlite::Connection;
use tokio::sync::{mpsc, oneshot};

use super::connections::Shared;
use super::file::Log;
use super::recent::Recent;
use super::{failed, write};
use crate::{Change, Key, Row, TableError, Writes};

/// Further callers wait for room.
const MAX_WAITING: usize = 1024;
const MAX_BATCH: usize = 128;
/// After a batch of this size, the next waits a moment for more commits. A flush takes processor time too, and a busy
/// machine has better use for that.
const BUSY_BATCH: usize = 4;
const GATHERING: Duration = Duration::from_micros(700);

pub enum Job {
    Commit(Writes),
    RemoveExpired { now: Timestamp, limit: usize },
}

/// How many rows a job changed.
type Outcome = Result<usize, TableError>;
type Request = (Job, oneshot::Sender<Outcome>);

/// The fields are dropped in this order: the queue closes, which ends the thread, and then that is waited for.
pub struct Writer {
    queue: mpsc::Sender<Request>,
    _thread: Joined,
}

struct Joined(Option<JoinHandle<()>>);

impl Writer {
    pub fn start(connection: Shared, log: Option<Log>, recent: Arc<Recent>) -> Result<Self, TableError> {
        // SQLite's scratch pages would otherwise go to a file outside the folder. With a cache of 32 MB, the pages
        // that a batch changes are written only once.
        let settings = "PRAGMA temp_store = MEMORY; PRAGMA cache_size = -32768";
        connection.with(|connection| connection.execute_batch(settings))?;
        let (queue, requests) = mpsc::channel(MAX_WAITING);
        let thread =
            thread::Builder::new().name("table".to_owned()).spawn(move || serve(requests, &connection, log, &recent));
        Ok(Self { queue, _thread: Joined(Some(thread.map_err(failed)?)) })
    }

    /// Answers once the job's outcome is on the disk.
    pub async fn run(&self, job: Job) -> Outcome {
        let (answer, outcome) = oneshot::channel();
        self.queue.send((job, answer)).await.map_err(failed)?;
        outcome.await.map_err(failed)?
    }
}

impl Job {
    /// What it leaves under each key that it names, in the order in which it writes them.
    fn written(&self) -> impl Iterator<Item = (&Key, Option<&Row>)> {
        let writes = if let Self::Commit(writes) = self { Some(writes) } else { None };
        writes.into_iter().flat_map(|writes| {
            let changed = writes.changes.iter().filter_map(|change| match change {
                Change::Put(row, _) => Some((&row.key, Some(row))),
                Change::Delete(key, _) => Some((key, None)),
                Change::Check(..) => None,
            });
            changed.chain(writes.ahead.iter().map(|row| (&row.key, Some(row))))
        })
    }
}

impl Drop for Joined {
    fn drop(&mut self) {
        self.0.take().map(JoinHandle::join);
    }
}

fn serve(mut requests: mpsc::Receiver<Request>, connection: &Shared, mut log: Option<Log>, recent: &Recent) {
    let (mut batch, mut was_busy) = (Vec::new(), false);
    while requests.blocking_recv_many(&mut batch, MAX_BATCH) > 0 {
        if was_busy && batch.len() < MAX_BATCH {
            thread::sleep(GATHERING);
            let room = MAX_BATCH - batch.len();
            batch.extend(std::iter::from_fn(|| requests.try_recv().ok()).take(room));
        }
        was_busy = batch.len() >= BUSY_BATCH;
        recent.forget(batch.iter().flat_map(|(job, _)| job.written()).map(|(key, _)| key));
        // Even a conflict is answered only now, since the commit that caused it may have failed with the batch.
        let outcomes = connection.with(|connection| transact(connection, &batch));
        let outcomes = outcomes.unwrap_or_else(|error| vec![Err(error); batch.len()]);
        let made = batch.iter().zip(&outcomes).filter(|(_, outcome)| outcome.is_ok());
        recent.remember(made.flat_map(|((job, _), _)| job.written()));
        for ((_, answer), outcome) in batch.drain(..).zip(outcomes) {
            answer.send(outcome).ok();
        }
        if let Some(log) = &mut log {
            // A failure here loses nothing, and a later batch tries again.
            connection.with(|connection| log.shorten_if_long(connection)).ok();
        }
    }
}

fn transact(connection: &Connection, batch: &[Request]) -> rusqlite::Result<Vec<Outcome>> {
    let attempt = || {
        execute(connection, "BEGIN IMMEDIATE")?;
        let outcomes = batch.iter().map(|(job, _)| perform(connection, job)).collect::<Result<_, _>>()?;
        execute(connection, "COMMIT").map(|()| outcomes)
    };
    let outcomes = attempt();
    // After some errors SQLite has rolled back by itself.
    if !connection.is_autocommit() {
        execute(connection, "ROLLBACK")?;
    }
    outcomes
}

fn perform(connection: &Connection, job: &Job) -> rusqlite::Result<Outcome> {
    match job {
        Job::RemoveExpired { now, limit } => write::remove_expired(connection, *now, *limit).map(Ok),
        Job::Commit(writes) => {
            let is_made = write::commit(connection, writes)?;
            Ok(if is_made { Ok(writes.changes.len()) } else { Err(TableError::Conflict) })
        }
    }
}

fn execute(connection: &Connection, sql: &str) -> rusqlite::Result<()> {
    connection.prepare_cached(sql)?.execute([]).map(drop)
}
