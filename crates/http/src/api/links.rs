//! The health of links, and pausing them.

use std::collections::BTreeMap;

use axum::Json;
use axum::extract::State;
use equitri_engine::{Connector, names, sync, work};
use equitri_protocol::delivery::{GoneName, GoneNames};
use equitri_protocol::{Id, Role, Shape, Timestamp};
use futures::future::try_join_all;
use serde::Serialize;
use utoipa::ToSchema;

use crate::api::access::{Filtered, Operator, Reader};
use crate::api::health::failing_on;
use crate::api::list::{List, PageQuery};
use crate::api::outlook::Pause;
use crate::api::request::{InPath, InQuery};
use crate::api::targets::CLOCK_BEHIND;
use crate::{Problem, Shared};

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Link {
    name: String,
    /// Ours: `follower` or `master`.
    #[schema(value_type = String)]
    role: Role,
    /// `inline` or `url`, if the link has `files`.
    #[serde(skip_serializing_if = "Option::is_none")]
    files: Option<&'static str>,
    /// The backends that serve it.
    backends: Vec<String>,
    /// `ok`; `failing`, if our last call to the peer failed; `paused`; `blocked`, if its actions wait because a name is
    /// gone; or `gone`, if it has left the configuration and is neither under `formerly` nor `retired`.
    health: &'static str,
    paused: bool,
    /// Who has paused it, and when.
    paused_by: Option<Pause>,
    /// The names in its `index`.
    index: Vec<String>,
    /// Null if it is gone.
    fields: Option<TaskFields>,
    /// The statuses that its settings name. A peer may have others.
    statuses: Vec<String>,
    /// Since when every call has failed.
    #[schema(format = DateTime)]
    failing_since: Option<String>,
    /// Why the latest of those calls failed.
    failure: Option<String>,
    /// Why its work waits although nobody has paused it, and the remedy.
    stranded: Option<String>,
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
    /// The peer's messages of the last day that we could not read with today's settings, the latest first.
    unread: Vec<UnreadMessage>,
}

/// It holds no id and no value from the message.
#[derive(Serialize, ToSchema)]
pub struct UnreadMessage {
    /// When such a message last came, to within a minute.
    #[schema(format = DateTime)]
    at: String,
    /// Its method, the form of its path, and the fields of its body.
    came: String,
    problem: String,
    /// The settings under the link that would fit it, or what to ask of the peer.
    mend: String,
}

/// Where its tasks have these, as JSON Pointers. The last three are within a comment.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct TaskFields {
    status: String,
    date: String,
    attachments: String,
    comments: String,
    comment_text: String,
    comment_author: Option<String>,
    comment_created: Option<String>,
}

enum Listed<'a> {
    InUse(&'a equitri_config::Link),
    Gone(Id, &'a GoneName),
}

/// List the links, with their health
#[utoipa::path(
    get, path = "/v1/links", operation_id = "listLinks", params(PageQuery),
    responses((status = 200, description = "By name", body = List<Link>)),
)]
pub async fn list(
    Filtered(Reader(caller)): Filtered<Reader>,
    State(connector): Shared,
    InQuery(query): InQuery<PageQuery>,
) -> Result<Json<List<Link>>, Problem> {
    let gone = names::gone(&connector).await?;
    let in_use = connector.config.links.iter().map(|(name, link)| (name.clone(), Listed::InUse(link)));
    let left = gone.links.iter().filter_map(|link| Some((link.name.parse::<Id>().ok()?, link)));
    let left = left.map(|(name, link)| (name.clone(), Listed::Gone(name, link)));
    let all: BTreeMap<Id, Listed> =
        in_use.chain(left).filter(|(name, _)| caller.reach.includes(name.as_str())).collect();
    let (links, next) = query.by_name(&all)?;
    let mut views = Vec::new();
    for link in links {
        views.push(link.view(&connector, &gone));
    }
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
    Filtered(Operator(caller)): Filtered<Operator>,
    State(connector): Shared,
    InPath(name): InPath<String>,
) -> Result<Json<Link>, Problem> {
    let link = connector.link(&name).filter(|_| caller.reach.includes(&name)).ok_or_else(Problem::unknown_link)?;
    sync::link::pause(&connector, link, &caller.name).await?;
    tracing::info!(link = name, actor = caller.name.as_str(), "a link was paused");
    view(&connector, link, &names::gone(&connector).await?).await.map(Json)
}

