//! A backend's own work: one page of its poll, and a reread of all its records when their agreements may not hold.

use std::ops::ControlFlow::{self, Break, Continue};
use std::time::Duration;

use equitri_config::backend::{Backend, Changed};
use equitri_config::delivery::Target;
use equitri_protocol::backend::{Candidate, PolledPage, Position, Row};
use equitri_protocol::delivery::{CallResult, Verdict};
use equitri_protocol::health::Denial;
use equitri_protocol::job::{Job, JobId, JobKind};
use equitri_protocol::restore::Provenance;
use equitri_protocol::{Timestamp, digest};
use equitri_store::backends::PollRecord;
use equitri_store::work::{DuePartition, Work};
use equitri_store::{Commit, Record, StoreError, Stored, keys};
use equitri_wire::backend::Page;
use futures::{FutureExt, StreamExt, TryStreamExt, stream};
use serde_json::Value;

use super::new_task::propose;
use crate::connector::Connector;
use crate::gate::Gate;
use crate::marks::{holder, mark};
use crate::metrics::Metric;
use crate::restore;
use crate::wake::Outcome;

const ROWS_AT_ONCE: usize = 8;
/// What a page's lease leaves for making its pairs due.
const MARKING_TIME: Duration = Duration::from_secs(20);
const SHORTEST_PAUSE: Duration = Duration::from_secs(5);

/// With what its record would make as a new task, if the backend takes those.
type PolledRow = (Row, Option<Candidate>);

/// A page that this worker may ask for.
struct Claimed<'a> {
    record: Stored<PollRecord>,
    changed: &'a Changed,
    position: Position,
    gate: Gate<'a>,
}

/// `name` is the one under which the record that has brought the wake-up is stored.
pub(crate) async fn poll(connector: &Connector, name: &str) -> Result<Outcome, StoreError> {
    let declared = connector.config.deliveries.backend(name);
    let claiming = connector.transact(async |commit| {
        let record = connector.store.poll_of(declared.map_or(name, |(target, _)| target.name.as_str())).await?;
        if declared.is_none() || (record.exists() && record.backend != name) {
            commit.force_delete(keys::poll(name));
        }
        let Some(declared) = declared else { return Ok(Break(Outcome::Done)) };
        claim(connector, declared, record, commit).await.map(|claimed| claimed.map_continue(|it| (it, declared)))
    });
    let (Claimed { mut record, changed, position, gate }, declared) = match claiming.boxed().await? {
        Continue(claimed) => claimed,
        Break(outcome) => return Ok(outcome),
    };
    match super::client(connector, declared, None)
        .changed(&position)
        .await
        .and_then(|page| rows_of(declared, position.list, page))
    {
        Ok((rows, page)) => {
            let looks = Vec::from_iter(rows.into_iter().map(|row| look_at(connector, declared.0, &record, row)));
            let rows: Vec<_> = stream::iter(looks).buffered(ROWS_AT_ONCE).try_collect().await?;
            let lists = Vec::from_iter(declared.1.lists_of_changes());
            let is_sorted = lists.get(position.list).is_some_and(|(list, _)| list.is_oldest_first);
            let page = PolledPage { rows: &rows, continuation: page.continuation, is_sorted, lists: lists.len() };
            record.poll.turn_page(page, changed.every, connector.clock.now());
            if gate.health().are_pairs_failing() {
                // The backend answers, so one pair finds out whether the others can go on.
                connector.wake_partitions(&connector.store.pair_partitions(name), 1).await?;
            }
        }
        Err(failure) => {
            tracing::warn!(target = name, cause = failure.unquoted_cause(), "a poll failed");
            connector.metrics.count(Metric::TargetFailures, declared.0.name.as_str());
            record.poll.fail(&failure, &declared.0.rules, changed.every, connector.clock.now());
        }
    }
    let mut commit = connector.store.begin();
    commit.put(&mut record)?;
    commit.wake(&record.value);
    connector.try_commit(commit).await.map(|_| Outcome::Done)
}

/// For the schedule, which may not write: wakes a worker for each backend whose settings are not those on record.
/// Gives each backend with whether its poll has stopped.
pub(crate) async fn survey(connector: &Connector, provenance: &Provenance) -> Result<Vec<(String, bool)>, StoreError> {
    let (mut found, now) = (Vec::new(), connector.clock.now());
    for declared @ (target, _) in Vec::from_iter(connector.config.deliveries.backends()) {
        let record = connector.store.poll_of(target.name.as_str()).await?;
        if record.declaration != declaration(connector, declared, provenance.latest()) {
            connector.wake(vec![DuePartition::probes().wake_up(Work::Poll(record.backend.clone()), now)]).await;
        }
        found.push((target.name.to_string(), record.poll.has_stopped(now)));
    }
    Ok(found)
}

