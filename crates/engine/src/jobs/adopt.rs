//! An adoption, in two passes over its rows.
//!
//! The first records every order, while the target waits. It calls nobody, so it is soon over. The second asks for the
//! tasks, a few at a time so that the peer's own announcements are not kept waiting, and counts each row.

use std::time::Duration;

use equitri_config::Link;
use equitri_config::delivery::Target;
use equitri_protocol::delivery::Contradiction;
use equitri_protocol::job::RowOutcome::{self, Failed};
use equitri_protocol::job::{AdoptionRow, AwaitedTask, Job, Stage, Then};
use equitri_protocol::{Intake, TaskKey, TaskRecord};
use equitri_store::health::Callee;
use equitri_store::{StoreError, Stored};

use super::{side_by_side, target_is_gone};
use crate::backend::records;
use crate::connector::Connector;
use crate::deliver::{self, ExistingOrder};
use crate::gate::Gate;
use crate::task::OpenTask;

/// Under a rate limit, the FETCHes of this many seconds are asked for at a time. That keeps every turn in use.
const SECONDS_AHEAD: usize = 3;
const MAX_AWAITED: usize = 300;
/// The pause between two looks at the awaited tasks grows with the time that they take.
const SHORTEST_PAUSE: Duration = Duration::from_millis(200);
const PAUSE_UNDER_A_LIMIT: Duration = Duration::from_millis(700);
const LONGEST_PAUSE: Duration = Duration::from_secs(15);
const NOT_WRITTEN: &str = "we are the master of its link, and have no such task: write it first";
const ABSENT: &str = "the peer does not show the task: check its ids, and that the peer admits this address";

/// How far a row has come.
enum Row {
    Done(RowOutcome),
    /// In a dry run: its record would be out of step.
    Differs(RowOutcome),
    Awaits(TaskKey),
}

impl From<RowOutcome> for Row {
    fn from(outcome: RowOutcome) -> Self {
        Self::Done(outcome)
    }
}

pub(super) async fn step(connector: &Connector, job: &mut Job) -> Result<Then, StoreError> {
    let Some(target) = connector.config.deliveries.target(job.subject.as_str()) else {
        let then = target_is_gone(connector, job);
        if matches!(then, Then::Stop(_)) {
            let_target_go_on(connector, job).await?;
        }
        return Ok(then);
    };
    match job.stage.clone() {
        Stage::Recording { next } => record(connector, target, job, next).await,
        Stage::Fetching { next, awaited } => fetch(connector, target, job, next, awaited).await,
        Stage::Walking { .. } => Ok(Then::End),
    }
}

async fn record(connector: &Connector, target: &Target, job: &mut Job, next: usize) -> Result<Then, StoreError> {
    let Some(rows) = connector.store.rows_of(job, next, job.rows_in_step()).await? else { return Ok(too_old()) };
    if rows.is_empty() {
        let_target_go_on(connector, job).await?;
        job.stage = Stage::Fetching { next: 0, awaited: Vec::new() };
        return Ok(Then::AT_ONCE);
    }
    let work = Vec::from_iter(rows.iter().map(|row| record_order(connector, target, job, row)));
    // The second pass reports what else is wrong with a row.
    let outcomes = side_by_side(work).await?;
    if outcomes.contains(&Failed(Contradiction::InProgress.to_string())) {
        job.reason = Some("It waits for the answer to a call that began before it.".to_owned());
        return Ok(Then::GoOn { after: Duration::from_secs(1) });
    }
    job.counts.recorded += outcomes.iter().filter(|outcome| **outcome == RowOutcome::Changed).count();
    job.stage = Stage::Recording { next: next + rows.len() };
    Ok(Then::AT_ONCE)
}

/// An outage or a restore can let a dry run outlive its rows.
fn too_old() -> Then {
    Then::Stop("Its rows have expired. Start the dry run again.".to_owned())
}

async fn let_target_go_on(connector: &Connector, job: &Job) -> Result<(), StoreError> {
    for record in connector.store.health_records(&Callee::Target(job.subject.to_string())).await? {
        let mut gate = Gate::of_target(connector, job.subject.as_str()).await?;
        gate.record = record;
        gate.change(|health, _| health.end_adoption(job.id.as_str())).await?;
    }
    Ok(())
}

