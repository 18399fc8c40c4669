//! Takes a delivery as far as it can go now, with one call at most.

use equitri_config::delivery::{BUS, CALLBACKS};
use equitri_protocol::Timestamp;
use equitri_protocol::delivery::{CallResult, DeliveryId, DeliveryRecord, Facts, Rules, Sought, State, Step, Verdict};
use equitri_protocol::health::Denial;
use equitri_store::deliveries::TaskDeliveries;
use equitri_store::{Commit, Record, StoreError, Stored};
use futures::FutureExt;

use super::bus::put_on_bus;
use super::call::Allowance;
use super::create::{change, put};
use super::recipient::{recipient, was_meant};
use super::request::Materials;
use crate::connector::Connector;
use crate::gate::Gate;
use crate::metrics::Metric;
use crate::task::OpenTask;
use crate::wake::Outcome;
use crate::{logs, names};

/// The longest overdue may be in progress, or only have to wait for another.
const PROBE_CANDIDATES: usize = 20;

/// What follows once a step has been stored.
enum Next<'a> {
    LookAgain,
    Call(Box<Claimed<'a>>),
    Stop(Outcome),
}

/// A delivery whose call this worker may make.
struct Claimed<'a> {
    record: Stored<DeliveryRecord>,
    /// A delivery to the bus has none.
    materials: Option<Materials<'a>>,
    allowance: Allowance,
    rules: &'a Rules,
    gate: Gate<'a>,
}

pub(crate) async fn attempt(connector: &Connector, id: &DeliveryId) -> Result<Outcome, StoreError> {
    Ok(advance(connector, id, false).await?.unwrap_or(Outcome::Done))
}

/// Tries one delivery of a held target.
pub(crate) async fn probe(connector: &Connector, target: &str) -> Result<(), StoreError> {
    let Some(rules) = connector.config.deliveries.rules(target) else { return Ok(()) };
    if Gate::of_target(connector, target).await?.change(|health, now| health.claim_probe(rules, now)).await? {
        let overdue = Timestamp::default()..=connector.clock.now();
        for id in connector.store.due_deliveries(target, overdue, PROBE_CANDIDATES).await? {
            if advance(connector, &id, true).await?.is_none() {
                break;
            }
        }
    }
    Ok(())
}

/// What a worker knows of a delivery's circumstances. `deliveries` are its task's, if it is an action.
pub(super) async fn facts(
    connector: &Connector,
    record: &DeliveryRecord,
    materials: Option<&Materials<'_>>,
    deliveries: &TaskDeliveries,
) -> Result<Facts, StoreError> {
    let action =
        connector.config.deliveries.target(&record.target).filter(|it| it.action.is_some() && record.key.is_some());
    let task = if action.is_some() { connector.store.task(&record.task).await? } else { None };
    let ended = action.zip(task.filter(|record| record.task.is_finished()));
    Ok(Facts {
        request: materials.and_then(|it| it.request.as_ref().ok()).map(|request| request.fingerprint()),
        address: materials.map(Materials::address).unwrap_or_default(),
        rival: record.rival(&deliveries.at(&record.target)),
        obsolete: ended
            .is_some_and(|(it, ended)| it.subscription.is_obsolete_at(ended.task.summary().status.as_deref())),
        probe: false,
    })
}

/// Gives why it has made no call, or `None` if it has made one.
async fn advance(connector: &Connector, id: &DeliveryId, is_probe: bool) -> Result<Option<Outcome>, StoreError> {
    loop {
        match connector.transact(async |commit| step(connector, id, is_probe, commit).await).boxed().await? {
            Next::LookAgain => {}
            Next::Call(claimed) => return call(connector, *claimed).await.map(|()| None),
            Next::Stop(outcome) => return Ok(Some(outcome)),
        }
    }
}

