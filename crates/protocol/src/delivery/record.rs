//! One delivery, with what it carries and where to.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use url::Url;

use super::{Delivery, DeliveryId, InterventionError, KnownAction, Purpose, State, Step};
use crate::{Count, DocumentRef, Event, Id, PeerChange, Pointer, TaskKey, Timestamp};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Action,
    Notice,
    Callback,
    Bus,
}

/// It holds no body: one is made from the event and the task's unchanging document for each attempt.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DeliveryRecord {
    pub delivery: Delivery,
    pub kind: Kind,
    pub target: String,
    pub task: TaskKey,
    /// The name that the task's link had at the event, if the task is stored under an earlier one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub link: Option<Id>,
    /// The time of the event.
    pub at: Timestamp,
    pub event: Event<DocumentRef>,
    /// For the bus, whose entries have no header for an id.
    pub event_id: Option<String>,
    /// The task as it stood, where the event has no document of its own.
    pub document: Option<DocumentRef>,
    /// The element of the target's `for_each` that it is about.
    pub item: Option<Value>,
    /// Only an action has one. An empty one stands for a key that is made of content which is not at hand.
    pub key: Option<String>,
    /// The fields of `item` that the key was made of.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub id_fields: Vec<Pointer>,
    /// The action whose reference it is given.
    pub after: Option<DeliveryId>,
    pub callback: Option<Callback>,
    /// Why no request can be made from the event. Its first attempt is then refused, which calls a person.
    pub defect: Option<String>,
    /// That of its event, for the logs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub correlation_id: Option<String>,
    /// What it would have sent, had its target not been in shadow mode.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shadow: Option<ShadowRequest>,
    /// Set by [`Self::plan`], as is the next.
    pub due: Option<Timestamp>,
    pub expires: Option<Timestamp>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ShadowRequest {
    pub method: String,
    pub url: String,
    pub body: String,
    /// `body` is only the beginning.
    pub cut: bool,
}

/// A write's request to be called when its operation ends. Its headers and its URL's query may be secrets, so `Debug`
/// shows neither.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Callback {
    pub url: Url,
    pub headers: Vec<(String, String)>,
    pub template: Option<String>,
}

impl DeliveryRecord {
    pub fn new(
        delivery: Delivery,
        kind: Kind,
        target: &str,
        task: TaskKey,
        at: Timestamp,
        event: Event<DocumentRef>,
    ) -> Self {
        Self {
            delivery,
            kind,
            target: target.to_owned(),
            task,
            link: None,
            at,
            event,
            event_id: None,
            document: None,
            item: None,
            key: None,
            id_fields: Vec::new(),
            after: None,
            callback: None,
            defect: None,
            correlation_id: None,
            shadow: None,
            due: None,
            expires: None,
        }
    }

    /// An action that only says what became of an order, and carries nothing of its task: an adopted or an erased one.
    pub fn bare_action(delivery: Delivery, target: &str, task: TaskKey, at: Timestamp, test: bool) -> Self {
        let document = DocumentRef::nothing();
        let change = PeerChange {
            count: Count::FIRST,
            document,
            status: None,
            previous_status: None,
            changed: Vec::new(),
            test,
        };
        let action = Self::new(delivery, Kind::Action, target, task, at, Event::TaskCreated(change));
        Self { key: Some(String::new()), ..action }
    }

    pub fn id(&self) -> &DeliveryId {
        self.delivery.id()
    }

    /// Has its requests name this link, which is what the task's link is called now.
    pub fn name_link(&mut self, link: &Id) {
        self.link = (*link != self.task.link).then(|| link.clone());
    }

    /// The task as its requests name it. A later rename does not change them.
    pub fn named_task(&self) -> TaskKey {
        TaskKey { link: self.link.as_ref().unwrap_or(&self.task.link).clone(), ..self.task.clone() }
    }

    /// The task as it stood at the event.
    pub fn task_document(&self) -> Option<&DocumentRef> {
        self.event.document().or(self.document.as_ref())
    }

    pub fn purpose(&self) -> Purpose<'_> {
        Purpose { test: self.event.is_test(), item: self.item.as_ref(), id_fields: &self.id_fields }
    }

    /// `None` unless it is an action that has a key.
    pub fn as_action(&self) -> Option<KnownAction<'_>> {
        self.key.as_ref().map(|_| KnownAction { delivery: &self.delivery, purpose: self.purpose() })
    }

    /// Whether it is the create of a backend's record, or an order for the whole task that has become one.
    pub fn can_make_record(&self) -> bool {
        self.key.is_some() && self.item.is_none() && self.after.is_none()
    }

    /// Whether an adoption has made it, and no event.
    pub fn is_adopted(&self) -> bool {
        self.key.is_some() && self.id().record() == 0
    }

    /// Why it can never be [sent again](Delivery::send_again), whatever its state.
    pub fn cannot_be_sent_again(&self) -> Option<InterventionError> {
        let has_no_key = self.kind == Kind::Action && self.key.as_ref().is_none_or(String::is_empty);
        let was_only_shown = self.shadow.is_some() || self.delivery.reason().is_some_and(|it| it.contains("shadow"));
        Some(InterventionError::NotAgain(match self.kind {
            Kind::Callback | Kind::Bus => "only what goes to a target can be sent again",
            _ if was_only_shown => "it was made in shadow mode: backfill the target",
            _ if self.event.is_test() => "it is a test",
            _ if has_no_key || (self.kind == Kind::Action && self.defect.is_some()) => {
                "nothing is left from which its request could be made: backfill the target"
            }
            _ => return None,
        }))
    }

    /// Whether nothing is left to do for it until the restore is settled.
    pub fn only_awaits_word(&self) -> bool {
        self.delivery.step(self.delivery.changed()) == Step::AwaitWord
    }

    /// Whether it has been due, and unfinished, ever since its event.
    pub fn is_first_attempt(&self) -> bool {
        self.due == Some(self.at) && matches!(self.delivery.state(), State::Pending | State::InProgress)
    }

    /// Sets the due time and the expiry that its state calls for. Call it before each write.
    pub fn plan(&mut self, retention: Duration) {
        let delivery = &self.delivery;
        // A claim leaves the record overdue, which saves two index writes and a message on every attempt.
        // Should its worker die, the schedule wakes another.
        if delivery.state() != State::InProgress {
            // A new one has been due since its event.
            let is_new =
                |due| delivery.state() == State::Pending && delivery.attempts().is_empty() && due == delivery.changed();
            self.due = delivery.due().map(|due| if is_new(due) { due.min(self.at) } else { due });
        }
        let is_looked_after = delivery.is_finished() || delivery.needs_person() || delivery.awaited().is_some();
        assert!(delivery.due().is_some() || is_looked_after, "an unfinished delivery is due, or waits for someone");
        let is_kept = self.due.is_some() || !delivery.is_finished() || (self.key.is_some() && delivery.is_on_record());
        self.expires = (!is_kept).then(|| delivery.changed() + retention);
        // Credentials are kept no longer than they are needed.
        if let Some(callback) = self.callback.as_mut().filter(|_| delivery.is_finished()) {
            callback.headers.clear();
        }
    }
}

impl fmt::Debug for Callback {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Callback").field("host", &self.url.host_str()).finish_non_exhaustive()
    }
}