/// The row has changed something if this job has recorded an order for it.
async fn record_order(
    connector: &Connector,
    target: &Target,
    job: &Job,
    row: &AdoptionRow,
) -> Result<RowOutcome, StoreError> {
    let Some(link) = connector.link(row.task.link.as_str()) else {
        return Ok(Failed(format!("the configuration has no link {}", row.task.link)));
    };
    let Some((action, reference)) = target.action.as_ref().zip(row.reference.as_deref()) else {
        return Ok(RowOutcome::Unchanged);
    };
    if !target.subscription.serves(link.name.as_str()) {
        return Ok(Failed(format!("the target makes no orders for the link {}", link.name)));
    }
    let task = match link.formerly.as_slice() {
        [] => row.task.clone(),
        _ => open(connector, link, row).await?.record().key.clone(),
    };
    let order = ExistingOrder { target, action, task: &task, item: row.item.as_deref(), reference };
    deliver::adopt(connector, &order, job).await
}

async fn fetch(
    connector: &Connector,
    target: &Target,
    job: &mut Job,
    next: usize,
    awaited: Vec<AwaitedTask>,
) -> Result<Then, StoreError> {
    let asked = connector.clock.now();
    let mut awaited = look_at(connector, target, job, awaited).await?;
    let Some(mut rows) = connector.store.rows_of(job, next, job.rows_in_step()).await? else { return Ok(too_old()) };
    // Only a backend's dry run makes calls, since it compares each task with its record.
    let compares = job.dry_run && target.backend.is_some();
    let limits = rows.iter().filter_map(|row| connector.link(row.task.link.as_str())?.rate_limit);
    let slowest = limits.chain(target.rate_limit.filter(|_| compares)).min();
    let most = slowest.map_or(job.rows_in_step(), |per_second| (per_second as usize * SECONDS_AHEAD).min(MAX_AWAITED));
    rows.truncate(if job.dry_run && !compares { job.rows_in_step() } else { most.saturating_sub(awaited.len()) });

    let results =
        side_by_side(rows.iter().map(|row| take_in_and_compare(connector, target, job, row)).collect()).await?;
    for (row, result) in rows.iter().zip(results) {
        match result {
            Row::Awaits(task) => {
                let (reference, item) = (row.reference.clone(), row.item.clone());
                awaited.push(AwaitedTask { row: row.row, task, asked, reference, item });
            }
            Row::Differs(outcome) => {
                job.counts.differing += 1;
                count(connector, target, job, row, outcome).await?;
            }
            Row::Done(outcome) => count(connector, target, job, row, outcome).await?,
        }
    }

    let next = next + rows.len();
    let has_more = Some(next) < job.rows;
    let then = match awaited.last() {
        None if !has_more => Then::End,
        Some(latest) if !has_more || awaited.len() >= most => {
            job.reason = obstacle(connector, &latest.task).await?;
            let shortest = if slowest.is_some() { PAUSE_UNDER_A_LIMIT } else { SHORTEST_PAUSE };
            // A clock that has gone back delays the FETCH by as much, so that counts as a wait too.
            let waited = asked.since(latest.asked).max(latest.asked.since(asked));
            Then::GoOn { after: (waited / 4).clamp(shortest, LONGEST_PAUSE) }
        }
        _ => Then::AT_ONCE,
    };
    job.stage = Stage::Fetching { next, awaited };
    Ok(then)
}

async fn take_in_and_compare(
    connector: &Connector,
    target: &Target,
    job: &Job,
    row: &AdoptionRow,
) -> Result<Row, StoreError> {
    let taken = take_in(connector, target, job, row).await?;
    let compared = target.backend.as_deref().zip(row.reference.as_deref()).filter(|_| job.dry_run);
    let (Row::Done(outcome @ (RowOutcome::Changed | RowOutcome::Unchanged)), Some((backend, reference)), Some(link)) =
        (&taken, compared, connector.link(row.task.link.as_str()))
    else {
        return Ok(taken);
    };
    let mut task = open(connector, link, row).await?;
    Ok(match records::would_differ(&mut task, (target, backend), reference).await? {
        Ok(true) => Row::Differs(outcome.clone()),
        Ok(false) => taken,
        Err(cause) => Failed(cause).into(),
    })
}

