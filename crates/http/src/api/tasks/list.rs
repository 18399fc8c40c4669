//! Finding tasks.

use std::collections::{BTreeMap, BTreeSet};

use axum::Json;
use axum::extract::State;
use equitri_config::{Link, Reach};
use equitri_engine::find::{self, AttentionFilter, Found, TaskFilter, ValueFilter};
use equitri_engine::{Connector, names};
use equitri_protocol::{Id, TaskRecord, Timestamp, indexed};
use futures::future::try_join_all;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::obstacle::Obstacle;
use super::status::TaskStatus;
use crate::api::access::{Filtered, Reader};
use crate::api::list::{Direction, Limit, paging};
use crate::api::request::{InQuery, in_plain_words};
use crate::{Problem, Shared};

#[derive(Serialize, ToSchema)]
pub struct TaskList {
    items: Vec<TaskStatus>,
    /// The `cursor` of the next page. A page can be short, or even empty, and still have one.
    #[schema(required)]
    next: Option<String>,
    /// There if tasks may be missing, since a job has yet to index those that were stored before the index.
    #[serde(skip_serializing_if = "Option::is_none")]
    incomplete: Option<bool>,
}

#[derive(Deserialize, IntoParams)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Filters {
    link: Option<String>,
    /// `in_sync`, `sending`, `receiving` or `halted`.
    #[param(value_type = Option<String>)]
    state: Option<equitri_protocol::State>,
    /// `true`, `false` or one code.
    attention: Option<String>,
    /// A date or a time, inclusive. One without a zone is in UTC.
    changed_since: Option<String>,
    /// A part of `orgId/taskId`, in any letter case. The first page also has, beyond its `limit`, the tasks whose order
    /// has that reference in any letter case, or that number.
    search: Option<String>,
    /// The whole reference of a completed action. The tasks that have it come in one page.
    reference: Option<String>,
    /// The task's own status, in any letter case.
    status: Option<String>,
    /// `NAME:VALUE`: a whole value of the link's `index`, whatever its letter case and spaces. `*` stands for any name.
    r#where: Option<String>,
    /// 100 by default, and never more than 500.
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

/// List tasks
///
/// They are ordered by their last change; or, when the filters ask for unfinished ones, by when they became so; or,
/// with `where` or `status`, by when they got that value. Erased tasks are listed only by `attention` or `reference`.
/// The list can lag a moment behind a write.
#[utoipa::path(
    get, path = "/v1/tasks", operation_id = "listTasks", params(Filters),
    responses((status = 200, description = "Their statuses", body = TaskList)),
)]
pub async fn list(
    Filtered(Reader(caller)): Filtered<Reader>,
    State(connector): Shared,
    InQuery(query): InQuery<Filters>,
) -> Result<Json<TaskList>, Problem> {
    let links = links_to_list(&connector, &caller.reach, query.link.as_deref()).await?;
    let attention = query.attention.as_deref().map(attention_filter).transpose()?;
    let changed_since = query.changed_since.as_deref().map(time).transpose()?;
    let in_use: Vec<_> = connector.config.links.values().filter(|link| links.contains(&link.name)).collect();
    let status = query.status.map(|value| ValueFilter { names: vec![indexed::STATUS.to_owned()], value });
    let values: Vec<_> =
        query.r#where.map(|text| value_filter(&in_use, &text)).transpose()?.into_iter().chain(status).collect();
    let filter = TaskFilter { links, state: query.state, attention, changed_since, search: query.search, values };
    let (reference, paging) =
        (query.reference.as_deref().map(str::trim), paging(query.order, query.cursor, query.limit));
    let Found { page, is_incomplete } = find::tasks(&connector, &filter, reference, &paging).await?;
    let obstacles = obstacles(&connector, page.items.iter().map(|task| task.key.link.as_str()).collect()).await?;
    let status =
        |task: &TaskRecord| TaskStatus::new(task, obstacles.get(task.key.link.as_str()).copied(), &connector.config);
    let items = page.items.iter().map(status).map(TaskStatus::for_a_list).collect();
    Ok(Json(TaskList {
        items,
        next: page.next.map(|cursor| cursor.to_string()),
        incomplete: is_incomplete.then_some(true),
    }))
}

