//! Our FETCH and our SYNC, and between them the rebase or the merge.

use std::ops::ControlFlow::{Break, Continue};

use equitri_config::{Link, SchemaMode, WireError};
use equitri_protocol::{Claim, Contents, Count, Document, Fetched, TaskKey, TaskWork, Timestamp, Trace, UnstoredClaim};
use equitri_store::StoreError;
use equitri_wire::FetchAnswer;
use serde_json::Value;

use super::claim::{admit, claim, claim_unstored};
use super::unread;
use crate::connector::Connector;
use crate::files::TaskKeeper;
use crate::gate::Gate;
use crate::logs::TEST_CONVERSATIONS;
use crate::task::OpenTask;
use crate::wake::Outcome;

const MAX_SETTLES: usize = 60;

pub(crate) async fn fetch(connector: &Connector, key: &TaskKey) -> Result<Outcome, StoreError> {
    let Some(mut task) = OpenTask::stored(connector, key).await? else { return Ok(Outcome::Done) };
    task.offer_check = Some(check_offer);
    let mut was_overtaken = false;
    while !is_unsettled(&task) {
        let mut gate = match admit(&mut task, TaskWork::Fetch).await? {
            Continue(gate) => gate,
            Break(outcome) => return Ok(outcome),
        };
        let (claim, unstored) = if !was_overtaken && let Some((claim, unstored)) = claim_unstored(&mut task) {
            (claim, Some(unstored))
        } else {
            let Some(claim) = claim(&mut task, TaskWork::Fetch).await? else { return Ok(Outcome::Done) };
            (claim, None)
        };
        was_overtaken = !converse(&mut task, key, &claim, unstored.as_ref(), &mut gate).await?;
        if !was_overtaken {
            break;
        }
    }
    settle(&mut task).await
}

/// Makes the FETCH, stores what it brings, and sends the SYNC. `false` if an unstored claim has been overtaken.
async fn converse(
    task: &mut OpenTask<'_>,
    key: &TaskKey,
    claim: &Claim,
    unstored: Option<&UnstoredClaim>,
    gate: &mut Gate<'_>,
) -> Result<bool, StoreError> {
    let (connector, link) = (task.connector, task.link());
    let keeper = task.record.task.erased_at().is_none().then_some(TaskKeeper(connector, key));
    let fetched = call(connector, link, key, &claim.trace, keeper, gate).await;
    let deciding = task.update_contents(|decider, contents| {
        unstored.is_none_or(|unstored| decider.catch_up(unstored)).then(|| {
            let reply = decider.fetched(contents, claim, of_this_task(fetched.clone(), link, key, contents));
            reply.map(|reply| (reply, status_for_sync(link, contents, &fetched)))
        })
    });
    let Some(reply) = deciding.await? else { return Ok(false) };

    if let Some((reply, status)) = reply {
        gate.admit_reply().await?;
        let sync = connector.peers.sync(link, key, reply.count, status.as_ref(), reply.refusal.as_ref(), &reply.trace);
        let failure = gate.watch(sync).await.err();
        gate.report(key, &reply.trace, failure.as_ref()).await;
        task.update(|decider| decider.synced(claim, &reply, failure.as_ref().map(|it| it.cause.as_str()))).await?;
    }
    Ok(true)
}

/// The status of the master's version, and never that of a write which still waits. Where we hold no version, as
/// after a refusal or an erasure, it is the status that the peer has sent.
fn status_for_sync(link: &Link, contents: &Contents, fetched: &Fetched) -> Option<Value> {
    let sent = match fetched {
        Fetched::Version { document, .. } | Fetched::Unfit { document, .. } => Some(document),
        _ => None,
    };
    link.status_of(contents.base.as_ref().or(sent)?.value()).cloned()
}

/// One transaction cannot end a thousand operations, so this takes several. What is left after them is found overdue.
async fn settle(task: &mut OpenTask<'_>) -> Result<Outcome, StoreError> {
    for _ in 0..MAX_SETTLES {
        if !is_unsettled(task) {
            break;
        }
        task.update_contents(|decider, contents| decider.settle(contents)).await?;
    }
    Ok(Outcome::Done)
}

fn is_unsettled(task: &OpenTask) -> bool {
    task.record.task.due(task.connector.clock.now()) == Some(TaskWork::Settle)
}

fn check_offer(link: &Link, key: &TaskKey, offer: &Document, count: Count, now: Timestamp) -> Result<(), String> {
    match link.schema_mode {
        SchemaMode::Enforce => {
            link.check_our_version(key, offer, count, now).map_err(|violation| violation.to_string())
        }
        SchemaMode::Warn => Ok(()),
    }
}

fn of_this_task(fetched: Fetched, link: &Link, key: &TaskKey, contents: &Contents) -> Fetched {
    let (Fetched::Version { count, document, .. } | Fetched::Unfit { count, document, .. }) = &fetched else {
        return fetched;
    };
    match link.check_task_id(key, document, contents.view.as_ref()) {
        Ok(()) => fetched,
        Err(error) => Fetched::Invalid(format!("version {count}: {error}")),
    }
}

async fn call(
    connector: &Connector,
    link: &Link,
    key: &TaskKey,
    trace: &Trace,
    keeper: Option<TaskKeeper<'_>>,
    gate: &mut Gate<'_>,
) -> Fetched {
    let answer =
        gate.watch(connector.peers.fetch_keeping(link, key, trace, keeper.as_ref().map(|keeper| keeper as _))).await;
    gate.report_fetch(key, trace, &answer).await;
    if let FetchAnswer::Invalid(WireError::OtherLayout(message)) = &answer {
        unread::note(connector, link, (**message).clone()).await;
    }
    let (count, document) = match answer {
        FetchAnswer::Version(count, document) => (count, document),
        FetchAnswer::Invalid(error) => return Fetched::Invalid(format!("the peer's answer is no task: {error}")),
        FetchAnswer::Gone(status) => return Fetched::Gone(format!("the peer answered {status}")),
        FetchAnswer::Failed(failure) => return Fetched::Failed(failure.cause),
    };
    if trace.test {
        let (correlation_id, document) = (&trace.correlation_id, document.text());
        tracing::debug!(target: TEST_CONVERSATIONS, task = %key, correlation_id, %count, %document, "Fetched");
    }
    let violation = link.check_schema(key, &document, count, connector.clock.now()).err();
    match violation.map(|violation| format!("version {count}: {violation}")) {
        Some(cause) if link.schema_mode == SchemaMode::Enforce => Fetched::Unfit { count, document, cause },
        warning => Fetched::Version { count, document, warning },
    }
}
