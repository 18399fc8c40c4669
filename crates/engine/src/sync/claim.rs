//! How a worker comes by the right to call the peer about a task.

use std::ops::ControlFlow::{self, Break, Continue};

use equitri_protocol::health::Denial;
use equitri_protocol::{Claim, TaskWork};
use equitri_store::{Record, StoreError};

use crate::gate::Gate;
use crate::logs;
use crate::task::OpenTask;
use crate::wake::Outcome;

/// The worker stops if the work is not due, another worker has it, or the link takes no call now.
/// In each case someone will be woken for it again.
pub(super) async fn claim<'a>(
    task: &mut OpenTask<'a>,
    work: TaskWork,
) -> Result<ControlFlow<Outcome, (Claim, Gate<'a>)>, StoreError> {
    let now = task.connector.clock.now();
    if task.record.task.due(now) != Some(work) {
        return Ok(Break(Outcome::not_yet(task.record.due(), now)));
    }
    let mut gate = Gate::of_link(task.connector, task.link()).await?;
    let spread = task.record.task.summary().spread(now).mul_f64(task.connector.random.fraction());
    Ok(Break(match gate.admit().await? {
        None => match task.update(|decider| decider.claim(work)).await? {
            Some(claim) => {
                logs::about_conversation(claim.trace.correlation_id.as_deref());
                task.is_claimed = true;
                return Ok(Continue((claim, gate)));
            }
            None => Outcome::Done,
        },
        Some(Denial::NextTurn(turn)) => {
            task.update(|decider| decider.postpone(turn + spread)).await.map(|()| Outcome::Done)?
        }
        // The work stays due, as on a paused link, so that resuming the link finds it.
        Some(Denial::NotBefore(earliest)) => Outcome::put_off(task.record.due(), earliest + spread),
        Some(Denial::Hanging | Denial::Paused) => Outcome::Done,
    }))
}
