//! A person's word that a record is to become a task.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use equitri_engine::backend::new_task::{self, NewTaskRefusal};
use serde::Serialize;
use utoipa::ToSchema;

use super::known;
use crate::api::access::Operator;
use crate::api::request::InPath;
use crate::{Problem, Shared};

/// The task that a record is to become.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct NewTask {
    link: String,
    org_id: String,
    task_id: String,
    effect: &'static str,
}

/// Make a task from a record that is older than `new_tasks`
///
/// It also has a task that the master has refused offered again. 404 if there is no such record; 409 if it has a task,
/// holds a key, or does not fit `when`, or if the backend cannot be read. Needs `operate`.
#[utoipa::path(
    post, path = "/v1/backends/{name}/records/{reference}/take", operation_id = "takeRecord",
    params(("name" = String, Path), ("reference" = String, Path)),
    responses((status = 202, description = "A worker makes the task", body = NewTask)),
)]
pub async fn take(
    Operator(caller): Operator,
    State(connector): Shared,
    InPath((name, reference)): InPath<(String, String)>,
) -> Result<(StatusCode, Json<NewTask>), Problem> {
    let task = new_task::ask(&connector, known(&connector, &name)?, reference.trim(), caller.name.as_str()).await?;
    let [link, org_id, task_id] = [task.link, task.org_id, task.task_id].map(|id| id.to_string());
    let effect = "The task is made from the record, and offered to the peer. A refusal shows as the task's attention.";
    Ok((StatusCode::ACCEPTED, Json(NewTask { link, org_id, task_id, effect })))
}

impl From<NewTaskRefusal> for Problem {
    fn from(refusal: NewTaskRefusal) -> Self {
        match refusal {
            NewTaskRefusal::Store(error) => error.into(),
            NewTaskRefusal::NoRecord(_) => Self::not_found("unknown_record", refusal),
            _ => Self::new(StatusCode::CONFLICT, "record_not_taken", refusal),
        }
    }
}
