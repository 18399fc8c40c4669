//! Erasing a task, at a person's word or when it has outlived its retention.
//!
//! One commit empties the task's record, and from then on nothing of it is shown or stored. A sweep removes the rest.

mod expiry;
mod sweep;

use std::time::Duration;

use equitri_protocol::erasure::{Erasure, unfinished_with_backend};
use equitri_protocol::{CommandError, TaskKey, TaskRecord};
use equitri_store::keys::TaskItem;
use equitri_store::{Commit, Record, StoreError, Stored};
pub(crate) use expiry::expire;
use futures::FutureExt;
use sweep::sweep;
use tokio::time::Instant;

use crate::connector::Connector;
use crate::task::OpenTask;
use crate::wake::Outcome;
use crate::{marks, source};

/// How long a request sweeps before it leaves the rest to a worker, and how long that does at a time.
const IN_A_REQUEST: Duration = Duration::from_secs(10);
const IN_A_WORKER: Duration = Duration::from_secs(30);

#[derive(Debug, thiserror::Error)]
pub enum ErasureRefusal {
    #[error("there is no such task")]
    Missing,
    #[error("the task has unfinished work: {0}. Wait for that, or force the erasure and give it up")]
    Unfinished(&'static str),
    #[error("the task is still being erased: try again in a minute")]
    UnderWay,
    #[error(transparent)]
    Command(#[from] CommandError),
    #[error(transparent)]
    Store(#[from] StoreError),
}

/// Erases the task under each name that its link has had, also if the link has left the configuration.
/// `false` if a worker has yet to remove some of it.
pub async fn erase(connector: &Connector, task: &TaskKey, force: bool, actor: &str) -> Result<bool, ErasureRefusal> {
    let emptying = connector.transact(async |commit| {
        let mut copies = connector.store.copies_of(task).await?;
        for copy in &mut copies {
            if copy.task.erased_at().is_some() {
                if connector.store.get_settled::<Erasure>(&TaskItem::Erasure.of(&copy.key)).await?.is_none() {
                    commit.insert(&Erasure::again(copy.key.clone(), connector.clock.now()))?;
                    commit.depend_on(copy);
                }
                continue;
            }
            if !force && let Some(work) = unfinished_work(connector, copy).await? {
                return Err(ErasureRefusal::Unfinished(work));
            }
            empty(connector, copy, Some(actor), commit)?;
        }
        if copies.is_empty() { Err(ErasureRefusal::Missing) } else { Ok(copies) }
    });
    let copies = emptying.await?;
    tracing::info!(%task, actor, force, "a task was erased");
    let (deadline, mut is_gone) = (Instant::now() + IN_A_REQUEST, true);
    for copy in copies {
        is_gone &= sweep(connector, &copy.key, deadline).await?;
    }
    Ok(is_gone)
}

/// An operator's refresh. It ends an erasure, once all from before that is gone.
pub async fn refresh(task: &mut OpenTask<'_>, actor: &str) -> Result<&'static str, ErasureRefusal> {
    let refreshing = task.connector.transact_from(task, async |task, commit| {
        if task.record.task.erased_at().is_some() {
            if !sweep(task.connector, &task.record.key, Instant::now() + IN_A_REQUEST).await? {
                return Err(ErasureRefusal::UnderWay);
            }
            commit.force_delete(TaskItem::Erasure.of(&task.record.key));
            task.record.was_erased = true;
        }
        let (effect, decision) = task.decide(|decider| decider.refresh(actor));
        let effect = effect?;
        task.stage(decision, commit).await?;
        Ok(effect)
    });
    refreshing.boxed().await
}

pub(crate) async fn sweep_if_due(connector: &Connector, task: &TaskKey) -> Result<Outcome, StoreError> {
    let now = connector.clock.now();
    match connector.store.get::<Erasure>(&TaskItem::Erasure.of(task)).await? {
        Some(erasure) if erasure.due <= now => {
            sweep(connector, task, Instant::now() + IN_A_WORKER).await.map(|_| Outcome::Done)
        }
        erasure => Ok(Outcome::not_yet(erasure.and_then(|erasure| Record::due(&erasure.value)), now)),
    }
}

/// What would be given up with the task.
async fn unfinished_work(connector: &Connector, record: &TaskRecord) -> Result<Option<&'static str>, StoreError> {
    if let Some(work) = record.task.unfinished_with_peer() {
        return Ok(Some(work));
    }
    // Events are read before deliveries, since one is fanned out only once its deliveries are there.
    let (store, task) = (&connector.store, &record.key);
    let items = store.items_of(task).await?;
    let has_waiting_event = match items.iter().filter_map(TaskItem::at).rfind(|it| matches!(it, TaskItem::Event(_))) {
        Some(TaskItem::Event(latest)) => !store.waiting_events(task, latest).await?.is_empty(),
        _ => false,
    };
    let deliveries = store.deliveries_stored_with(task).await?;
    let messages = source::messages_about(store, &connector.config, task, &items, &deliveries).await?;
    let states = messages.iter().map(|message| message.progress.state);
    let has_unfinished_pair = marks::has_unfinished_pair(connector, task).await?;
    Ok(unfinished_with_backend(
        has_waiting_event,
        has_unfinished_pair,
        deliveries.iter().map(|record| &record.value),
        states,
    ))
}

/// Without an `actor`, the task has outlived its retention.
fn empty(
    connector: &Connector,
    record: &mut Stored<TaskRecord>,
    actor: Option<&str>,
    commit: &mut Commit,
) -> Result<(), StoreError> {
    let erasure = Erasure::begin(record, actor, connector.clock.now());
    // The parts of a large record are in the task's partition, where the sweep finds any that this commit leaves.
    commit.put(record)?;
    commit.force_put(&erasure)
}
