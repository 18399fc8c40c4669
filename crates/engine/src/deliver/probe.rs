//! Finds out whether a held target works again, and risks as few orders as it can for that.

use equitri_protocol::Timestamp;
use equitri_protocol::delivery::{DeliveryId, Rules, Verdict};
use equitri_protocol::health::Capacity;
use equitri_store::StoreError;

use super::attempt::{Advanced, advance};
use super::request::Materials;
use crate::connector::Connector;
use crate::gate::Gate;

/// The longest overdue may be in progress, or only have to wait for another.
const OVERDUE_CANDIDATES: usize = 20;

pub(crate) async fn probe(connector: &Connector, target: &str) -> Result<(), StoreError> {
    let Some(rules) = connector.config.deliveries.rules(target) else { return Ok(()) };
    let mut gate = Gate::of_target(connector, target).await?;
    if !gate.change(|health, now| health.claim_probe(rules, now)).await? {
        return Ok(());
    }
    let until_now = Timestamp::default()..=connector.clock.now();
    let overdue = connector.store.due_deliveries(target, until_now, OVERDUE_CANDIDATES).await?;
    let mut first_at_risk = None;
    for id in gate.health().failed_deliveries().into_iter().chain(overdue.clone()) {
        match advance(connector, &id, Capacity::Probe).await? {
            Advanced::Called(_) => return Ok(()),
            Advanced::AtRisk => first_at_risk = first_at_risk.or(Some(id)),
            Advanced::Stopped(_) => {}
        }
    }
    match first_at_risk {
        Some(id) => try_order(connector, &id, rules, gate).await,
        None if overdue.is_empty() => gate.change(|health, _| health.release_if_well()).await,
        None => Ok(()),
    }
}

async fn try_order(
    connector: &Connector,
    id: &DeliveryId,
    rules: &Rules,
    mut gate: Gate<'_>,
) -> Result<(), StoreError> {
    if gate.health().has_used_its_trials() {
        return Ok(());
    }
    if !gate.health().is_vouched_for() {
        let Some(record) = connector.store.delivery(id).await? else { return Ok(()) };
        if gate.admit().await?.is_some() {
            return Ok(());
        }
        if let Err(failure) = Materials::gather(connector, &record).await?.ask_harmlessly(rules).await {
            return gate.change(|health, now| health.observe_failure(&failure, rules, now)).await;
        }
    }
    if gate.change(|health, _| health.begin_trial()).await?
        && !matches!(advance(connector, id, Capacity::Trial).await?, Advanced::Called(Verdict::Unknown))
    {
        gate.change(|health, _| health.take_back_trial()).await?;
    }
    Ok(())
}
