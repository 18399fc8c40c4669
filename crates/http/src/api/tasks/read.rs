//! A task's document: as it is, as it was, and as the peer has it.

use axum::Json;
use axum::extract::State;
use axum::http::header::ETAG;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use equitri_engine::sync::commands::{Remote, look_at_remote};
use equitri_protocol::health::Denial;
use equitri_protocol::{Document, DocumentRef};
use equitri_wire::FetchAnswer;
use serde::Deserialize;
use serde_json::Value;

use crate::api::access::Reader;
use crate::api::request::{InPath, TaskPath, preconditions, unerased};
use crate::{Problem, Shared};

#[derive(Deserialize)]
pub struct VersionPath {
    version: String,
}

/// Read a task
///
/// It is the master's last version with the pending writes on top. It has no `updateCount`, so a confirmation does
/// not change the ETag.
#[utoipa::path(
    get, path = "/v1/tasks/{link}/{orgId}/{taskId}", operation_id = "getTask",
    params(TaskPath, ("If-None-Match" = Option<String>, Header)),
    responses(
        (status = 200, description = "The task", body = Object, headers(("ETag" = String))),
        (status = 304, description = "It has not changed"),
    ),
)]
pub async fn task(
    _: Reader,
    State(connector): Shared,
    InPath(path): InPath<TaskPath>,
    headers: HeaderMap,
) -> Result<Response, Problem> {
    let task = unerased(path.find(&connector).await?)?;
    let record = task.record();
    let (view, etag) = record.view.as_ref().zip(record.etag()).ok_or_else(Problem::unknown_task)?;
    if preconditions(&headers).is_known(&etag) {
        return Ok((StatusCode::NOT_MODIFIED, [(ETAG, etag)]).into_response());
    }
    Ok(([(ETAG, etag)], Json(task.version(view).await?)).into_response())
}

/// Read a version that the task's history names
#[utoipa::path(
    get, path = "/v1/tasks/{link}/{orgId}/{taskId}/versions/{version}", operation_id = "getVersion",
    params(TaskPath, ("version" = String, Path)),
    responses((status = 200, description = "The task as it was", body = Object)),
)]
pub async fn version(
    _: Reader,
    State(connector): Shared,
    InPath(path): InPath<TaskPath>,
    InPath(VersionPath { version }): InPath<VersionPath>,
) -> Result<Json<Document>, Problem> {
    let unknown = || Problem::not_found("unknown_version", "the task has no such version");
    let task = unerased(path.open(&connector).await?)?;
    let reference = DocumentRef::parse(&version).ok_or_else(unknown)?;
    task.find_version(&reference).await?.map(Json).ok_or_else(unknown)
}

/// Read the peer's copy of a task
///
/// This is a FETCH alone: nothing is stored, and no SYNC follows.
#[utoipa::path(
    get, path = "/v1/tasks/{link}/{orgId}/{taskId}/remote", operation_id = "getRemoteTask", params(TaskPath),
    responses((status = 200, description = "The task, with `updateCount` at its root", body = Object)),
)]
pub async fn remote(
    _: Reader,
    State(connector): Shared,
    InPath(path): InPath<TaskPath>,
) -> Result<Json<Value>, Problem> {
    let answer = match look_at_remote(&path.open(&connector).await?).await? {
        Remote::Answered(answer) => answer,
        Remote::NotCalled(denial) => return Err(denial.into()),
    };
    let failed = |detail| Problem::new(StatusCode::BAD_GATEWAY, "peer_failed", detail);
    match answer {
        FetchAnswer::Version(count, document) => {
            let mut copy = document.to_value();
            copy["updateCount"] = count.get().into();
            Ok(Json(copy))
        }
        FetchAnswer::Gone(status) => Err(Problem::not_found("unknown_to_peer", format!("the peer answered {status}"))),
        FetchAnswer::Invalid(error) => Err(failed(format!("the peer's answer is no task: {error}"))),
        FetchAnswer::Failed(failure) => Err(failed(failure.cause)),
    }
}

impl From<Denial> for Problem {
    fn from(denial: Denial) -> Self {
        let detail = match denial {
            Denial::Paused => return Self::new(StatusCode::CONFLICT, "link_paused", "the link is paused"),
            Denial::Hanging => "the peer leaves calls unanswered".to_owned(),
            Denial::NextTurn(time) | Denial::NotBefore(time) => format!("the peer may not be called before {time}"),
        };
        Self::new(StatusCode::SERVICE_UNAVAILABLE, "peer_busy", detail)
    }
}