fn value_filter(links: &[&Link], text: &str) -> Result<ValueFilter, Problem> {
    let invalid = |detail: String| Problem::bad_request("invalid_query", detail);
    let (name, value) =
        text.split_once(':').ok_or_else(|| invalid("where is NAME:VALUE, as in postcode:1234AB".to_owned()))?;
    let known: BTreeSet<_> = links.iter().flat_map(|link| link.index.keys()).map(Id::as_str).collect();
    let named = known.iter().chain(&[indexed::STATUS]).filter(|known| known.eq_ignore_ascii_case(name.trim()));
    let names: Vec<_> = if name == "*" { known.iter().collect() } else { named.collect() };
    if names.is_empty() && name != "*" {
        let known = Vec::from_iter(known.iter().copied().chain([indexed::STATUS])).join(", ");
        return Err(invalid(format!("no link has {name:?} in its index. These can be searched: {known}")));
    }
    Ok(ValueFilter { names: names.into_iter().map(|name| (*name).to_owned()).collect(), value: value.to_owned() })
}

/// Those of the links that have one.
async fn obstacles<'a>(
    connector: &Connector,
    links: BTreeSet<&'a str>,
) -> Result<BTreeMap<&'a str, Obstacle>, Problem> {
    let gone = links.iter().filter(|name| connector.link(name).is_none()).map(|name| (*name, Obstacle::LinkGone));
    let (names, reads): (Vec<_>, Vec<_>) =
        links.iter().filter_map(|name| Some((*name, Obstacle::of(connector, connector.link(name)?)))).unzip();
    let found = names.into_iter().zip(try_join_all(reads).await?).filter_map(|(name, found)| Some((name, found?)));
    Ok(found.chain(gone).collect())
}

/// The one link that is asked for, or all that are in reach but the retired.
pub async fn links_to_list(connector: &Connector, reach: &Reach, link: Option<&str>) -> Result<Vec<Id>, Problem> {
    let (naming, gone) = (&connector.config.link_names, names::gone(connector).await?);
    let mut gone = gone.links.iter().map(|link| link.name.as_str());
    let names: Vec<_> = match link {
        None => naming.in_use.keys().map(String::as_str).chain(gone).filter(|name| reach.includes(name)).collect(),
        Some(name) if !reach.includes(name) => return Err(Problem::unknown_link()),
        Some(name) if naming.current(name).is_some() || naming.retired.contains(name) || gone.any(|it| it == name) => {
            vec![naming.shown(name)]
        }
        Some(_) => return Err(Problem::unknown_link()),
    };
    Ok(names.into_iter().filter_map(|name| name.parse().ok()).collect())
}

fn attention_filter(text: &str) -> Result<AttentionFilter, Problem> {
    match text.to_ascii_lowercase().as_str() {
        "true" => Ok(AttentionFilter::Any),
        "false" => Ok(AttentionFilter::None),
        code => serde_json::from_value(code.into()).map(AttentionFilter::Code).map_err(|error| {
            Problem::bad_request(
                "invalid_query",
                format!("attention is true, false or a code: {}", in_plain_words(&error.to_string())),
            )
        }),
    }
}

/// The plus of a zone arrives as a space if it was not escaped.
fn time(text: &str) -> Result<Timestamp, Problem> {
    let with_plus = || text.rsplit_once(' ').and_then(|(time, zone)| Timestamp::parse(&format!("{time}+{zone}")));
    let detail = "changedSince must be a date or a time, such as 2026-03-01 or 2026-03-01T10:00:00Z";
    Timestamp::parse(text).or_else(with_plus).ok_or_else(|| Problem::bad_request("invalid_query", detail))
}
