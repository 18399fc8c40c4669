//! Storing deliveries: a new one in its turn and with its key, and a change to one that is there.

use std::sync::OnceLock;

use equitri_protocol::Timestamp;
use equitri_protocol::delivery::{DeliveryRecord, EventRecord, Kind};
use equitri_store::deliveries::KeyOwner;
use equitri_store::{Commit, StoreError, Stored};

use super::shadow::show_instead;
use crate::connector::Connector;

/// The key that an action's pattern spells, and the task's other actions at its target.
pub(super) struct WantedKey<'a> {
    pub key: String,
    pub others: &'a [&'a DeliveryRecord],
}

/// Stores a new delivery behind the last one of its task and target, unless another worker has stored it. Gives it as
/// it is stored.
///
/// It depends on its event, so a worker that is late makes none for a task that has been erased meanwhile. That is a
/// [`StoreError::Conflict`].
pub(super) async fn create(
    connector: &Connector,
    event: &Stored<EventRecord>,
    draft: DeliveryRecord,
    key: Option<&WantedKey<'_>>,
) -> Result<DeliveryRecord, StoreError> {
    let (mut record, first_try) = (Stored::new(draft), OnceLock::new());
    let creating = connector.transact_from(&mut record, async |record, commit| {
        // Whoever came first has made this delivery, has taken the key for another task, or is done with the event.
        if record.exists() || (first_try.set(()).is_err() && !connector.store.is_still_waiting(event).await?) {
            return Ok(());
        }
        commit.depend_on(event);
        // Each callback has a receiver of its own, so it waits for no other.
        if record.kind != Kind::Callback
            && let Some(last) = connector.store.delivery_before(record).await?
        {
            record.delivery.follow(&last.delivery);
        }
        let is_shown = connector.config.deliveries.is_shadow(&record.target) && !record.delivery.is_finished();
        if let Some(key) = key {
            // An action that is only shown owns no key.
            give_key(connector, record, key, (!is_shown).then_some(&mut *commit)).await?;
        }
        if is_shown {
            show_instead(connector, record).await?;
        }
        put(connector, record, commit)
    });
    creating.await?;
    if record.exists() { Ok(record.value) } else { Err(StoreError::Conflict) }
}

/// Gives an action the first key that no other task owns. `commit` makes its task the owner.
pub(super) async fn give_key(
    connector: &Connector,
    action: &mut DeliveryRecord,
    wanted: &WantedKey<'_>,
    commit: Option<&mut Commit>,
) -> Result<(), StoreError> {
    for key in action.key_candidates(wanted.key.clone(), wanted.others) {
        match connector.store.key_owner(action, &key).await? {
            KeyOwner::AnotherTask => continue,
            KeyOwner::Nobody(ownership) => commit.map_or(Ok(()), |commit| commit.insert(&ownership))?,
            KeyOwner::ThisTask => {}
        }
        action.key = Some(key);
        break;
    }
    Ok(())
}

/// A key that was given while a rename hid the target's earlier keys may be another task's. Before it is first used,
/// the action gets another. Whether it has.
pub(super) async fn replace_foreign_key(
    connector: &Connector,
    action: &mut DeliveryRecord,
    commit: &mut Commit,
) -> Result<bool, StoreError> {
    let is_renamed = connector.config.deliveries.names.all_of(&action.target).count() > 1;
    let Some(key) = action.key.clone().filter(|_| is_renamed && action.delivery.attempts().is_empty()) else {
        return Ok(false);
    };
    if !matches!(connector.store.key_owner(action, &key).await?, KeyOwner::AnotherTask) {
        return Ok(false);
    }
    give_key(connector, action, &WantedKey { key, others: &[] }, Some(commit)).await.map(|()| true)
}

/// Adds the record to a commit, with the due time and the expiry that its state calls for.
pub(super) fn put(
    connector: &Connector,
    record: &mut Stored<DeliveryRecord>,
    commit: &mut Commit,
) -> Result<(), StoreError> {
    record.plan(connector.config.retention.records);
    commit.put(record)
}

/// Changes a delivery, and wakes a worker for what follows. `None` if it is gone.
pub(super) async fn change<T>(
    connector: &Connector,
    record: &mut Stored<DeliveryRecord>,
    change: impl Fn(&mut DeliveryRecord, Timestamp) -> T,
) -> Result<Option<T>, StoreError> {
    let changing = connector.transact_from(record, async |record, commit| {
        if !record.exists() {
            return Ok(None);
        }
        let before = record.delivery.clone();
        let result = change(record, connector.clock.now());
        if record.delivery != before {
            put(connector, record, commit)?;
            commit.wake(&record.value);
        }
        Ok(Some(result))
    });
    changing.await
}
