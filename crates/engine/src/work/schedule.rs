//! The schedule. It wakes the workers for what is due soon, which gives backoff to the second, and for
//! what is overdue, which mends every lost wake-up and every crash.

use std::collections::HashSet;

use equitri_config::Link;
use equitri_protocol::Timestamp;
use equitri_protocol::delivery::NameRegister;
use equitri_protocol::health::Health;
use equitri_protocol::restore::Provenance;
use equitri_store::health::Callee;
use equitri_store::work::{DuePartition, Work};
use equitri_store::{StoreError, failing};
use futures::future::{join_all, try_join_all};

use crate::connector::Connector;
use crate::metrics::Metric;
use crate::wake::{HORIZON, PARTITION_SHARE};
use crate::{backend, desk, jobs, names, restore};

/// A call to a peer that hangs holds a worker until the timeout. A full share of them would hold all workers.
const FAILING_SHARE: usize = PARTITION_SHARE / 10;

/// What a run has read, from which the gauges follow.
pub struct Survey {
    healths: Vec<(Callee, Health)>,
    failing: Vec<(Work, Timestamp)>,
    register: NameRegister,
    provenance: Provenance,
    /// Each backend, with whether its poll has stopped.
    polls: Vec<(String, bool)>,
}

/// One run of the schedule, with its metrics.
pub async fn run(connector: &Connector) -> Result<(), StoreError> {
    publish(connector, wake_what_is_due(connector).await?).await?;
    connector.metrics.count(Metric::ScheduleRuns, "");
    Ok(())
}

pub async fn wake_what_is_due(connector: &Connector) -> Result<Survey, StoreError> {
    let (healths, failing) = futures::try_join!(connector.store.healths(), connector.store.failing_work())?;
    // If the table does not say what it is, the actions wait. Nothing else has to.
    let provenance = restore::wake_to_note(connector).await;
    let shares = shares_by(connector, &healths, provenance.as_ref().is_ok_and(Provenance::is_settled));
    let waiting = HashSet::<_>::from_iter(failing.iter().map(|it| &it.0));
    // Failing work stays the oldest of its partition, and must not use up the share.
    let reads = Vec::from_iter(shares.iter().map(|(it, share)| connector.due_soon(it, share + waiting.len())));
    let found = join_all(reads).await;

    // One read that has failed stops no other partition.
    let mut sends = Vec::new();
    for (due, (_, share)) in found.iter().zip(&shares) {
        let due = due.iter().flatten().filter(|wake_up| !waiting.contains(&wake_up.work));
        sends.push(connector.wake_at_pace(due.take(*share).cloned().collect(), *share));
    }
    join_all(sends).await;
    connector.wake(failing.iter().map(|(work, at)| failing::retry(work.clone(), *at)).collect()).await;
    let now = connector.clock.now();
    connector.wake(connector.config.alerts.values().map(|alert| desk::alerts::wake_up(alert, now)).collect()).await;
    found.into_iter().try_for_each(|due| due.map(drop))?;

    jobs::wake_to_index(connector).await?;
    let (register, provenance) = (names::wake_to_note(connector).await?, provenance?);
    Ok(Survey { healths, failing, register, polls: backend::survey(connector, &provenance).await?, provenance })
}

/// Counts what the gauges show, without a run.
pub async fn publish_gauges(connector: &Connector) -> Result<(), StoreError> {
    let store = &connector.store;
    let (healths, failing, register, provenance) = futures::try_join!(
        store.healths(),
        store.failing_work(),
        names::register(connector),
        restore::wake_to_note(connector)
    )?;
    let polls = backend::survey(connector, &provenance).await?;
    publish(connector, Survey { healths, failing, register, provenance, polls }).await
}

/// When the first work falls due from this time on. It lets a test or the demo skip the time between.
pub async fn next_due(connector: &Connector, from: Timestamp) -> Result<Option<Timestamp>, StoreError> {
    let shares = shares(connector).await?;
    let reads = Vec::from_iter(shares.iter().map(|(it, _)| connector.store.due_in(it, from..=Timestamp::MAX, 1)));
    let due = try_join_all(reads).await?.into_iter().flatten().map(|wake_up| wake_up.at);
    let retries = connector.store.failing_work().await?.into_iter().map(|(_, at)| at).filter(|at| from <= *at);
    Ok(due.chain(retries).min())
}

