//! Indexes the tasks that were stored before an index existed. The job starts by itself when the configuration or an
//! upgrade calls for it.

use std::time::Duration;

use equitri_config::{Config, Link};
use equitri_protocol::indexed::{Definitions, EXPIRIES, IndexPlan, REFERENCES, STATUS, TITLES};
use equitri_protocol::job::{Job, JobId, JobKind, RowOutcome, Then};
use equitri_protocol::{Id, TaskKey};
use equitri_store::StoreError;
use equitri_store::work::{DuePartition, Work};

use super::side_by_side;
use super::walk::{next_tasks, pass};
use crate::connector::Connector;
use crate::task::OpenTask;

/// Whether a search by these indexes misses no task of these links.
pub(crate) async fn are_built(connector: &Connector, links: &[&Link], indexes: &[&str]) -> Result<bool, StoreError> {
    let plan = wake_to_index(connector).await?;
    let is_built = |link: &Link, name| plan.is_built(&link.name, &definitions(&connector.config, link), name);
    Ok(links.iter().all(|link| indexes.iter().all(|name| is_built(link, name))))
}

/// For a caller who may not write: wakes a worker if the configuration asks for other indexes. Gives the plan.
pub(crate) async fn wake_to_index(connector: &Connector) -> Result<IndexPlan, StoreError> {
    let plan = connector.store.get_or(IndexPlan::default()).await?.value;
    if unplanned_link(&connector.config, &plan).is_some() {
        connector.wake(vec![DuePartition::upkeep().wake_up(Work::PlanIndexes, connector.clock.now())]).await;
    }
    Ok(plan)
}

/// Starts a job for each link whose indexes have changed, and that has tasks.
pub(crate) async fn plan_indexes(connector: &Connector) -> Result<(), StoreError> {
    let plan_one = async |commit: &mut equitri_store::Commit| {
        let mut plan = connector.store.get_or(IndexPlan::default()).await?;
        let Some(link) = unplanned_link(&connector.config, &plan) else { return Ok(false) };
        let job = (connector.store.last_change(&link.name).await?).map(|_| {
            Job::new(
                JobId::new(connector.new_id()),
                JobKind::Index,
                &link.name,
                false,
                &[],
                "connector",
                connector.clock.now(),
            )
        });
        job.iter().try_for_each(|job| commit.insert(job))?;
        plan.plan(&link.name, definitions(&connector.config, link), job.map(|job| job.id));
        commit.put(&mut plan).map(|()| true)
    };
    while connector.transact(plan_one).await? {}
    Ok(())
}

pub(super) async fn step(connector: &Connector, job: &mut Job) -> Result<Then, StoreError> {
    let plan = connector.store.get_or(IndexPlan::default()).await?;
    let Some(link) = connector.link(job.subject.as_str()).filter(|link| plan.job(&link.name) == Some(&job.id)) else {
        return Ok(Then::End);
    };
    // During a deployment, this worker's configuration need not be the one that the job is for.
    let wanted = definitions(&connector.config, link);
    if !plan.is_current(&link.name, &wanted) {
        return Ok(Then::GoOn { after: Duration::from_secs(10) });
    }
    let page = next_tasks(connector, job, std::slice::from_ref(&link.name)).await?;
    let has_references = plan.is_built(&link.name, &wanted, REFERENCES);
    let outcomes = side_by_side(page.items.iter().map(|task| index(connector, task, has_references)).collect()).await?;
    if pass(connector, job, page, outcomes) {
        return Ok(Then::AT_ONCE);
    }
    let finishing = connector.transact(async |commit| {
        let mut plan = connector.store.get_or(IndexPlan::default()).await?;
        if plan.job(&link.name) == Some(&job.id) {
            plan.plan(&link.name, wanted.clone(), None);
            commit.put(&mut plan)?;
        }
        Ok(Then::End)
    });
    finishing.await
}

async fn index(connector: &Connector, task: &TaskKey, has_references: bool) -> Result<RowOutcome, StoreError> {
    if !has_references {
        for mut action in connector.store.unindexed_actions(task).await? {
            // A writer who comes first gives it that place too.
            connector.try_put(&mut action).await?;
        }
    }
    match OpenTask::stored(connector, task).await? {
        Some(mut task) => task.reindex().await.map(RowOutcome::changed_if),
        None => Ok(RowOutcome::Unchanged),
    }
}

fn unplanned_link<'a>(config: &'a Config, plan: &IndexPlan) -> Option<&'a Link> {
    config.links.values().find(|link| !plan.is_current(&link.name, &definitions(config, link)))
}

fn definitions(config: &Config, link: &Link) -> Definitions {
    // A new entry under `formerly` brings tasks with it.
    let tasks = Vec::from_iter(link.names().map(Id::as_str)).join(" ");
    let expiries = config.retention.tasks.map(|kept| kept.as_secs().to_string()).unwrap_or_default();
    let titles = Vec::from_iter(link.policy.shape.title.iter().map(ToString::to_string)).join(" ");
    let built_in = [(STATUS, String::new()), (REFERENCES, String::new()), (EXPIRIES, expiries), (TITLES, titles)];
    let own = link.index.iter().map(|(name, place)| (name.as_str(), place.to_string()));
    built_in.into_iter().chain(own).map(|(name, setting)| (name.to_owned(), format!("{tasks}: {setting}"))).collect()
}
