//! The ways in which the pair of a task and its record in a backend is made due.

use equitri_config::delivery::Target;
use equitri_protocol::job::RowOutcome;
use equitri_protocol::{Effects, Event, Id, OperationState, TaskKey, TaskRecord};
use equitri_store::backends::DueMark;
use equitri_store::{Commit, StoreError};

use crate::connector::Connector;

pub(crate) async fn mark(connector: &Connector, task: &TaskKey, backend: &Target) -> Result<(), StoreError> {
    let marking = connector.transact(async |commit| add_mark(connector, task, backend, commit));
    marking.await
}

/// For a commit that changes a task from `before` to `after`. `editor` is the backend whose own edits these are.
pub(crate) fn mark_changed_task(
    connector: &Connector,
    (before, after): (&TaskRecord, &TaskRecord),
    effects: &Effects,
    editor: Option<&Id>,
    commit: &mut Commit,
) -> Result<(), StoreError> {
    let outline = |it: &TaskRecord| (it.view.clone(), it.task.is_finished(), it.task.has_had_test_update());
    // The planner is told of a write that has not taken, also if that leaves the task as it was, or leaves none.
    let is_loss =
        |event: &Event| matches!(event, Event::OperationEnded(it) if it.outcome.state != OperationState::Confirmed);
    if (after.view.is_none() || outline(before) == outline(after)) && !effects.events.iter().any(is_loss) {
        return Ok(());
    }
    let mut others = live_backends(connector, &after.key).filter(|backend| Some(&backend.name) != editor);
    others.try_for_each(|backend| add_mark(connector, &after.key, backend, commit))
}

/// For a commit that notes what has become of one of the peer's files.
pub(crate) fn mark_for_file(connector: &Connector, task: &TaskKey, commit: &mut Commit) -> Result<(), StoreError> {
    let takes_files = |it: &&Target| it.backend.as_ref().is_some_and(|backend| backend.members.files.is_some());
    live_backends(connector, task)
        .filter(takes_files)
        .try_for_each(|backend| add_mark(connector, task, backend, commit))
}

/// A step of the job that has all records read. It passes over the tasks that are done with.
pub(crate) async fn mark_open_task(
    connector: &Connector,
    backend: &Target,
    task: &TaskKey,
) -> Result<RowOutcome, StoreError> {
    let is_open = match connector.store.pairs_of(task, backend.name.as_str()).await?.first() {
        Some(record) => !record.pair.is_closed(),
        None => connector.store.task(task).await?.is_some_and(|record| !record.task.is_finished()),
    };
    if is_open {
        mark(connector, task, backend).await?;
    }
    Ok(RowOutcome::changed_if(is_open))
}

/// The task whose record has this id. The index would find it too, but only a moment after it has got that.
pub(crate) async fn holder(
    connector: &Connector,
    backend: &Target,
    reference: &str,
) -> Result<Option<TaskKey>, StoreError> {
    let mut actions = connector.store.owners_of(backend.name.as_str(), reference).await?;
    actions.retain(|action| action.holds_reference(reference));
    if actions.is_empty() {
        actions = connector.store.actions_with(reference).await?;
    }
    actions.retain(|action| action.target == backend.name.as_str() && action.can_make_record());
    // The system behind a test_url counts its records for itself.
    Ok(actions.into_iter().min_by_key(|action| action.event.is_test()).map(|action| action.task))
}

pub(crate) async fn has_unfinished_pair(connector: &Connector, task: &TaskKey) -> Result<bool, StoreError> {
    for backend in Vec::from_iter(live_backends(connector, task)) {
        let (store, name) = (&connector.store, backend.name.as_str());
        // A worker deletes its marks last, so they are read first.
        if !store.marks_of(task, name).await?.is_empty()
            || store.pairs_of(task, name).await?.iter().any(|it| it.pair.is_unfinished())
        {
            return Ok(true);
        }
    }
    Ok(false)
}

pub(crate) fn add_mark(
    connector: &Connector,
    task: &TaskKey,
    backend: &Target,
    commit: &mut Commit,
) -> Result<(), StoreError> {
    commit.force_put(&DueMark { task: task.clone(), backend: backend.name.to_string(), at: connector.clock.now() })
}

pub(crate) fn live_backends<'a>(connector: &'a Connector, task: &'a TaskKey) -> impl Iterator<Item = &'a Target> {
    let backends = connector.config.deliveries.backends().map(|(target, _)| target);
    backends.filter(|it| !it.shadow && it.subscription.serves(connector.config.link_name(&task.link).as_str()))
}
