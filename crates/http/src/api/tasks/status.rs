//! How tasks stand: one, or a list.

use std::collections::{BTreeMap, BTreeSet};

use axum::Json;
use axum::extract::State;
use equitri_config::Config;
use equitri_engine::Connector;
use equitri_protocol::{CommandError, Count, Id, Timestamp};
use equitri_store::tasks::{AttentionFilter, TaskFilter, TaskRecord};
use futures::future::try_join_all;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::obstacle::{Obstacle, with_obstacle};
use crate::api::access::Reader;
use crate::api::list::{Direction, Limit, List, cursor};
use crate::api::outlook::{OfferedCommand, WaitingBecause};
use crate::api::request::{InPath, InQuery, TaskPath};
use crate::{Problem, Shared};

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct TaskStatus {
    link: String,
    org_id: String,
    task_id: String,
    /// `in_sync`, `sending`, `receiving` or `halted`.
    state: &'static str,
    /// When it last left or reached `in_sync`.
    #[schema(format = DateTime)]
    state_since: String,
    /// The count of the master's latest version that we know of.
    update_count: Option<u32>,
    /// The task's own status.
    status: Option<String>,
    task_type: Option<String>,
    /// When the document last changed.
    #[schema(format = DateTime)]
    changed_at: String,
    pending_operations: usize,
    test: bool,
    attention: Vec<Attention>,
    /// Why it is not `in_sync` yet: `link_paused`, `link_gone`, `peer_busy`, `halted`, `fetch`, `indication` or `sync`.
    waiting_because: Option<WaitingBecause>,
    /// When the peer is next called about it. Null while it is `in_sync`, or its link is paused.
    #[schema(format = DateTime)]
    next_call_at: Option<String>,
    /// Of `refresh`, `resend` and `release`, those that would be accepted now.
    commands: Vec<OfferedCommand>,
    /// In the answer to a command: what that did, in a sentence.
    #[serde(skip_serializing_if = "Option::is_none")]
    effect: Option<String>,
}

/// A reason why the task needs a person.
#[derive(Serialize, ToSchema)]
pub struct Attention {
    /// `invalid_task`, `refused`, `overruled`, `loop_limit`, `test_mismatch`, `unanswered`, `fetch_failing`,
    /// `unverified`, `peer_behind`, `delivery_failed` or `source_failed`.
    code: &'static str,
    /// What happened in this case.
    message: String,
    #[schema(format = DateTime)]
    since: String,
    /// What the code means.
    cause: &'static str,
    remedy: String,
    /// Rises whenever it has something new to say. Give it to `dismiss`, to clear only what you have seen.
    serial: u64,
    /// `dismiss`, unless the attention would stay because the task cannot go on.
    commands: Vec<OfferedCommand>,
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
    /// A part of `orgId/taskId`, in any letter case.
    search: Option<String>,
    /// The whole reference of a completed action. The tasks that have it come in one page.
    reference: Option<String>,
    /// 100 by default, and never more than 500.
    #[serde(default)]
    #[param(value_type = Option<u32>, minimum = 1)]
    limit: Limit,
    /// The `next` of the page before.
    cursor: Option<String>,
    /// Which come first.
    #[serde(default)]
    #[param(inline)]
    order: Direction,
}

/// Show how a task stands
///
/// This works too for a task that was announced but never stored.
#[utoipa::path(
    get, path = "/v1/tasks/{link}/{orgId}/{taskId}/status", operation_id = "getStatus", params(TaskPath),
    responses((status = 200, description = "Its status", body = TaskStatus)),
)]
pub async fn one(
    _: Reader,
    State(connector): Shared,
    InPath(path): InPath<TaskPath>,
) -> Result<Json<TaskStatus>, Problem> {
    let task = path.find(&connector).await?;
    Ok(Json(TaskStatus::new(task.record(), Obstacle::of(&connector, task.link()).await?, &connector.config)))
}