async fn take_in(connector: &Connector, target: &Target, job: &Job, row: &AdoptionRow) -> Result<Row, StoreError> {
    let recorded = record_order(connector, target, job, row).await?;
    let link = connector.link(row.task.link.as_str()).filter(|_| !matches!(recorded, Failed(_)));
    let Some(link) = link else { return Ok(recorded.into()) };
    let mut task = open(connector, link, row).await?;
    let key = task.record.key.clone();
    match task.record.task.intake(connector.clock.now()) {
        // Its events are over, as when the target was in shadow mode, so they would not make its order.
        Intake::Held if row.reference.is_none() => {
            return deliver::backfill(connector, target, &key, job.dry_run).await.map(Row::Done);
        }
        Intake::Held if job.dry_run => return Ok(recorded.into()),
        Intake::Held => return deliver::give_keys(connector, target, &task.record).await.map(|()| recorded.into()),
        Intake::Failed(cause) if task.record.task.erased_at().is_some() => return Ok(Failed(cause.to_owned()).into()),
        _ => {}
    }
    let asked = match job.dry_run {
        true => task.decide(|decider| decider.take_in(&job.actor)).0.map(|()| RowOutcome::Changed.into()),
        false => task.update(|decider| decider.take_in(&job.actor)).await?.map(|()| Row::Awaits(key)),
    };
    Ok(asked.unwrap_or_else(|_| Failed(NOT_WRITTEN.to_owned()).into()))
}

/// Counts the rows whose tasks have come or have failed to, and gives the others.
async fn look_at(
    connector: &Connector,
    target: &Target,
    job: &mut Job,
    awaited: Vec<AwaitedTask>,
) -> Result<Vec<AwaitedTask>, StoreError> {
    let records = connector.store.tasks(&Vec::from_iter(awaited.iter().map(|row| row.task.clone()))).await?;
    let mut left = Vec::new();
    for row in awaited {
        let record = records.iter().find(|record| record.key == row.task);
        let outcome = match record.map(|record| (record, record.task.intake(row.asked))) {
            Some((_, Intake::Awaited)) => {
                left.push(row);
                continue;
            }
            Some((record, Intake::Held)) => {
                deliver::give_keys(connector, target, record).await.map(|()| RowOutcome::Changed)?
            }
            Some((_, Intake::Failed(cause))) => Failed(cause.to_owned()),
            Some((record, Intake::Absent)) => forget(connector, record).await.map(|()| Failed(ABSENT.to_owned()))?,
            None => Failed(ABSENT.to_owned()),
        };
        let AwaitedTask { row, task, reference, item, .. } = row;
        count(
            connector,
            target,
            job,
            &AdoptionRow { row, task: connector.config.shown(&task), reference, item },
            outcome,
        )
        .await?;
    }
    Ok(left)
}

/// A row that has failed is listed with its order, which may be on record for a task that does not exist.
async fn count(
    connector: &Connector,
    target: &Target,
    job: &mut Job,
    row: &AdoptionRow,
    outcome: RowOutcome,
) -> Result<(), StoreError> {
    match (&outcome, &row.reference) {
        (RowOutcome::Changed, None) => job.count_sent(target.action.is_some(), target.shadow),
        (RowOutcome::Changed, Some(_)) if job.dry_run => job.counts.recorded += 1,
        _ => {}
    }
    let Some(failure) = job.count(Some(row.row), &row.task, outcome) else { return Ok(()) };
    (failure.reference, failure.item) = (row.reference.clone(), row.item.clone());
    if let Some(reference) = &row.reference {
        failure.stray = deliver::stray_order(connector, target, &row.task.link, reference).await?;
    }
    Ok(())
}

/// A mistyped row must not leave an empty task in the lists. Its order stays on record: the 404 may be the mistake.
async fn forget(connector: &Connector, record: &Stored<TaskRecord>) -> Result<(), StoreError> {
    let mut commit = connector.store.begin();
    if record.logs == 0 && record.task.next().is_none() {
        commit.delete(record);
    }
    connector.try_commit(commit).await.map(drop)
}

async fn open<'a>(connector: &'a Connector, link: &'a Link, row: &AdoptionRow) -> Result<OpenTask<'a>, StoreError> {
    OpenTask::load(connector, link, &row.task.on(&link.name)).await
}

/// What keeps the task's link from calling its peer.
async fn obstacle(connector: &Connector, task: &TaskKey) -> Result<Option<String>, StoreError> {
    let name = &task.link;
    let Some(link) = connector.link(name.as_str()) else {
        return Ok(Some(format!("The link {name} has left the configuration.")));
    };
    let gate = Gate::of_link(connector, link).await?;
    Ok(match (gate.health(), gate.health().asked_to_wait(connector.clock.now())) {
        (health, _) if health.is_paused() => Some(format!("The link {name} is paused.")),
        (_, Some(until)) => Some(format!("The peer has asked us to wait until {until}.")),
        (health, None) => health.failure().map(|(_, cause)| format!("Calls to the peer fail: {cause}.")),
    })
}
