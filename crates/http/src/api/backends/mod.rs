//! The health of backends, and what an operator does to one as a whole.

pub mod new_tasks;
pub mod records;

use std::collections::BTreeMap;

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use equitri_config::{backend, delivery};
use equitri_engine::backend::{BackendStanding, round_trip, standing};
use equitri_engine::deliver::target;
use equitri_engine::{Connector, names};
use equitri_protocol::delivery::GoneNames;
use equitri_protocol::{Id, Timestamp};
use futures::future::try_join_all;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::api::access::{Operator, Reader};
use crate::api::list::{List, PageQuery};
use crate::api::outlook::Pause;
use crate::api::request::{InPath, InQuery, arguments};
use crate::api::targets::{self, Target};
use crate::{Problem, Shared};

/// Its records are counted up to 1,000 of each sort.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Backend {
    name: String,
    /// `ok`; `failing`, if its latest create, read, update or poll failed, or its poll has stopped; `held`, if its
    /// calls keep failing and only a few are made; `paused`; or `blocked`, if its creates wait because a name is gone.
    health: &'static str,
    paused: bool,
    /// Who has paused it, and when.
    paused_by: Option<Pause>,
    /// `live`; or `shadow`, if its creates are only recorded and it gets no call.
    mode: &'static str,
    #[schema(format = DateTime)]
    failing_since: Option<String>,
    failure: Option<String>,
    /// Why its work waits although nobody has paused it, and the remedy.
    stranded: Option<String>,
    /// The records that are yet to be made or brought in step, and need nobody.
    backlog: usize,
    /// The records that need a person.
    out_of_step: usize,
    /// When the last poll ended.
    #[schema(format = DateTime)]
    last_poll_at: Option<String>,
    /// `none`, without `changed`; `ok`; `failing`; or `stopped`, once none has ended for five minutes beyond its pace.
    poll: &'static str,
    /// How often each open record is read in any case.
    reread_seconds: u64,
    /// With `new_tasks`: a record that is made from then on can start a task.
    #[schema(format = DateTime)]
    new_tasks_since: Option<String>,
    /// Its creates are the deliveries of a target with its name.
    creates: Target,
    /// In the answer to a command: what will come of it.
    effect: Option<&'static str>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct TrialRequest {
    /// A task to make the record from. Made-up values fill the fields that it lacks.
    #[serde(default)]
    #[schema(value_type = Option<Object>)]
    task: Value,
}

#[derive(Serialize, ToSchema)]
pub struct Trial {
    /// Each has a `subject`, which is a request, a field, `comments` or `files`; a `grade`, which is `ok`, `warn` or `fail`; and a `message`.
    #[schema(value_type = Vec<Object>)]
    findings: Vec<equitri_wire::backend::trial::Finding>,
}

/// List the backends, with their health
#[utoipa::path(
    get, path = "/v1/backends", operation_id = "listBackends", params(PageQuery),
    responses((status = 200, description = "By name", body = List<Backend>)),
)]
pub async fn list(
    _: Reader,
    State(connector): Shared,
    InQuery(query): InQuery<PageQuery>,
) -> Result<Json<List<Backend>>, Problem> {
    let all: BTreeMap<Id, _> = connector.config.deliveries.backends().map(|it| (it.0.name.clone(), it)).collect();
    let ((page, next), gone) = (query.by_name(&all)?, names::gone(&connector).await?);
    let views = Vec::from_iter(page.into_iter().map(|declared| view(&connector, *declared, &gone)));
    Ok(Json(List::new(try_join_all(views).await?, next)))
}

/// Stop calling a backend
///
/// Nothing is made, read or updated, and nothing is lost. Needs `operate`.
#[utoipa::path(
    post, path = "/v1/backends/{name}/pause", operation_id = "pauseBackend", params(("name" = String, Path)),
    responses((status = 200, description = "The backend", body = Backend)),
)]
pub async fn pause(
    Operator(caller): Operator,
    State(connector): Shared,
    InPath(name): InPath<String>,
) -> Result<Json<Backend>, Problem> {
    let declared = known(&connector, &name)?;
    target::pause(&connector, declared.0.name.as_str(), &caller.name).await?;
    tracing::info!(target = name, actor = caller.name.as_str(), "a backend was paused");
    after_command(&connector, declared, "It is not called until it is resumed. The changes of both sides wait.").await
}