/// List tasks
///
/// They are ordered by their last change; or, when the filters ask for unfinished ones, by when they became so.
/// The list can lag a moment behind a write.
#[utoipa::path(
    get, path = "/v1/tasks", operation_id = "listTasks", params(Filters),
    responses((status = 200, description = "Their statuses", body = List<TaskStatus>)),
)]
pub async fn list(
    _: Reader,
    State(connector): Shared,
    InQuery(query): InQuery<Filters>,
) -> Result<Json<List<TaskStatus>>, Problem> {
    let links = stored_names(&connector, query.link.as_deref()).await?;
    let attention = query.attention.as_deref().map(attention_filter).transpose()?;
    let changed_since = query.changed_since.as_deref().map(time).transpose()?;
    let filter = TaskFilter { links, state: query.state, attention, changed_since, search: query.search };
    let (order, cursor) = (query.order.into(), cursor(query.cursor.as_deref())?);
    let page = match &query.reference {
        Some(reference) => {
            let actions = connector.deliveries().actions_with(reference.trim()).await?;
            filter.among(&connector.store, &Vec::from_iter(actions.into_iter().map(|it| it.task)), order).await?
        }
        None => filter.page(&connector.store, order, cursor, query.limit.get()).await?,
    };
    let obstacles = obstacles(&connector, page.items.iter().map(|task| task.key.link.as_str()).collect()).await?;
    let status =
        |task: &TaskRecord| TaskStatus::new(task, obstacles.get(task.key.link.as_str()).copied(), &connector.config);
    Ok(Json(List::new(page.items.iter().map(|stored| status(&stored.value)), page.next)))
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

/// The names under which the tasks of one link are stored, or those of all links but the retired.
async fn stored_names(connector: &Connector, link: Option<&str>) -> Result<Vec<Id>, Problem> {
    let (naming, gone) = (&connector.config.link_names, connector.deliveries().gone_names().await?);
    let mut gone = gone.links.iter().map(|link| link.name.as_str());
    let names: Vec<_> = match link {
        None => naming.all().chain(gone).collect(),
        Some(name) if naming.current(name).is_some() || naming.retired.contains(name) || gone.any(|it| it == name) => {
            naming.all_of(name).collect()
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
            Problem::bad_request("invalid_query", format!("attention is true, false or a code: {error}"))
        }),
    }
}

/// The plus of a zone arrives as a space if it was not escaped.
fn time(text: &str) -> Result<Timestamp, Problem> {
    let with_plus = || text.rsplit_once(' ').and_then(|(time, zone)| Timestamp::parse(&format!("{time}+{zone}")));
    let detail = "changedSince must be a date or a time, such as 2026-03-01 or 2026-03-01T10:00:00Z";
    Timestamp::parse(text).or_else(with_plus).ok_or_else(|| Problem::bad_request("invalid_query", detail))
}

impl TaskStatus {
    pub(super) fn new(TaskRecord { key, task, .. }: &TaskRecord, obstacle: Option<Obstacle>, config: &Config) -> Self {
        let summary = task.summary();
        let waiting = task.waiting();
        let due = task.next().filter(|_| waiting.is_some()).map(|next| next.at);
        // The routes of a task whose link is gone answer 404.
        let takes_commands = !matches!(obstacle, Some(Obstacle::LinkGone));
        let effect = |effect: Result<&str, CommandError>| {
            effect.ok().filter(|_| takes_commands).map(|effect| with_obstacle(effect, obstacle))
        };
        let dismissal = |code| task.dismissal_effect(code).filter(|_| takes_commands).map(str::to_owned);
        let attention = |attention: &equitri_protocol::Attention| Attention {
            code: attention.code.as_str(),
            message: attention.message.clone(),
            since: attention.since.to_string(),
            cause: attention.code.cause(),
            remedy: attention.remedy(),
            serial: attention.serial,
            commands: OfferedCommand::among([("dismiss", dismissal(attention.code))]),
        };
        Self {
            link: config.shown(key).link.to_string(),
            org_id: key.org_id.to_string(),
            task_id: key.task_id.to_string(),
            state: summary.state.as_str(),
            state_since: summary.state_since.to_string(),
            update_count: task.count().map(Count::get),
            status: summary.status.clone(),
            task_type: summary.task_type.clone(),
            changed_at: summary.changed_at.to_string(),
            pending_operations: summary.pending_operations,
            test: task.is_test(),
            attention: task.attention().iter().map(attention).collect(),
            waiting_because: waiting.map(|own| {
                let (code, message) = obstacle.map_or((own.code(), own.sentence()), |it| (it.code(), it.sentence()));
                WaitingBecause { code, message: message.to_owned() }
            }),
            next_call_at: due.and_then(|at| obstacle.map_or(Some(at), |it| it.put_off(at))).map(|at| at.to_string()),
            commands: OfferedCommand::among([
                ("refresh", effect(task.refresh_effect())),
                ("resend", effect(task.resend_effect())),
                ("release", effect(task.release_effect())),
            ]),
            effect: None,
        }
    }

    pub(super) fn with_effect(self, effect: String) -> Self {
        Self { effect: Some(effect), ..self }
    }
}
