//! Our FETCH and our SYNC, and between them the rebase or the merge.

use equitri_config::{Link, SchemaMode};
use equitri_protocol::{Fetched, TaskKey, Trace, Work};
use equitri_store::{Key, StoreError};
use equitri_wire::FetchAnswer;

use crate::logs::TEST_CONVERSATIONS;
use crate::{Connector, OpenTask, PeerAccess};

pub async fn handle(connector: &Connector, wake_up: &Key) -> Result<(), StoreError> {
    let Some(mut task) = OpenTask::woken(connector, wake_up).await? else { return Ok(()) };
    if task.due() == Some(Work::Settle) {
        return task.update_contents(|decider, contents| decider.settle(contents)).await;
    }
    let Some((claim, mut access)) = task.claim(Work::Fetch).await? else { return Ok(()) };
    let (link, key) = (task.link(), task.record().key.clone());

    let fetched = fetch(connector, link, &key, &claim.trace, &mut access).await;
    let reply = task.update_contents(|decider, contents| decider.fetched(contents, &claim, fetched.clone())).await?;
    let Some(reply) = reply else { return Ok(()) };

    access.admit_reply().await?;
    let failure = connector.peers.sync(link, &key, reply.count, reply.refusal.as_ref(), &reply.trace).await.err();
    access.report(&key, &reply.trace, failure.as_ref()).await;
    task.update(|decider| decider.synced(&claim, &reply, failure.as_ref().map(|failure| failure.cause.as_str()))).await
}

async fn fetch(
    connector: &Connector,
    link: &Link,
    key: &TaskKey,
    trace: &Trace,
    access: &mut PeerAccess<'_>,
) -> Fetched {
    let answer = connector.peers.fetch(link, key, trace).await;
    access.report_fetch(key, trace, &answer).await;
    let (count, document) = match answer {
        FetchAnswer::Version(count, document) => (count, document),
        FetchAnswer::Invalid(error) => return Fetched::Invalid(format!("the peer's answer is no task: {error}")),
        FetchAnswer::Gone(status) => return Fetched::Gone(format!("the peer answered {status}")),
        FetchAnswer::Failed(failure) => return Fetched::Failed(failure.cause),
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
