//! Records that become tasks: by themselves, or because a person asks.

use equitri_config::backend::Backend;
use equitri_config::delivery::Target;
use equitri_protocol::TaskKey;
use equitri_protocol::backend::{PassedOver, ReadFailure, Reading};
use equitri_store::StoreError;
use equitri_store::backends::PairRecord;
use futures::FutureExt;

use super::run::Run;
use crate::connector::Connector;
use crate::deliver::{ExistingOrder, adopt_for_new_task};
use crate::gate::Gate;
use crate::marks;
use crate::metrics::Metric;
use crate::task::OpenTask;

#[derive(Debug, thiserror::Error)]
pub enum NewTaskRefusal {
    #[error("the backend has no `new_tasks`")]
    NotDeclared,
    #[error("the backend is paused, or in shadow mode")]
    NotCalled,
    #[error("there is no such record: {0}")]
    NoRecord(String),
    #[error("the record cannot be read: {0}")]
    Unread(String),
    #[error("the record has a task already, or the id that its task would get is taken")]
    Taken,
    #[error(transparent)]
    PassedOver(#[from] PassedOver),
    #[error(transparent)]
    Store(#[from] StoreError),
}

/// Has a task made from a record that is older than the setting, or offered again after a refusal. Gives that task.
pub async fn ask(
    connector: &Connector,
    declared @ (target, backend): (&Target, &Backend),
    reference: &str,
    actor: &str,
) -> Result<TaskKey, NewTaskRefusal> {
    let new_tasks = backend.new_tasks.as_ref().ok_or(NewTaskRefusal::NotDeclared)?;
    let mut gate = Gate::of_target(connector, target.name.as_str()).await?;
    if target.shadow || gate.health().is_paused() {
        return Err(NewTaskRefusal::NotCalled);
    }
    let mut names = Backend::names(&new_tasks.task_of(reference).map_err(NewTaskRefusal::NoRecord)?, "");
    names["reference"] = reference.into();
    gate.admit_reply().await?;
    let reading = super::client(connector, declared, None).read(&names).await.map_err(|failure| match failure {
        ReadFailure::Absent(cause) => NewTaskRefusal::NoRecord(cause),
        ReadFailure::Failed(outcome) => NewTaskRefusal::Unread(outcome.unquoted_cause()),
    })?;

    // The poll names the record as the backend spells it.
    let reference = backend.records.id.text(&reading.record).unwrap_or_else(|| reference.to_owned());
    let task = new_tasks.task_of(&reference).map_err(NewTaskRefusal::NoRecord)?;
    match marks::holder(connector, target, &reference).await? {
        Some(holder) if connector.config.shown(&holder) != task => return Err(NewTaskRefusal::Taken),
        Some(_) => {}
        None => backend.candidate(target, &reading.record).judge(None)?,
    }
    propose(connector, target, &reference, Some(actor)).await?.map(|_| task).ok_or(NewTaskRefusal::Taken)
}

/// Has a record that no task holds looked at, in case it is to become one. Gives that task, if it could.
pub(crate) async fn propose(
    connector: &Connector,
    backend: &Target,
    reference: &str,
    asked_by: Option<&str>,
) -> Result<Option<TaskKey>, StoreError> {
    let new_tasks = backend.backend.as_ref().and_then(|backend| backend.new_tasks.as_ref());
    let Some((task, link)) = new_tasks.and_then(|it| it.task_of(reference).ok().zip(connector.link(it.link.as_str())))
    else {
        return Ok(None);
    };
    let proposing = connector.transact(async |commit| {
        let task = OpenTask::load(connector, link, &task).await?.record;
        let stored = connector.store.pairs_of(&task.key, backend.name.as_str()).await?.into_iter().next();
        let mut record = stored.unwrap_or_else(|| PairRecord::blank(&task.key, backend.name.as_str()));
        let is_free = if record.exists() { record.pair.starts_task() } else { task.view.is_none() };
        if !is_free && task.task.erased_at().is_none() {
            tracing::warn!(target = %backend.name, task = %task.key, "a record cannot become a task whose id is taken");
            connector.metrics.count(Metric::TargetFailures, backend.name.as_str());
        }
        if !is_free || task.view.is_some() || task.task.erased_at().is_some() {
            return Ok(None);
        }
        if !record.exists() || asked_by.is_some() {
            record.pair.propose(reference, asked_by, connector.clock.now());
            commit.put(&mut record)?;
        }
        marks::add_mark(connector, &task.key, backend, commit).map(|()| Some(task.key.clone()))
    });
    proposing.boxed().await
}

impl Run<'_> {
    /// Gives the record to the task that is to be made from it, or else ends the run. Whether the run goes on.
    pub(super) async fn judge_candidate(&mut self, reading: &Reading) -> Result<bool, StoreError> {
        let (connector, target, number) = (self.open.task.connector, self.open.target, self.number);
        let since = connector.store.poll_of(target.name.as_str()).await?.new_tasks_since;
        let candidate = self.open.backend.candidate(target, &reading.record);
        let judging = connector.transact_from(&mut self.open, async |open, commit| {
            let (pair, now) = (&open.record.pair, connector.clock.now());
            if !open.record.exists() || !pair.is_run(number) {
                return Ok(false);
            }
            let since = pair.asked_by().is_none().then(|| since.unwrap_or(now));
            let is_wanted = candidate.judge(since).is_ok() && open.task.record.view.is_none();
            let mut key = None;
            if let Some((action, reference)) = target.action.as_ref().zip(pair.reference()).filter(|_| is_wanted) {
                let order = ExistingOrder { target, action, task: &open.record.task, item: None, reference };
                let actor = pair.asked_by().map_or_else(|| format!("backend:{}", target.name), str::to_owned);
                key = adopt_for_new_task(connector, &order, &actor, commit).await?;
            }
            match key.clone() {
                Some(key) => {
                    open.record.key = key;
                    open.record.pair.take_candidate(candidate);
                }
                None => open.record.pair.pass_over(now),
            }
            commit.put(&mut open.record).map(|()| key.is_some())
        });
        let is_taken = judging.boxed().await?;
        self.names["key"] = self.open.record.key.as_str().into();
        Ok(is_taken)
    }
}
