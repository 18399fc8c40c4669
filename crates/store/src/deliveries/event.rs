//! Events as they are stored, and as the backend sees them.

use equitri_protocol::{Document, Event, Id, OperationId, TaskKey, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{Callback, DeliveryStore, digest};
use crate::wakeup::{DuePartition, Queue};
use crate::{DocumentRef, Due, Key, Order, Record, StoreError, Stored};

pub(super) const PREFIX: &str = "event/";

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
}

/// One event, in the form that the schemas in `events/schemas` describe.
#[derive(Clone, Debug, Serialize)]
pub struct Payload {
    /// In the feed and on the bus. A request has its id in a header.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    #[serde(rename = "type")]
    pub name: &'static str,
    pub timestamp: String,
    pub data: Data,
}

#[derive(Clone, Debug, Serialize)]
pub struct Data {
    #[serde(flatten)]
    pub fields: Map<String, Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task: Option<Document>,
}

impl Payload {
    /// Without the task's document.
    pub fn new(task: &TaskKey, at: Timestamp, event: &Event<DocumentRef>) -> Self {
        let subject = json!({"link": task.link, "orgId": task.org_id, "taskId": task.task_id, "test": event.is_test()});
        let details = match event {
            Event::TaskCreated(change) | Event::TaskUpdated(change) | Event::TaskReverted(change) => json!({
                "updateCount": change.count,
                "status": change.status,
                "previousStatus": change.previous_status,
                "changed": change.changed,
            }),
            Event::OperationEnded(ending) => json!({
                "operationId": ending.operation,
                "taskType": ending.task_type,
                "state": ending.outcome.state,
                "reason": ending.outcome.reason,
                "clarification": ending.outcome.clarification,
            }),
            Event::TaskAttention { code, message, .. } => json!({"code": code, "message": message}),
        };
        let fields = [subject, details].iter().filter_map(Value::as_object).flat_map(Map::clone).collect();
        Self { id: None, name: event.name(), timestamp: at.to_string(), data: Data { fields, task: None } }
    }
}

impl EventRecord {
    /// The id of one of its events.
    pub fn event_id(&self, index: usize) -> String {
        format!("evt_{}", digest(&format!("{}/{}/{index}/{}", self.task, self.seq, self.at)))
    }

    pub(super) fn due_partition(link: &Id) -> DuePartition {
        DuePartition::new(Queue::Deliver, format!("events/{link}"))
    }
}

impl Record for EventRecord {
    fn key(&self) -> Key {
        key_of(&self.task, self.seq)
    }

    fn due(&self) -> Option<Due> {
        Some(Due { partition: Self::due_partition(&self.task.link), at: self.at })
    }
}

impl DeliveryStore {
    /// The task's oldest record that is still to be fanned out, unless that is later than the `woken` one.
    ///
    /// A query is not a snapshot, so it could see a later record and miss the one written just before it.
    /// Everything up to the woken record was there before the query began.
    pub async fn next_events(&self, woken: &Key) -> Result<Option<Stored<EventRecord>>, StoreError> {
        let oldest = self.store.query::<EventRecord>(&woken.pk, PREFIX, None, Order::OldestFirst, 1).await?;
        let Some(oldest) = oldest.into_iter().find(|record| record.key().sk <= woken.sk) else { return Ok(None) };
        // Except the record before it, whose transaction may have shown the task's new version and not yet the record.
        let before = match oldest.seq {
            0 | 1 => None,
            seq => self.store.get_isolated(&key_of(&oldest.task, seq - 1)).await?,
        };
        Ok(before.or(Some(oldest)))
    }
}

fn key_of(task: &TaskKey, seq: u64) -> Key {
    Key::new(format!("task/{task}"), format!("{PREFIX}{seq:010}"))
}
