//! Listing and downloading files, and trying one again that could not be taken.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::Response;
use equitri_engine::files;
use equitri_protocol::files::{FileEntry, FileRef, FileState, Whereabouts};
use serde::Serialize;
use utoipa::ToSchema;

use super::{FilePath, open};
use crate::api::access::{Operator, Reader};
use crate::api::request::{InPath, TaskPath};
use crate::{Problem, Shared, file};

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct File {
    id: String,
    name: String,
    content_type: String,
    /// In bytes. Until the file is stored, it is what the peer says.
    size: Option<u64>,
    sha256: Option<String>,
    /// `stored`, `pending`, `failed`, or `elsewhere` for a member that the backend wrote without its bytes.
    state: &'static str,
    /// `backend` or `peer`.
    added_by: &'static str,
    /// Why the last attempt to take it failed.
    cause: Option<String>,
    next_attempt_at: Option<String>,
    /// We have added it, and the peer is not yet known to have it.
    awaits_peer: bool,
}

#[derive(Serialize, ToSchema)]
pub struct Files {
    items: Vec<File>,
    /// Those that we added and the peer did not take, until their loss is mended or dismissed.
    lost: Vec<LostFile>,
    /// Always null: the list has one page.
    next: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct LostFile {
    name: String,
    reason: String,
}

impl From<&FileEntry> for File {
    fn from(entry: &FileEntry) -> Self {
        let attachment = entry.attachment.clone();
        Self {
            id: attachment.id,
            name: attachment.name,
            content_type: attachment.content_type,
            size: entry.stored().map(FileRef::size).or(attachment.size),
            sha256: entry.stored().map(FileRef::sha256),
            state: entry.state.into(),
            added_by: if entry.ours { "backend" } else { "peer" },
            cause: entry.cause.clone(),
            next_attempt_at: entry.due.map(|due| due.to_string()),
            awaits_peer: false,
        }
    }
}

/// List a task's files
#[utoipa::path(
    get, path = "/v1/tasks/{link}/{orgId}/{taskId}/attachments", operation_id = "listFiles", params(TaskPath),
    responses((status = 200, description = "In the task's order", body = Files)),
)]
pub async fn list(_: Reader, State(connector): Shared, InPath(path): InPath<TaskPath>) -> Result<Json<Files>, Problem> {
    let (mut task, settings) = open(&connector, &path).await?;
    let inventory = files::inventory(&mut task, &settings.rules).await?;
    let files::Unconfirmed { pending, lost } = files::unconfirmed(&mut task, &settings.rules).await?;
    let items = inventory.entries().map(|it| File { awaits_peer: pending.contains(&it.attachment.id), ..it.into() });
    let lost = lost.into_iter().map(|(name, reason)| LostFile { name, reason }).collect();
    Ok(Json(Files { items: items.collect(), lost, next: None }))
}

/// Download a file
///
/// 409 while its bytes are not there.
#[utoipa::path(
    get, path = "/v1/tasks/{link}/{orgId}/{taskId}/attachments/{id}", operation_id = "getFile",
    params(TaskPath, FilePath),
    responses(
        (status = 200, description = "The file", content_type = "*/*"),
        (status = 307, description = "A signed URL, which takes no API key", headers(("Location" = String))),
    ),
)]
pub async fn download(
    _: Reader,
    State(connector): Shared,
    InPath(path): InPath<TaskPath>,
    InPath(FilePath { id }): InPath<FilePath>,
) -> Result<Response, Problem> {
    let (mut task, settings) = open(&connector, &path).await?;
    let inventory = files::inventory(&mut task, &settings.rules).await?;
    let entry = inventory.find(&id).ok_or_else(file::unknown)?;
    let bytes = match (&entry.attachment.whereabouts, entry.state) {
        // A content is stored before its version, so it is there a moment before the worker has said so.
        (Whereabouts::Stored(file), FileState::Pending) if !file.is_verbatim() => file,
        _ => entry.stored().ok_or_else(|| not_there(entry))?,
    };
    file::answer(files::download(&task, &entry.attachment, bytes).await?)
}

/// Try again to take a file
///
/// One that is stored stays as it is. Needs `operate`.
#[utoipa::path(
    post, path = "/v1/tasks/{link}/{orgId}/{taskId}/attachments/{id}/retry", operation_id = "retryFile",
    params(TaskPath, FilePath),
    responses((status = 200, description = "The file", body = File)),
)]
pub async fn retry(
    Operator(caller): Operator,
    State(connector): Shared,
    InPath(path): InPath<TaskPath>,
    InPath(FilePath { id }): InPath<FilePath>,
) -> Result<Json<File>, Problem> {
    let (mut task, settings) = open(&connector, &path).await?;
    files::inventory(&mut task, &settings.rules).await?.find(&id).ok_or_else(file::unknown)?;
    let inventory = files::retry(&mut task, &settings.rules, &id, caller.name.as_str()).await?;
    Ok(Json(inventory.find(&id).ok_or_else(file::unknown)?.into()))
}

fn not_there(entry: &FileEntry) -> Problem {
    let (code, detail) = match (entry.state, &entry.cause) {
        (FileState::Failed, Some(cause)) => ("file_failed", format!("the file was not taken: {cause}")),
        (FileState::Elsewhere, _) => ("file_elsewhere", "the backend added this member without its bytes".to_owned()),
        _ => ("file_pending", "the file is not there yet: attachment.added says when it is".to_owned()),
    };
    Problem::new(StatusCode::CONFLICT, code, detail)
}
