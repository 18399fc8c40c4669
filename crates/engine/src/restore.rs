//! Noticing that the table is a restored one, and settling that.

use std::sync::{Arc, PoisonError};
use std::time::Duration;

use equitri_protocol::Timestamp;
use equitri_protocol::delivery::Names;
use equitri_protocol::restore::Provenance;
use equitri_store::work::{DuePartition, Work};
use equitri_store::{Store, StoreError, Stored};
use equitri_table::Table;
use equitri_wire::Clock;
use tokio::time::Instant;

use crate::connector::Connector;
use crate::wake::PARTITION_SHARE;

/// To delete a table and restore another under its name takes longer than this.
const LOOK_AGAIN_AFTER: Duration = Duration::from_secs(60);

/// Stores it if this look is the first to find that the table is another.
pub async fn provenance(connector: &Connector) -> Result<Provenance, StoreError> {
    let looking = connector.transact(async |commit| {
        let (mut provenance, is_stored) = look(connector).await?;
        if !is_stored {
            commit.put(&mut provenance)?;
        }
        Ok::<_, StoreError>((provenance.value, is_stored))
    });
    let (provenance, was_stored) = looking.await?;
    if !was_stored && provenance.unsettled().is_some() {
        tracing::warn!("the table is a restored one: no order is made without a lookup or a person's word");
    }
    Ok(provenance)
}

/// See [`Provenance::latest`].
pub(crate) async fn latest(connector: &Connector) -> Result<Option<Timestamp>, StoreError> {
    Ok(provenance(connector).await?.latest())
}

/// For the schedule, which may not write: wakes a worker if there is something to store.
pub(crate) async fn wake_to_note(connector: &Connector) -> Result<Provenance, StoreError> {
    let (provenance, is_stored) = look(connector).await?;
    if !is_stored {
        connector.wake(vec![DuePartition::probes().wake_up(Work::NoteTable, connector.clock.now())]).await;
    }
    Ok(provenance.value)
}

/// Takes a person's word that every order from after the backup is on record. The actions that waited are then sent.
/// `false` if no restore was waiting for that.
pub async fn settle(connector: &Connector, actor: &str) -> Result<bool, StoreError> {
    let settling = connector.transact(async |commit| {
        let mut provenance = look(connector).await?.0;
        let has_settled = provenance.settle(actor, connector.clock.now());
        if has_settled {
            commit.put(&mut provenance)?;
        }
        Ok::<_, StoreError>(has_settled)
    });
    let has_settled = settling.await?;
    if has_settled {
        tracing::info!(actor, "a restore was settled");
        connector.wake_partitions(&[DuePartition::awaiting_word()], PARTITION_SHARE).await?;
    }
    Ok(has_settled)
}

/// For the table of a folder that is marked as a backup, before any connector runs on it.
pub async fn open_backup(table: Arc<dyn Table>, made: Option<Timestamp>, clock: Clock) -> Result<(), StoreError> {
    let store = Store::new(table, Names::default(), clock.clone());
    let mut provenance = store.get_or(Provenance::default()).await?;
    provenance.open_backup(made, clock.now());
    let mut commit = store.begin();
    commit.put(&mut provenance)?;
    store.commit(commit).await.map(drop)
}

/// Gives the provenance as it should be stored, and whether it is.
async fn look(connector: &Connector) -> Result<(Stored<Provenance>, bool), StoreError> {
    let last_look = || connector.last_look.lock().unwrap_or_else(PoisonError::into_inner);
    let recent = last_look().clone().filter(|(at, _)| at.elapsed() < LOOK_AGAIN_AFTER);
    match recent {
        // Another instance may have settled it.
        Some((_, known)) if known.unsettled().is_some() => return Ok((connector.store.get_or(known).await?, true)),
        Some((_, known)) => return Ok((Stored::new(known), true)),
        None => {}
    }
    let (asked, store) = (Instant::now(), &connector.store);
    let (mut provenance, identity) = futures::try_join!(store.get_or(Provenance::default()), store.identity())?;
    let as_stored = provenance.value.clone();
    provenance.see(identity, connector.clock.now());
    let is_stored = provenance.value == as_stored;
    *last_look() = is_stored.then_some((asked, as_stored));
    Ok((provenance, is_stored))
}
