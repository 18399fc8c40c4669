//! How tasks stand: one, or a list.

use axum::Json;
use axum::extract::State;
use equitri_protocol::{Count, Timestamp};
use equitri_store::tasks::{AttentionFilter, TaskFilter, TaskRecord};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::api::access::Reader;
use crate::api::list::{Direction, Limit, List, cursor};
use crate::api::request::{InPath, InQuery, TaskPath};
use crate::{Problem, Shared};

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct TaskStatus {
    link: String,
    org_id: String,
    task_id: String,
    /// `in_sync`, `sending`, `receiving` or `halted`.
    state: &'static str,
    /// When it last left or reached `in_sync`.
    #[schema(format = DateTime)]
    state_since: String,
    /// The count of the master's latest version that we know of.
    update_count: Option<u32>,
    /// The task's own status.
    status: Option<String>,
    task_type: Option<String>,
    /// When the document last changed.
    #[schema(format = DateTime)]
    changed_at: String,
    pending_operations: usize,
    test: bool,
    attention: Vec<Attention>,
}

/// A reason why the task needs a person.
#[derive(Serialize, ToSchema)]
pub struct Attention {
    /// `invalid_task`, `refused`, `overruled`, `loop_limit`, `test_mismatch`, `unanswered`, `fetch_failing` or
    /// `delivery_failed`.
    code: &'static str,
    /// What happened in this case.
    message: String,
    #[schema(format = DateTime)]
    since: String,
    /// What the code means.
    cause: &'static str,
    remedy: &'static str,
}

#[derive(Deserialize, IntoParams)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Filters {
    link: Option<String>,
    /// `in_sync`, `sending`, `receiving` or `halted`.
    #[param(value_type = Option<String>)]
    state: Option<equitri_protocol::State>,
    /// `true`, `false` or one code.
    attention: Option<String>,
    /// A date or a time, inclusive. One without a zone is in UTC.
    changed_since: Option<String>,
    /// A part of `orgId/taskId`, in any letter case.
    search: Option<String>,
    /// 100 by default, and never more than 500.
    #[serde(default)]
    #[param(value_type = Option<u32>, minimum = 1)]
    limit: Limit,
    /// The `next` of the page before.
    cursor: Option<String>,
    /// Which come first.
    #[serde(default)]
    #[param(inline)]
    order: Direction,
}

/// Show how a task stands
///
/// This works too for a task that was announced but never stored.
#[utoipa::path(
    get, path = "/v1/tasks/{link}/{orgId}/{taskId}/status", operation_id = "getStatus", params(TaskPath),
    responses((status = 200, description = "Its status", body = TaskStatus)),
)]
pub async fn one(
    _: Reader,
    State(connector): Shared,
    InPath(path): InPath<TaskPath>,
) -> Result<Json<TaskStatus>, Problem> {
    Ok(Json(path.find(&connector).await?.record().into()))
}

/// List tasks
///
/// They are ordered by their last change; or, when the filters ask for unfinished ones, by when they became so.
/// The list can lag a moment behind a write.
#[utoipa::path(
    get, path = "/v1/tasks", operation_id = "listTasks", params(Filters),
    responses((status = 200, description = "Their statuses", body = List<TaskStatus>)),
)]
pub async fn list(
    _: Reader,
    State(connector): Shared,
    InQuery(query): InQuery<Filters>,
) -> Result<Json<List<TaskStatus>>, Problem> {
    let links = match &query.link {
        Some(name) => vec![connector.link(name).ok_or_else(Problem::unknown_link)?.name.clone()],
        None => connector.config.links.keys().cloned().collect(),
    };
    let attention = query.attention.as_deref().map(attention_filter).transpose()?;
    let changed_since = query.changed_since.as_deref().map(time).transpose()?;
    let filter = TaskFilter { links, state: query.state, attention, changed_since, search: query.search };
    let page =
        filter.page(&connector.store, query.order.into(), cursor(query.cursor.as_deref())?, query.limit.get()).await?;
    Ok(Json(List::new(page.items.iter().map(|stored| (&stored.value).into()), page.next)))
}

fn attention_filter(text: &str) -> Result<AttentionFilter, Problem> {
    match text.to_ascii_lowercase().as_str() {
        "true" => Ok(AttentionFilter::Any),
        "false" => Ok(AttentionFilter::None),
        code => serde_json::from_value(code.into()).map(AttentionFilter::Code).map_err(|error| {
            Problem::bad_request("invalid_query", format!("attention is true, false or a code: {error}"))
        }),
    }
}

/// The plus of a zone arrives as a space if it was not escaped.
fn time(text: &str) -> Result<Timestamp, Problem> {
    let with_plus = || text.rsplit_once(' ').and_then(|(time, zone)| Timestamp::parse(&format!("{time}+{zone}")));
    let detail = "changedSince must be a date or a time, such as 2026-03-01 or 2026-03-01T10:00:00Z";
    Timestamp::parse(text).or_else(with_plus).ok_or_else(|| Problem::bad_request("invalid_query", detail))
}

impl From<&TaskRecord> for TaskStatus {
    fn from(TaskRecord { key, task, .. }: &TaskRecord) -> Self {
        let summary = task.summary();
        let attention = |attention: &equitri_protocol::Attention| Attention {
            code: attention.code.as_str(),
            message: attention.message.clone(),
            since: attention.since.to_string(),
            cause: attention.code.cause(),
            remedy: attention.code.remedy(),
        };
        Self {
            link: key.link.to_string(),
            org_id: key.org_id.to_string(),
            task_id: key.task_id.to_string(),
            state: summary.state.as_str(),
            state_since: summary.state_since.to_string(),
            update_count: task.count().map(Count::get),
            status: summary.status.clone(),
            task_type: summary.task_type.clone(),
            changed_at: summary.changed_at.to_string(),
            pending_operations: summary.pending_operations,
            test: task.is_test(),
            attention: task.attention().iter().map(attention).collect(),
        }
    }
}
