//! What an operator can do about a task. Each answers with the task's status.

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::http::StatusCode;
use equitri_protocol::{AttentionCode, CommandError};
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};

use super::status::TaskStatus;
use crate::api::access::Operator;
use crate::api::request::{InPath, InQuery, TaskPath, arguments};
use crate::{Problem, Shared};

type Answer = Result<Json<TaskStatus>, Problem>;

#[derive(Deserialize, IntoParams, ToSchema)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Dismissal {
    /// The attention to clear, in the body or in the query.
    #[param(value_type = Option<String>)]
    #[schema(value_type = Option<String>)]
    code: Option<AttentionCode>,
}

/// Adopt the peer's copy
///
/// It is fetched in the background, and taken even if its count is lower or it fails a business check. Pending writes
/// are rebased on it. This also brings in a task that we have never heard of. Needs `operate`.
#[utoipa::path(
    post, path = "/v1/tasks/{link}/{orgId}/{taskId}/refresh", operation_id = "refreshTask", params(TaskPath),
    responses((status = 200, description = "The task's status", body = TaskStatus)),
)]
pub async fn refresh(Operator(caller): Operator, State(connector): Shared, InPath(path): InPath<TaskPath>) -> Answer {
    let mut task = path.open(&connector).await?;
    task.update(|decider| decider.refresh(caller.name.as_str())).await?.map_err(conflict)?;
    Ok(Json(task.record().into()))
}

/// Announce a task again
///
/// The INDICATION goes as soon as the protocol allows. Needs `operate`.
#[utoipa::path(
    post, path = "/v1/tasks/{link}/{orgId}/{taskId}/resend", operation_id = "resendTask", params(TaskPath),
    responses((status = 200, description = "The task's status", body = TaskStatus)),
)]
pub async fn resend(Operator(caller): Operator, State(connector): Shared, InPath(path): InPath<TaskPath>) -> Answer {
    let mut task = path.find(&connector).await?;
    task.update(|decider| decider.resend(caller.name.as_str())).await?.map_err(conflict)?;
    Ok(Json(task.record().into()))
}

/// Let a halted task go on
///
/// It gets as many versions again as the link allows any task. Needs `operate`.
#[utoipa::path(
    post, path = "/v1/tasks/{link}/{orgId}/{taskId}/release", operation_id = "releaseTask", params(TaskPath),
    responses((status = 200, description = "The task's status", body = TaskStatus)),
)]
pub async fn release(Operator(caller): Operator, State(connector): Shared, InPath(path): InPath<TaskPath>) -> Answer {
    let mut task = path.find(&connector).await?;
    task.update(|decider| decider.release(caller.name.as_str())).await?.map_err(conflict)?;
    Ok(Json(task.record().into()))
}

/// Clear one of a task's attention codes
///
/// Needs `operate`.
#[utoipa::path(
    post, path = "/v1/tasks/{link}/{orgId}/{taskId}/dismiss", operation_id = "dismissAttention",
    params(TaskPath, Dismissal), request_body = Option<Dismissal>,
    responses((status = 200, description = "The task's status", body = TaskStatus)),
)]
pub async fn dismiss(
    Operator(caller): Operator,
    State(connector): Shared,
    InPath(path): InPath<TaskPath>,
    InQuery(query): InQuery<Dismissal>,
    body: Body,
) -> Answer {
    let code = arguments::<Dismissal>(body).await?.code.or(query.code);
    let code =
        code.ok_or_else(|| Problem::bad_request("invalid_body", r#"name the attention, as in {"code": "refused"}"#))?;
    let mut task = path.find(&connector).await?;
    task.update_contents(|decider, contents| decider.dismiss(contents, code, caller.name.as_str())).await?;
    Ok(Json(task.record().into()))
}

pub fn conflict(error: CommandError) -> Problem {
    Problem::new(StatusCode::CONFLICT, error.code(), error)
}
