//! Events as they are stored, and the deliveries that are drafted from them.

use serde::{Deserialize, Serialize};

use super::{Callback, Delivery, DeliveryId, DeliveryRecord, EventPosition, Kind, Subscription};
use crate::{Count, Document, DocumentRef, Event, Id, OperationId, PeerChange, Pointer};
use crate::{TaskKey, TaskRecord, Timestamp, digest};

/// The events of one commit of a task, stored in the same transaction.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct EventRecord {
    pub task: TaskKey,
    /// Rises with each record of the task.
    pub seq: u64,
    pub at: Timestamp,
    /// The task's status after the commit.
    pub status: Option<String>,
    /// What the backend sees after the commit.
    pub document: Option<DocumentRef>,
    pub events: Vec<Event<DocumentRef>>,
    /// Those of the operations that end here.
    pub callbacks: Vec<(OperationId, Callback)>,
    /// That of the conversation which brought them about, for the logs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub correlation_id: Option<String>,
    /// The one target that a backfill has made it for. Neither the feed nor the bus gets it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub backfill: Option<Id>,
    /// The task has come back after an erasure.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_return: bool,
    /// The task's first version was a write of the backend's.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub made_by_backend: bool,
    /// The deliveries that were stored in its own commit.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub deliveries: Vec<DeliveryId>,
    /// Set once its deliveries are made. It then waits for a reader of the feed, until this time.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kept_until: Option<Timestamp>,
}

/// One event of a record.
#[derive(Clone, Copy)]
pub struct Cause<'a> {
    pub record: &'a EventRecord,
    pub index: usize,
    pub event: &'a Event<DocumentRef>,
}

impl EventRecord {
    /// The task's next record. It is counted in `task`, which must be stored with it.
    pub fn next(task: &mut TaskRecord, mut events: Vec<Event<DocumentRef>>, now: Timestamp) -> Self {
        task.events += 1;
        let is_return = task.was_erased && events.iter().any(|event| event.as_update().is_some());
        // The backend's own task is not new to it, and must not get the order that a new one would.
        for event in events.iter_mut().filter(|_| is_return && task.made_by_backend) {
            *event = event.as_update().unwrap_or(event.clone());
        }
        Self {
            task: task.key.clone(),
            seq: task.events,
            at: now,
            status: task.task.summary().status.clone(),
            document: task.view.clone(),
            events,
            callbacks: Vec::new(),
            correlation_id: None,
            backfill: None,
            is_return,
            made_by_backend: task.made_by_backend,
            deliveries: Vec::new(),
            kept_until: None,
        }
    }

    pub fn causes(&self) -> impl Iterator<Item = Cause<'_>> {
        self.events.iter().enumerate().map(|(index, event)| Cause { record: self, index, event })
    }

    pub fn is_fanned_out(&self) -> bool {
        self.kept_until.is_some()
    }

    /// Keeps only what the feed shows.
    pub fn hand_to_feed(&mut self, kept_until: Timestamp) {
        if self.backfill.is_some() {
            self.events.clear();
        }
        self.callbacks.clear();
        self.status = None;
        self.document = None;
        self.correlation_id = None;
        self.kept_until = Some(kept_until);
    }
}

impl Cause<'_> {
    pub fn event_id(&self) -> String {
        let EventRecord { task, seq, at, .. } = self.record;
        format!("evt_{}", digest(&format!("{task}/{seq}/{}/{at}", self.index)))
    }

    /// The task as it stood at the event.
    pub fn task_document(&self) -> Option<&DocumentRef> {
        self.event.document().or(self.record.document.as_ref())
    }

    /// `link` is what the task's link is called now.
    pub fn concerns(&self, subscription: &Subscription, link: &Id) -> bool {
        let status = self.event.change().map_or(&self.record.status, |change| &change.status);
        subscription.wants(self.event.name(), link.as_str(), status.as_deref())
            && !(subscription.is_for_peers_tasks && self.record.made_by_backend)
    }

    /// Whether it brings a task as new, and this is a follow-up that would take that only as a change.
    pub fn is_missed_by(&self, subscription: &Subscription, link: &Id) -> bool {
        let concerns_as_update = |update| Cause { event: &update, ..*self }.concerns(subscription, link);
        subscription.is_follow_up
            && !self.concerns(subscription, link)
            && self.event.as_update().is_some_and(concerns_as_update)
    }

    /// A delivery for it. Its id follows from the event, so every worker drafts the same.
    pub fn draft(&self, target: &str, kind: Kind, element: u8, link: &Id, now: Timestamp) -> DeliveryRecord {
        let Self { record, index, event } = *self;
        let position = EventPosition {
            record: record.seq.try_into().unwrap_or(u32::MAX),
            event: index.try_into().unwrap_or(u16::MAX),
            element,
            time: record.at,
        };
        let delivery = Delivery::new(DeliveryId::new(&record.task, target, position), false, now);
        let mut draft = DeliveryRecord::new(delivery, kind, target, record.task.clone(), record.at, event.clone());
        draft.document = record.document.clone().filter(|_| event.document().is_none());
        draft.correlation_id.clone_from(&record.correlation_id);
        draft.event_id = (kind == Kind::Bus).then(|| self.event_id());
        draft.name_link(link);
        draft
    }
}

impl Subscription {
    /// The version that a backfill would send: the task as the backend sees it, if it is open and one of the target's.
    pub fn backfill_version(&self, record: &TaskRecord, link: &Id) -> Option<DocumentRef> {
        let task = &record.task;
        let status = task.summary().status.as_deref();
        let is_meant = self.was_meant_for(link.as_str(), status, task.is_test(), record.made_by_backend);
        record.view.clone().filter(|_| is_meant && !task.is_finished() && self.takes_tasks())
    }

    /// The event by which a backfill sends that version, in which every field is new.
    pub fn backfill_event(&self, record: &TaskRecord, version: DocumentRef, task: &Document) -> Event<DocumentRef> {
        let fields = task.value().as_object().into_iter().flatten();
        let change = PeerChange {
            count: record.task.count().unwrap_or(Count::FIRST),
            document: version,
            status: record.task.summary().status.clone(),
            previous_status: None,
            changed: fields.map(|(name, _)| Pointer::new([name])).collect(),
            test: false,
        };
        if self.events.contains(&"task.created") { Event::TaskCreated(change) } else { Event::TaskUpdated(change) }
    }
}
