//! The backend's own webhooks: taking them, their health, and what an operator does to a source as a whole.

pub mod messages;
pub mod webhook;

use axum::Json;
use axum::extract::State;
use equitri_config::source;
use equitri_engine::Connector;
use equitri_engine::source::{MessageCommand, MessageRefusal, command};
use equitri_protocol::source::MessageState;
use equitri_store::IndexRange;
use equitri_store::sources::{MessageRecord, SourceBacklog};
use futures::future::try_join_all;
use serde::Serialize;
use utoipa::ToSchema;

use crate::api::access::{Operator, Reader};
use crate::api::list::{List, Paging};
use crate::api::request::{InPath, InQuery};
use crate::{Problem, Shared};

/// As many as one request can retry, one after another, well within the gateway's time.
const MAX_RETRIED: usize = 100;

/// Its messages are counted up to 1,000 of each state.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Source {
    name: String,
    /// `ok`, or `failing` while a message waits for a person.
    health: &'static str,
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
    get, path = "/v1/sources", operation_id = "listSources", params(Paging),
    responses((status = 200, description = "By name", body = List<Source>)),
)]
pub async fn list(
    _: Reader,
    State(connector): Shared,
    InQuery(paging): InQuery<Paging>,
) -> Result<Json<List<Source>>, Problem> {
    let (page, next) = paging.by_name(&connector.config.sources)?;
    let views: Vec<_> = page.into_iter().map(|source| view(&connector, source)).collect();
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
    let (name, all) = (&known(&connector, &name)?.name, IndexRange::default());
    let page = MessageRecord::page(&connector.store, name, Some(MessageState::Failed), &all, MAX_RETRIED).await?;
    let mut retried = 0;
    for message in &page.items {
        match command(&connector, (name, &message.id), MessageCommand::Retry, caller.name.as_str()).await {
            Ok(_) => retried += 1,
            Err(MessageRefusal::Store(error)) => return Err(error.into()),
            // Somebody else has taken it up meanwhile.
            Err(MessageRefusal::Missing | MessageRefusal::NotFailed(_)) => {}
        }
    }
    Ok(Json(RetriedMessages { retried, more: page.next.is_some() }))
}

fn known<'a>(connector: &'a Connector, name: &str) -> Result<&'a source::Source, Problem> {
    let found = connector.config.sources.get(name);
    found.ok_or_else(|| Problem::not_found("unknown_source", "the configuration has no source of that name"))
}

async fn view(connector: &Connector, source: &source::Source) -> Result<Source, Problem> {
    let SourceBacklog { pending, failed, oldest, latest } = SourceBacklog::of(&connector.store, &source.name).await?;
    Ok(Source {
        name: source.name.to_string(),
        health: if failed > 0 { "failing" } else { "ok" },
        backlog: pending,
        failed,
        oldest_at: oldest.map(|time| time.to_string()),
        last_message_at: latest.map(|time| time.to_string()),
    })
}
