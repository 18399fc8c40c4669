//! Starting jobs, and following them.

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::http::StatusCode;
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use axum::response::IntoResponse;
use equitri_config::delivery::Target;
use equitri_engine::jobs::adoption_file::{MAX_FILE_BYTES, RowFault, write_failures};
use equitri_engine::jobs::{self, JobRefusal};
use equitri_engine::{Connector, MAX_COUNTED};
use equitri_protocol::TaskKey;
use equitri_protocol::job::{self, JobCounts, JobId, JobKind, JobState};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::api::access::{Filtered, Operator, Reader};
use crate::api::list::{List, PageQuery, paging};
use crate::api::outlook::OfferedCommand;
use crate::api::request::{InPath, InQuery};
use crate::problem::FaultyRow;
use crate::{Problem, Shared, read_body};

/// With these two, the largest page fits in a function's answer, and its records in the function's memory.
const MAX_LISTED: usize = 100;
const ROWS_IN_A_LIST: usize = 10;

type Started = Result<(StatusCode, Json<Job>), Problem>;

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Job {
    id: String,
    /// `adopt`, `backfill` or `index`; or `reread`, which has a backend's records read after a change of its settings.
    #[schema(value_type = String)]
    kind: JobKind,
    /// `running`; `completed`; `failed`, if a row has or it could not go on; or `cancelled`.
    #[schema(value_type = String)]
    state: JobState,
    /// Null for an index.
    target: Option<String>,
    /// For an index.
    link: Option<String>,
    /// It changes nothing, and counts what it would do.
    dry_run: bool,
    /// The name of an API key, or `connector`.
    actor: String,
    #[schema(format = DateTime)]
    created_at: String,
    #[schema(format = DateTime)]
    ended_at: Option<String>,
    counts: Counts,
    /// The counts, in a sentence.
    summary: String,
    /// Why it waits, or has stopped before its end.
    reason: Option<String>,
    /// The first 1,000 rows that failed; in a list, the first 10.
    failures: Vec<Failure>,
    /// The first 1,000 tasks that it has changed, or would; in a list, the first 10.
    tasks: Vec<TouchedTask>,
    /// Of `cancel` and `run`, those that would be accepted now.
    commands: Vec<OfferedCommand>,
}

/// Of the rows of an adoption, or else of stored tasks.
#[derive(Serialize, ToSchema)]
pub struct Counts {
    /// Known for an adoption only.
    total: Option<usize>,
    /// The sum of the next three.
    done: usize,
    /// Adopted, sent or indexed by this job.
    changed: usize,
    /// They needed nothing.
    unchanged: usize,
    failed: usize,
    /// In the dry run of an adoption by a backend: the rows whose records would be out of step.
    differing: usize,
    /// Orders that the target has, and that it has put on record or would. They stay if it is cancelled.
    recorded: usize,
    /// Tasks that get a new order through it, or would.
    made: usize,
    /// Tasks that a target in shadow mode is only shown, or would be.
    shown: usize,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Failure {
    /// As a spreadsheet numbers it. Null if the job has no file.
    row: Option<usize>,
    link: String,
    org_id: String,
    task_id: String,
    cause: String,
    /// The order that the row names.
    reference: Option<String>,
    /// The delivery by which that order was on record for a task that does not exist. It can be withdrawn.
    stray_delivery_id: Option<String>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct TouchedTask {
    link: String,
    org_id: String,
    task_id: String,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
#[into_params(parameter_in = Query)]
pub struct JobOptions {
    /// Only count what it would do.
    #[serde(default)]
    dry_run: bool,
}

/// List jobs
#[utoipa::path(
    get, path = "/v1/jobs", operation_id = "listJobs", params(PageQuery),
    responses((status = 200, description = "By their start, up to 100 in a page", body = List<Job>)),
)]
pub async fn list(
    Filtered(Reader(caller)): Filtered<Reader>,
    State(connector): Shared,
    InQuery(query): InQuery<PageQuery>,
) -> Result<Json<List<Job>>, Problem> {
    let paging = paging(query.order, query.cursor, query.limit.at_most(MAX_LISTED));
    let page = jobs::list(&connector, &caller.reach, &paging).await?;
    Ok(Json(List::of(page, |job| Job::new(job, ROWS_IN_A_LIST))))
}

/// Read a job, with the rows that failed
#[utoipa::path(
    get, path = "/v1/jobs/{id}", operation_id = "getJob", params(("id" = String, Path)),
    responses((status = 200, description = "The job", body = Job)),
)]
pub async fn one(
    Filtered(Reader(caller)): Filtered<Reader>,
    State(connector): Shared,
    InPath(id): InPath<String>,
) -> Result<Json<Job>, Problem> {
    Ok(Json(jobs::find(&connector, &parse(&id)?, &caller.reach).await?.into()))
}

