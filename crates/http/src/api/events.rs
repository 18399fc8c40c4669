//! The feed of events, for a backend that polls.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use equitri_engine::feed::{self, FeedError};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use utoipa::{IntoParams, ToSchema};

use crate::api::access::{Filtered, Reader};
use crate::api::list::{Direction, Limit, paging};
use crate::api::request::InQuery;
use crate::{Problem, Shared};

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct FeedQuery {
    /// The `next` of the page before. Without it, the feed starts at the oldest event that is kept.
    /// It may also be called `cursor`.
    #[serde(alias = "cursor")]
    after: Option<String>,
    /// 100 by default, and never more than 500.
    #[serde(default)]
    #[param(value_type = Option<u64>, format = "uint64", minimum = 1)]
    limit: Limit,
}

#[derive(Serialize, ToSchema)]
pub struct Events {
    /// Each has `id`, `type`, `timestamp` and `data`, as the JSON Schemas in `events/schemas` describe.
    #[schema(value_type = Vec<Object>)]
    items: Vec<Box<RawValue>>,
    /// Never null: read until a page is empty, and keep this for the next time.
    next: String,
}

/// Read the events after a cursor
///
/// 410 if some of them may have expired.
#[utoipa::path(
    get, path = "/v1/events", operation_id = "listEvents", params(FeedQuery),
    responses((status = 200, description = "In each task's order, with none missed", body = Events)),
)]
pub async fn feed(
    Filtered(Reader(caller)): Filtered<Reader>,
    State(connector): Shared,
    InQuery(query): InQuery<FeedQuery>,
) -> Result<Json<Events>, Problem> {
    match feed::read(&connector, &paging(Direction::Oldest, query.after, query.limit), &caller.reach).await {
        Ok(page) => {
            Ok(Json(Events { items: page.items, next: page.next.map(|it| it.to_string()).unwrap_or_default() }))
        }
        Err(FeedError::Expired) => {
            let detail =
                "events after this cursor may have expired: catch up from /v1/tasks, and start again without it";
            Err(Problem::new(StatusCode::GONE, "cursor_expired", detail))
        }
        Err(FeedError::Store(error)) => Err(error.into()),
    }
}
