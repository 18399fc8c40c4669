//! The backend's writes.

mod callback;
mod refusal;

use axum::Json;
use axum::extract::{Request, State};
use axum::http::header::{ETAG, LOCATION};
use axum::http::request::Parts;
use axum::http::{Method, StatusCode};
use axum::response::{AppendHeaders, IntoResponse, Response};
use equitri_config::MAX_TASK_BYTES;
use equitri_engine::write::{Edit, IdempotencyKey, WriteRequest};
use equitri_engine::{Connector, OperationRecord};
use equitri_wire::Caller;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::api::access::Writer;
use crate::api::operations::Operation;
use crate::api::request::{InPath, TaskPath, arguments, header, json, preconditions};
use crate::{Origin, Problem, Shared, read_body};

/// The answer to a write. It is stored under an idempotency key, so a later release must read this form.
#[derive(Clone, Serialize, Deserialize)]
struct Accepted {
    operation: Operation,
    /// `None` if the write would have made the task, and was cancelled at once.
    etag: Option<String>,
}

#[derive(IntoParams)]
#[into_params(parameter_in = Header, rename_all = "kebab-case")]
#[expect(dead_code, reason = "it only describes the headers that every kind of write takes")]
pub(super) struct WriteHeaders {
    /// The ETag that the task must still have, or `*` for any.
    if_match: Option<String>,
    /// Up to 255 characters. The same key and request get the first answer again; another request gets 422.
    idempotency_key: Option<String>,
    /// An earlier operation. This one is cancelled unless that one is confirmed.
    depends_on: Option<String>,
    /// Is called when the operation ends.
    callback_url: Option<String>,
    /// A JSON object of headers for that call.
    callback_headers: Option<String>,
    /// The name of a template in the configuration, for that call's body.
    callback_template: Option<String>,
    /// `TRUE` marks the write as a smoke test.
    x_gridsz_test: Option<String>,
}

/// Create or replace a task
///
/// Stored comments and attachments that it leaves out are kept. Needs `write`.
#[utoipa::path(
    put, path = "/v1/tasks/{link}/{orgId}/{taskId}", operation_id = "putTask",
    params(TaskPath, ("if-none-match" = Option<String>, Header, description = "`*` to create the task."), WriteHeaders),
    request_body = Object,
    responses((
        status = 202, description = "It is stored, and on its way to the peer", body = Operation,
        headers(("Location" = String), ("ETag" = String), ("Idempotent-Replayed" = bool)),
    )),
)]
pub async fn put(
    Writer(caller): Writer,
    State(connector): Shared,
    InPath(path): InPath<TaskPath>,
    request: Request,
) -> Result<Response, Problem> {
    write(&connector, caller, &path, request).await
}

/// Change a task
///
/// Comments and attachments in a patch are added to the stored ones, which departs from RFC 7396. Needs `write`.
#[utoipa::path(
    patch, path = "/v1/tasks/{link}/{orgId}/{taskId}", operation_id = "patchTask", params(TaskPath, WriteHeaders),
    request_body(content(
        (Object = "application/merge-patch+json"),
        (Object = "application/json"),
        (Vec<Object> = "application/json-patch+json"),
    )),
    responses((
        status = 202, description = "It is stored, and on its way to the peer", body = Operation,
        headers(("Location" = String), ("ETag" = String), ("Idempotent-Replayed" = bool)),
    )),
)]
pub async fn patch(
    Writer(caller): Writer,
    State(connector): Shared,
    InPath(path): InPath<TaskPath>,
    request: Request,
) -> Result<Response, Problem> {
    write(&connector, caller, &path, request).await
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewComment {
    text: String,
}

/// Add a comment
///
/// It gets an id, the time and the caller's name, at the places that the link's `fields` give. It is a write like any
/// other, except that it needs no `If-Match`. Needs `write`.
#[utoipa::path(
    post, path = "/v1/tasks/{link}/{orgId}/{taskId}/comments", operation_id = "addComment", params(TaskPath, WriteHeaders),
    request_body = NewComment,
    responses((
        status = 202, description = "It is stored, and on its way to the peer", body = Operation,
        headers(("Location" = String), ("ETag" = String), ("Idempotent-Replayed" = bool)),
    )),
)]
pub async fn comment(
    Writer(caller): Writer,
    State(connector): Shared,
    InPath(path): InPath<TaskPath>,
    request: Request,
) -> Result<Response, Problem> {
    let (head, body) = request.into_parts();
    let NewComment { text } = arguments(body).await?;
    if text.trim().is_empty() {
        return Err(Problem::bad_request("invalid_body", "the comment has no words"));
    }
    accept(&connector, &head, request_for(&connector, caller, &path, &head, Edit::Comment(text.into()))?).await
}

async fn write(connector: &Connector, caller: Caller, path: &TaskPath, request: Request) -> Result<Response, Problem> {
    let (head, body) = request.into_parts();
    let (headers, replaces) = (&head.headers, head.method == Method::PUT);
    path.resolve(connector)?;
    preconditions(headers).require(replaces)?;
    callback::requested(&connector.config, headers)?;
    let body = json(&read_body(body, MAX_TASK_BYTES).await?)?;
    let edit = if replaces { Edit::Replace(body) } else { Edit::patch(header(headers, "content-type"), body)? };
    accept(connector, &head, request_for(connector, caller, path, &head, edit)?).await
}

/// The edit, with all that the headers say about it.
pub(super) fn request_for<'a>(
    connector: &'a Connector,
    caller: Caller,
    path: &TaskPath,
    Parts { headers, .. }: &Parts,
    edit: Edit,
) -> Result<WriteRequest<'a>, Problem> {
    let (link, task) = path.resolve(connector)?;
    let (preconditions, callback) = (preconditions(headers), callback::requested(&connector.config, headers)?);
    let test = link.wire.headers.mark_test(headers.iter().map(|(name, value)| (name.as_str(), value.as_bytes())));
    let depends_on = header(headers, "depends-on");
    let Caller { name: actor, reach, .. } = caller;
    Ok(WriteRequest { link, task, actor, edit, preconditions, test, depends_on, reach, callback })
}

pub(super) async fn accept(
    connector: &Connector,
    head: &Parts,
    request: WriteRequest<'_>,
) -> Result<Response, Problem> {
    let key = header(&head.headers, "idempotency-key").map(|key| IdempotencyKey::new(&key, &request)).transpose()?;
    let answer =
        |operation: OperationRecord, etag| Accepted { operation: Operation::new(operation, &connector.config), etag };
    let (Accepted { operation, etag }, replayed) = request.accept(connector, key.as_ref(), answer).await?;

    let base = head.extensions.get::<Origin>().map_or("", |origin| &origin.base_path);
    let location = [(LOCATION, format!("{base}/v1/operations/{}", operation.id))];
    let (etag, replayed) = (etag.map(|etag| (ETAG, etag)), replayed.then_some(("idempotent-replayed", "true")));
    Ok((StatusCode::ACCEPTED, location, AppendHeaders(etag), AppendHeaders(replayed), Json(operation)).into_response())
}
