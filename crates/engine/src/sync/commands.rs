//! What an operator does about one task. A command gives what it did, in a sentence.

use equitri_protocol::health::Denial;
use equitri_protocol::{Chosen, CommandError, Trace};
use equitri_store::StoreError;
use equitri_wire::FetchAnswer;

use crate::gate::Gate;
use crate::task::OpenTask;

#[derive(Debug, thiserror::Error)]
pub enum CommandRefusal {
    #[error(transparent)]
    Rule(#[from] CommandError),
    #[error(transparent)]
    Store(#[from] StoreError),
}

pub enum Remote {
    Answered(FetchAnswer),
    NotCalled(Denial),
}

pub async fn resend(task: &mut OpenTask<'_>, actor: &str) -> Result<&'static str, CommandRefusal> {
    Ok(task.update(|decider| decider.resend(actor)).await??)
}

pub async fn release(task: &mut OpenTask<'_>, actor: &str) -> Result<&'static str, CommandRefusal> {
    Ok(task.update(|decider| decider.release(actor)).await??)
}

pub async fn dismiss(
    task: &mut OpenTask<'_>,
    chosen: Chosen<'_>,
    actor: &str,
    note: Option<&str>,
) -> Result<&'static str, CommandRefusal> {
    Ok(task.update_contents(|decider, contents| decider.dismiss(contents, chosen, actor, note)).await??)
}

/// A FETCH alone: nothing is stored, and no SYNC follows.
pub async fn look_at_remote(task: &OpenTask<'_>) -> Result<Remote, StoreError> {
    let mut gate = Gate::of_link(task.connector, task.link()).await?;
    if let Some(denial) = gate.admit().await? {
        return Ok(Remote::NotCalled(denial));
    }
    let trace = Trace { test: task.record.task.is_test(), ..Trace::default() };
    let answer = task.connector.peers.fetch(task.link(), &task.record.key, &trace).await;
    gate.report_fetch(&task.record.key, &trace, &answer).await;
    Ok(Remote::Answered(answer))
}