/// The partitions whose work may be done, each with its number of wake-ups.
pub async fn shares(connector: &Connector) -> Result<Vec<(DuePartition, usize)>, StoreError> {
    let is_settled = restore::wake_to_note(connector).await?.is_settled();
    Ok(shares_by(connector, &connector.store.healths().await?, is_settled))
}

/// The work of a paused link or a held target stays in its partitions, which nobody walks meanwhile. So nothing has to be
/// moved to stop or restart either, and nothing can be left behind.
fn shares_by(
    connector: &Connector,
    healths: &[(Callee, Health)],
    restore_is_settled: bool,
) -> Vec<(DuePartition, usize)> {
    let (config, mut shares) = (&connector.config, Vec::new());
    let horizon = connector.clock.now() + HORIZON;
    for (callee, health) in healths.iter().filter(|(_, it)| it.is_open() && it.asked_to_wait(horizon).is_none()) {
        let (has_files, share) = match callee {
            Callee::Target(name) if config.deliveries.is_shadow(name) => continue,
            Callee::Target(_) => (false, PARTITION_SHARE),
            Callee::Link(name) => {
                let has_files = config.link(name).is_some_and(|link| link.files.is_some());
                (has_files, if health.failure().is_some() { FAILING_SHARE } else { PARTITION_SHARE })
            }
        };
        shares.extend(connector.store.due_partitions(callee, has_files).into_iter().map(|it| (it, share)));
    }
    for (callee, health) in healths.iter().filter(|(_, it)| !it.is_stopped() && it.pairs_wait_until(horizon).is_none())
    {
        if let Callee::Target(name) = callee
            && config.deliveries.backend(name).is_some_and(|(target, _)| !target.shadow)
        {
            let share = if health.are_pairs_failing() { FAILING_SHARE } else { PARTITION_SHARE };
            shares.extend(connector.store.pair_partitions(name).into_iter().map(|it| (it, share)));
        }
    }
    let events = config.links.values().flat_map(Link::names).map(DuePartition::events);
    let messages = config.source_names.all().map(DuePartition::messages);
    let others = events.chain(messages).chain([DuePartition::probes(), DuePartition::upkeep()]);
    let others = others.chain(restore_is_settled.then(DuePartition::awaiting_word));
    shares.extend(others.map(|partition| (partition, PARTITION_SHARE)));
    shares
}

async fn publish(connector: &Connector, survey: Survey) -> Result<(), StoreError> {
    let metrics = &connector.metrics;
    metrics.record(Metric::WorkFailing, "", survey.failing.len() as u64);
    metrics.record(Metric::RestoreUnsettled, "", survey.provenance.unsettled().is_some().into());
    for (callee, health) in survey.healths {
        if let Callee::Target(name) = callee {
            metrics.record(
                Metric::TargetHeld,
                &name,
                (health.held_since().is_some() || health.are_pairs_failing()).into(),
            );
        }
    }
    survey
        .polls
        .iter()
        .for_each(|(name, has_stopped)| metrics.record(Metric::PollStopped, name, (*has_stopped).into()));
    let backlogs = Vec::from_iter(connector.config.links.values().map(|link| publish_backlog(connector, link)));
    let oldest = join_all(backlogs).await.into_iter().collect::<Result<Vec<_>, _>>()?.into_iter().flatten().min();
    metrics.record(Metric::OldestAttention, "", oldest.map_or(0, |since| connector.clock.now().since(since).as_secs()));
    let channels = desk::alerts::standing(connector).await?;
    metrics.record(
        Metric::AlertsFailing,
        "",
        channels.iter().filter(|(_, told)| told.failure.is_some()).count() as u64,
    );
    let gone = names::gone_from(connector, &survey.register, &[]).await?;
    metrics.record(Metric::WorkStranded, "", gone.count() as u64);
    Ok(())
}

/// Gives since when the link's oldest attention has waited.
async fn publish_backlog(connector: &Connector, link: &Link) -> Result<Option<Timestamp>, StoreError> {
    let backlog = connector.store.link_backlog(&link.name).await?;
    let age = backlog.oldest_unanswered.map(|since| connector.clock.now().since(since)).unwrap_or_default();
    let gauge = |metric, value| connector.metrics.record(metric, link.name.as_str(), value);
    gauge(Metric::TasksOutOfSync, backlog.out_of_sync as u64);
    gauge(Metric::TasksNeedingAttention, backlog.attention as u64);
    gauge(Metric::OldestUnansweredOffer, age.as_secs());
    Ok(backlog.oldest_attention)
}
