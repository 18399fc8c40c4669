//! Every message, decision and version of a task.

use axum::Json;
use axum::extract::State;
use equitri_protocol::{Count, DocumentRef, Entry, EntryKind};
use serde::Serialize;
use utoipa::ToSchema;

use crate::api::access::Reader;
use crate::api::list::{List, PageQuery};
use crate::api::request::{InPath, InQuery, TaskPath};
use crate::{Problem, Shared};

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct HistoryEntry {
    #[schema(format = DateTime)]
    at: String,
    /// A message: `indication_received`, `indication_sent`, `fetch_received`, `fetch_sent`, `sync_received` or
    /// `sync_sent`. A decision: `offered`, `version_stored`, `file_stored`, `operation_ended`, `attention_raised`,
    /// `attention_cleared` or `record_put_right`. Or a request: `written`, `refreshed`, `resent`, `released`,
    /// `dismissed`, `noted`, `file_retried`, `record_resolved`, `adopted` or `erased`.
    #[schema(value_type = String)]
    kind: EntryKind,
    /// The name of an API key, `peer`, or `connector`.
    actor: String,
    update_count: Option<u32>,
    operation_id: Option<String>,
    detail: Option<String>,
    /// A call failed, a version was refused, or a write did not take.
    failed: bool,
    /// Names a document under `versions/`.
    version: Option<String>,
    /// Names the document that `version` was made from, so their difference is what this entry changed. Null if the
    /// entry `creates` the task, and in entries that the first release wrote.
    previous_version: Option<String>,
    /// There was no document before `version`.
    creates: bool,
    test: bool,
    correlation_id: Option<String>,
    request_id: Option<String>,
    request_time: Option<String>,
}

/// Read a task's history
#[utoipa::path(
    get, path = "/v1/tasks/{link}/{orgId}/{taskId}/history", operation_id = "getHistory", params(TaskPath, PageQuery),
    responses((status = 200, description = "In the order in which it happened", body = List<HistoryEntry>)),
)]
pub async fn history(
    _: Reader,
    State(connector): Shared,
    InPath(path): InPath<TaskPath>,
    InQuery(query): InQuery<PageQuery>,
) -> Result<Json<List<HistoryEntry>>, Problem> {
    Ok(Json(List::of(path.find(&connector).await?.history(&query.paging()).await?, Into::into)))
}

impl From<Entry<DocumentRef>> for HistoryEntry {
    fn from(entry: Entry<DocumentRef>) -> Self {
        let Entry { at, kind, actor, count, operation, detail, failed, trace, document, previous, creates } = entry;
        let name = |reference: DocumentRef| reference.as_str().to_owned();
        let party = match kind {
            EntryKind::IndicationReceived | EntryKind::FetchReceived | EntryKind::SyncReceived => "peer",
            _ => "connector",
        };
        Self {
            at: at.to_string(),
            kind,
            actor: actor.unwrap_or_else(|| party.to_owned()),
            update_count: count.map(Count::get),
            operation_id: operation.map(|id| id.to_string()),
            detail,
            failed,
            version: document.map(name),
            previous_version: previous.map(name),
            creates,
            test: trace.test,
            correlation_id: trace.correlation_id,
            request_id: trace.request_id,
            request_time: trace.request_time,
        }
    }
}
