//! How a worker comes by a pair, and what it sees to afterwards.

use std::ops::ControlFlow::{self, Break, Continue};

use equitri_config::backend::Backend;
use equitri_config::delivery::Target;
use equitri_protocol::TaskKey;
use equitri_protocol::health::Denial;
use equitri_store::backends::DueMark;
use equitri_store::{Commit, Record, StoreError, Stored};
use futures::FutureExt;

use super::open::{OpenPair, has_task_or_starts_it};
use super::run::{Plan, Run};
use crate::connector::Connector;
use crate::gate::Gate;
use crate::marks::add_mark;
use crate::task::OpenTask;
use crate::wake::Outcome;
use crate::{binding, names, restore};

/// Why a worker makes no call.
enum Halt {
    /// The pair stays due.
    Later(Outcome),
    /// What its marks ask for is needless, or is now stored in the pair.
    SeenTo,
}

pub(crate) async fn reconcile(connector: &Connector, task: &TaskKey, backend: &str) -> Result<Outcome, StoreError> {
    let Some(declared) = connector.config.deliveries.backend(backend).filter(|(it, _)| !it.shadow) else {
        return Ok(Outcome::Done);
    };
    // Whatever has made these marks is in the task or the record by now, so the run that follows sees it.
    let marks = connector.store.marks_of(task, backend).await?;
    let claiming = connector.transact(async |commit| claim(connector, task, declared, &marks, commit).await);
    match claiming.boxed().await? {
        Continue(run) => run.finish().await?,
        Break(Halt::SeenTo) => {}
        Break(Halt::Later(outcome)) => return Ok(outcome),
    }
    for mark in &marks {
        let mut commit = connector.store.begin();
        commit.delete(mark);
        connector.try_commit(commit).await?;
    }
    // The wake-up for a newer mark may have come while we had the lease.
    let newer = connector.store.marks_of(task, backend).await?;
    Ok(newer.first().and_then(|mark| mark.due()).map_or(Outcome::Done, Outcome::At))
}

async fn claim<'a>(
    connector: &'a Connector,
    key: &TaskKey,
    declared: (&'a Target, &'a Backend),
    marks: &[Stored<DueMark>],
    commit: &mut Commit,
) -> Result<ControlFlow<Halt, Box<Run<'a>>>, StoreError> {
    let (name, now) = (declared.0.name.as_str(), connector.clock.now());
    let mut pairs = connector.store.pairs_of(key, name).await?.into_iter();
    let stored = pairs.next();
    pairs.for_each(|extra| commit.delete(&extra));
    let due = marks.first().and_then(|mark| mark.due()).or_else(|| stored.as_ref()?.due());
    match stored.as_ref().map(|record| &record.pair) {
        Some(pair) if pair.is_claimed(now) => return Ok(Break(Halt::Later(Outcome::Done))),
        _ if marks.is_empty() && due.as_ref().is_none_or(|due| now < due.at) => {
            return Ok(Break(Halt::Later(Outcome::not_yet(due, now))));
        }
        Some(pair) if pair.busy_until(now).is_some() => {
            return Ok(Break(Halt::Later(Outcome::put_off(due, pair.busy_until(now).unwrap_or(now)))));
        }
        _ => {}
    }
    let Some(link) = connector.link(key.link.as_str()) else { return Ok(Break(Halt::Later(Outcome::Done))) };
    let task = OpenTask::load(connector, link, key).await?;
    let is_served = declared.0.subscription.serves(link.name.as_str());
    if task.record.key != *key || !has_task_or_starts_it(&task.record, stored.as_deref()) || !is_served {
        // The task may be stored under another name of its link. Its mark may also have shown before its first version.
        match task.record.key == *key {
            true => commit.depend_on(&task.record),
            false => add_mark(connector, &task.record.key, declared.0, commit)?,
        }
        stored.inspect(|record| commit.delete(record));
        return Ok(Break(Halt::SeenTo));
    }
    let record = match stored {
        Some(record) => Some(record),
        None => binding::from_actions(connector, &task.record, name).await?,
    };
    match record {
        Some(mut record) => {
            let is_polled = declared.1.records.changed.is_some() && !declared.1.rereads_for_members();
            if !marks.is_empty() && (!is_polled || task.record.task.is_test()) {
                record.pair.look_twice(now);
            }
            take(OpenPair::new(declared, task, record), commit).await
        }
        // Its record may be stored under a name that is yet to be put in `formerly`.
        None if names::gone(connector).await?.block(link.name.as_str(), name).is_some() => {
            Ok(Break(Halt::Later(Outcome::Done)))
        }
        None => Ok(Break(Halt::SeenTo)),
    }
}

async fn take<'a>(mut open: OpenPair<'a>, commit: &mut Commit) -> Result<ControlFlow<Halt, Box<Run<'a>>>, StoreError> {
    let (connector, target) = (open.task.connector, open.target);
    if open.task.record.task.has_had_test_update() || open.record.pair.reference().is_none() {
        let is_held = open.task.record.task.has_had_test_update();
        open.change(commit, |pair, _, _| if is_held { pair.retire() } else { pair.lack_reference() }).await?;
        return Ok(Break(Halt::SeenTo));
    }
    let provenance = restore::provenance(connector).await?;
    if let Some(until) = provenance.calls_settle_at(&target.rules).filter(|until| connector.clock.now() < *until) {
        open.record.pair.await_turn(until);
        return commit.put(&mut open.record).map(|()| Break(Halt::SeenTo));
    }
    let mut gate = Gate::of_target(connector, target.name.as_str()).await?;
    if !gate.change(|health, now| health.admit_pair(now)).await? {
        return Ok(Break(Halt::Later(Outcome::Done)));
    }
    let is_urgent = open.record.pair.is_urgent(connector.clock.now());
    let expects_update = (target.rate_limit.is_some() || open.has_lists_apart()) && open.expects_update().await?;
    let may_send = target.rate_limit.is_none() || expects_update;
    // An urgent reading cannot wait for the lists either.
    let skips_lists = expects_update || is_urgent;
    gate.take_two_turns(may_send);
    let call = format!("{} {}", open.record.task, open.record.pair.run());
    let denial = match is_urgent {
        true => gate.admit_reply().await.map(|()| None)?,
        false => gate.admit_or_queue(&call).await?,
    };
    match denial {
        None => {}
        Some(Denial::NextTurn(turn)) => {
            open.record.pair.await_turn(turn);
            return commit.put(&mut open.record).map(|()| Break(Halt::SeenTo));
        }
        Some(_) => return Ok(Break(Halt::Later(Outcome::Done))),
    }
    let (restore, terms) = (provenance.latest(), open.terms());
    let number = open.record.pair.claim(restore, &terms, connector.clock.now());
    commit.put(&mut open.record)?;
    Ok(Continue(Box::new(Run::new(open, gate, number, Plan { may_send, skips_lists }))))
}
