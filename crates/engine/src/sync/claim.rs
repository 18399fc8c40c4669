//! How a worker comes by the right to call the peer about a task.

use std::ops::ControlFlow::{self, Break, Continue};

use equitri_protocol::health::Denial;
use equitri_protocol::{Claim, TaskWork, UnstoredClaim};
use equitri_store::{Record, StoreError};

use crate::gate::Gate;
use crate::logs;
use crate::task::OpenTask;
use crate::wake::Outcome;

/// The worker stops if the work is not due, another worker has it, or the link takes no call now.
/// In each case someone will be woken for it again.
pub(super) async fn admit<'a>(
    task: &mut OpenTask<'a>,
    work: TaskWork,
) -> Result<ControlFlow<Outcome, Gate<'a>>, StoreError> {
    let now = task.connector.clock.now();
    if task.record.task.due(now) != Some(work) {
        return Ok(Break(Outcome::not_yet(task.record.due(), now)));
    }
    let mut gate = Gate::of_link(task.connector, task.link()).await?;
    let spread = task.record.task.summary().spread(now).mul_f64(task.connector.random.fraction());
    Ok(Break(match gate.admit().await? {
        None => return Ok(Continue(gate)),
        Some(Denial::NextTurn(turn)) => {
            task.update(|decider| decider.postpone(turn + spread)).await.map(|()| Outcome::Done)?
        }
        // The work stays due, as on a paused link, so that resuming the link finds it.
        Some(Denial::NotBefore(earliest)) => Outcome::put_off(task.record.due(), earliest + spread),
        Some(Denial::Hanging | Denial::Paused) => Outcome::Done,
    }))
}

/// `None` if another worker has come first.
pub(super) async fn claim(task: &mut OpenTask<'_>, work: TaskWork) -> Result<Option<Claim>, StoreError> {
    let claim = task.update(|decider| decider.claim(work)).await?;
    Ok(claim.inspect(|claim| hold(task, claim)))
}

/// Claims a FETCH without a commit, if the task allows that.
pub(super) fn claim_unstored(task: &mut OpenTask<'_>) -> Option<(Claim, UnstoredClaim)> {
    if !task.record.needs_no_stored_claim(&task.link().policy, task.connector.clock.now()) {
        return None;
    }
    let (claim, decision) = task.decide(|decider| decider.claim(TaskWork::Fetch));
    let claim = claim.filter(|_| decision.effects.history.is_empty())?;
    hold(task, &claim);
    Some((claim, UnstoredClaim { before: task.record.task.clone(), after: decision.task }))
}

fn hold(task: &mut OpenTask, claim: &Claim) {
    logs::about_conversation(claim.trace.correlation_id.as_deref());
    task.is_claimed = true;
}
