//! Finding deliveries, and why one waits.

use std::collections::BTreeSet;

use equitri_config::Reach;
use equitri_protocol::delivery::{Attempt, DeliveryId, DeliveryRecord, GoneNames, Kind, State, is_ahead};
use equitri_protocol::health::Health;
use equitri_protocol::{TaskKey, Timestamp};
use equitri_store::deliveries::DeliveryFilter;
use equitri_store::health::Callee;
use equitri_store::{Page, Paging, StoreError};

use super::recipient::kind_of;
use crate::connector::Connector;
use crate::names;

/// How many pages one request reads in search of deliveries that pass its filter.
const MAX_READS: usize = 10;

/// How the targets and their names stand. One reading serves a whole list.
pub struct Standing<'a> {
    connector: &'a Connector,
    healths: Vec<(Callee, Health)>,
    gone: GoneNames,
    pub now: Timestamp,
}

/// What keeps a delivery from its next call.
pub struct Wait {
    /// Never changes: programs depend on it.
    pub code: &'static str,
    pub message: String,
}

pub async fn find(connector: &Connector, id: &DeliveryId, reach: &Reach) -> Result<Option<DeliveryRecord>, StoreError> {
    let found = connector.store.delivery(id).await?.map(|record| record.value);
    Ok(found.filter(|record| reach.includes(record.task.link.as_str())))
}

pub async fn list(
    connector: &Connector,
    filter: &DeliveryFilter,
    reach: &Reach,
    paging: &Paging,
) -> Result<Page<DeliveryRecord>, StoreError> {
    let targets = targets_to_read(connector, filter).await?;
    let mut found = Page { items: Vec::new(), next: paging.after.clone() };
    for _ in 0..MAX_READS {
        let rest = Paging { after: found.next, limit: paging.limit - found.items.len(), ..*paging };
        let page = connector.store.deliveries(filter, &targets, &rest).await?;
        found.items.extend(page.items.into_iter().filter(|record| reach.includes(record.task.link.as_str())));
        found.next = page.next;
        if found.next.is_none() || found.items.len() == paging.limit {
            break;
        }
    }
    Ok(found)
}

/// Those of the deliveries' tasks that have been erased.
pub async fn erased_among(connector: &Connector, deliveries: &[DeliveryRecord]) -> Result<Vec<TaskKey>, StoreError> {
    let keys = BTreeSet::from_iter(deliveries.iter().map(|record| record.task.clone()));
    let tasks = connector.store.readable_tasks(&Vec::from_iter(keys)).await?;
    Ok(tasks.into_iter().filter(|it| it.task.erased_at().is_some()).map(|it| it.value.key).collect())
}

/// Without a `target` or a task id, every name but the retired.
async fn targets_to_read(connector: &Connector, filter: &DeliveryFilter) -> Result<Vec<String>, StoreError> {
    if filter.target.is_some() || filter.task_id.is_some() {
        return Ok(Vec::from_iter(filter.target.iter().map(ToString::to_string)));
    }
    let (naming, register) = (&connector.config.deliveries.names, names::register(connector).await?);
    let gone = names::gone_from(connector, &register, &[]).await?.targets.into_iter().map(|gone| gone.name);
    let may_have = |name: &String| match filter.kind {
        Some(Kind::Action) => naming.all_of(name).any(|name| register.was_action(name)),
        kind => kind.is_none_or(|kind| kind == kind_of(&connector.config, name)),
    };
    Ok(naming.in_use.keys().cloned().chain(gone).filter(may_have).collect())
}

impl<'a> Standing<'a> {
    pub async fn load(connector: &'a Connector) -> Result<Self, StoreError> {
        let (healths, gone) = futures::try_join!(connector.store.healths(), names::gone(connector))?;
        Ok(Self { connector, healths, gone, now: connector.clock.now() })
    }

    /// `None` if it is due, in a call, finished, or waits for a person.
    pub fn wait_of(&self, record: &DeliveryRecord) -> Option<Wait> {
        let (config, delivery) = (&self.connector.config, &record.delivery);
        let later = delivery.due().is_some_and(|due| due > self.now);
        let ahead = later && is_ahead(delivery.changed(), self.now);
        if delivery.is_finished()
            || delivery.needs_person()
            || (delivery.state() == State::InProgress && later && !ahead)
        {
            return None;
        }
        let (target, callee) = (&record.target, Callee::Target(record.target.clone()));
        let health = self.healths.iter().find(|(it, _)| *it == callee).map(|(_, health)| health);
        let (code, message) = match (health, delivery.awaited(), self.block_of(record)) {
            (None, ..) => ("target_gone", format!("It waits, since the configuration has no target {target}.")),
            (Some(health), ..) if health.is_paused() => {
                ("target_paused", format!("It waits, since {target} is paused."))
            }
            _ if config.deliveries.is_shadow(target) => {
                ("target_shadow", format!("It waits, since {target} has been put in shadow mode."))
            }
            (Some(health), ..) if health.is_adopting() => {
                ("adoption", format!("It waits, since an adoption is recording the orders that {target} has."))
            }
            (_, Some(other), _) => ("earlier_delivery", format!("It waits until {other} has finished.")),
            (.., Some(block)) => ("name_unaccounted", block),
            _ if ahead => ("clock_behind", "The clock has gone back, so it waits longer by as much.".to_owned()),
            (Some(health), ..) if health.has_used_its_trials() => {
                ("target_held", format!("It waits until a person resumes {target}, whose orders keep failing."))
            }
            (Some(health), ..) if !health.is_open() => {
                ("target_held", format!("It waits, since {target} is failing and gets only one probe at a time."))
            }
            _ if !later => return None,
            _ if delivery.awaits_turn() => {
                ("rate_limit", format!("It waits for its turn under the rate limit of {target}."))
            }
            _ if delivery.state() == State::Unknown
                || delivery.attempts().last().is_some_and(Attempt::has_found_nothing) =>
            {
                ("settling", "It waits before it asks the target again what became of it.".to_owned())
            }
            _ => ("backoff", "It waits before its next attempt, since the last one failed.".to_owned()),
        };
        Some(Wait { code, message })
    }

    fn block_of(&self, record: &DeliveryRecord) -> Option<String> {
        let config = &self.connector.config;
        let target = config.deliveries.target(&record.target)?;
        let sought = target.after.as_ref().filter(|_| record.delivery.is_seeking());
        let action = sought.or(record.key.as_ref().map(|_| &target.name))?;
        self.gone.block(config.link_name(&record.task.link).as_str(), action.as_str())
    }
}