async fn step<'a>(
    connector: &'a Connector,
    id: &DeliveryId,
    is_probe: bool,
    commit: &mut Commit,
) -> Result<Next<'a>, StoreError> {
    let Some(mut record) = connector.store.delivery(id).await? else { return Ok(Next::Stop(Outcome::Done)) };
    logs::about_task(&record.task);
    logs::about_conversation(record.correlation_id.as_deref());
    let now = connector.clock.now();
    match (record.delivery.step(now), connector.config.deliveries.rules(&record.target)) {
        (Step::Rest, _) => return Ok(Next::Stop(Outcome::not_yet(record.due(), now))),
        (Step::Release(id), _) => {
            if let Some(mut waiter) = connector.store.delivery(&id).await? {
                change(connector, &mut waiter, |waiter, now| waiter.delivery.resume(now)).await?;
            }
            record.delivery.released(&id);
        }
        (Step::Report, _) => {
            report(connector, &record).await?;
            record.delivery.reported();
        }
        (Step::Meet(awaited), _) => {
            let mut other = connector.store.delivery(&awaited).await?;
            record.delivery.meet(other.as_mut().map(|other| &mut other.delivery), now);
            record.after = record.delivery.action().or(record.after.as_ref()).cloned();
            if let Some(mut other) = other.filter(|other| !other.delivery.is_finished()) {
                put(connector, &mut other, commit)?;
            }
        }
        (Step::Seek, _) => {
            if !seek(connector, &mut record).await? {
                return Ok(Next::Stop(Outcome::Done));
            }
        }
        (Step::Recover, Some(rules)) => record.delivery.recover(rules, now),
        (Step::Claim, Some(rules)) => return claim(connector, record, rules, is_probe, commit).await,
        (Step::Recover | Step::Claim, None) => {
            tracing::warn!(delivery = %id, target = record.target, "a delivery's target is not configured");
            return Ok(Next::Stop(Outcome::Done));
        }
    }
    put(connector, &mut record, commit).map(|()| Next::LookAgain)
}

async fn claim<'a>(
    connector: &'a Connector,
    mut record: Stored<DeliveryRecord>,
    rules: &'a Rules,
    is_probe: bool,
    commit: &mut Commit,
) -> Result<Next<'a>, StoreError> {
    let waits = Ok(Next::Stop(Outcome::Done));
    // The health is read before the task's other actions, so an adoption that has ended is seen among those.
    let mut gate = Gate::of_target(connector, &record.target).await?;
    if !gate.health().takes_delivery(is_probe) || connector.config.deliveries.is_shadow(&record.target) {
        return waits;
    }
    let mut deliveries = TaskDeliveries::default();
    if record.key.is_some() {
        deliveries = connector.store.deliveries_of(&record.task).await?;
        if names::block(connector, &record.task, &record.target, &deliveries).await? {
            return waits;
        }
    }
    match gate.admit().await? {
        None => {}
        Some(Denial::NextTurn(turn)) => return Ok(Next::Stop(Outcome::put_off(record.due(), turn))),
        Some(_) => return waits,
    }
    let materials = Materials::unless_for_bus(connector, &record).await?;
    let facts = Facts { probe: is_probe, ..facts(connector, &record, materials.as_ref(), &deliveries).await? };

    let now = connector.clock.now();
    let permit = if record.target == BUS && connector.bus.is_none() {
        record.delivery.skip("there is no EventBridge where this connector runs", now);
        None
    } else {
        record.delivery.claim(rules, &facts, now)
    };
    put(connector, &mut record, commit)?;
    let Some(permit) = permit else {
        // Two rivals must not each yield to the other.
        facts.rival.and_then(|rival| deliveries.find(&rival)).inspect(|rival| commit.depend_on(rival));
        return Ok(Next::LookAgain);
    };
    let allowance = Allowance::new(permit, rules.timeout, now);
    Ok(Next::Call(Box::new(Claimed { record, materials, allowance, rules, gate })))
}

