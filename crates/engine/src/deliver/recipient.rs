//! Gathers what the protocol must know of a target and a task, from the configuration and the table.

use equitri_config::Config;
use equitri_config::delivery::{Action, BUS, CALLBACKS, Fill, PatternError, Target};
use equitri_protocol::delivery::{DeliveryRecord, Kind, Recipient};
use equitri_protocol::{Document, DocumentRef, TaskKey};
use equitri_store::StoreError;

use super::request::is_wanted;
use crate::connector::Connector;

/// `deliveries` are the task's, at any target.
pub(super) fn recipient<'a>(
    config: &'a Config,
    target: &'a Target,
    deliveries: impl Iterator<Item = &'a DeliveryRecord> + Clone,
) -> Recipient<'a> {
    let of = |target: &'a Target, before| Recipient {
        subscription: &target.subscription,
        is_shadow: target.shadow,
        id_fields: target.action.as_ref().map_or(&[], |action| &action.id_fields),
        deliveries: deliveries.clone().filter(|record| record.target == target.name.as_str()).collect(),
        before,
    };
    of(target, config.deliveries.predecessors(target).next().map(|before| Box::new(of(before, None))))
}

/// What the deliveries to a name are, by today's configuration.
pub(super) fn kind_of(config: &Config, target: &str) -> Kind {
    match target {
        CALLBACKS => Kind::Callback,
        BUS => Kind::Bus,
        _ if config.deliveries.target(target).is_some_and(|target| target.action.is_some()) => Kind::Action,
        _ => Kind::Notice,
    }
}

/// Whether the record's task should have had an action of this target's by the time of its event.
pub(super) async fn was_meant(
    connector: &Connector,
    action: &Target,
    record: &DeliveryRecord,
) -> Result<bool, StoreError> {
    let task = connector.store.task(&record.task).await?;
    let document = read_task(connector, &record.task, record.task_document().filter(|_| action.when.is_some())).await?;
    if document.is_some() && is_wanted(&connector.config, action, record, document.as_ref()) == Ok(false) {
        return Ok(false);
    }
    let status =
        record.event.change().map(|change| &change.status).or(task.as_ref().map(|it| &it.task.summary().status));
    let link = connector.config.link_name(&record.task.link).as_str();
    let made_by_backend = task.as_ref().is_some_and(|task| task.made_by_backend);
    let status = status.and_then(Option::as_deref);
    Ok(action.subscription.was_meant_for(link, status, record.event.is_test(), made_by_backend))
}

/// The key that the pattern spells for the record's task and element.
pub(crate) fn wanted_key(
    action: &Action,
    record: &DeliveryRecord,
    task: Option<&Document>,
) -> Result<String, PatternError> {
    let (document, item) = (task.map(Document::value), record.item.as_ref());
    action.key.to_key(Fill { task: &record.named_task(), document, item, key: None, reference: None })
}

pub(super) async fn read_task(
    connector: &Connector,
    task: &TaskKey,
    version: Option<&DocumentRef>,
) -> Result<Option<Document>, StoreError> {
    let Some(version) = version else { return Ok(None) };
    connector.store.document(task, version).await.map(Some)
}
