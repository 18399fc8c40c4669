//! Gives a task its pair, in the same commit in which its action gets its reference.

use equitri_protocol::backend::{Pair, Reading};
use equitri_protocol::delivery::{DeliveryRecord, State};
use equitri_protocol::{Document, TaskKey};
use equitri_store::backends::PairRecord;
use equitri_store::{Commit, StoreError, Stored};

use crate::connector::Connector;
use crate::restore;

/// What our own create has made a record from.
#[derive(Clone, Copy)]
pub(crate) struct Creation<'a> {
    pub task: &'a Document,
    /// `None` if the answer was lost.
    pub answer: Option<&'a Reading>,
}

/// Does nothing unless the action is a backend's, and is completed. Without a `creation`, there is no agreement.
pub(crate) async fn bind(
    connector: &Connector,
    action: &DeliveryRecord,
    creation: Option<Creation<'_>>,
    commit: &mut Commit,
) -> Result<(), StoreError> {
    let backend = connector.config.deliveries.backend(&action.target).filter(|_| has_made_record(action));
    let Some((target, backend)) = backend else { return Ok(()) };
    // A real task that gets a test update keeps its real record.
    if action.event.is_test() && !connector.store.task(&action.task).await?.is_some_and(|it| it.task.is_test()) {
        return Ok(());
    }
    let stored = connector.store.pairs_of(&action.task, target.name.as_str()).await?.into_iter().next();
    let mut record = stored.unwrap_or_else(|| PairRecord::blank(&action.task, target.name.as_str()));
    let (reference, now) = (action.delivery.reference(), connector.clock.now());
    record.key = action.key.clone().unwrap_or_default();
    match creation.zip(reference).filter(|_| !record.exists()) {
        Some((Creation { task, answer }, reference)) => {
            let restore = restore::latest(connector).await?;
            let named = action.named_task();
            let values = backend.values(&named, &record.key, task.value());
            record.pair = Pair::created(reference, backend.fields(true), |it| values.of(it), answer, restore, now);
        }
        None => record.pair.bind(reference, now),
    }
    commit.put(&mut record)
}

/// For a task that has a record and no pair: it has been erased, or the backend was a target before.
pub(super) async fn from_actions(
    connector: &Connector,
    task: &TaskKey,
    backend: &str,
    is_test: bool,
) -> Result<Option<Stored<PairRecord>>, StoreError> {
    let mut actions = connector.store.actions_of(task, backend).await?;
    actions.retain(|action| has_made_record(action) && action.event.is_test() == is_test);
    Ok(actions.iter().min_by_key(|action| action.delivery.reference().is_none()).map(|action| {
        let mut record = PairRecord::blank(task, backend);
        record.key = action.key.clone().unwrap_or_default();
        record.pair.bind(action.delivery.reference(), connector.clock.now());
        record
    }))
}

fn has_made_record(action: &DeliveryRecord) -> bool {
    action.can_make_record() && action.delivery.state() == State::Completed
}
