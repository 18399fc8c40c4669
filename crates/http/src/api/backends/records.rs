//! A task's records, field by field, and a person's choice where the two differ.

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use equitri_engine::backend::records::{self, Choice, ChoiceRefusal, FieldView, PairRecord, RecordView};
use equitri_protocol::backend::{Direction, Keep, MemberKind, MemberStanding, MemberView, Standing};
use equitri_protocol::{ShownDifference, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::known;
use crate::api::access::{Filtered, Operator, Reader};
use crate::api::list::{List, PageQuery, paging};
use crate::api::request::{InPath, InQuery, TaskPath, arguments, preconditions, unerased};
use crate::{Problem, Shared};

const MAX_LISTED: usize = 100;

/// A task's record in one backend.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Record {
    backend: String,
    /// The record's id. Null while the task has none.
    reference: Option<String>,
    /// `none`, while the task has no record; `pending`, while something is yet to be read or sent; `in_step`;
    /// `out_of_step`; or `closed`, once the final status is agreed.
    state: &'static str,
    /// When it was last read.
    #[schema(format = DateTime)]
    read_at: Option<String>,
    fields: Vec<RecordField>,
    /// How many comments both sides have. Null unless the backend has `comments`.
    comments: Option<usize>,
    /// The same for files.
    files: Option<usize>,
    /// The comments and files that only one side has. A private one is never among them.
    unpaired: Vec<RecordMember>,
    /// Those of the fields for which the record holds the backend's own form of the task's value, or its default.
    adjustments: Vec<RecordDifference>,
    /// Those that need a person.
    differences: Vec<RecordDifference>,
    /// Send it as `If-Match` with a choice, so that it is for the differences that you have seen.
    etag: String,
    /// In the answer to a choice: what will come of it.
    #[serde(skip_serializing_if = "Option::is_none")]
    effect: Option<&'static str>,
}

#[derive(Serialize, ToSchema)]
pub struct RecordField {
    /// Its place in the task; or `key`; or `computed:` and its place in the record.
    path: String,
    /// Its place in the record.
    at: String,
    /// `both`, `to_backend` or `to_peer`.
    direction: &'static str,
    /// `in_step`, `adjusted`, `pending` or `out_of_step`.
    state: &'static str,
    task: Value,
    /// As it was last read.
    record: Value,
    /// Why it is out of step.
    cause: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct RecordMember {
    /// What a choice calls it, such as `record-file:17`. To keep its side sends it to the other.
    path: String,
    /// `comment` or `file`.
    kind: &'static str,
    /// `task` or `record`.
    side: &'static str,
    /// The start of its words, or its name.
    label: String,
    /// `pending`; `out_of_step`; or `left`, if it was there before the two were paired, or a person has chosen so.
    state: &'static str,
    /// Why it is out of step.
    cause: Option<String>,
}

/// What the task has at one place, beside what the backend has there or has asked for. A long text is cut.
#[derive(Serialize, ToSchema)]
pub struct RecordDifference {
    /// In a task's `out_of_step`.
    #[serde(skip_serializing_if = "Option::is_none")]
    backend: Option<String>,
    /// Empty for trouble with the whole record.
    path: String,
    task: Value,
    record: Value,
    cause: String,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct DifferingRecord {
    link: String,
    org_id: String,
    task_id: String,
    reference: Option<String>,
    differences: Vec<RecordDifference>,
    etag: String,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct RecordChoice {
    /// `task` or `record`.
    #[schema(value_type = String)]
    keep: Keep,
    /// Default: all that differ.
    paths: Option<Vec<String>>,
}

#[derive(Deserialize)]
pub struct BackendPath {
    backend: String,
}

/// Show a task's records
///
/// There is one item for each backend that serves its link.
#[utoipa::path(
    get, path = "/v1/tasks/{link}/{orgId}/{taskId}/records", operation_id = "listRecords", params(TaskPath),
    responses((status = 200, description = "By the backend's name", body = List<Record>)),
)]
pub async fn of_task(
    _: Reader,
    State(connector): Shared,
    InPath(path): InPath<TaskPath>,
) -> Result<Json<List<Record>>, Problem> {
    let views = records::of_task(&mut unerased(path.find(&connector).await?)?).await?;
    Ok(Json(List::new(views.into_iter().map(Record::from), None::<String>)))
}

/// Choose between the task's value and the record's
///
/// `task` sends the task's value to the record. `record` writes the record's to the task, under the caller's name. If
/// either has changed meanwhile, the choice lapses. A comment or a file goes across if its side is kept, and is
/// otherwise left. 409 if nothing differs there, or the other side cannot hold the value; 412 if `If-Match` is given,
/// and is not the record's `etag`. Needs `operate`.
#[utoipa::path(
    post, path = "/v1/tasks/{link}/{orgId}/{taskId}/records/{backend}/resolve", operation_id = "resolveRecord",
    params(TaskPath, ("backend" = String, Path), ("If-Match" = Option<String>, Header)), request_body = RecordChoice,
    responses((status = 200, description = "The record", body = Record)),
)]
pub async fn resolve(
    Operator(caller): Operator,
    State(connector): Shared,
    InPath(path): InPath<TaskPath>,
    InPath(BackendPath { backend }): InPath<BackendPath>,
    headers: HeaderMap,
    body: Body,
) -> Result<Json<Record>, Problem> {
    let (RecordChoice { keep, paths }, declared) = (arguments(body).await?, known(&connector, &backend)?);
    let (task, preconditions) = (unerased(path.find(&connector).await?)?, preconditions(&headers));
    let choice = Choice { keep, paths: paths.as_deref(), actor: caller.name.as_str() };
    let mut task = records::resolve(task, declared, choice, |etag| preconditions.expects(etag)).await?;
    let view = records::of_task(&mut task).await?.into_iter().find(|view| view.backend.name == declared.0.name);
    let is_for_members = paths.is_some_and(|paths| paths.iter().all(|path| MemberView::is_path(path)));
    let effect = Some(match keep {
        _ if is_for_members => "What the kept side has goes to the other. What only the other side has is left there.",
        Keep::Task => "The task's value is sent to the record.",
        Keep::Record if task.record().task.is_finished() => {
            "The task has its final status, so neither is written. The record stays as it is."
        }
        Keep::Record => "The record's value is written to the task.",
    });
    Ok(Json(Record { effect, ..view.ok_or(ChoiceRefusal::NoRecord)?.into() }))
}

