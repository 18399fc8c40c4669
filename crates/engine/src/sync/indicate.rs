//! Our INDICATION.

use std::ops::ControlFlow::{Break, Continue};

use equitri_protocol::{TaskKey, TaskWork};
use equitri_store::StoreError;

use super::claim::{admit, claim};
use crate::connector::Connector;
use crate::task::OpenTask;
use crate::wake::Outcome;

pub(crate) async fn indicate(connector: &Connector, key: &TaskKey) -> Result<Outcome, StoreError> {
    let Some(mut task) = OpenTask::stored(connector, key).await? else { return Ok(Outcome::Done) };
    let mut gate = match admit(&mut task, TaskWork::Indicate).await? {
        Continue(gate) => gate,
        Break(outcome) => return Ok(outcome),
    };
    let Some(claim) = claim(&mut task, TaskWork::Indicate).await? else { return Ok(Outcome::Done) };
    let failure = gate.watch(connector.peers.indicate(task.link(), key, claim.count, &claim.trace)).await.err();
    gate.report(key, &claim.trace, failure.as_ref()).await;
    task.update(|decider| decider.indicated(&claim, failure.as_ref().map(|failure| failure.cause.as_str()))).await?;
    Ok(Outcome::Done)
}
