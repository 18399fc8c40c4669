//! What has outlived its retention: a task's old versions, or the whole task.

use equitri_protocol::{NeededVersions, TaskKey, TaskRecord, Timestamp};
use equitri_store::StoreError;
use equitri_store::keys::TaskItem;
use tokio::time::Instant;

use super::{IN_A_WORKER, empty, sweep, unfinished_work};
use crate::connector::Connector;

pub(crate) async fn expire(connector: &Connector, task: &TaskKey) -> Result<(), StoreError> {
    let retention = connector.config.retention;
    let looking = connector.transact(async |commit| {
        let now = connector.clock.now();
        let due = connector.store.task(task).await?.filter(|record| record.expiry.is_some_and(|at| at <= now));
        let Some(mut record) = due else { return Ok(false) };
        if retention.has_outlived(&record.task, now) && unfinished_work(connector, &record).await?.is_none() {
            return empty(connector, &mut record, None, commit).map(|()| true);
        }
        let next_look = retention.next_look(&record.task, delete_old_versions(connector, &record).await?, now);
        commit.plan_expiry(&mut record, next_look)?;
        commit.put(&mut record).map(|()| false)
    });
    if looking.await? {
        tracing::info!(%task, "a task has outlived its retention, and was erased");
        sweep(connector, task, Instant::now() + IN_A_WORKER).await?;
    }
    Ok(())
}

/// Deletes the task's documents that nothing names any more. Gives the time at which the next one can go.
async fn delete_old_versions(connector: &Connector, record: &TaskRecord) -> Result<Option<Timestamp>, StoreError> {
    let (retention, now) = (connector.config.retention, connector.clock.now());
    let needed = needed_versions(connector, record).await?;
    let mut next = Timestamp::MAX;
    for part in connector.store.items_of(&record.key).await? {
        let Some(TaskItem::Document(digest)) = TaskItem::at(&part) else { continue };
        let mut deletion = connector.store.begin();
        deletion.delete_document_part(part, retention.cutoff(now));
        match needed.until(&digest) {
            Some(until) => next = next.min(until),
            None if !connector.try_commit(deletion).await? => next = next.min(now + retention.records),
            None => {}
        }
    }
    Ok(Some(next).filter(|next| *next < Timestamp::MAX))
}

async fn needed_versions(connector: &Connector, record: &TaskRecord) -> Result<NeededVersions, StoreError> {
    let (store, config) = (&connector.store, &connector.config);
    let mut needed = NeededVersions::of(record, config.retention, connector.clock.now());
    store.logs_of(&record.key).await?.iter().for_each(|log| needed.add_history(&log.entries, log.expires));
    // Events are read before deliveries, since one is fanned out only once its deliveries are there.
    store.events_of(&record.key).await?.iter().for_each(|events| needed.add_events(events));
    for delivery in store.deliveries_stored_with(&record.key).await? {
        needed.add_delivery(&delivery, config.has_templated_source());
    }
    Ok(needed)
}
