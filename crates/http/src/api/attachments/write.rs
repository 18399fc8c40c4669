//! Attaching a file: in the request itself, or by a signed upload if it is too large for the gateway.

use axum::Json;
use axum::body::Bytes;
use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::http::header::IF_NONE_MATCH;
use axum::response::Response;
use equitri_engine::write::{Attach, Edit, WriteRefusal};
use equitri_engine::{OpenTask, files};
use equitri_protocol::Id;
use equitri_protocol::files::FileRefusal;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{FilePath, open};
use crate::api::access::Writer;
use crate::api::operations::Operation;
use crate::api::request::{InPath, InQuery, TaskPath, arguments, header};
use crate::api::write::{WriteHeaders, accept, request_for};
use crate::{BodyMayBeAltered, Problem, Shared, read_body};

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct AttachQuery {
    /// The file's name. Default: its id.
    name: Option<String>,
    /// An upload that holds the file. The body is then empty.
    upload: Option<String>,
    /// The file's type, in place of `Content-Type`. On AWS, send a text that is not UTF-8 as `application/octet-stream`,
    /// and give its type here.
    #[serde(rename = "contentType")]
    content_type: Option<String>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Announcement {
    /// In bytes.
    #[schema(format = "uint64")]
    size: u64,
    name: Option<String>,
    content_type: Option<String>,
}

/// All is null where the connector takes a file of any size in the request itself.
#[derive(Default, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Upload {
    /// PUT the file here, without the API key.
    url: Option<String>,
    /// Then attach it with this as `upload`.
    upload: Option<String>,
    expires_at: Option<String>,
}

/// Attach a file
///
/// The body is the file, and `Content-Type` its type. It is a write like any other, and needs no precondition. The same
/// id with the same bytes changes nothing, and with other bytes gets 422. Needs `write`.
#[utoipa::path(
    put, path = "/v1/tasks/{link}/{orgId}/{taskId}/attachments/{id}", operation_id = "putFile",
    params(TaskPath, FilePath, AttachQuery, WriteHeaders),
    request_body(content(("*/*"))),
    responses((
        status = 202, description = "It is stored, and on its way to the peer", body = Operation,
        headers(("Location" = String), ("ETag" = String), ("Idempotent-Replayed" = bool)),
    )),
)]
pub async fn attach(
    Writer(caller): Writer,
    State(connector): Shared,
    InPath(path): InPath<TaskPath>,
    InPath(file): InPath<FilePath>,
    InQuery(query): InQuery<AttachQuery>,
    request: Request,
) -> Result<Response, Problem> {
    let (mut head, body) = request.into_parts();
    // A client means the file by this, which is never replaced. A write would take it to be about the task.
    head.headers.remove(IF_NONE_MATCH);
    let (task, files) = open(&connector, &path).await?;
    let (id, limit) = (file.new_id()?, files.rules.max_file);
    let bytes = read_body(body, limit as usize).await.map_err(|problem| match problem.status {
        StatusCode::PAYLOAD_TOO_LARGE => WriteRefusal::File(FileRefusal::TooLarge(limit)).into(),
        _ => problem,
    })?;
    let bytes = match &query.upload {
        Some(_) if !bytes.is_empty() => {
            return Err(Problem::bad_request("invalid_body", "with `upload`, send no body"));
        }
        Some(upload) => uploaded(&task, upload).await?,
        None => bytes,
    };
    let content_type = header(&head.headers, "content-type");
    if content_type.as_ref().is_some_and(|it| it.to_ascii_lowercase().starts_with("multipart/form-data")) {
        let detail = "the body is the file itself, and not a form: with curl, use --data-binary @FILE";
        return Err(Problem::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, "unsupported_media_type", detail));
    }
    if head.extensions.get::<BodyMayBeAltered>().is_some() {
        let detail = "the gateway reads a body of this type as UTF-8, and may have altered the file: send it with \
                      `Content-Type: application/octet-stream`, and give its own type as `?contentType=`";
        return Err(Problem::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, "unsupported_media_type", detail));
    }
    let content_type = query.content_type.or(content_type);
    let attach = Attach::new(&task, id, query.name.as_deref(), content_type.as_deref(), bytes).await?;
    accept(&connector, &head, request_for(&connector, caller, &path, &head, Edit::Attach(attach.into()))?).await
}

/// Begin the upload of a large file
///
/// On AWS a request holds about 4 MB. This makes the checks of attaching the file, and gives a signed URL that takes
/// exactly that many bytes. An upload that is not attached is removed within two days. Needs `write`.
#[utoipa::path(
    post, path = "/v1/tasks/{link}/{orgId}/{taskId}/attachments/{id}/upload", operation_id = "beginUpload",
    params(TaskPath, FilePath), request_body = Announcement,
    responses((status = 200, description = "Where to send the file", body = Upload)),
)]
pub async fn upload(
    Writer(caller): Writer,
    State(connector): Shared,
    InPath(path): InPath<TaskPath>,
    InPath(file): InPath<FilePath>,
    request: Request,
) -> Result<Json<Upload>, Problem> {
    let (head, body) = request.into_parts();
    let Announcement { size, name, content_type } = arguments(body).await?;
    let (mut task, files) = open(&connector, &path).await?;
    let too_large = WriteRefusal::File(FileRefusal::TooLarge(files.rules.max_file));
    let expected = u32::try_from(size).ok().filter(|_| size <= files.rules.max_file).ok_or(too_large)?;
    let attach = Attach::new(&task, file.new_id()?, name.as_deref(), content_type.as_deref(), Bytes::new()).await?;
    let write = request_for(&connector, caller, &path, &head, Edit::Attach(attach.expecting(expected).into()))?;
    match write.rehearse(&connector, &mut task).await {
        // Only the bytes can show whether it is the same file again.
        Ok(()) | Err(WriteRefusal::File(FileRefusal::IdTaken)) => {}
        Err(refusal) => return Err(refusal.into()),
    }
    let upload = files::begin_upload(&task, size)?.map(|files::Upload { id, url, expires }| Upload {
        url: Some(url.into()),
        upload: Some(id),
        expires_at: Some(expires.to_string()),
    });
    Ok(Json(upload.unwrap_or_default()))
}

async fn uploaded(task: &OpenTask<'_>, upload: &str) -> Result<Bytes, Problem> {
    let detail = "this task has no such upload: it has expired, or its file has not arrived with the announced size";
    files::uploaded(task, upload).await?.ok_or_else(|| Problem::unprocessable("invalid_upload", detail))
}

impl FilePath {
    fn new_id(&self) -> Result<Id, Problem> {
        self.id.parse().map_err(|error| Problem::bad_request("invalid_id", format!("the attachment's id {error}")))
    }
}
