//! Takes a delivery as far as it can go now, with one call at most.

use equitri_config::delivery::{BUS, CALLBACKS};
use equitri_protocol::Document;
use equitri_protocol::delivery::{
    Call, CallPermit, CallResult, DeliveryId, DeliveryRecord, Facts, Kind, Rules, Sought, State, Step, Verdict,
};
use equitri_protocol::health::{Capacity, Denial};
use equitri_store::deliveries::TaskDeliveries;
use equitri_store::{Commit, Record, StoreError, Stored};
use futures::FutureExt;

use super::bus::put_on_bus;
use super::call::Allowance;
use super::create::{change, put, replace_foreign_key};
use super::recipient::{recipient, was_meant};
use super::reference::claim_reference;
use super::report::report;
use super::request::Materials;
use crate::binding::{self, Acquired};
use crate::connector::Connector;
use crate::gate::Gate;
use crate::marks;
use crate::metrics::Metric;
use crate::wake::Outcome;
use crate::{logs, names, restore};

/// One worker takes no more steps than this. An order can have many follow-ups to release, one in each step.
const MAX_STEPS: usize = 1000;

/// How far a worker has come with a delivery.
pub(super) enum Advanced {
    Called(Verdict),
    /// It is no fit probe, since its next call could put an order in doubt.
    AtRisk,
    Stopped(Outcome),
}

/// What follows once a step has been stored.
enum Next<'a> {
    LookAgain,
    Call(Box<Claimed<'a>>),
    End(Advanced),
}

const DONE: Next = Next::End(Advanced::Stopped(Outcome::Done));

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
    Ok(match advance(connector, id, Capacity::Usual).await? {
        Advanced::Stopped(outcome) => outcome,
        Advanced::Called(_) | Advanced::AtRisk => Outcome::Done,
    })
}

pub(super) async fn advance(
    connector: &Connector,
    id: &DeliveryId,
    capacity: Capacity,
) -> Result<Advanced, StoreError> {
    for _ in 0..MAX_STEPS {
        match connector.transact(async |commit| step(connector, id, capacity, commit).await).boxed().await? {
            Next::LookAgain => {}
            Next::Call(claimed) => return call(connector, *claimed).await.map(Advanced::Called),
            Next::End(advanced) => return Ok(advanced),
        }
    }
    // It is still due, so the schedule goes on with it.
    Ok(Advanced::Stopped(Outcome::Done))
}

/// What a worker knows of a delivery's circumstances. `deliveries` are its task's, if it is an action.
pub(super) async fn facts(
    connector: &Connector,
    record: &DeliveryRecord,
    materials: Option<&Materials<'_>>,
    deliveries: &TaskDeliveries,
) -> Result<Facts, StoreError> {
    let target = connector.config.deliveries.target(&record.target).filter(|_| record.key.is_some());
    let action = target.and_then(|target| target.action.as_ref());
    let task = if action.is_some() { connector.store.task(&record.task).await? } else { None };
    let ended = target.zip(task.filter(|record| record.task.is_finished()));
    let provenance = if record.key.is_some() { restore::provenance(connector).await? } else { Default::default() };
    Ok(Facts {
        request: materials.and_then(|it| it.request.as_ref().ok()).map(|request| request.fingerprint()),
        address: materials.map(Materials::address).unwrap_or_default(),
        rival: record.rival(&deliveries.at(&record.target)),
        obsolete: ended
            .is_some_and(|(it, ended)| it.subscription.is_obsolete_at(ended.task.summary().status.as_deref())),
        restore: provenance.unsettled().cloned(),
        can_look_up: action.is_some_and(|action| action.lookup.is_some()) && !record.has_contested_key(),
        probe: false,
    })
}

async fn step<'a>(
    connector: &'a Connector,
    id: &DeliveryId,
    capacity: Capacity,
    commit: &mut Commit,
) -> Result<Next<'a>, StoreError> {
    let Some(mut record) = connector.store.delivery(id).await? else { return Ok(DONE) };
    logs::about_task(&record.task);
    logs::about_conversation(record.correlation_id.as_deref());
    let now = connector.clock.now();
    match (record.delivery.step(now), connector.config.deliveries.rules(&record.target)) {
        (Step::Rest, _) => return Ok(Next::End(Advanced::Stopped(Outcome::not_yet(record.due(), now)))),
        (Step::Release(id), _) => {
            if let Some(mut waiter) = connector.store.delivery(&id).await? {
                let before = waiter.delivery.clone();
                change(connector, &mut waiter, |waiter, now| waiter.delivery.resume(now)).await?;
                // The transaction that made it wait may show in this delivery before it does in the waiter.
                if waiter.delivery == before {
                    commit.depend_on(&waiter);
                }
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
                return Ok(DONE);
            }
        }
        (Step::AwaitWord, _) => match restore::provenance(connector).await?.restore.and_then(|it| it.settled) {
            Some(settlement) => record.delivery.go_on_after_restore(&settlement.actor, now),
            None => return Ok(DONE),
        },
        (Step::Recover, Some(rules)) => record.delivery.recover(rules, now),
        (Step::Claim, Some(rules)) => return claim(connector, record, rules, capacity, commit).await,
        (Step::Recover | Step::Claim, None) => {
            tracing::warn!(delivery = %id, target = record.target, "a delivery's target is not configured");
            return Ok(DONE);
        }
    }
    put(connector, &mut record, commit).map(|()| Next::LookAgain)
}