/// List a backend's records that are out of step
#[utoipa::path(
    get, path = "/v1/backends/{name}/differences", operation_id = "listDifferences", params(("name" = String, Path), PageQuery),
    responses((status = 200, description = "In no particular order, up to 100 in a page", body = List<DifferingRecord>)),
)]
pub async fn differing(
    Filtered(Reader(caller)): Filtered<Reader>,
    State(connector): Shared,
    InPath(name): InPath<String>,
    InQuery(query): InQuery<PageQuery>,
) -> Result<Json<List<DifferingRecord>>, Problem> {
    let paging = paging(query.order, query.cursor, query.limit.at_most(MAX_LISTED));
    let mut page = records::differing(&connector, known(&connector, &name)?.0, &paging).await?;
    page.items.retain(|record| caller.reach.includes(record.task.link.as_str()));
    Ok(Json(List::of(page, |PairRecord { task, pair, .. }| DifferingRecord {
        link: connector.config.link_name(&task.link).to_string(),
        org_id: task.org_id.to_string(),
        task_id: task.task_id.to_string(),
        reference: pair.reference().map(str::to_owned),
        differences: pair.differences().into_iter().map(RecordDifference::from).collect(),
        etag: pair.etag(),
    })))
}

impl From<RecordView<'_>> for Record {
    fn from(RecordView { backend, pair, is_marked, fields }: RecordView) -> Self {
        let adjusted = fields.iter().filter(|it| it.standing == Standing::Adjusted).map(|it| {
            let cause =
                if it.task.is_null() { "the backend's default" } else { "the backend's form of the task's value" };
            ShownDifference::new(&it.field.name(), &it.task, it.record.as_ref().unwrap_or(&Value::Null), cause).into()
        });
        Self {
            backend: backend.name.to_string(),
            reference: pair.reference().map(str::to_owned),
            state: match () {
                () if pair.differs() => "out_of_step",
                () if pair.reference().is_none() || pair.is_candidate() => "none",
                () if is_marked || pair.is_unfinished() || fields.iter().any(|it| it.standing == Standing::Pending) => {
                    "pending"
                }
                () if pair.is_closed() => "closed",
                () => "in_step",
            },
            read_at: pair.read_at().as_ref().map(Timestamp::to_string),
            adjustments: adjusted.collect(),
            differences: pair.differences().into_iter().map(RecordDifference::from).collect(),
            fields: fields.into_iter().map(RecordField::from).collect(),
            comments: pair.paired_members(MemberKind::Comment),
            files: pair.paired_members(MemberKind::File),
            unpaired: pair.unpaired_members().map(RecordMember::from).collect(),
            etag: pair.etag(),
            effect: None,
        }
    }
}

impl From<FieldView<'_>> for RecordField {
    fn from(FieldView { field, task, record, standing }: FieldView) -> Self {
        let (state, cause) = match standing {
            Standing::InStep => ("in_step", None),
            Standing::Adjusted => ("adjusted", None),
            Standing::Pending => ("pending", None),
            Standing::OutOfStep { cause } => ("out_of_step", Some(cause)),
        };
        let direction = match field.direction {
            Direction::Both => "both",
            Direction::ToBackend | Direction::Create => "to_backend",
            Direction::ToPeer => "to_peer",
        };
        Self {
            path: field.name(),
            at: field.at.to_string(),
            direction,
            state,
            task,
            record: record.unwrap_or_default(),
            cause,
        }
    }
}

impl From<MemberView> for RecordMember {
    fn from(MemberView { path, kind, side, label, standing }: MemberView) -> Self {
        let (state, cause) = match standing {
            MemberStanding::Pending => ("pending", None),
            MemberStanding::Left => ("left", None),
            MemberStanding::OutOfStep { cause } => ("out_of_step", Some(cause)),
        };
        Self { path, kind: kind.as_str(), side: side.into(), label, state, cause }
    }
}

impl From<ShownDifference> for RecordDifference {
    fn from(ShownDifference { backend, path, task, record, cause }: ShownDifference) -> Self {
        Self { backend, path, task, record, cause }
    }
}

impl From<ChoiceRefusal> for Problem {
    fn from(refusal: ChoiceRefusal) -> Self {
        match refusal {
            ChoiceRefusal::Store(error) => error.into(),
            ChoiceRefusal::NoRecord => Self::not_found("unknown_record", refusal),
            ChoiceRefusal::MovedOn => Self::new(StatusCode::PRECONDITION_FAILED, "precondition_failed", refusal),
            ChoiceRefusal::Unfit(_) => Self::new(StatusCode::CONFLICT, "unfit_value", refusal),
            ChoiceRefusal::NoDifference => Self::new(StatusCode::CONFLICT, "not_out_of_step", refusal),
        }
    }
}
