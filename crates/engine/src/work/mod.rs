//! All background work, on AWS and in one process alike. [`Work`] names each piece, and [`run`] does it.
//!
//! A new kind of work needs:
//!
//! 1. A record whose `due` says when. A record has only one, and a task's is taken. So other work about a task gets a
//!    record of its own, as `Expiry` in the store does, which `task/upkeep.rs` writes with each change of the task.
//! 2. A variant of [`Work`], which [`Work::key`] and [`Work::from_key`] map to that record's key and back.
//! 3. A line in the [`Worker`] of its queue, below. Its function loads, lets the protocol decide, and commits. That
//!    commit must move or clear the `due`, or the schedule wakes the work again.
//! 4. A partition that [`schedule::shares`] lists. Unless someone is waiting for the work, use [`DuePartition::upkeep`].
//!
//! The function need not retry, back off or log an error: it returns the error, and [`run`] sees to the rest.

mod runner;
pub mod schedule;

pub use equitri_store::work::{DuePartition, Queue, WakeUp, Work};
use equitri_store::{Key, StoreError};
use futures::future::BoxFuture;
use futures::{FutureExt, TryFutureExt};
pub use runner::{Failed, failing, run};

use crate::connector::Connector;
use crate::wake::Outcome;
use crate::{backend, deliver, desk, erase, files, jobs, names, restore, source, sync};

/// Begins a piece of one queue's work, or gives `None` for another's. A Lambda function names only its own, and so links
/// none of the others' code.
pub type Worker = for<'a> fn(&'a Connector, &'a Work) -> Option<BoxFuture<'a, Result<Outcome, StoreError>>>;

pub const MERGE: Worker = |connector, work| {
    Some(match work {
        Work::Fetch(task) => sync::fetch(connector, task).boxed(),
        Work::TakeFile(task) => files::take_next(connector, task).boxed(),
        _ => return None,
    })
};

pub const NOTIFY: Worker = |connector, work| match work {
    Work::Indicate(task) => Some(sync::indicate(connector, task).boxed()),
    _ => None,
};

pub const DELIVER: Worker = |connector, work| {
    Some(match work {
        Work::FanOut(task, seq) => deliver::fan_out(connector, task, *seq).map_ok(done).boxed(),
        Work::Deliver(id) => deliver::attempt(connector, id).boxed(),
        Work::Probe(target) => deliver::probe(connector, target).map_ok(done).boxed(),
        Work::Reconcile(task, name) => backend::reconcile(connector, task, name).boxed(),
        Work::Poll(name) => backend::poll(connector, name).boxed(),
        Work::ApplyMessages(line) => source::apply_in_turn(connector, line).boxed(),
        Work::ReviewMirror(task, line) => source::review(connector, task, line).boxed(),
        Work::AdvanceJob(id) => jobs::advance(connector, id).boxed(),
        Work::Sweep(task) => erase::sweep_if_due(connector, task).boxed(),
        Work::Expire(task) => erase::expire(connector, task).map_ok(done).boxed(),
        Work::Alert(name) => desk::alerts::tell(connector, name).boxed(),
        Work::PlanIndexes => jobs::plan_indexes(connector).map_ok(done).boxed(),
        Work::NoteNames => names::note(connector, &[]).map_ok(done).boxed(),
        Work::NoteTable => restore::provenance(connector).map_ok(done).boxed(),
        Work::Fetch(_) | Work::TakeFile(_) | Work::Indicate(_) | Work::Retry(_) => return None,
    })
};

/// For a process that serves every queue.
pub const ANY: Worker = |connector, work| [MERGE, NOTIFY, DELIVER].iter().find_map(|worker| worker(connector, work));

/// The work that the body of a queue's message names.
pub fn in_message(body: &str, queue: Queue) -> Option<Work> {
    Work::from_key(&serde_json::from_str::<Key>(body).ok()?, queue)
}

fn done<T>(_: T) -> Outcome {
    Outcome::Done
}