async fn claim<'a>(
    connector: &'a Connector,
    mut record: Stored<DeliveryRecord>,
    rules: &'a Rules,
    capacity: Capacity,
    commit: &mut Commit,
) -> Result<Next<'a>, StoreError> {
    // The health is read before the task's other actions, so an adoption that has ended is seen among those.
    let mut gate = Gate::of_target(connector, &record.target).await?;
    if !gate.health().takes_delivery(capacity) || connector.config.deliveries.is_shadow(&record.target) {
        return Ok(DONE);
    }
    if let Some((target, _)) =
        connector.config.deliveries.backend(&record.target).filter(|_| record.kind != Kind::Action)
    {
        marks::mark(connector, &record.task, target).await?;
        record.delivery.skip("its target has become a backend, which reads the record instead", connector.clock.now());
        return put(connector, &mut record, commit).map(|()| Next::LookAgain);
    }
    let mut deliveries = TaskDeliveries::default();
    if record.key.is_some() {
        deliveries = connector.store.deliveries_that_bear_on(&record).await?;
        if names::block(connector, &record.task, &record.target, &deliveries).await? {
            return Ok(DONE);
        }
        if replace_foreign_key(connector, &mut record, commit).await? {
            return put(connector, &mut record, commit).map(|()| Next::LookAgain);
        }
    }
    let materials = Materials::unless_for_bus(connector, &record).await?;
    let facts = facts(connector, &record, materials.as_ref(), &deliveries).await?;
    let facts = Facts { probe: capacity != Capacity::Usual, ..facts };
    if capacity == Capacity::Probe && record.delivery.is_at_risk(rules, &facts, connector.clock.now()) {
        return Ok(Next::End(Advanced::AtRisk));
    }
    match gate.admit_or_queue(&record.delivery.etag()).await? {
        None if gate.health().takes_delivery(capacity) => {}
        Some(Denial::NextTurn(turn)) => {
            record.delivery.await_turn(turn);
            return put(connector, &mut record, commit).map(|()| DONE);
        }
        _ => return Ok(DONE),
    }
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

async fn call(connector: &Connector, claimed: Claimed<'_>) -> Result<Verdict, StoreError> {
    let Claimed { mut record, materials, allowance, rules, mut gate } = claimed;
    assert!(record.exists() && record.delivery.state() == State::InProgress, "a call comes after its stored claim");
    let called = match &materials {
        Some(materials) => materials.call(allowance).await,
        None => put_on_bus(connector, &record, allowance).await,
    };
    let mut outcome: CallResult = called.unwrap_or_else(|unanswered| unanswered);
    let (id, target, permit) = (record.id().clone(), record.target.clone(), allowance.permit);
    tracing::info!(
        task = %record.task, delivery = %id, target, call = ?permit.call, verdict = ?outcome.verdict,
        status = outcome.status, "called a target"
    );

    // An erased task can still raise attention, and the answer to that may quote the target's own copy.
    if record.task_document().is_none()
        && outcome.status.is_some()
        && connector.store.task(&record.task).await?.is_some_and(|it| it.task.erased_at().is_some())
    {
        outcome.detail.clear();
    }
    let sent_task = materials.as_ref().and_then(|materials| materials.document.as_ref());
    if finish(connector, &mut record, permit, &outcome, sent_task, rules).await? {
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
    Ok(outcome.verdict)
}

/// Stores the outcome of a call. Whether that has completed the delivery.
async fn finish(
    connector: &Connector,
    record: &mut Stored<DeliveryRecord>,
    permit: CallPermit,
    outcome: &CallResult,
    sent_task: Option<&Document>,
    rules: &Rules,
) -> Result<bool, StoreError> {
    let ended = connector.clock.now();
    let finishing = connector.transact_from(record, async |record, commit| {
        if !record.exists() {
            return Ok(false);
        }
        let (before, now) = (record.delivery.clone(), connector.clock.now());
        let has_completed =
            |record: &DeliveryRecord| !before.is_finished() && record.delivery.state() == State::Completed;
        record.delivery.finish(permit, outcome.clone(), rules, now);
        if let Some(reference) = outcome.reference.as_ref().filter(|_| has_completed(record))
            && claim_reference(connector, record, reference, permit.call.into(), commit).await?.is_some()
        {
            record.delivery = before.clone();
            record.delivery.finish_with_foreign_reference(permit, outcome.clone(), rules, now);
        }
        if has_completed(record) {
            let is_ours = record.delivery.count(Call::Send) > 0 && record.defect.is_none();
            let created = |task| Acquired::Created { task, answer: outcome.record.as_deref(), ended };
            binding::bind(connector, record, sent_task.filter(|_| is_ours).map_or(Acquired::Found, created), commit)
                .await?;
        }
        if record.delivery != before {
            put(connector, record, commit)?;
            commit.wake(&record.value);
        }
        Ok(has_completed(record))
    });
    finishing.boxed().await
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
