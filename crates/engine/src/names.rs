//! Noticing that a link, a target or a source has left the configuration without a word.

use std::sync::atomic::Ordering;

use equitri_protocol::TaskKey;
use equitri_protocol::delivery::{DeliveryRecord, GoneNames, NameRegister};
use equitri_store::StoreError;
use equitri_store::deliveries::TaskDeliveries;
use equitri_store::work::{DuePartition, Work};

use crate::connector::Connector;
use crate::gate::Gate;

/// The names that have been in use, with those of the configuration. It stores nothing.
pub async fn register(connector: &Connector) -> Result<NameRegister, StoreError> {
    let mut register = connector.store.get_or(NameRegister::default()).await?.value;
    register.note(connector.store.names(), &[]);
    Ok(register)
}

/// The gone names under which work is stored.
pub async fn gone(connector: &Connector) -> Result<GoneNames, StoreError> {
    gone_from(connector, &register(connector).await?, &[]).await
}

/// Whether a name has gone that the task's link, or the target, may have had. Its action then waits, as if paused.
pub(crate) async fn block(
    connector: &Connector,
    task: &TaskKey,
    target: &str,
    deliveries: &TaskDeliveries,
) -> Result<bool, StoreError> {
    let actions = deliveries.actions();
    let gone = gone_from(connector, &note(connector, &actions).await?, &actions).await?;
    Ok(gone.block(connector.config.link_name(&task.link).as_str(), target).is_some())
}

/// Stores the names of the configuration, and those of these actions.
pub(crate) async fn note(connector: &Connector, actions: &[&DeliveryRecord]) -> Result<NameRegister, StoreError> {
    let noting = connector.transact(async |commit| {
        let mut register = connector.store.get_or(NameRegister::default()).await?;
        if register.note(connector.store.names(), actions) {
            commit.put(&mut register)?;
        }
        Ok(register.value)
    });
    noting.await
}

/// Before any delivery is stored under the configuration's names, so that none of them can go unnoticed.
pub(crate) async fn note_once(connector: &Connector) -> Result<(), StoreError> {
    if !connector.has_noted_names.load(Ordering::Relaxed) {
        note(connector, &[]).await?;
        connector.has_noted_names.store(true, Ordering::Relaxed);
    }
    Ok(())
}

/// For the schedule, which may not write: wakes a worker if the configuration has a new name.
pub(crate) async fn wake_to_note(connector: &Connector) -> Result<NameRegister, StoreError> {
    let mut register = connector.store.get_or(NameRegister::default()).await?.value;
    if register.note(connector.store.names(), &[]) {
        connector.wake(vec![DuePartition::probes().wake_up(Work::NoteNames, connector.clock.now())]).await;
    }
    Ok(register)
}

/// Those that matter: a link with tasks, a target with actions or an adoption that has yet to record them, any other
/// with unfinished deliveries, a source with unfinished messages. `actions` are known to exist, whatever the indexes
/// show so far.
pub(crate) async fn gone_from(
    connector: &Connector,
    register: &NameRegister,
    actions: &[&DeliveryRecord],
) -> Result<GoneNames, StoreError> {
    let (store, mut gone) = (&connector.store, GoneNames::default());
    for link in register.links.gone(&store.names().links) {
        let Ok(name) = link.name.parse() else { continue };
        if actions.iter().any(|action| action.task.link == name) || store.last_change(&name).await?.is_some() {
            gone.links.push(link);
        }
    }
    for mut target in register.targets.gone(&store.names().targets) {
        let matters = if register.was_action(&target.name) {
            actions.iter().any(|action| action.target == target.name)
                || store.last_event(&target.name).await?.is_some()
                || Gate::of_target(connector, &target.name).await?.health().is_adopting()
        } else {
            target.heirs.clear();
            store.target_backlog(&target.name).await?.oldest.is_some()
        };
        gone.targets.extend(matters.then_some(target));
    }
    for source in register.sources.gone(&store.names().sources) {
        let Ok(name) = source.name.parse() else { continue };
        gone.sources.extend(store.source_backlog(&name).await?.oldest.map(|_| source));
    }
    Ok(gone)
}