async fn claim<'a>(
    connector: &'a Connector,
    declared @ (target, backend): (&'a Target, &'a Backend),
    mut record: Stored<PollRecord>,
    commit: &mut Commit,
) -> Result<ControlFlow<Outcome, Claimed<'a>>, StoreError> {
    let (name, now) = (target.name.as_str(), connector.clock.now());
    let changed = backend.records.changed.as_ref().filter(|_| !target.shadow);
    let wanted = declaration(connector, declared, restore::latest(connector).await?);
    if record.declaration != wanted {
        if !target.shadow && connector.store.last_event(name).await?.is_some() {
            commit.insert(&Job::new(
                JobId::new(connector.new_id()),
                JobKind::Reread,
                &target.name,
                false,
                &[],
                "connector",
                now,
            ))?;
        }
        record.declaration = wanted;
        record.first_run.get_or_insert(now);
        let starts_tasks = backend.new_tasks.is_some() && !target.shadow;
        record.new_tasks_since = starts_tasks.then(|| record.new_tasks_since.unwrap_or(now));
        record.poll.restart(changed.is_some(), now);
        commit.put(&mut record)?;
        commit.wake(&record.value);
        return Ok(Break(Outcome::Done));
    }
    let Some(changed) = changed.filter(|_| !record.poll.is_claimed(now)) else { return Ok(Break(Outcome::Done)) };
    if !record.poll.is_due(changed.every, now) {
        return Ok(Break(Outcome::not_yet(Record::due(&record.value), now)));
    }
    let mut gate = Gate::of_target(connector, name).await?;
    if let Some(denial) = gate.admit_or_queue("poll").await? {
        record.poll.wait(if let Denial::NextTurn(turn) = denial {
            turn
        } else {
            now + changed.every.max(SHORTEST_PAUSE)
        });
        return commit.put(&mut record).map(|()| Break(Outcome::Done));
    }
    let position = record.poll.claim(changed.overlap, target.rules.timeout + MARKING_TIME, connector.clock.now());
    commit.put(&mut record)?;
    Ok(Continue(Claimed { record, changed, position, gate }))
}

/// A list whose rows cannot be told would find no change, and say nothing of that.
fn rows_of(
    (target, backend): (&Target, &Backend),
    list: usize,
    mut page: Page,
) -> Result<(Vec<PolledRow>, Page), CallResult> {
    let read = |record: Value| {
        let may_start_task = list == 0 && backend.new_tasks.is_some();
        let candidate = may_start_task.then(|| backend.candidate(target, &backend.reading(record.clone()).record));
        Ok((backend.row(list, record)?, candidate))
    };
    let rows = page.records.drain(..).map(read).collect::<Result<_, String>>();
    Ok((rows.map_err(|cause| CallResult::new(Verdict::Refused, cause))?, page))
}

/// Makes the row's pair due, unless that has read just this. Gives the row, and whether it has.
async fn look_at(
    connector: &Connector,
    backend: &Target,
    polled: &PollRecord,
    (row, candidate): PolledRow,
) -> Result<(Row, bool), StoreError> {
    if !polled.poll.is_news(&row, connector.clock.now()) {
        return Ok((row, false));
    }
    let Some(task) = holder(connector, backend, &row.reference).await? else {
        if candidate.zip(polled.new_tasks_since).is_some_and(|(candidate, since)| candidate.is_worth_reading(since)) {
            propose(connector, backend, &row.reference, None).await?;
        }
        return Ok((row, false));
    };
    let pairs = connector.store.pairs_of(&task, backend.name.as_str()).await?;
    let is_read = row.member.is_none() && pairs.first().is_some_and(|record| record.pair.has_read(&row));
    if !is_read {
        mark(connector, &task, backend).await?;
    }
    Ok((row, is_read))
}

fn declaration(connector: &Connector, (target, backend): (&Target, &Backend), restore: Option<Timestamp>) -> String {
    let names = Vec::from_iter(connector.config.deliveries.names.all_of(target.name.as_str()));
    let has_files = Vec::from_iter(connector.config.links.values().map(|link| link.files.is_some()));
    let pace = backend.records.changed.as_ref().map(|changed| changed.every);
    digest(&format!(
        "{} {} {} {names:?} {has_files:?} {:?} {} {pace:?} {restore:?}",
        backend.declaration(),
        backend.lists_of_changes().count(),
        backend.new_tasks.is_some(),
        target.subscription.links,
        target.shadow
    ))
}
