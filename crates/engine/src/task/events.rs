//! Adds a task's events to its commit. If all that they call for is a few plain notices, those go in too.
//!
//! That spares the usual conversation a fan-out, which is two more commits. Any other record waits for that worker.

use equitri_config::delivery::{BUS, Target};
use equitri_protocol::Event;
use equitri_protocol::delivery::{Cause, DeliveryRecord, EventRecord, Kind};
use equitri_store::{Commit, StoreError};

use crate::connector::Connector;
use crate::names;

/// A commit that notices would take past this many changes leaves them to the fan-out, which has room for any number.
const MAX_CHANGES_WITH_NOTICES: usize = 12;

/// `may_read` is false for a decision that a peer is waiting for.
pub(super) async fn stage(
    connector: &Connector,
    mut record: EventRecord,
    may_read: bool,
    commit: &mut Commit,
) -> Result<(), StoreError> {
    let fits = |notices: &Vec<_>| notices.is_empty() || commit.len() + notices.len() <= MAX_CHANGES_WITH_NOTICES;
    if may_read
        && let Some(notices) = plain_notices(connector, &record).await?.filter(fits)
        && connector.store.waiting_before(&record).await?.is_none()
    {
        record.deliveries = notices.iter().map(|notice| notice.id().clone()).collect();
        record.hand_to_feed(record.at + connector.config.retention.records);
        stage_in_turn(connector, notices, commit).await?;
    }
    commit.force_put(&record)
}

/// The deliveries that a fan-out would make of the record. `None` unless all are plain notices.
async fn plain_notices(connector: &Connector, record: &EventRecord) -> Result<Option<Vec<DeliveryRecord>>, StoreError> {
    if !record.callbacks.is_empty() {
        return Ok(None);
    }
    let (config, now) = (&connector.config, connector.clock.now());
    let (link, mut notices) = (config.link_name(&record.task.link), Vec::new());
    for cause in Vec::from_iter(record.causes()) {
        // After an erasure or a restore, such a follow-up has changes to catch up with.
        if config.deliveries.targets.values().any(|it| cause.is_missed_by(&it.subscription, link)) {
            return Ok(None);
        }
        let targets = config.deliveries.targets.values().filter(|it| cause.concerns(&it.subscription, link));
        for target in Vec::from_iter(targets) {
            if !target.subscription.is_plain() || target.when.is_some() || target.shadow {
                return Ok(None);
            }
            if target.action.is_none() {
                notices.push(cause.draft(target.name.as_str(), Kind::Notice, 0, link, now));
            } else if !has_its_order(connector, target, cause).await? {
                return Ok(None);
            }
        }
        if config.deliveries.goes_to_bus(cause.event) {
            notices.push(cause.draft(BUS, Kind::Bus, 0, link, now));
        }
    }
    Ok(Some(notices))
}

/// A task that comes as new is left to the fan-out even so, since its order may have changes to catch up with.
async fn has_its_order(connector: &Connector, target: &Target, cause: Cause<'_>) -> Result<bool, StoreError> {
    if !matches!(cause.event, Event::TaskUpdated(_)) {
        return Ok(false);
    }
    let (name, task) = (target.name.as_str(), &cause.record.task);
    let draft = cause.draft(name, Kind::Action, 0, &task.link, cause.record.at);
    Ok(target.subscription.is_served(&draft, &connector.store.actions_of(task, name).await?))
}

/// Puts each behind the last delivery of its task and target.
async fn stage_in_turn(
    connector: &Connector,
    notices: Vec<DeliveryRecord>,
    commit: &mut Commit,
) -> Result<(), StoreError> {
    let mut staged = Vec::<DeliveryRecord>::new();
    for mut notice in notices {
        names::note_once(connector).await?;
        let last = match staged.iter().rfind(|earlier| earlier.target == notice.target) {
            Some(earlier) => Some(earlier.delivery.clone()),
            None => connector.store.delivery_before(&notice).await?.map(|stored| stored.delivery),
        };
        last.inspect(|last| notice.delivery.follow(last));
        notice.plan(connector.config.retention.records);
        commit.force_put(&notice)?;
        staged.push(notice);
    }
    Ok(())
}