async fn call(connector: &Connector, claimed: Claimed<'_>) -> Result<(), StoreError> {
    let Claimed { mut record, materials, allowance, rules, mut gate } = claimed;
    let called = match materials {
        Some(materials) => materials.call(allowance).await,
        None => put_on_bus(connector, &record, allowance).await,
    };
    let mut outcome: CallResult = called.unwrap_or_else(|unanswered| unanswered);
    let (id, target, permit) = (record.id().clone(), record.target.clone(), allowance.permit);
    tracing::info!(
        task = %record.task, delivery = %id, target, call = ?permit.call, verdict = ?outcome.verdict,
        status = outcome.status, "called a target"
    );

    let finishing = change(connector, &mut record, |record, now| {
        let before = record.delivery.state();
        record.delivery.finish(permit, outcome.clone(), rules, now);
        before != State::Completed && record.delivery.state() == State::Completed
    });
    if finishing.await? == Some(true) {
        connector.metrics.count(Metric::DeliveriesCompleted, &target);
    }
    // The task was erased during the call, and the target's health would keep an answer that may quote it.
    if !record.exists() || record.delivery.attempts().is_empty() {
        outcome.detail.clear();
    }
    if !matches!(outcome.verdict, Verdict::Done | Verdict::NotFound) {
        connector.metrics.count(Metric::TargetFailures, &target);
    }
    // Callbacks go to many receivers, so the failures of one say nothing of the others.
    if target != CALLBACKS {
        gate.change(|health, now| health.observe(&id, permit.call, &outcome, rules, now)).await?;
    }
    Ok(())
}

/// Finds the action that a follow-up comes after, or skips it. `false` if that cannot be told yet.
async fn seek(connector: &Connector, record: &mut DeliveryRecord) -> Result<bool, StoreError> {
    let config = &connector.config;
    let Some(target) = config.deliveries.target(&record.target) else { return Ok(false) };
    let Some(before) = config.deliveries.predecessors(target).next() else {
        record.delivery.lacks_action(true, connector.clock.now());
        return Ok(true);
    };
    // An adoption may be about to record the order. It is asked first, so that one which has ended is seen below.
    if Gate::of_target(connector, before.name.as_str()).await?.health().is_adopting() {
        return Ok(false);
    }
    let deliveries = connector.store.deliveries_of(&record.task).await?;
    if names::block(connector, &record.task, before.name.as_str(), &deliveries).await? {
        return Ok(false);
    }
    let sought = recipient(config, before, deliveries.own.iter().map(|it| &it.value)).seek(record);
    if let Sought::Found(action) = sought {
        record.after = Some(action.clone());
        record.delivery.after(Some(action));
    } else {
        let was_meant = sought == Sought::Missing && was_meant(connector, before, record).await?;
        record.delivery.lacks_action(was_meant, connector.clock.now());
    }
    Ok(true)
}

/// Raises `delivery_failed` if any delivery of the task calls for attention, and clears it otherwise.
async fn report(connector: &Connector, record: &DeliveryRecord) -> Result<(), StoreError> {
    let mut told = None;
    loop {
        // Another worker may report between our look and our write, so we look again after each write.
        let deliveries = connector.store.deliveries_stored_with(&record.task).await?;
        let trouble = DeliveryRecord::trouble(deliveries.iter().map(|record| &record.value));
        if told.as_ref() == Some(&trouble) {
            break;
        }
        if let Some(mut task) = OpenTask::stored(connector, &record.task).await? {
            task.update(|decider| decider.deliveries_failing(trouble.as_deref())).await?;
        }
        told = Some(trouble);
    }
    if record.delivery.needs_person() {
        let (state, target) = (record.delivery.state(), record.target.as_str());
        tracing::warn!(task = %record.task, delivery = %record.id(), target, ?state, "a delivery needs a person");
        let metric = if state == State::Unknown { Metric::UnknownOutcomes } else { Metric::DeliveriesFailed };
        connector.metrics.count(metric, target);
    }
    Ok(())
}
