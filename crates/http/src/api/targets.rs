//! The health of targets, and what an operator does to one as a whole.

use std::collections::BTreeMap;

use axum::Json;
use axum::extract::State;
use equitri_engine::Connector;
use equitri_protocol::delivery::Health;
use equitri_protocol::{Id, Timestamp};
use equitri_store::deliveries::{Kind, TargetBacklog};
use futures::future::try_join_all;
use serde::Serialize;
use utoipa::ToSchema;

use crate::api::access::{Operator, Reader};
use crate::api::list::{List, Paging};
use crate::api::request::{InPath, InQuery};
use crate::{Problem, Shared};

/// Its deliveries are counted up to 1,000 of each sort.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Target {
    name: String,
    /// That of its deliveries: `action`, `notice`, `callback` or `bus`.
    #[schema(value_type = String)]
    kind: Kind,
    /// `ok`; `held`, if it has failed for five tasks in a row and is only probed; or `paused`.
    health: &'static str,
    paused: bool,
    #[schema(format = DateTime)]
    held_since: Option<String>,
    #[schema(format = DateTime)]
    next_probe_at: Option<String>,
    /// Unfinished deliveries that need nobody.
    backlog: usize,
    /// Deliveries that need a person: the sum of the next three.
    attention: usize,
    unknown: usize,
    rejected: usize,
    exhausted: usize,
    /// The time of the oldest event that has not been delivered.
    #[schema(format = DateTime)]
    oldest_at: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct Retried {
    retried: usize,
    /// There were more than 1,000: ask again.
    more: bool,
}

/// List the targets, with their health
///
/// `bus` and `callbacks` are among them, where they are configured.
#[utoipa::path(
    get, path = "/v1/targets", operation_id = "listTargets", params(Paging),
    responses((status = 200, description = "By name", body = List<Target>)),
)]
pub async fn list(
    _: Reader,
    State(connector): Shared,
    InQuery(paging): InQuery<Paging>,
) -> Result<Json<List<Target>>, Problem> {
    let names = connector.config.deliveries.names().filter_map(|name| Some((name.parse().ok()?, name)));
    let names: BTreeMap<Id, &str> = names.collect();
    let (page, next) = paging.by_name(&names)?;
    let views: Vec<_> = page.into_iter().map(|name| view(&connector, name)).collect();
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
    connector.deliveries().change_health(known(&connector, &name)?, Health::pause).await?;
    tracing::info!(target = name, actor = caller.name.as_str(), "a target was paused");
    view(&connector, &name).await.map(Json)
}

/// Call a target again
///
/// This also ends a hold. Needs `operate`.
#[utoipa::path(
    post, path = "/v1/targets/{name}/resume", operation_id = "resumeTarget", params(("name" = String, Path)),
    responses((status = 200, description = "The target", body = Target)),
)]
pub async fn resume(
    Operator(caller): Operator,
    State(connector): Shared,
    InPath(name): InPath<String>,
) -> Result<Json<Target>, Problem> {
    connector.deliveries().change_health(known(&connector, &name)?, Health::resume).await?;
    tracing::info!(target = name, actor = caller.name.as_str(), "a target was resumed");
    view(&connector, &name).await.map(Json)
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
    let retried = connector.deliveries().retry_target(known(&connector, &name)?, caller.name.as_str()).await?;
    Ok(Json(Retried { retried: retried.count, more: retried.more }))
}

fn known<'a>(connector: &'a Connector, name: &str) -> Result<&'a str, Problem> {
    let found = connector.config.deliveries.names().find(|known| *known == name);
    found.ok_or_else(|| Problem::not_found("unknown_target", "the configuration has no target of that name"))
}

async fn view(connector: &Connector, name: &str) -> Result<Target, Problem> {
    let deliveries = connector.deliveries();
    let (health, backlog) = futures::try_join!(deliveries.health(name), deliveries.backlog(name))?;
    let TargetBacklog { waiting, unknown, rejected, exhausted, oldest } = backlog;
    let text = |time: Timestamp| time.to_string();
    Ok(Target {
        name: name.to_owned(),
        kind: deliveries.kind_of(name),
        health: match (health.is_paused(), health.held_since()) {
            (true, _) => "paused",
            (false, Some(_)) => "held",
            (false, None) => "ok",
        },
        paused: health.is_paused(),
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
