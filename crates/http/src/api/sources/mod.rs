//! The backend's own webhooks: taking them, their health, and what an operator does to a source as a whole.

pub mod messages;
pub mod webhook;

use std::collections::BTreeMap;

use axum::Json;
use axum::extract::State;
use equitri_engine::source::{self, SourceBacklog};
use equitri_engine::{Connector, names};
use equitri_protocol::Id;
use futures::future::try_join_all;
use serde::Serialize;
use utoipa::ToSchema;

use crate::api::access::{Operator, Reader};
use crate::api::list::{List, PageQuery};
use crate::api::request::{InPath, InQuery};
use crate::{Problem, Shared};

/// Its messages are counted up to 1,000 of each state.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Source {
    name: String,
    /// `ok`; `failing`, while a message waits for a person; or `gone`, if it has left the configuration with unfinished
    /// messages, and is neither under `formerly` nor `retired`.
    health: &'static str,
    /// Why its messages wait, and the remedy.
    stranded: Option<String>,
    /// Messages that are pending.
    backlog: usize,
    failed: usize,
    /// When the oldest of the pending and failed messages came.
    #[schema(format = DateTime)]
    oldest_at: Option<String>,
    #[schema(format = DateTime)]
    last_message_at: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct RetriedMessages {
    retried: usize,
    /// There were more than 100: ask again.
    more: bool,
}

/// List the sources, with their health
#[utoipa::path(
    get, path = "/v1/sources", operation_id = "listSources", params(PageQuery),
    responses((status = 200, description = "By name", body = List<Source>)),
)]
pub async fn list(
    _: Reader,
    State(connector): Shared,
    InQuery(query): InQuery<PageQuery>,
) -> Result<Json<List<Source>>, Problem> {
    let gone = names::gone(&connector).await?.sources;
    let in_use = connector.config.sources.values().map(|source| (source.name.clone(), None));
    let left = gone.iter().filter_map(|it| Some((it.name.parse::<Id>().ok()?, Some(it.explain("source")))));
    let all: BTreeMap<Id, _> = in_use.chain(left).map(|source| (source.0.clone(), source)).collect();
    let (page, next) = query.by_name(&all)?;
    let views: Vec<_> = page.into_iter().map(|(name, stranded)| view(&connector, name, stranded.clone())).collect();
    Ok(Json(List::new(try_join_all(views).await?, next)))
}

/// Retry a source's failed messages
///
/// Needs `operate`.
#[utoipa::path(
    post, path = "/v1/sources/{name}/retry", operation_id = "retrySource", params(("name" = String, Path)),
    responses((status = 200, description = "How many, the oldest first", body = RetriedMessages)),
)]
pub async fn retry(
    Operator(caller): Operator,
    State(connector): Shared,
    InPath(name): InPath<String>,
) -> Result<Json<RetriedMessages>, Problem> {
    let (retried, more) =
        source::retry_failed(&connector, &known(&connector, &name)?.name, caller.name.as_str()).await?;
    Ok(Json(RetriedMessages { retried, more }))
}

fn known<'a>(connector: &'a Connector, name: &str) -> Result<&'a equitri_config::source::Source, Problem> {
    let found = connector.config.source(name);
    found.ok_or_else(|| Problem::not_found("unknown_source", "the configuration has no source of that name"))
}

async fn view(connector: &Connector, name: &Id, stranded: Option<String>) -> Result<Source, Problem> {
    let SourceBacklog { pending, failed, oldest, latest } = source::backlog(connector, name).await?;
    Ok(Source {
        name: name.to_string(),
        health: match () {
            () if stranded.is_some() => "gone",
            () if failed > 0 => "failing",
            () => "ok",
        },
        stranded,
        backlog: pending,
        failed,
        oldest_at: oldest.map(|time| time.to_string()),
        last_message_at: latest.map(|time| time.to_string()),
    })
}
