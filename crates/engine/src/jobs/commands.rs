//! Starting, following and stopping a job. What an operator asks for is checked before anything is done.

use equitri_config::Reach;
use equitri_config::delivery::Target;
use equitri_protocol::job::{AdoptionRow, Job, JobId, JobKind};
use equitri_store::{Page, Paging, StoreError, keys};

use super::adoption_file::{self, FileFaults, RowFault};
use crate::connector::Connector;
use crate::gate::Gate;
use crate::names;

#[derive(Debug, thiserror::Error)]
pub enum JobRefusal {
    #[error("there is no such job, or its record has expired")]
    Missing,
    #[error("the job cannot be cancelled, since {0}")]
    CannotCancel(&'static str),
    #[error("only a dry run that has come to its end can be run for real, and only while its rows are kept")]
    CannotRun,
    #[error("{0}")]
    UnfitTarget(&'static str),
    #[error("nothing was done: {0}")]
    File(#[from] FileFaults),
    #[error(transparent)]
    Store(#[from] StoreError),
}

pub async fn list(connector: &Connector, reach: &Reach, paging: &Paging) -> Result<Page<Job>, StoreError> {
    let mut page = connector.store.jobs(paging).await?;
    page.items.retain(|job| is_within(job, reach));
    Ok(page)
}

pub async fn find(connector: &Connector, id: &JobId, reach: &Reach) -> Result<Job, JobRefusal> {
    let job = connector.store.get_settled::<Job>(&keys::job(id)).await?.map(|job| job.value);
    job.filter(|job| is_within(job, reach)).ok_or(JobRefusal::Missing)
}

pub async fn cancel(connector: &Connector, id: &JobId, actor: &str) -> Result<Job, JobRefusal> {
    let cancelling = connector.transact(async |commit| {
        let mut job = connector.store.get::<Job>(&keys::job(id)).await?.ok_or(JobRefusal::Missing)?;
        job.cancel(actor, connector.clock.now()).map_err(JobRefusal::CannotCancel)?;
        commit.put(&mut job)?;
        Ok(job.value)
    });
    cancelling.await
}

/// From the moment that this returns, the target makes no order that the file names.
pub async fn adopt(
    connector: &Connector,
    target: &Target,
    file: &[u8],
    dry_run: bool,
    actor: &str,
) -> Result<Job, JobRefusal> {
    adopt_rows(connector, target, adoption_file::read(file)?, dry_run, actor).await
}

/// Starts the job that a dry run has tried.
pub async fn run_for_real(connector: &Connector, id: &JobId, actor: &str) -> Result<Job, JobRefusal> {
    let tried = find(connector, id, &Reach::Everything).await?;
    let target = connector.config.deliveries.target(tried.subject.as_str()).filter(|_| tried.run_effect().is_some());
    let (target, rows) = target.zip(connector.store.all_rows_of(&tried).await?).ok_or(JobRefusal::CannotRun)?;
    match tried.kind {
        JobKind::Adopt => adopt_rows(connector, target, rows, false, actor).await,
        _ => backfill(connector, target, false, actor).await,
    }
}

async fn adopt_rows(
    connector: &Connector,
    target: &Target,
    rows: Vec<AdoptionRow>,
    dry_run: bool,
    actor: &str,
) -> Result<Job, JobRefusal> {
    let orders = || rows.iter().filter(|row| row.reference.is_some());
    let by_element = target.subscription.for_each.is_some() || target.subscription.is_for_files();
    match &target.action {
        None if orders().next().is_some() => {
            return Err(JobRefusal::UnfitTarget(
                "the file names orders, and the target makes none: name the one with a `key`",
            ));
        }
        Some(action) if by_element && action.item_field().is_none() && orders().next().is_some() => {
            return Err(JobRefusal::UnfitTarget(
                "the target's key has several fields of an element, and `item` can name only one",
            ));
        }
        _ => {}
    }
    let fault = match by_element {
        true => "has no `item`, and the target makes an order for each element: add a column with the element's id",
        false => "has an `item`, and the target makes one order for a whole task: remove or rename that column",
    };
    let unfit = orders().filter(|row| row.item.is_some() != by_element);
    FileFaults::check(unfit.map(|row| RowFault::new(row.row, fault)).collect())?;
    if target.action.as_ref().is_some_and(|action| !action.shares_references && target.after.is_none()) {
        adoption_file::check_references(&rows)?;
    }
    start(connector, JobKind::Adopt, target, &rows, dry_run, actor).await
}

pub async fn backfill(connector: &Connector, target: &Target, dry_run: bool, actor: &str) -> Result<Job, JobRefusal> {
    if !target.subscription.takes_tasks() {
        return Err(JobRefusal::UnfitTarget(
            "the target takes neither task.created nor task.updated, so no task can be sent to it",
        ));
    }
    start(connector, JobKind::Backfill, target, &[], dry_run, actor).await
}

/// Gives the job that is doing the same already, if there is one.
async fn start(
    connector: &Connector,
    kind: JobKind,
    target: &Target,
    rows: &[AdoptionRow],
    dry_run: bool,
    actor: &str,
) -> Result<Job, JobRefusal> {
    let (job, name) = (
        Job::new(JobId::new(connector.new_id()), kind, &target.name, dry_run, rows, actor, connector.clock.now()),
        &target.name,
    );
    names::note_once(connector).await?;
    let starting = connector.transact(async |commit| {
        if let Some(running) = connector.store.claim_request(&job, commit).await? {
            return Ok(Some(running));
        }
        // The target's calls stop in the same commit that makes the job.
        if kind == JobKind::Adopt && !dry_run {
            let mut record = Gate::of_target(connector, name.as_str()).await?.record;
            record.health.begin_adoption(job.id.as_str());
            commit.put(&mut record)?;
        }
        commit.insert_job(&job, rows, connector.config.retention.records).map(|()| None)
    });
    if let Some(running) = starting.await? {
        return Ok(running);
    }
    tracing::info!(job = %job.id, ?kind, target = name.as_str(), dry_run, actor, "a job was started");
    Ok(job)
}

fn is_within(job: &Job, reach: &Reach) -> bool {
    *reach == Reach::Everything
        || job.links.as_ref().is_some_and(|links| links.iter().all(|it| reach.includes(it.as_str())))
}
