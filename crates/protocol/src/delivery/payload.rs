//! One event as the backend sees it.

use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::{Document, DocumentRef, Event, TaskKey, Timestamp};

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
            Event::AttachmentAdded { added, .. } => json!({"attachment": added.described()}),
        };
        let fields = [subject, details].iter().filter_map(Value::as_object).flat_map(Map::clone).collect();
        Self { id: None, name: event.name(), timestamp: at.to_string(), data: Data { fields, task: None } }
    }
}
