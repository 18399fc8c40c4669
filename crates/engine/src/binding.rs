//! Gives a task its pair, in the same commit in which its action gets its reference.

use equitri_protocol::backend::{Beginning, Pair, Reading};
use equitri_protocol::delivery::{DeliveryRecord, State};
use equitri_protocol::{Document, TaskRecord, Timestamp};
use equitri_store::backends::PairRecord;
use equitri_store::{Commit, StoreError, Stored};

use crate::connector::Connector;
use crate::restore;

/// How a task has come by its record. Only our own create gives an agreement.
#[derive(Clone, Copy)]
pub(crate) enum Acquired<'a> {
    Created {
        /// What the record was made from.
        task: &'a Document,
        /// `None` if the answer was lost.
        answer: Option<&'a Reading>,
        /// When the call ended, which can be well before that is stored.
        ended: Timestamp,
    },
    Adopted,
    /// A lookup or a person has named it, and we may have made it ourselves.
    Found,
}

/// Does nothing unless the action is a backend's, and is completed.
pub(crate) async fn bind(
    connector: &Connector,
    action: &DeliveryRecord,
    acquired: Acquired<'_>,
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
    let restore = restore::latest(connector).await?;
    // A record that a lookup finds after a restore may have been kept in step for a long time.
    let may_be_old = restore.is_some_and(|restored| action.at <= restored);
    match (acquired, reference) {
        (Acquired::Created { task, answer, ended }, Some(reference))
            if !record.exists() && (answer.is_some() || !may_be_old) =>
        {
            let named = action.named_task();
            let values = backend.values(&named, &record.key, task.value());
            record.pair = Pair::created(reference, backend.fields(true), |it| values.of(it), answer, restore, ended);
        }
        (Acquired::Adopted, _) => record.pair.bind(reference, Beginning::Adopted(now), restore, now),
        _ => record.pair.bind(reference, Beginning::Doubt, restore, now),
    }
    commit.put(&mut record)
}

/// For a task that has a record and no pair: it has been erased, its action has ended while a rename was unexplained, or
/// the backend was a target before.
pub(crate) async fn from_actions(
    connector: &Connector,
    task: &TaskRecord,
    backend: &str,
) -> Result<Option<Stored<PairRecord>>, StoreError> {
    let mut actions = connector.store.actions_of(&task.key, backend).await?;
    actions.retain(|action| has_made_record(action) && action.event.is_test() == task.task.is_test());
    let Some(action) = actions.iter().min_by_key(|action| action.delivery.reference().is_none()) else {
        return Ok(None);
    };
    let (mut record, now) = (PairRecord::blank(&task.key, backend), connector.clock.now());
    let is_ours = connector.store.poll_of(backend).await?.first_run.is_some_and(|it| it <= action.delivery.changed());
    let beginning = if task.was_erased || is_ours { Beginning::Doubt } else { Beginning::Adopted(now) };
    record.key = action.key.clone().unwrap_or_default();
    record.pair.bind(action.delivery.reference(), beginning, restore::latest(connector).await?, now);
    Ok(Some(record))
}

fn has_made_record(action: &DeliveryRecord) -> bool {
    action.can_make_record() && action.delivery.state() == State::Completed
}
