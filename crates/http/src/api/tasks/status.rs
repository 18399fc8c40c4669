//! How a task stands.

use std::collections::BTreeMap;

use axum::Json;
use axum::extract::State;
use equitri_config::Config;
use equitri_protocol::{CommandError, Count, TaskRecord, indexed};
use serde::Serialize;
use utoipa::ToSchema;

use super::obstacle::{Obstacle, with_obstacle};
use crate::api::access::Reader;
use crate::api::backends::records::RecordDifference;
use crate::api::losses::view::{Loss, Order};
use crate::api::outlook::{OfferedCommand, WaitingBecause};
use crate::api::request::{InPath, TaskPath};
use crate::{Problem, Shared};

const MAX_DIFFERENCES: usize = 20;
const LOSSES_IN_A_LIST: usize = 3;

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct TaskStatus {
    link: String,
    org_id: String,
    task_id: String,
    /// The values at the link's `fields.title`, such as the address.
    title: Option<String>,
    /// The task's, as reading it gives. Null while we hold no version, though the state may be `in_sync`.
    etag: Option<String>,
    /// The work orders that have been made for it. Only `GET TASK/status` has them.
    orders: Option<Vec<Order>>,
    /// The statuses to which a write may set it. Null if the link allows any.
    next_statuses: Option<Vec<String>>,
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
    /// Its values for the link's `index`, by name.
    index: BTreeMap<String, String>,
    /// When it was erased. Only its ids are then known.
    #[schema(format = DateTime)]
    erased_at: Option<String>,
    attention: Vec<Attention>,
    /// Why it is not `in_sync` yet: `link_paused`, `link_gone`, `peer_busy`, `halted`, `fetch`, `indication` or `sync`.
    waiting_because: Option<WaitingBecause>,
    /// When the peer is next called about it. Null while it is `in_sync`, or its link is paused.
    #[schema(format = DateTime)]
    next_call_at: Option<String>,
    /// Of `refresh`, `resend` and `release`, those that would be accepted now.
    commands: Vec<OfferedCommand>,
    /// What erasing it would do. Null if it is erased.
    erasure_effect: Option<String>,
    /// In the answer to a command: what that did, in a sentence.
    #[serde(skip_serializing_if = "Option::is_none")]
    effect: Option<String>,
}

/// All of the task's losses that have one code.
#[derive(Serialize, ToSchema)]
pub struct Attention {
    /// `invalid_task`, `refused`, `overruled`, `loop_limit`, `test_mismatch`, `unanswered`, `fetch_failing`,
    /// `unverified`, `peer_behind`, `delivery_failed`, `source_failed`, `file_failed`, `reopened` or
    /// `out_of_step`.
    code: &'static str,
    /// What happened: the latest losses in full, and the others by name.
    message: String,
    #[schema(format = DateTime)]
    since: String,
    /// What the code means.
    cause: &'static str,
    remedy: String,
    /// For `out_of_step`, `overruled` and `refused`: the first few places, each with both values.
    differences: Vec<RecordDifference>,
    /// Rises whenever it has something new to say. Give it to `dismiss`, to clear only what you have seen.
    serial: u64,
    /// `dismiss`, unless the attention would stay because the task cannot go on.
    commands: Vec<OfferedCommand>,
    /// Each by itself, the latest first. A list of tasks has the first three.
    losses: Vec<Loss>,
}

/// Show how a task stands
///
/// This works too for a task that was announced but never stored, and for one that has been erased.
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
    let (obstacle, orders) =
        futures::try_join!(Obstacle::of(&connector, task.link()), Order::all_of(&connector, task.record()))?;
    Ok(Json(TaskStatus { orders: Some(orders), ..TaskStatus::new(task.record(), obstacle, &connector.config) }))
}

impl TaskStatus {
    pub(super) fn new(
        record @ TaskRecord { key, task, indexed, title, .. }: &TaskRecord,
        obstacle: Option<Obstacle>,
        config: &Config,
    ) -> Self {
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
            remedy: attention.remedy.clone(),
            differences: attention
                .losses
                .iter()
                .rev()
                .flat_map(|it| it.differences.clone())
                .take(MAX_DIFFERENCES)
                .map(Into::into)
                .collect(),
            losses: attention.losses.iter().map(|loss| Loss::new(record, loss, config)).collect(),
            serial: attention.serial,
            commands: OfferedCommand::among([("dismiss", dismissal(attention.code))]),
        };
        Self {
            link: config.shown(key).link.to_string(),
            org_id: key.org_id.to_string(),
            task_id: key.task_id.to_string(),
            title: title.clone(),
            etag: record.etag(),
            orders: None,
            next_statuses: config
                .link(key.link.as_str())
                .zip(summary.status.as_deref())
                .and_then(|(link, status)| link.policy.statuses_after(status).map(<[_]>::to_vec)),
            erasure_effect: task.erasure_effect(),
            state: summary.state.as_str(),
            state_since: summary.state_since.to_string(),
            update_count: task.count().map(Count::get),
            status: summary.status.clone(),
            task_type: summary.task_type.clone(),
            changed_at: summary.changed_at.to_string(),
            pending_operations: summary.pending_operations,
            test: task.is_test(),
            index: indexed.clone().into_iter().flatten().filter(|(name, _)| name != indexed::STATUS).collect(),
            erased_at: task.erased_at().map(|time| time.to_string()),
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

    /// So that the largest page fits in a function's answer.
    pub(super) fn for_a_list(mut self) -> Self {
        self.attention.iter_mut().for_each(|attention| attention.losses.truncate(LOSSES_IN_A_LIST));
        self
    }

    pub(super) fn with_effect(self, effect: String) -> Self {
        Self { effect: Some(effect), ..self }
    }
}
