//! Our FETCH and our SYNC, and between them the rebase or the merge.

use equitri_config::{Link, SchemaMode};
use equitri_connector::links::Gate;
use equitri_connector::logs::TEST_CONVERSATIONS;
use equitri_connector::store::{Key, StoreError};
use equitri_connector::tasks::OpenTask;
use equitri_connector::{Connector, Fetched as Answer};
use equitri_protocol::{Fetched, TaskKey, Trace, Work};

pub async fn handle(connector: &Connector, wake_up: &Key) -> Result<(), StoreError> {
    let Some(mut task) = OpenTask::woken(connector, wake_up).await? else { return Ok(()) };
    if task.due() == Some(Work::Settle) {
        return task.update_contents(|decider, contents| decider.settle(contents)).await;
    }
    let Some((claim, mut gate)) = task.claim(Work::Fetch).await? else { return Ok(()) };
    let (link, key) = (task.link(), task.record().key.clone());

    let fetched = fetch(connector, link, &key, &claim.trace, &mut gate).await;
    let reply = task.update_contents(|decider, contents| decider.fetched(contents, &claim, fetched.clone())).await?;
    let Some(reply) = reply else { return Ok(()) };

    gate.admit_reply().await?;
    let failure = connector.peers.sync(link, &key, reply.count, reply.refusal.as_ref(), &reply.trace).await.err();
    gate.report(&key, &reply.trace, failure.as_ref()).await;
    task.update(|decider| decider.synced(&claim, &reply, failure.as_ref().map(|failure| failure.cause.as_str()))).await
}

async fn fetch(connector: &Connector, link: &Link, key: &TaskKey, trace: &Trace, gate: &mut Gate<'_>) -> Fetched {
    let answer = connector.peers.fetch(link, key, trace).await;
    gate.report_fetch(key, trace, &answer).await;
    let (count, document) = match answer {
        Answer::Version(count, document) => (count, document),
        Answer::Invalid(error) => return Fetched::Invalid(format!("the peer's answer is no task: {error}")),
        Answer::Gone(status) => return Fetched::Gone(format!("the peer answered {status}")),
        Answer::Failed(failure) => return Fetched::Failed(failure.cause),
    };
    if trace.test {
        let (correlation_id, document) = (&trace.correlation_id, document.value());
        tracing::debug!(target: TEST_CONVERSATIONS, task = %key, correlation_id, %count, %document, "Fetched");
    }
    let violation = link.check_schema(key, &document, count, connector.clock.now()).err();
    match violation.map(|violation| format!("version {count}: {violation}")) {
        Some(cause) if link.schema_mode == SchemaMode::Enforce => Fetched::Invalid(cause),
        warning => Fetched::Version { count, document, warning },
    }
}
