//! One command for one loss or for many.

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use equitri_config::Access;
use equitri_engine::desk::{self, MAX_MENDED, MendRefusal, Mending, SeenLoss};
use equitri_protocol::{Id, Mend, TaskKey};
use equitri_wire::AuthError;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::api::access::{Filtered, Writer};
use crate::api::deliveries::typed_reference;
use crate::api::request::arguments;
use crate::{Problem, Shared};

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct MendRequest {
    /// One of the losses' `commands`: `write_again`, `retry`, `completed`, `send`, `skip`, `keep_task`, `keep_record`,
    /// `refresh`, `resend`, `release` or `dismiss`.
    #[schema(value_type = String)]
    command: Mend,
    /// Up to 100.
    losses: Vec<NamedLoss>,
    /// Your reason, which each task's history keeps.
    note: Option<String>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct NamedLoss {
    #[schema(value_type = String)]
    link: Id,
    #[schema(value_type = String)]
    org_id: Id,
    #[schema(value_type = String)]
    task_id: Id,
    id: String,
    /// As you saw it. If the loss has changed since, nothing is done to it.
    #[schema(format = "uint64")]
    serial: Option<u64>,
    /// For `write_again`: the task's ETag as you saw it, or `*`.
    etag: Option<String>,
    /// For `completed`: the target's id for what it has made.
    reference: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct Mended {
    /// For how many of the losses the command was carried out.
    done: usize,
    /// What will come of it.
    effect: Option<String>,
    /// Those that stay as they were.
    failures: Vec<NotMended>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct NotMended {
    link: String,
    org_id: String,
    task_id: String,
    id: String,
    /// As an error's.
    code: &'static str,
    detail: String,
}

/// Mend or dismiss losses
///
/// Each loss is dealt with alone, so some can fail. `write_again` needs `write`, and the others `operate`.
#[utoipa::path(
    post, path = "/v1/losses/mend", operation_id = "mendLosses", request_body = MendRequest,
    responses((status = 200, description = "What was done, and what was not", body = Mended)),
)]
pub async fn mend(
    Filtered(Writer(caller)): Filtered<Writer>,
    State(connector): Shared,
    body: Body,
) -> Result<Json<Mended>, Problem> {
    let MendRequest { command, losses, note } = arguments(body).await?;
    if command != Mend::WriteAgain && caller.access < Access::Operate {
        let refusal = AuthError::Forbidden(format!("this needs operate, which {} does not have", caller.name));
        return Err(Problem::caller_refused(&connector, refusal, ""));
    }
    if losses.len() > MAX_MENDED {
        return Err(Problem::bad_request("invalid_body", format!("name up to {MAX_MENDED} losses at a time")));
    }
    let losses = losses.into_iter().map(NamedLoss::seen).collect::<Result<Vec<_>, _>>()?;
    let note = note.as_deref().map(str::trim).filter(|note| !note.is_empty());
    let mending = Mending { mend: command, actor: &caller.name, note, reach: &caller.reach };

    let mut mended = Mended { done: 0, effect: None, failures: Vec::new() };
    for (result, SeenLoss { task, id, .. }) in desk::mend(&connector, mending, &losses).await.into_iter().zip(losses) {
        match result.map_err(Problem::from) {
            Ok(effect) => (mended.done, mended.effect) = (mended.done + 1, Some(effect)),
            Err(Problem { code, detail, .. }) => {
                let [link, org_id, task_id] = [task.link, task.org_id, task.task_id].map(|id| id.to_string());
                mended.failures.push(NotMended { link, org_id, task_id, id, code, detail });
            }
        }
    }
    Ok(Json(mended))
}

impl NamedLoss {
    fn seen(self) -> Result<SeenLoss, Problem> {
        let Self { link, org_id, task_id, id, serial, etag, reference } = self;
        let reference = reference.as_deref().map(typed_reference).transpose()?;
        Ok(SeenLoss { task: TaskKey { link, org_id, task_id }, id, serial, etag, reference })
    }
}

impl From<MendRefusal> for Problem {
    fn from(refusal: MendRefusal) -> Self {
        match refusal {
            MendRefusal::Missing => Self::unknown_task(),
            MendRefusal::Rule(error) => error.into(),
            MendRefusal::Command(error) => error.into(),
            MendRefusal::Refresh(error) => error.into(),
            MendRefusal::Write(error) => error.into(),
            MendRefusal::Delivery(error) => error.into(),
            MendRefusal::Message(error) => error.into(),
            MendRefusal::Choice(error) => error.into(),
            MendRefusal::Store(error) => error.into(),
        }
    }
}