/// Call a backend again
///
/// Needs `operate`.
#[utoipa::path(
    post, path = "/v1/backends/{name}/resume", operation_id = "resumeBackend", params(("name" = String, Path)),
    responses((status = 200, description = "The backend", body = Backend)),
)]
pub async fn resume(
    Operator(caller): Operator,
    State(connector): Shared,
    InPath(name): InPath<String>,
) -> Result<Json<Backend>, Problem> {
    let declared = known(&connector, &name)?;
    target::resume(&connector, declared.0.name.as_str()).await?;
    tracing::info!(target = name, actor = caller.name.as_str(), "a backend was resumed");
    after_command(&connector, declared, "It is called again. If it was failing, a few calls go first.").await
}

/// Make a round trip with a test record
///
/// It makes one record, at `test_url` if there is one, and reads, finds, updates and lists it. It sends a long text, a
/// comment, a file, and each word of each map. The record stays.
/// This works in shadow mode too. Needs `operate`.
#[utoipa::path(
    post, path = "/v1/backends/{name}/try", operation_id = "tryBackend", params(("name" = String, Path)),
    request_body = Option<TrialRequest>, responses((status = 200, description = "What each step has shown", body = Trial)),
)]
pub async fn trial(
    _: Operator,
    State(connector): Shared,
    InPath(name): InPath<String>,
    body: Body,
) -> Result<Json<Trial>, Problem> {
    let TrialRequest { task } = arguments(body).await?;
    Ok(Json(Trial { findings: round_trip(&connector, known(&connector, &name)?, &task).await }))
}

type Declared<'a> = (&'a delivery::Target, &'a backend::Backend);

fn known<'a>(connector: &'a Connector, name: &str) -> Result<Declared<'a>, Problem> {
    let found = connector.config.deliveries.backend(name);
    found.ok_or_else(|| Problem::not_found("unknown_backend", "the configuration has no backend of that name"))
}

async fn after_command(
    connector: &Connector,
    declared: Declared<'_>,
    effect: &'static str,
) -> Result<Json<Backend>, Problem> {
    Ok(Json(Backend { effect: Some(effect), ..view(connector, declared, &names::gone(connector).await?).await? }))
}

async fn view(connector: &Connector, (target, backend): Declared<'_>, gone: &GoneNames) -> Result<Backend, Problem> {
    let (name, now) = (target.name.as_str(), connector.clock.now());
    let creates = targets::view(connector, name, gone).await?;
    let BackendStanding { health, waiting, differing, poll, new_tasks_since } = standing(connector, name).await?;
    let of_poll = poll.failure.as_ref().map(|(since, cause)| (*since, format!("the poll fails: {cause}")));
    let of_pairs = health.pair_failure().map(|(since, cause)| (since, format!("a read or an update failed: {cause}")));
    let of_creates = health.failure().map(|(since, cause)| (since, format!("a create failed: {cause}")));
    let (failing_since, failure) = of_poll.or(of_pairs).or(of_creates).unzip();
    let has_stopped = poll.has_stopped(now);
    Ok(Backend {
        name: name.to_owned(),
        health: match creates.health {
            "ok" | "failing" if health.are_pairs_failing() => "held",
            "ok" if failure.is_some() || has_stopped => "failing",
            other => other,
        },
        paused: health.is_paused(),
        paused_by: Pause::of(&health),
        mode: if target.shadow { "shadow" } else { "live" },
        failing_since: failing_since.as_ref().map(Timestamp::to_string),
        failure,
        stranded: creates.stranded.clone(),
        backlog: waiting + creates.backlog,
        out_of_step: differing,
        last_poll_at: poll.ended.as_ref().map(Timestamp::to_string),
        poll: match () {
            () if backend.records.changed.is_none() => "none",
            () if has_stopped => "stopped",
            () if poll.failure.is_some() => "failing",
            () => "ok",
        },
        reread_seconds: backend.records.reread.as_secs(),
        new_tasks_since: new_tasks_since.as_ref().map(Timestamp::to_string),
        creates,
        effect: None,
    })
}
