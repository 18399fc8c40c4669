//! The messages that we send.

use equitri_protocol::{Count, Document, Pointer, Refusal, TaskKey, Timestamp};
use serde_json::{Value, json};
use url::Url;

use super::Link;
use crate::wire::{Field, Layout, Message, WireError};

impl Link {
    /// The peer's URL for `message` about this task.
    pub fn url_for(&self, message: Message, key: &TaskKey) -> Url {
        let mut url = self.url.clone();
        let path = self.wire.peer_paths.of(message).fill(key);
        url.set_path(&format!("{}{path}", self.url.path().trim_end_matches('/')));
        url
    }

    pub fn indication_body(&self, key: &TaskKey, count: Count, now: Timestamp) -> Value {
        self.with_fields(json!({}), &self.wire.indication, key, count, now)
    }

    /// `status` is the task's, for a layout that has a place for it.
    pub fn sync_body(
        &self,
        key: &TaskKey,
        count: Count,
        status: Option<&Value>,
        refusal: Option<&Refusal>,
        now: Timestamp,
    ) -> Value {
        let mut body = self.with_fields(json!({}), &self.wire.sync, key, count, now);
        if let Some((place, status)) = self.wire.sync.place(Field::Status).zip(status) {
            place.set(&mut body, status.clone());
        }
        let (reason, clarification) = refusal.map(|it| (it.reason.as_str(), it.clarification.as_deref())).unzip();
        for (field, text) in [(Field::Reason, reason), (Field::Clarification, clarification.flatten())] {
            if let Some((place, text)) = self.wire.sync.place(field).zip(text) {
                place.set(&mut body, text.into());
            }
        }
        body
    }

    pub fn status_of<'a>(&self, task: &'a Value) -> Option<&'a Value> {
        self.policy.shape.status.get(task).filter(|status| !status.is_null())
    }

    /// The answer to a FETCH: the document in its envelope.
    pub fn task_body(&self, key: &TaskKey, document: &Document, count: Count, now: Timestamp) -> Value {
        self.with_fields(document.to_value(), &self.wire.task, key, count, now)
    }

    /// Fails for a write that could not reach the peer as it is meant. `held` is our copy, if we have one.
    pub fn check_sendable(&self, key: &TaskKey, wanted: &Value, held: Option<&Value>) -> Result<(), WireError> {
        if let Some(org) = self.wire.sole_org.as_ref().filter(|org| held.is_none() && **org != key.org_id) {
            return Err(WireError::field("the orgId", format!("must be {org}, since the link's paths name no other")));
        }
        let is_replaced = |(place, constant): &&(Pointer, Value)| {
            let written = place.get(wanted).filter(|value| Some(*value) != held.and_then(|held| place.get(held)));
            written.is_some_and(|value| !value.is_null() && value != constant)
        };
        match self.wire.task.constants.iter().find(is_replaced) {
            Some((place, _)) => {
                Err(WireError::field(place, "is one of the link's wire.constants, and cannot be written"))
            }
            None => Ok(()),
        }
    }

    /// Writes the protocol's fields and the constants into `body`, each at the place that `layout` gives it.
    fn with_fields(&self, mut body: Value, layout: &Layout, key: &TaskKey, count: Count, now: Timestamp) -> Value {
        for (field, place) in layout.places() {
            let value = match field {
                Field::OrgId => key.org_id.as_str().into(),
                Field::SenderOrgId => self.org_id.as_ref().unwrap_or(&key.org_id).as_str().into(),
                Field::SystemId => self.system_id.as_str().into(),
                Field::TaskId => key.task_id.as_str().into(),
                Field::UpdateCount => count.get().into(),
                Field::Created => now.to_string().into(),
                Field::Reason | Field::Clarification | Field::Status => continue,
            };
            place.set(&mut body, value);
        }
        for (place, value) in &layout.constants {
            place.set(&mut body, value.clone());
        }
        body
    }
}
