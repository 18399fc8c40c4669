//! A job that visits every stored task, and the two that do so for a target: a backfill, and a reread.
//!
//! The list is by the last change, the oldest first. A task that changes meanwhile moves ahead, so it is never missed.

use std::time::Duration;

use equitri_protocol::job::{Job, JobKind, RowOutcome, Stage, Then};
use equitri_protocol::{Id, TaskKey};
use equitri_store::{Page, Paging, StoreError};

use super::{side_by_side, target_is_gone};
use crate::connector::Connector;
use crate::{deliver, marks};

pub(super) async fn for_target(connector: &Connector, job: &mut Job) -> Result<Then, StoreError> {
    let Some(target) = connector.config.deliveries.target(job.subject.as_str()) else {
        return Ok(target_is_gone(connector, job));
    };
    let links = connector.config.links.keys().filter(|link| target.subscription.serves(link.as_str()));
    let page = next_tasks(connector, job, &Vec::from_iter(links.cloned())).await?;
    let (kind, dry_run) = (job.kind, job.dry_run);
    let work = Vec::from_iter(page.items.iter().map(|task| async move {
        match kind {
            JobKind::Reread => marks::mark_open_task(connector, target, task).await,
            _ => deliver::backfill(connector, target, task, dry_run).await,
        }
    }));
    let outcomes = side_by_side(work).await?;

    // The target's own events must not queue behind thousands that wait for a turn under its rate limit.
    let sent = outcomes.iter().filter(|outcome| **outcome == RowOutcome::Changed).count();
    (0..sent)
        .filter(|_| kind == JobKind::Backfill)
        .for_each(|_| job.count_sent(target.action.is_some(), target.shadow));
    let per_second = target.rate_limit.filter(|_| !job.dry_run && !target.shadow);
    let after = per_second.map_or(Duration::ZERO, |per_second| Duration::from_secs(sent as u64) / per_second);
    Ok(if pass(connector, job, page, outcomes) { Then::GoOn { after } } else { Then::End })
}

/// The tasks of the next step.
pub(super) async fn next_tasks(connector: &Connector, job: &Job, links: &[Id]) -> Result<Page<TaskKey>, StoreError> {
    let after = if let Stage::Walking { after } = &job.stage { after.clone() } else { None };
    connector.store.task_keys(links, &Paging { after, ..Paging::oldest(job.rows_in_step()) }).await
}

/// Counts the tasks of a step, and moves past them. Whether there are more.
pub(super) fn pass(connector: &Connector, job: &mut Job, page: Page<TaskKey>, outcomes: Vec<RowOutcome>) -> bool {
    for (task, outcome) in page.items.iter().zip(outcomes) {
        job.count(None, &connector.config.shown(task), outcome);
    }
    job.stage = Stage::Walking { after: page.next.clone() };
    page.next.is_some()
}
