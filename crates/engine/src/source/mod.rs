//! The backend's own webhooks. Before a message is answered, it has made its records due; or else it is stored, and a
//! worker makes a write of it.

mod apply;
mod commands;
mod due;
mod files;
mod finding;
mod history;
mod review;
mod write;

pub(crate) use apply::apply_in_turn;
pub use commands::{MessageCommand, MessageRefusal, backlog, command, find, list, outcomes, retry_failed};
use equitri_config::source::{Source, Verification};
use equitri_protocol::source::{MessageState, Progress};
use equitri_store::StoreError;
use equitri_store::sources::{FirstSeen, PlaceInLine};
pub use equitri_store::sources::{MessageId, MessageRecord, SourceBacklog};
pub(crate) use finding::messages_about;
pub(crate) use review::review;
use serde_json::Value;

use crate::connector::Connector;
use crate::metrics::Metric;

pub struct Receipt {
    /// For a repeat, that of the first.
    pub id: MessageId,
    pub is_repeat: bool,
    /// For a source without a template: how many records the message has made due.
    pub due: Option<usize>,
}

pub async fn receive(
    connector: &Connector,
    source: &Source,
    body: Value,
    headers: Value,
) -> Result<Receipt, StoreError> {
    let (templates, now, text) = (&connector.config.deliveries.templates, connector.clock.now(), body.to_string());
    let context = templates.message_context(body, headers.clone());
    if source.template.is_none() {
        let (due, progress) = due::make_due(connector, source, &context).await?;
        return note(connector, source, progress).await.map(|id| Receipt { id, is_repeat: false, due: Some(due) });
    }
    // What cannot be evaluated is stored all the same, and the worker fails it with the cause.
    let subject = finding::Subject::of(source, templates, &context).map(|it| it.to_string()).unwrap_or_default();
    let their_id = match (&source.id, &source.verify) {
        (Some(id), _) => id.value(templates, &context).ok(),
        (None, Verification::StandardWebhooks(_)) => headers.get("webhook-id").cloned(),
        (None, _) => None,
    };
    let message = MessageRecord {
        id: MessageId::new(&subject, connector.new_id()),
        source: source.name.clone(),
        received: now,
        body: text,
        headers,
        task: None,
        progress: Progress::new(MessageState::Pending, None, now),
        expires: None,
    };
    let expires = now + connector.config.retention.records;
    let their_id = their_id.as_ref().and_then(finding::text);
    let storing = connector.transact(async |commit| {
        if let Some(their_id) = &their_id {
            if let Some(earlier) = connector.store.first_seen(&source.name, their_id).await? {
                return Ok(earlier.value.message);
            }
            commit.insert(&FirstSeen::new(&message, their_id, expires))?;
        }
        commit.force_put(&message)?;
        commit.force_put(&PlaceInLine { id: message.id.clone(), source: source.name.clone(), due: now })?;
        Ok::<_, StoreError>(message.id.clone())
    });
    let id = storing.await?;
    let is_repeat = id != message.id;
    if !is_repeat {
        tracing::info!(source = %source.name, message_id = %id, "took a message");
        connector.metrics.count(Metric::MessagesReceived, source.name.as_str());
    }
    Ok(Receipt { id, is_repeat, due: None })
}

/// Keeps that a message has come, and how it has ended. Its content is of no further use.
async fn note(connector: &Connector, source: &Source, progress: Progress) -> Result<MessageId, StoreError> {
    let (number, now) = (connector.new_id(), connector.clock.now());
    let message = MessageRecord {
        id: MessageId::new(&number.to_string(), number),
        source: source.name.clone(),
        received: now,
        body: "{}".to_owned(),
        headers: Value::Object(Default::default()),
        task: None,
        progress,
        expires: Some(now + connector.config.retention.records),
    };
    connector.transact(async |commit| commit.force_put(&message)).await?;
    connector.metrics.count(Metric::MessagesReceived, source.name.as_str());
    Ok(message.id)
}
