//! Listing a source's messages, and what an operator does to one.

use std::collections::BTreeMap;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use equitri_config::Config;
use equitri_engine::Connector;
use equitri_engine::source::{self, MessageCommand, MessageId, MessageRecord, MessageRefusal};
use equitri_protocol::source::MessageState;
use equitri_protocol::{OperationId, Outcome, parse_json};
use equitri_wire::Caller;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::{IntoParams, ToSchema};

use super::known;
use crate::api::access::{Operator, Reader};
use crate::api::list::{Direction, Limit, List, paging};
use crate::api::request::{InPath, InQuery};
use crate::{Problem, Shared};

/// Each is read with its body.
const MAX_LISTED: usize = 100;

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Message {
    id: String,
    source: String,
    /// `pending`; `applied`, if it has become an operation; `ignored`, if it had nothing to write; or `failed`.
    state: &'static str,
    /// Why it waits, was ignored or has failed, or why its operation was overruled at once.
    cause: Option<String>,
    /// The id of its operation.
    operation: Option<String>,
    /// What has become of that: an operation's `state`. Null once its record has expired.
    operation_state: Option<&'static str>,
    /// Why it did not take.
    operation_reason: Option<String>,
    /// With the next two: its task, once that has been found.
    link: Option<String>,
    org_id: Option<String>,
    task_id: Option<String>,
    #[schema(format = DateTime)]
    received_at: String,
    /// When it came into its state.
    #[schema(format = DateTime)]
    changed_at: String,
    /// As the source's template sees it. A list leaves it out.
    #[serde(skip_serializing_if = "Option::is_none")]
    body: Option<Value>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
pub struct MessagePath {
    /// The source's name.
    name: String,
    id: String,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Filter {
    /// `pending`, `applied`, `ignored` or `failed`.
    #[param(value_type = Option<String>)]
    state: Option<MessageState>,
    /// 100 by default, and never more.
    #[serde(default)]
    #[param(value_type = Option<u64>, format = "uint64", minimum = 1)]
    limit: Limit,
    /// The `next` of the page before.
    cursor: Option<String>,
    /// Which come first.
    #[serde(default)]
    #[param(inline)]
    order: Direction,
}

/// List a source's messages
#[utoipa::path(
    get, path = "/v1/sources/{name}/messages", operation_id = "listMessages", params(("name" = String, Path), Filter),
    responses((status = 200, description = "By the time at which they came", body = List<Message>)),
)]
pub async fn list(
    _: Reader,
    State(connector): Shared,
    InPath(name): InPath<String>,
    InQuery(query): InQuery<Filter>,
) -> Result<Json<List<Message>>, Problem> {
    let paging = paging(query.order, query.cursor, query.limit.at_most(MAX_LISTED));
    let page = source::list(&connector, &known(&connector, &name)?.name, query.state, &paging).await?;
    let outcomes = source::outcomes(&connector, &page.items).await?;
    Ok(Json(List::of(page, |message| Message::new(&message, &connector.config).with(&message, &outcomes))))
}

/// Read a message, with its body
#[utoipa::path(
    get, path = "/v1/sources/{name}/messages/{id}", operation_id = "getMessage", params(MessagePath),
    responses((status = 200, description = "The message", body = Message)),
)]
pub async fn one(
    _: Reader,
    State(connector): Shared,
    InPath(path): InPath<MessagePath>,
) -> Result<Json<Message>, Problem> {
    let message = source::find(&connector, &known(&connector, &path.name)?.name, &path.id()?).await?;
    let outcomes = source::outcomes(&connector, std::slice::from_ref(&message)).await?;
    let view = Message::new(&message, &connector.config).with(&message, &outcomes);
    Ok(Json(Message { body: parse_json(message.body.as_bytes()).ok(), ..view }))
}

/// Apply a failed message again
///
/// It is read with the configuration as it is now, and changes nothing that a later message has shown. 409 unless it
/// has failed. Needs `operate`.
#[utoipa::path(
    post, path = "/v1/sources/{name}/messages/{id}/retry", operation_id = "retryMessage", params(MessagePath),
    responses((status = 200, description = "The message", body = Message)),
)]
pub async fn retry(
    Operator(caller): Operator,
    State(connector): Shared,
    InPath(path): InPath<MessagePath>,
) -> Result<Json<Message>, Problem> {
    carry_out(&connector, &path, MessageCommand::Retry, &caller).await
}

/// Give a failed message up
///
/// 409 unless it has failed. Needs `operate`.
#[utoipa::path(
    post, path = "/v1/sources/{name}/messages/{id}/ignore", operation_id = "ignoreMessage", params(MessagePath),
    responses((status = 200, description = "The message", body = Message)),
)]
pub async fn ignore(
    Operator(caller): Operator,
    State(connector): Shared,
    InPath(path): InPath<MessagePath>,
) -> Result<Json<Message>, Problem> {
    carry_out(&connector, &path, MessageCommand::Ignore, &caller).await
}

async fn carry_out(
    connector: &Connector,
    path: &MessagePath,
    what: MessageCommand,
    caller: &Caller,
) -> Result<Json<Message>, Problem> {
    let source = &known(connector, &path.name)?.name;
    let message = source::command(connector, source, &path.id()?, what, caller.name.as_str()).await?;
    Ok(Json(Message::new(&message, &connector.config)))
}

impl MessagePath {
    fn id(&self) -> Result<MessageId, MessageRefusal> {
        MessageId::parse(&self.id).ok_or(MessageRefusal::Missing)
    }
}

impl Message {
    fn new(record: &MessageRecord, config: &Config) -> Self {
        let (task, progress) = (record.task.as_ref().map(|task| config.shown(task)), &record.progress);
        Self {
            id: record.id.to_string(),
            source: config.source_names.shown(record.source.as_str()).to_owned(),
            state: progress.state.as_str(),
            cause: progress.cause.clone(),
            operation: progress.operation.as_ref().map(ToString::to_string),
            link: task.as_ref().map(|task| task.link.to_string()),
            org_id: task.as_ref().map(|task| task.org_id.to_string()),
            task_id: task.as_ref().map(|task| task.task_id.to_string()),
            received_at: record.received.to_string(),
            changed_at: progress.since.to_string(),
            operation_state: None,
            operation_reason: None,
            body: None,
        }
    }

    fn with(self, record: &MessageRecord, outcomes: &BTreeMap<OperationId, Outcome>) -> Self {
        let outcome = record.progress.operation.as_ref().and_then(|id| outcomes.get(id));
        let operation_reason = outcome.and_then(|outcome| outcome.reason.clone());
        Self { operation_state: outcome.map(|outcome| outcome.state.as_str()), operation_reason, ..self }
    }
}

impl From<MessageRefusal> for Problem {
    fn from(refusal: MessageRefusal) -> Self {
        match refusal {
            MessageRefusal::Missing => Self::not_found("unknown_message", refusal),
            MessageRefusal::NotFailed(_) => Self::new(StatusCode::CONFLICT, "message_not_failed", refusal),
            MessageRefusal::Store(error) => error.into(),
        }
    }
}
