//! Erasing a task.

use axum::extract::State;
use axum::http::StatusCode;
use equitri_engine::erase::{self, ErasureRefusal};
use serde::Deserialize;
use utoipa::IntoParams;

use crate::api::access::Operator;
use crate::api::request::{InPath, InQuery, TaskPath};
use crate::{Problem, Shared};

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct ErasureOptions {
    /// Give up the task's pending writes, deliveries and messages.
    #[serde(default)]
    force: bool,
}

/// Erase a task
///
/// All that holds its content is removed, and reading or writing it then gives 410. Its ids stay, with the references
/// of its actions, so that none is made again. Only a refresh brings it back. 409 if it has unfinished work. This also
/// works for a link that has left the configuration. Needs `operate`.
#[utoipa::path(
    delete, path = "/v1/tasks/{link}/{orgId}/{taskId}", operation_id = "eraseTask", params(TaskPath, ErasureOptions),
    responses(
        (status = 204, description = "It is gone"),
        (status = 202, description = "It reads as erased, and a worker removes the rest. Ask again to learn when it has"),
    ),
)]
pub async fn erase(
    Operator(caller): Operator,
    State(connector): Shared,
    InPath(path): InPath<TaskPath>,
    InQuery(options): InQuery<ErasureOptions>,
) -> Result<StatusCode, Problem> {
    let is_gone = erase::erase(&connector, &path.key()?, options.force, caller.name.as_str()).await?;
    Ok(if is_gone { StatusCode::NO_CONTENT } else { StatusCode::ACCEPTED })
}

impl From<ErasureRefusal> for Problem {
    fn from(refusal: ErasureRefusal) -> Self {
        match refusal {
            ErasureRefusal::Store(error) => error.into(),
            ErasureRefusal::Command(error) => error.into(),
            ErasureRefusal::Missing => Self::unknown_task(),
            ErasureRefusal::Unfinished(_) => Self::new(StatusCode::CONFLICT, "unfinished_work", refusal),
            ErasureRefusal::UnderWay => Self::new(StatusCode::CONFLICT, "erasure_under_way", refusal),
        }
    }
}
