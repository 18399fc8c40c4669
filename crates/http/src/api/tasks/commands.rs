//! What an operator can do about a task. Each answers with the task's status, and says what it did.

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::http::StatusCode;
use equitri_engine::erase;
use equitri_engine::sync::commands::{self, CommandRefusal};
use equitri_engine::{Connector, OpenTask};
use equitri_protocol::{AttentionCode, Chosen, CommandError};
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};

use super::obstacle::{Obstacle, with_obstacle};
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
    /// The attention's `serial` as you saw it. Whatever has been raised since then stays.
    #[param(format = "uint64")]
    #[schema(format = "uint64")]
    serial: Option<u64>,
}

/// Adopt the peer's copy
///
/// It is fetched in the background, and taken even if its count is lower or it fails a business check. Pending writes
/// are rebased on it. This also brings in a task that we have never heard of, or have erased. Needs `operate`.
#[utoipa::path(
    post, path = "/v1/tasks/{link}/{orgId}/{taskId}/refresh", operation_id = "refreshTask", params(TaskPath),
    responses((status = 200, description = "The task's status", body = TaskStatus)),
)]
pub async fn refresh(Operator(caller): Operator, State(connector): Shared, InPath(path): InPath<TaskPath>) -> Answer {
    let mut task = path.open(&connector).await?;
    let obstacle = Obstacle::of(&connector, task.link()).await?;
    let effect = erase::refresh(&mut task, caller.name.as_str()).await?;
    Ok(after_command(&connector, &task, obstacle, effect))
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
    let obstacle = Obstacle::of(&connector, task.link()).await?;
    let effect = commands::resend(&mut task, caller.name.as_str()).await?;
    Ok(after_command(&connector, &task, obstacle, effect))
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
    let obstacle = Obstacle::of(&connector, task.link()).await?;
    let effect = commands::release(&mut task, caller.name.as_str()).await?;
    Ok(after_command(&connector, &task, obstacle, effect))
}

/// Clear one of a task's attention codes
///
/// That is all of its losses: `POST /v1/losses/mend` dismisses one alone. A code stays if the task cannot go on until it is mended,
/// as with `loop_limit`. 412 if `serial` is given, and all
/// that the attention says is newer. Needs `operate`.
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
    let given = arguments::<Dismissal>(body).await?;
    let unnamed = || Problem::bad_request("invalid_body", r#"name the attention, as in {"code": "refused"}"#);
    let (code, seen) = (given.code.or(query.code).ok_or_else(unnamed)?, given.serial.or(query.serial));
    let mut task = path.find(&connector).await?;
    let obstacle = Obstacle::of(&connector, task.link()).await?;
    let effect = commands::dismiss(&mut task, Chosen::Code(code, seen), caller.name.as_str(), None).await?;
    Ok(Json(TaskStatus::new(task.record(), obstacle, &connector.config).with_effect(effect.to_owned())))
}

/// For a command that leads to a call to the peer.
fn after_command(connector: &Connector, task: &OpenTask, obstacle: Option<Obstacle>, effect: &str) -> Json<TaskStatus> {
    Json(TaskStatus::new(task.record(), obstacle, &connector.config).with_effect(with_obstacle(effect, obstacle)))
}

impl From<CommandError> for Problem {
    fn from(error: CommandError) -> Self {
        let is_stale = error == CommandError::AttentionChanged;
        Self::new(if is_stale { StatusCode::PRECONDITION_FAILED } else { StatusCode::CONFLICT }, error.code(), error)
    }
}

impl From<CommandRefusal> for Problem {
    fn from(refusal: CommandRefusal) -> Self {
        match refusal {
            CommandRefusal::Rule(error) => error.into(),
            CommandRefusal::Store(error) => error.into(),
        }
    }
}