/// Stop a job
///
/// What it has done stays. 409 if it has ended, is an index, or is an adoption that is still recording its orders.
/// Needs `operate`.
#[utoipa::path(
    post, path = "/v1/jobs/{id}/cancel", operation_id = "cancelJob", params(("id" = String, Path)),
    responses((status = 200, description = "The job", body = Job)),
)]
pub async fn cancel(
    Operator(caller): Operator,
    State(connector): Shared,
    InPath(id): InPath<String>,
) -> Result<Json<Job>, Problem> {
    Ok(Json(jobs::cancel(&connector, &parse(&id)?, caller.name.as_str()).await?.into()))
}

/// Run a dry run for real
///
/// It starts the same adoption or backfill. 409 unless the dry run has come to its end. Needs `operate`.
#[utoipa::path(
    post, path = "/v1/jobs/{id}/run", operation_id = "runJob", params(("id" = String, Path)),
    responses((status = 202, description = "The new job", body = Job)),
)]
pub async fn run(Operator(caller): Operator, State(connector): Shared, InPath(id): InPath<String>) -> Started {
    Ok((StatusCode::ACCEPTED, Json(jobs::run_for_real(&connector, &parse(&id)?, caller.name.as_str()).await?.into())))
}

/// Download the rows that failed
///
/// It has the first 1,000, with the columns of an adoption, so that the corrected file can be adopted.
#[utoipa::path(
    get, path = "/v1/jobs/{id}/failures", operation_id = "getJobFailures", params(("id" = String, Path)),
    responses((status = 200, description = "The rows, each with its cause", body = String, content_type = "text/csv")),
)]
pub async fn failures(
    Filtered(Reader(caller)): Filtered<Reader>,
    State(connector): Shared,
    InPath(id): InPath<String>,
) -> Result<impl IntoResponse, Problem> {
    let job = jobs::find(&connector, &parse(&id)?, &caller.reach).await?;
    let headers =
        [(CONTENT_TYPE, "text/csv; charset=utf-8"), (CONTENT_DISPOSITION, "attachment; filename=failed-rows.csv")];
    Ok((headers, write_failures(&job.failures)))
}

/// Adopt tasks, with the orders that the target has for them
///
/// The body is a CSV file of up to 4 MB and 50,000 rows, with the columns `link`, `orgId`, `taskId` and `reference`.
/// From the answer on, the target makes none of those orders. 422 names each row that is ambiguous, and then nothing
/// is done. While the same file is being adopted, the answer is that job. Needs `operate`.
#[utoipa::path(
    post, path = "/v1/targets/{name}/adopt", operation_id = "adoptTasks", params(("name" = String, Path), JobOptions),
    request_body(content = String, content_type = "text/csv"),
    responses((status = 202, description = "The job", body = Job)),
)]
pub async fn adopt(
    Operator(caller): Operator,
    State(connector): Shared,
    InPath(name): InPath<String>,
    InQuery(options): InQuery<JobOptions>,
    body: Body,
) -> Started {
    let file = read_body(body, MAX_FILE_BYTES).await?;
    let job = jobs::adopt(&connector, target(&connector, &name)?, &file, options.dry_run, caller.name.as_str()).await?;
    Ok((StatusCode::ACCEPTED, Json(job.into())))
}

