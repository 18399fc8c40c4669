//! The health of targets, and what an operator does to one as a whole.

use std::collections::BTreeMap;

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use equitri_engine::deliver::target::{self, TargetBacklog, TargetStanding};
use equitri_engine::jobs::adoption_file::MAX_FILE_BYTES;
use equitri_engine::{Connector, desk, names, restore};
use equitri_protocol::delivery::{GoneNames, Kind};
use equitri_protocol::{Id, Timestamp};
use futures::future::try_join_all;
use serde::Serialize;
use utoipa::ToSchema;

use crate::api::access::{Operator, Reader};
use crate::api::health::UNSETTLED;
use crate::api::jobs::faulty_rows;
use crate::api::list::{List, PageQuery};
use crate::api::outlook::Pause;
use crate::api::request::{InPath, InQuery};
use crate::problem::FaultyRow;
use crate::{Problem, Shared, read_body};

pub(super) const CLOCK_BEHIND: &str = "Work is stored with a time that has not come yet, so the clock has gone back. \
    What was waiting then waits longer by as much. Check the machine's clock.";

const ORDERS_FAIL: &str = "It answers harmless requests, and yet two more orders have ended in doubt. So no further \
    order is tried until a person resumes it: mend it first.";
const ADOPTING: &str = "An adoption is recording the orders that it has. It is called again as soon as that is done.";

/// Its deliveries are counted up to 1,000 of each sort.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Target {
    name: String,
    /// That of its deliveries: `action`, `notice`, `callback` or `bus`.
    #[schema(value_type = String)]
    kind: Kind,
    /// `ok`; `failing`, if its latest call failed or was rejected; `held`, if it has failed for five tasks in a row
    /// and is only probed; `paused`; `blocked`, if its actions wait because a name is gone; or `gone`, if it has left
    /// the configuration and is neither under `formerly` nor `retired`.
    pub(super) health: &'static str,
    paused: bool,
    /// Who has paused it, and when.
    paused_by: Option<Pause>,
    /// `live`; or `shadow`, if its requests are only recorded.
    mode: &'static str,
    /// Whether `backfill` can send it tasks.
    takes_tasks: bool,
    /// Since when no call has succeeded.
    #[schema(format = DateTime)]
    failing_since: Option<String>,
    /// Why the latest of those calls failed.
    failure: Option<String>,
    /// Why its work waits although nobody has paused it, and the remedy.
    pub(super) stranded: Option<String>,
    #[schema(format = DateTime)]
    held_since: Option<String>,
    #[schema(format = DateTime)]
    next_probe_at: Option<String>,
    /// Unfinished deliveries that need nobody.
    pub(super) backlog: usize,
    /// Deliveries that need a person: the sum of the next three.
    attention: usize,
    unknown: usize,
    rejected: usize,
    exhausted: usize,
    /// The time of the oldest event that has not been delivered.
    #[schema(format = DateTime)]
    oldest_at: Option<String>,
    /// In the answer to a command: what will come of it.
    effect: Option<&'static str>,
}

#[derive(Serialize, ToSchema)]
pub struct Retried {
    retried: usize,
    /// There were more than 1,000: ask again.
    more: bool,
    /// Those that stay as they were.
    failures: Vec<NotRetried>,
}

#[derive(Serialize, ToSchema)]
pub struct NotRetried {
    id: String,
    detail: String,
}

