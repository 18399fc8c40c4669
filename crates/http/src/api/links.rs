//! The health of links, and pausing them.

use axum::Json;
use axum::extract::State;
use equitri_engine::{Connector, PeerAccess};
use equitri_protocol::{Role, Timestamp};
use equitri_store::tasks::LinkBacklog;
use futures::future::try_join_all;
use serde::Serialize;
use utoipa::ToSchema;

use crate::api::access::{Operator, Reader};
use crate::api::list::{List, Paging};
use crate::api::request::{InPath, InQuery};
use crate::{Problem, Shared};

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Link {
    name: String,
    /// Ours: `follower` or `master`.
    #[schema(value_type = String)]
    role: Role,
    /// `ok`; `failing`, if our last call to the peer failed; or `paused`.
    health: &'static str,
    paused: bool,
    /// Since when every call has failed.
    #[schema(format = DateTime)]
    failing_since: Option<String>,
    /// Why the latest of those calls failed.
    failure: Option<String>,
    /// The peer's `Retry-After` allows no call before this, unless the link is resumed.
    #[schema(format = DateTime)]
    not_before: Option<String>,
    /// Tasks that are sending or receiving and need nobody, counted up to 1,000.
    backlog: usize,
    /// Tasks that need a person, counted up to 1,000.
    attention: usize,
    /// Since when the oldest of our offers has had no SYNC.
    #[schema(format = DateTime)]
    oldest_unanswered: Option<String>,
}

/// List the links, with their health
#[utoipa::path(
    get, path = "/v1/links", operation_id = "listLinks", params(Paging),
    responses((status = 200, description = "By name", body = List<Link>)),
)]
pub async fn list(
    _: Reader,
    State(connector): Shared,
    InQuery(paging): InQuery<Paging>,
) -> Result<Json<List<Link>>, Problem> {
    let (links, next) = paging.by_name(&connector.config.links)?;
    let views: Vec<_> = links.into_iter().map(|link| view(&connector, link)).collect();
    Ok(Json(List::new(try_join_all(views).await?, next)))
}

/// Stop calling a link's peer
///
/// Its messages and the backend's writes are still taken, and wait. Needs `operate`.
#[utoipa::path(
    post, path = "/v1/links/{name}/pause", operation_id = "pauseLink", params(("name" = String, Path)),
    responses((status = 200, description = "The link", body = Link)),
)]
pub async fn pause(
    Operator(caller): Operator,
    State(connector): Shared,
    InPath(name): InPath<String>,
) -> Result<Json<Link>, Problem> {
    let link = connector.link(&name).ok_or_else(Problem::unknown_link)?;
    PeerAccess::load(&connector, link).await?.pause().await?;
    tracing::info!(link = name, actor = caller.name.as_str(), "a link was paused");
    view(&connector, link).await.map(Json)
}

/// Call a link's peer again
///
/// Ends a pause, and a wait for the peer's `Retry-After`. Needs `operate`.
#[utoipa::path(
    post, path = "/v1/links/{name}/resume", operation_id = "resumeLink", params(("name" = String, Path)),
    responses((status = 200, description = "The link", body = Link)),
)]
pub async fn resume(
    Operator(caller): Operator,
    State(connector): Shared,
    InPath(name): InPath<String>,
) -> Result<Json<Link>, Problem> {
    let link = connector.link(&name).ok_or_else(Problem::unknown_link)?;
    PeerAccess::load(&connector, link).await?.resume().await?;
    tracing::info!(link = name, actor = caller.name.as_str(), "a link was resumed");
    view(&connector, link).await.map(Json)
}

async fn view(connector: &Connector, link: &equitri_config::Link) -> Result<Link, Problem> {
    let (access, backlog) =
        futures::try_join!(PeerAccess::load(connector, link), LinkBacklog::of(&connector.store, &link.name))?;
    let record = access.record();
    let (failing_since, failure) = record.failing.clone().unzip();
    let text = |time: Timestamp| time.to_string();
    Ok(Link {
        name: link.name.to_string(),
        role: link.policy.role,
        health: match (record.paused, &failure) {
            (true, _) => "paused",
            (false, Some(_)) => "failing",
            (false, None) => "ok",
        },
        paused: record.paused,
        failing_since: failing_since.map(text),
        failure,
        not_before: Some(record.not_before).filter(|time| *time > connector.clock.now()).map(text),
        backlog: backlog.out_of_sync,
        attention: backlog.attention,
        oldest_unanswered: backlog.oldest_unanswered.map(text),
    })
}
