//! Following a write to its end, and withdrawing it.

use std::time::Duration;

use equitri_config::Reach;
use equitri_protocol::{OperationId, Retry};
use equitri_store::StoreError;
use equitri_store::tasks::OperationRecord;
use tokio::time::{Instant, sleep_until};

use crate::connector::Connector;
use crate::sync::commands::CommandRefusal;
use crate::task::OpenTask;

/// With a peer nearby, a whole conversation is over within the first few of these.
const BETWEEN_LOOKS: Retry = Retry::exponential(Duration::from_millis(10), Duration::from_millis(500));

/// `None` also for a text that is no operation's id, and for an operation out of reach.
pub async fn find(connector: &Connector, id: &str, reach: &Reach) -> Result<Option<OperationRecord>, StoreError> {
    let Some(id) = OperationId::parse(id) else { return Ok(None) };
    Ok(connector.store.operation(&id).await?.filter(|operation| reach.includes(operation.task.link.as_str())))
}

/// As [`find`], once it has ended or the time is up, and with the master's values in full.
pub async fn await_end(
    connector: &Connector,
    id: &str,
    reach: &Reach,
    patience: Duration,
) -> Result<Option<OperationRecord>, StoreError> {
    let (deadline, mut looks) = (Instant::now() + patience, 0);
    while let Some(mut operation) = find(connector, id, reach).await? {
        if operation.ended.is_some() || Instant::now() >= deadline {
            connector.store.fill_in_values(&mut operation.outcome).await?;
            return Ok(Some(operation));
        }
        looks += 1;
        sleep_until(deadline.min(Instant::now() + BETWEEN_LOOKS.wait(looks))).await;
    }
    Ok(None)
}

/// Gives what that did, in a sentence. `None` if the task's link has left the configuration.
pub async fn cancel(
    connector: &Connector,
    operation: &OperationRecord,
    actor: &str,
) -> Result<Option<String>, CommandRefusal> {
    let Some(mut task) = OpenTask::stored(connector, &operation.task).await? else { return Ok(None) };
    Ok(Some(task.update_contents(|decider, contents| decider.cancel(contents, &operation.id, actor)).await??))
}
