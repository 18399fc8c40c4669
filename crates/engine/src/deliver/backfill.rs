//! Sends a target an open task that it has not had.
//!
//! That is an event of the task's like any other, so it keeps its place in the task's order. Whether the target has
//! had the task is judged again when the event's turn comes, so two backfills at once send nothing twice.

use equitri_config::delivery::Target;
use equitri_protocol::delivery::{Cause, DeliveryRecord, EventRecord};
use equitri_protocol::job::RowOutcome;
use equitri_protocol::{Document, TaskKey};
use equitri_store::StoreError;
use equitri_store::deliveries::TaskDeliveries;

use super::fan_out::{draft, fan_out};
use super::recipient::recipient;
use super::request::is_wanted;
use crate::connector::Connector;

pub(crate) async fn backfill(
    connector: &Connector,
    target: &Target,
    task: &TaskKey,
    dry_run: bool,
) -> Result<RowOutcome, StoreError> {
    let (store, link) = (&connector.store, connector.config.link_name(&task.link));
    let storing = connector.transact(async |commit| {
        let record = store.task(task).await?;
        let version = record.as_ref().and_then(|record| target.subscription.backfill_version(record, link));
        let Some((mut record, version)) = record.zip(version) else { return Ok((RowOutcome::Unchanged, None)) };
        let document = store.document(task, &version).await?;
        let event = target.subscription.backfill_event(&record, version, &document);
        let mut events = EventRecord::next(&mut record, vec![event], connector.clock.now());
        events.backfill = Some(target.name.clone());

        let cause = Cause { record: &events, index: 0, event: &events.events[0] };
        let lacks = lacks(connector, target, cause, &document, &store.deliveries_of(task).await?);
        let is_sent = lacks == Ok(true) && !dry_run;
        if is_sent {
            commit.put(&mut record)?;
            commit.force_put(&events)?;
        }
        Ok::<_, StoreError>((
            lacks.map_or_else(RowOutcome::Failed, RowOutcome::changed_if),
            is_sent.then_some(events.seq),
        ))
    });
    let (outcome, seq) = storing.await?;
    // Its wake-up would do this too, but a backfill that is run again at once should count it as sent.
    if let Some(seq) = seq {
        fan_out(connector, task, seq).await?;
    }
    Ok(outcome)
}

/// Whether the event would make a delivery. The error says why that cannot be told, and quotes nothing of the task.
fn lacks(
    connector: &Connector,
    target: &Target,
    cause: Cause,
    task: &Document,
    earlier: &TaskDeliveries,
) -> Result<bool, String> {
    let recipient = recipient(&connector.config, target, earlier.own.iter().map(|record| &record.value));
    for item in target.subscription.items(Some(task.value()))? {
        let draft = DeliveryRecord { item, ..draft(connector, cause, target.name.as_str(), 0) };
        let when = || is_wanted(&connector.config, target, &draft, Some(task));
        if recipient.lacks(&draft) && when().map_err(|_| "the target's `when` fails for it")? {
            return Ok(true);
        }
    }
    Ok(false)
}
