//! Polling and cancelling a write.

use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::extract::State;
use equitri_config::Config;
use equitri_engine::OperationRecord;
use equitri_engine::write::operation;
use equitri_protocol::{OperationState, Outcome};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::{IntoParams, ToSchema};

use crate::api::access::{Filtered, Reader, Writer};
use crate::api::list::{List, PageQuery};
use crate::api::outlook::OfferedCommand;
use crate::api::request::{InPath, InQuery, TaskPath};
use crate::{Problem, Shared};

/// The gateway waits 30 s.
const MAX_WAIT_S: u64 = 20;

/// One write of the backend.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Operation {
    pub id: String,
    link: String,
    org_id: String,
    task_id: String,
    /// `pending`; `confirmed` (every change took); `rejected` (the peer refused); `overruled` (some change did not
    /// take: see `differences`); or `cancelled`.
    #[schema(value_type = String)]
    state: OperationState,
    /// Why it did not take. For `rejected`, in the peer's words. On a master's link a `confirmed` write has one too,
    /// if the follower's SYNC did.
    reason: Option<String>,
    clarification: Option<String>,
    /// Whether it was judged by the master's own copy, and not by a SYNC alone.
    verified: bool,
    /// The first five things that it changes. The answer to the write itself leaves them out.
    #[serde(default)]
    #[schema(required)]
    changes: Vec<Change>,
    /// The changes that did not take.
    differences: Vec<Difference>,
    /// The values that took and that the master holds in another form, such as a time in UTC. Of a value that has more
    /// than 2,000 bytes, `theirs` is only the beginning.
    #[serde(default)]
    #[schema(required)]
    adjustments: Vec<Difference>,
    test: bool,
    /// Who made it: an API key's name, `user:` and a person's, or `source:` and a source's.
    actor: String,
    #[schema(format = DateTime)]
    created: String,
    #[schema(format = DateTime)]
    ended: Option<String>,
    /// `cancel`, if it would be accepted now. Only in the list of a task's operations.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    commands: Option<Vec<OfferedCommand>>,
    /// In the answer to `cancel`: what that did, in a sentence.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    effect: Option<String>,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct Change {
    path: String,
    /// The beginning of the new value, of a comment's words, or of a file's name. Null for a removal.
    value: Option<String>,
}

/// A value of ours beside the master's, as that was when the write ended. A missing value is `null`.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Difference {
    /// A JSON Pointer.
    path: String,
    #[schema(value_type = Value)]
    ours: Arc<Value>,
    #[schema(value_type = Value)]
    theirs: Arc<Value>,
    /// Only in a list, where several operations lost to one large value: `theirs` is then its beginning, and this is
    /// the operation that has all of it.
    #[serde(skip_serializing_if = "Option::is_none")]
    theirs_in: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Poll {
    /// Holds the answer until the operation ends, for this many seconds and never more than 20.
    #[serde(default)]
    #[param(format = "uint64")]
    wait: u64,
}

/// Read an operation, or wait for its end
#[utoipa::path(
    get, path = "/v1/operations/{id}", operation_id = "getOperation", params(("id" = String, Path), Poll),
    responses((status = 200, description = "The operation", body = Operation)),
)]
pub async fn poll(
    Filtered(Reader(caller)): Filtered<Reader>,
    State(connector): Shared,
    InPath(id): InPath<String>,
    InQuery(Poll { wait }): InQuery<Poll>,
) -> Result<Json<Operation>, Problem> {
    let found = operation::await_end(&connector, &id, &caller.reach, Duration::from_secs(wait.min(MAX_WAIT_S))).await?;
    Ok(Json(Operation::new(found.ok_or_else(unknown)?, &connector.config)))
}

/// Withdraw an operation
///
/// It must be one that has not been announced, or whose offer is `unanswered`; else 409. Needs `write`.
#[utoipa::path(
    post, path = "/v1/operations/{id}/cancel", operation_id = "cancelOperation", params(("id" = String, Path)),
    responses((status = 200, description = "The cancelled operation", body = Operation)),
)]
pub async fn cancel(
    Filtered(Writer(caller)): Filtered<Writer>,
    State(connector): Shared,
    InPath(id): InPath<String>,
) -> Result<Json<Operation>, Problem> {
    let find = async || operation::find(&connector, &id, &caller.reach).await?.ok_or_else(unknown);
    let effect = operation::cancel(&connector, &find().await?, caller.name.as_str()).await?;
    let (effect, cancelled) = (effect.ok_or_else(Problem::unknown_link)?, find().await?);
    Ok(Json(Operation { effect: Some(effect), ..Operation::new(cancelled, &connector.config) }))
}

/// List a task's operations
#[utoipa::path(
    get, path = "/v1/tasks/{link}/{orgId}/{taskId}/operations", operation_id = "listOperations", params(TaskPath, PageQuery),
    responses((status = 200, description = "By the time of the write", body = List<Operation>)),
)]
pub async fn of_task(
    _: Reader,
    State(connector): Shared,
    InPath(path): InPath<TaskPath>,
    InQuery(query): InQuery<PageQuery>,
) -> Result<Json<List<Operation>>, Problem> {
    let page = path.find(&connector).await?.operations(&query.paging()).await?;
    Ok(Json(List::of(page, |(record, cancel)| Operation {
        commands: Some(OfferedCommand::among([("cancel", cancel)])),
        ..Operation::new(record, &connector.config)
    })))
}

fn unknown() -> Problem {
    Problem::not_found("unknown_operation", "there is no such operation, or its record has expired")
}

impl Operation {
    pub fn new(record: OperationRecord, config: &Config) -> Self {
        let Outcome { state, reason, clarification, verified, differences, adjustments } = record.outcome;
        let difference = |d: equitri_protocol::Difference| Difference {
            path: d.path.to_string(),
            ours: d.ours,
            theirs: d.theirs,
            theirs_in: d.theirs_in.map(|id| id.to_string()),
        };
        Self {
            id: record.id.to_string(),
            link: config.shown(&record.task).link.to_string(),
            org_id: record.task.org_id.to_string(),
            task_id: record.task.task_id.to_string(),
            state,
            reason,
            clarification,
            verified,
            changes: record.changes.into_iter().map(|it| Change { path: it.path, value: it.value }).collect(),
            differences: differences.into_iter().map(difference).collect(),
            adjustments: adjustments.into_iter().map(difference).collect(),
            test: record.test,
            actor: record.actor,
            created: record.created.to_string(),
            ended: record.ended.map(|time| time.to_string()),
            commands: None,
            effect: None,
        }
    }
}