/// Send a target the open tasks that it has not had
///
/// While the same backfill runs, the answer is that job. Needs `operate`.
#[utoipa::path(
    post, path = "/v1/targets/{name}/backfill", operation_id = "backfillTarget", params(("name" = String, Path), JobOptions),
    responses((status = 202, description = "The job", body = Job)),
)]
pub async fn backfill(
    Operator(caller): Operator,
    State(connector): Shared,
    InPath(name): InPath<String>,
    InQuery(options): InQuery<JobOptions>,
) -> Started {
    let job = jobs::backfill(&connector, target(&connector, &name)?, options.dry_run, caller.name.as_str()).await?;
    Ok((StatusCode::ACCEPTED, Json(job.into())))
}

fn target<'a>(connector: &'a Connector, name: &str) -> Result<&'a Target, Problem> {
    connector.config.deliveries.target(name).ok_or_else(Problem::unknown_target)
}

fn parse(id: &str) -> Result<JobId, JobRefusal> {
    JobId::parse(id).ok_or(JobRefusal::Missing)
}

impl Job {
    fn new(job: job::Job, most_rows: usize) -> Self {
        let JobCounts { changed, unchanged, failed, differing, recorded, made, shown } = job.counts;
        let subject = |is_its_kind: bool| is_its_kind.then(|| job.subject.to_string());
        let failures = job.failures.iter().take(most_rows).map(|failure| Failure {
            row: failure.row,
            link: failure.task.link.to_string(),
            org_id: failure.task.org_id.to_string(),
            task_id: failure.task.task_id.to_string(),
            cause: failure.cause.clone(),
            reference: failure.reference.clone(),
            stray_delivery_id: failure.stray.as_ref().map(ToString::to_string),
        });
        Self {
            id: job.id.to_string(),
            kind: job.kind,
            state: job.state,
            target: subject(job.kind != JobKind::Index),
            link: subject(job.kind == JobKind::Index),
            dry_run: job.dry_run,
            created_at: job.created.to_string(),
            ended_at: job.ended.map(|time| time.to_string()),
            counts: Counts {
                total: job.rows,
                done: changed + unchanged + failed,
                changed,
                unchanged,
                failed,
                differing,
                recorded,
                made,
                shown,
            },
            summary: job.summary(),
            failures: failures.collect(),
            tasks: job.touched.iter().take(most_rows).map(TouchedTask::from).collect(),
            commands: OfferedCommand::among([("cancel", job.cancel_effect()), ("run", job.run_effect())]),
            actor: job.actor,
            reason: job.reason,
        }
    }
}

pub fn faulty_rows(faults: &[RowFault]) -> Vec<FaultyRow> {
    let row = |fault: &RowFault| Some(FaultyRow { row: fault.row?, problem: fault.problem.clone() });
    faults.iter().filter_map(row).take(MAX_COUNTED).collect()
}

impl From<&TaskKey> for TouchedTask {
    fn from(task: &TaskKey) -> Self {
        Self { link: task.link.to_string(), org_id: task.org_id.to_string(), task_id: task.task_id.to_string() }
    }
}

impl From<job::Job> for Job {
    fn from(job: job::Job) -> Self {
        Self::new(job, usize::MAX)
    }
}

impl From<JobRefusal> for Problem {
    fn from(refusal: JobRefusal) -> Self {
        match refusal {
            JobRefusal::Store(error) => error.into(),
            JobRefusal::Missing => Self::not_found("unknown_job", refusal),
            JobRefusal::CannotCancel(_) => Self::new(StatusCode::CONFLICT, "cannot_cancel", refusal),
            JobRefusal::UnfitTarget(_) => Self::unprocessable("unfit_target", refusal),
            JobRefusal::CannotRun => Self::new(StatusCode::CONFLICT, "cannot_run", refusal),
            JobRefusal::File(ref faults) => {
                Self { rows: faulty_rows(&faults.0), ..Self::unprocessable("invalid_adoption_file", &refusal) }
            }
        }
    }
}