/// List the targets, with their health
///
/// `bus` and `callbacks` are among them, where they are configured, and so are names that are `gone`. Backends have a
/// list of their own, and every other route here takes their names too.
#[utoipa::path(
    get, path = "/v1/targets", operation_id = "listTargets", params(PageQuery),
    responses((status = 200, description = "By name", body = List<Target>)),
)]
pub async fn list(
    _: Reader,
    State(connector): Shared,
    InQuery(query): InQuery<PageQuery>,
) -> Result<Json<List<Target>>, Problem> {
    let gone = names::gone(&connector).await?;
    let deliveries = &connector.config.deliveries;
    let names = deliveries
        .names
        .in_use
        .keys()
        .filter(|name| deliveries.backend(name).is_none())
        .chain(gone.targets.iter().map(|it| &it.name));
    let names: BTreeMap<Id, &String> = names.filter_map(|name| Some((name.parse().ok()?, name))).collect();
    let (page, next) = query.by_name(&names)?;
    let views: Vec<_> = page.into_iter().map(|name| view(&connector, name, &gone)).collect();
    Ok(Json(List::new(try_join_all(views).await?, next)))
}

/// Stop calling a target
///
/// Its deliveries wait, and use up no attempts. Needs `operate`.
#[utoipa::path(
    post, path = "/v1/targets/{name}/pause", operation_id = "pauseTarget", params(("name" = String, Path)),
    responses((status = 200, description = "The target", body = Target)),
)]
pub async fn pause(
    Operator(caller): Operator,
    State(connector): Shared,
    InPath(name): InPath<String>,
) -> Result<Json<Target>, Problem> {
    let name = known(&connector, &name)?;
    target::pause(&connector, name, &caller.name).await?;
    tracing::info!(target = name, actor = caller.name.as_str(), "a target was paused");
    let effect = Some("It is not called until it is resumed. Its deliveries wait, and use up no attempts.");
    Ok(Json(Target { effect, ..view(&connector, name, &names::gone(&connector).await?).await? }))
}

/// Call a target again
///
/// One that was failing gets one probe at once, and the rest of its backlog when that has passed. Needs `operate`.
#[utoipa::path(
    post, path = "/v1/targets/{name}/resume", operation_id = "resumeTarget", params(("name" = String, Path)),
    responses((status = 200, description = "The target", body = Target)),
)]
pub async fn resume(
    Operator(caller): Operator,
    State(connector): Shared,
    InPath(name): InPath<String>,
) -> Result<Json<Target>, Problem> {
    let name = known(&connector, &name)?;
    let effect = Some(if target::resume(&connector, name).await? {
        "It is called again, as each delivery falls due."
    } else {
        "It was failing, so one delivery probes it now. The rest wait until a probe has passed."
    });
    tracing::info!(target = name, actor = caller.name.as_str(), "a target was resumed");
    Ok(Json(Target { effect, ..view(&connector, name, &names::gone(&connector).await?).await? }))
}

/// Retry a target's rejected and exhausted deliveries
///
/// Each task's keep their order. No unknown outcome is touched. Needs `operate`.
#[utoipa::path(
    post, path = "/v1/targets/{name}/retry", operation_id = "retryTarget", params(("name" = String, Path)),
    responses((status = 200, description = "How many, the oldest first", body = Retried)),
)]
pub async fn retry(
    Operator(caller): Operator,
    State(connector): Shared,
    InPath(name): InPath<String>,
) -> Result<Json<Retried>, Problem> {
    let retried = target::retry(&connector, known(&connector, &name)?, caller.name.as_str()).await?;
    let failures = retried.failures.into_iter().map(|(id, detail)| NotRetried { id: id.to_string(), detail }).collect();
    Ok(Json(Retried { retried: retried.count, more: retried.more, failures }))
}

#[derive(Serialize, ToSchema)]
pub struct Resolved {
    /// The unknown orders that now count as completed: up to 500 at a time.
    resolved: usize,
    /// Those that are still unknown.
    left: usize,
    /// The rows that name no order which was unknown.
    unused: usize,
    /// The first 20 of those.
    unmatched: Vec<FaultyRow>,
    /// The rows whose orders stay unknown.
    failures: Vec<FaultyRow>,
}