/// Call a link's peer again
///
/// Ends a pause, and a wait for the peer's `Retry-After`. Needs `operate`.
#[utoipa::path(
    post, path = "/v1/links/{name}/resume", operation_id = "resumeLink", params(("name" = String, Path)),
    responses((status = 200, description = "The link", body = Link)),
)]
pub async fn resume(
    Filtered(Operator(caller)): Filtered<Operator>,
    State(connector): Shared,
    InPath(name): InPath<String>,
) -> Result<Json<Link>, Problem> {
    let link = connector.link(&name).filter(|_| caller.reach.includes(&name)).ok_or_else(Problem::unknown_link)?;
    sync::link::resume(&connector, link).await?;
    tracing::info!(link = name, actor = caller.name.as_str(), "a link was resumed");
    view(&connector, link, &names::gone(&connector).await?).await.map(Json)
}

impl TaskFields {
    fn of(shape: &Shape) -> Self {
        Self {
            status: shape.status.to_string(),
            date: shape.date.to_string(),
            attachments: shape.attachments.path.to_string(),
            comments: shape.comments.path.to_string(),
            comment_text: shape.comment_text.to_string(),
            comment_author: shape.comment_author.as_ref().map(ToString::to_string),
            comment_created: shape.comments.created.as_ref().map(ToString::to_string),
        }
    }
}

impl Listed<'_> {
    async fn view(&self, connector: &Connector, gone: &GoneNames) -> Result<Link, Problem> {
        match self {
            Self::InUse(link) => view(connector, link, gone).await,
            Self::Gone(name, link) => view_gone(connector, name, link).await,
        }
    }
}

async fn view_gone(connector: &Connector, name: &Id, link: &GoneName) -> Result<Link, Problem> {
    let backlog = sync::link::backlog(connector, name).await?;
    Ok(Link {
        name: link.name.clone(),
        role: names::register(connector).await?.role_on(&link.name),
        files: None,
        backends: Vec::new(),
        health: "gone",
        paused: false,
        paused_by: None,
        fields: None,
        statuses: Vec::new(),
        index: Vec::new(),
        failing_since: None,
        failure: None,
        stranded: Some(link.explain("link")),
        not_before: None,
        backlog: backlog.out_of_sync,
        attention: backlog.attention,
        oldest_unanswered: backlog.oldest_unanswered.map(|time| time.to_string()),
        unread: Vec::new(),
    })
}

async fn view(connector: &Connector, link: &equitri_config::Link, gone: &GoneNames) -> Result<Link, Problem> {
    let (health, backlog, failing, ahead) = futures::try_join!(
        sync::link::health(connector, link),
        sync::link::backlog(connector, &link.name),
        work::failing(connector),
        sync::link::is_ahead_of_clock(connector, link)
    )?;
    let unread = sync::unread::recent(connector, link).await?.into_iter().map(|(at, it)| UnreadMessage {
        at: at.to_string(),
        came: it.came,
        problem: it.problem,
        mend: it.mend,
    });
    let makes_actions = connector.config.deliveries.targets.values().any(|target| target.action.is_some());
    let block = gone.block_of_link(link.name.as_str()).filter(|_| makes_actions);
    let (failing_since, failure) = health.failure().unzip();
    let text = |time: Timestamp| time.to_string();
    let backends = connector.config.deliveries.backends().map(|(target, _)| target);
    Ok(Link {
        name: link.name.to_string(),
        role: link.policy.role,
        files: link.files.as_ref().map(|files| if files.rules.carrier.is_inline() { "inline" } else { "url" }),
        backends: backends
            .filter(|it| it.subscription.serves(link.name.as_str()))
            .map(|it| it.name.to_string())
            .collect(),
        health: match () {
            () if health.is_paused() => "paused",
            () if block.is_some() => "blocked",
            () if failure.is_some() => "failing",
            () => "ok",
        },
        stranded: block
            .or_else(|| failing_on(connector, link.name.as_str(), &failing))
            .or_else(|| ahead.then(|| CLOCK_BEHIND.to_owned())),
        paused: health.is_paused(),
        paused_by: Pause::of(&health),
        index: link.index.keys().map(Id::to_string).collect(),
        fields: Some(TaskFields::of(&link.policy.shape)),
        statuses: link.policy.known_statuses().into_iter().cloned().collect(),
        failing_since: failing_since.map(text),
        failure: failure.map(str::to_owned),
        not_before: health.asked_to_wait(connector.clock.now()).map(text),
        backlog: backlog.out_of_sync,
        attention: backlog.attention,
        oldest_unanswered: backlog.oldest_unanswered.map(text),
        unread: unread.collect(),
    })
}
