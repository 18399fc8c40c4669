//! Gathers what the backend may have been told of a task, from the task's news and its deliveries.

use std::collections::BTreeMap;

use equitri_config::Config;
use equitri_config::delivery::Target;
use equitri_config::source::{Source, TaskFinder};
use equitri_protocol::delivery::{DeliveryRecord, Kind, State};
use equitri_protocol::source::{Arrival, News};
use equitri_protocol::{DocumentRef, Event, TaskRecord, Timestamp};
use equitri_store::StoreError;
use equitri_store::sources::NewsRecord;

use crate::connector::Connector;

/// Each message reads the document of each, so an echo that is later than this many versions is not known for one.
const MAX_NEWS: usize = 32;

struct Told<'a> {
    at: Timestamp,
    event: &'a Event<DocumentRef>,
    document: &'a DocumentRef,
    deliveries: Vec<&'a DeliveryRecord>,
}

pub(super) async fn of(connector: &Connector, source: &Source, task: &TaskRecord) -> Result<Vec<News>, StoreError> {
    let store = &connector.store;
    let (records, deliveries) =
        futures::try_join!(store.news_of(task, MAX_NEWS), store.deliveries_stored_with(&task.key))?;
    let mut all = BTreeMap::new();
    for NewsRecord { at, events, .. } in &records {
        for (event, document) in events.iter().filter_map(|event| Some((event, event.document()?))) {
            all.insert(serial(*at, event), Told { at: *at, event, document, deliveries: Vec::new() });
        }
    }
    // A task from before the source has its deliveries alone. One that was retried may have a later document.
    for delivery in deliveries.iter().filter(|it| reaches(&connector.config, source, it)) {
        let sent = if delivery.kind == Kind::Action { delivery.task_document() } else { delivery.event.document() };
        let Some(document) = sent.filter(|it| !it.is_nothing()) else { continue };
        let (at, event) = (delivery.at, &delivery.event);
        let told = all.entry(serial(at, event)).or_insert(Told { at, event, document, deliveries: Vec::new() });
        told.document = document;
        told.deliveries.push(delivery);
    }
    let latest = Vec::from_iter(all.iter().skip(all.len().saturating_sub(MAX_NEWS)));
    let references = Vec::from_iter(latest.iter().map(|(_, told)| told.document.clone()));
    let documents = connector.store.find_documents(&task.key, &references).await?;
    // The version of an action can have expired before the source was added.
    let news = latest.into_iter().zip(documents).filter_map(|(told, document)| Some((told, document?)));
    let news = news.map(|((serial, told), document)| News::new(*serial, told.at, told.event, document, told.arrival()));
    Ok(news.collect())
}

/// One commit can bring a version from the peer, and after it a reversal.
fn serial(at: Timestamp, event: &Event<DocumentRef>) -> u64 {
    at.millis() * 2 + u64::from(matches!(event, Event::TaskReverted(_)))
}

/// Where the source's action has follow-ups, those are the way to its system. Otherwise any target may be.
fn reaches(config: &Config, source: &Source, delivery: &DeliveryRecord) -> bool {
    let (deliveries, TaskFinder::ByReference { target: action, .. }) = (&config.deliveries, &source.task) else {
        return true;
    };
    let follows = |target: &Target| deliveries.predecessors(target).any(|before| before.name.as_str() == action);
    !deliveries.targets.values().any(follows)
        || deliveries.target(&delivery.target).is_some_and(|it| it.name.as_str() == action || follows(it))
}

impl Told<'_> {
    fn arrival(&self) -> Arrival {
        if self.deliveries.iter().any(|it| !it.delivery.is_finished()) {
            return Arrival::UnderWay;
        }
        let completed = self.deliveries.iter().filter(|it| it.delivery.state() == State::Completed);
        completed.map(|it| it.delivery.changed()).max().map_or(Arrival::NotSent, Arrival::At)
    }
}