/// Resolve a target's unknown orders by a list of those that it has
///
/// Each row of the CSV has an order's key or its task's id, and then the reference. With further columns, a header must
/// name `reference`, and `key` or `taskId`. An order that the list lacks stays unknown. 422 names each row that is
/// ambiguous, and then nothing is done. Needs `operate`.
#[utoipa::path(
    post, path = "/v1/targets/{name}/resolve", operation_id = "resolveTarget", params(("name" = String, Path)),
    request_body(content = String, content_type = "text/csv"),
    responses((status = 200, description = "How many", body = Resolved)),
)]
pub async fn resolve(
    Operator(caller): Operator,
    State(connector): Shared,
    InPath(name): InPath<String>,
    body: Body,
) -> Result<Json<Resolved>, Problem> {
    let target = connector.config.deliveries.target(&name).ok_or_else(Problem::unknown_target)?;
    let list = read_body(body, MAX_FILE_BYTES).await?;
    let desk::Resolved { resolved, left, unused, unmatched, failures } =
        desk::resolve_by_list(&connector, target, &list, &caller.name).await?;
    Ok(Json(Resolved { resolved, left, unused, unmatched: faulty_rows(&unmatched), failures: faulty_rows(&failures) }))
}

fn known<'a>(connector: &'a Connector, name: &str) -> Result<&'a str, Problem> {
    connector.config.deliveries.names.current(name).ok_or_else(Problem::unknown_target)
}

pub(super) async fn view(connector: &Connector, name: &str, gone: &GoneNames) -> Result<Target, Problem> {
    let TargetStanding { kind, health, backlog, is_ahead_of_clock } = target::standing(connector, name).await?;
    let TargetBacklog { waiting, unknown, rejected, exhausted, oldest } = backlog;
    let text = |time: Timestamp| time.to_string();
    let left = gone.targets.iter().find(|gone| gone.name == name).map(|gone| gone.explain("target"));
    let was_action = left.is_some() && names::register(connector).await?.was_action(name);
    let block = block(connector, name, gone);
    let is_restored = kind == Kind::Action && restore::provenance(connector).await?.unsettled().is_some();
    Ok(Target {
        name: name.to_owned(),
        kind: if was_action { Kind::Action } else { kind },
        health: match () {
            () if left.is_some() => "gone",
            () if health.is_paused() => "paused",
            () if block.is_some() => "blocked",
            () if health.held_since().is_some() => "held",
            () if health.failure().is_some() => "failing",
            () => "ok",
        },
        failing_since: health.failure().map(|(since, _)| text(since)),
        failure: health.failure().map(|(_, cause)| cause.to_owned()),
        stranded: left
            .or(block)
            .or_else(|| health.has_used_its_trials().then(|| ORDERS_FAIL.to_owned()))
            .or_else(|| is_restored.then(|| UNSETTLED.to_owned()))
            .or_else(|| health.is_adopting().then(|| ADOPTING.to_owned()))
            .or_else(|| is_ahead_of_clock.then(|| CLOCK_BEHIND.to_owned())),
        effect: None,
        paused: health.is_paused(),
        paused_by: Pause::of(&health),
        mode: if connector.config.deliveries.is_shadow(name) { "shadow" } else { "live" },
        takes_tasks: connector.config.deliveries.target(name).is_some_and(|target| target.subscription.takes_tasks()),
        held_since: health.held_since().map(text),
        next_probe_at: health.next_probe().map(text),
        backlog: waiting,
        attention: unknown + rejected + exhausted,
        unknown,
        rejected,
        exhausted,
        oldest_at: oldest.map(text),
    })
}

/// Why the target's actions wait: all of them, or those of one link.
fn block(connector: &Connector, name: &str, gone: &GoneNames) -> Option<String> {
    let target = connector.config.deliveries.target(name).filter(|target| target.action.is_some())?;
    let mut served = connector.config.link_names.in_use.keys().filter(|link| target.subscription.serves(link));
    gone.block_of_target(name).or_else(|| served.find_map(|link| gone.block_of_link(link)))
}
