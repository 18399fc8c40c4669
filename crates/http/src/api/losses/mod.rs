//! The losses of all tasks, one by one or in groups.

pub mod mend;
pub mod view;

use axum::Json;
use axum::extract::State;
use equitri_engine::{Connector, StoreError, desk};
use equitri_protocol::{Loss, TaskRecord};
use futures::{FutureExt, StreamExt, TryStreamExt, stream};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use view::TaskLoss;

use crate::api::access::{Filtered, Reader};
use crate::api::list::{Direction, Limit, List, paging};
use crate::api::request::InQuery;
use crate::api::tasks::list::links_to_list;
use crate::{Problem, Shared};

/// Each is read with its task's orders.
const MAX_LISTED: usize = 100;
const READS_AT_ONCE: usize = 16;

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Filter {
    link: Option<String>,
    /// The id of a group.
    group: Option<String>,
    /// 100 by default, and never more.
    #[serde(default)]
    #[param(value_type = Option<u64>, format = "uint64", minimum = 1)]
    limit: Limit,
    /// The `next` of the page before.
    cursor: Option<String>,
    /// Which come first.
    #[serde(default)]
    #[param(inline)]
    order: Direction,
}

#[derive(Serialize, ToSchema)]
pub struct Groups {
    /// The 100 with the oldest losses.
    items: Vec<Group>,
    /// How many tasks need a person, counted up to 1,000.
    tasks: usize,
    /// There are more groups, or more tasks. They show as these are cleared.
    more: bool,
}

/// The losses that have one cause, and so take the same commands.
#[derive(Serialize, ToSchema)]
pub struct Group {
    id: String,
    count: usize,
    /// Its oldest.
    first: TaskLoss,
}

/// List losses
///
/// It covers the 1,000 tasks that came to need a person last, and can lag a moment behind a command.
#[utoipa::path(
    get, path = "/v1/losses", operation_id = "listLosses", params(Filter),
    responses((status = 200, description = "By the time at which each was raised", body = List<TaskLoss>)),
)]
pub async fn list(
    Filtered(Reader(caller)): Filtered<Reader>,
    State(connector): Shared,
    InQuery(query): InQuery<Filter>,
) -> Result<Json<List<TaskLoss>>, Problem> {
    let survey =
        desk::survey(&connector, links_to_list(&connector, &caller.reach, query.link.as_deref()).await?).await?;
    let paging = paging(query.order, query.cursor, query.limit.at_most(MAX_LISTED));
    let page = survey.losses(query.group.as_deref(), &paging)?;
    Ok(Json(List::new(load(&connector, &page.items).await?, page.next)))
}

/// List losses by their cause
#[utoipa::path(
    get, path = "/v1/losses/groups", operation_id = "listLossGroups",
    responses((status = 200, description = "The group with the oldest loss comes first", body = Groups)),
)]
pub async fn groups(
    Filtered(Reader(caller)): Filtered<Reader>,
    State(connector): Shared,
) -> Result<Json<Groups>, Problem> {
    let survey = desk::survey(&connector, links_to_list(&connector, &caller.reach, None).await?).await?;
    let groups = survey.groups();
    let firsts = Vec::from_iter(groups.iter().take(MAX_LISTED).map(|group| group.losses[0]));
    let view = |(group, first): (&desk::Group, _)| Group { id: group.id.clone(), count: group.losses.len(), first };
    let items = groups.iter().zip(load(&connector, &firsts).await?).map(view).collect();
    Ok(Json(Groups { items, tasks: survey.tasks.len(), more: survey.has_more || groups.len() > MAX_LISTED }))
}

async fn load(connector: &Connector, losses: &[(&TaskRecord, &Loss)]) -> Result<Vec<TaskLoss>, StoreError> {
    let reads = Vec::from_iter(losses.iter().map(|(task, loss)| TaskLoss::load(connector, task, loss).boxed()));
    stream::iter(reads).buffered(READS_AT_ONCE).try_collect().await
}
