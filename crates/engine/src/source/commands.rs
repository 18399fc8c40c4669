//! Finding a source's messages, and what an operator does to one that has failed.

use std::collections::BTreeMap;

use equitri_protocol::source::{MessageState, Progress};
use equitri_protocol::{Id, OperationId, Outcome, Subject};
use equitri_store::sources::{FailedMessages, MessageId, MessageRecord, PlaceInLine, SourceBacklog};
use equitri_store::{Commit, Page, Paging, StoreError};
use futures::FutureExt;

use crate::connector::Connector;
use crate::task::OpenTask;
use crate::transact::Loaded;

/// As many as one request can retry, one after another, well within the gateway's time.
const MAX_RETRIED: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MessageCommand {
    /// Apply it with the configuration as it is now. What a later message has shown stays.
    Retry,
    Ignore,
}

#[derive(Debug, thiserror::Error)]
pub enum MessageRefusal {
    #[error("there is no such message, or its record has expired")]
    Missing,
    #[error("the message is {}, and only one that has failed can be retried or ignored", .0.as_str())]
    NotFailed(MessageState),
    #[error(transparent)]
    Store(#[from] StoreError),
}

pub async fn find(connector: &Connector, source: &Id, id: &MessageId) -> Result<MessageRecord, MessageRefusal> {
    Ok(connector.store.message(source, id).await?.ok_or(MessageRefusal::Missing)?.value)
}

pub async fn list(
    connector: &Connector,
    source: &Id,
    state: Option<MessageState>,
    paging: &Paging,
) -> Result<Page<MessageRecord>, StoreError> {
    connector.store.messages(source, state, paging).await
}

/// The source may have left the configuration.
pub async fn backlog(connector: &Connector, source: &Id) -> Result<SourceBacklog, StoreError> {
    connector.store.source_backlog(source).await
}

/// Gives the message as the command has left it.
pub async fn command(
    connector: &Connector,
    source: &Id,
    id: &MessageId,
    command: MessageCommand,
    actor: &str,
) -> Result<MessageRecord, MessageRefusal> {
    let commanding = connector.transact(async |commit| {
        let mut message = connector.store.message(source, id).await?.ok_or(MessageRefusal::Missing)?;
        if message.progress.state != MessageState::Failed {
            return Err(MessageRefusal::NotFailed(message.progress.state));
        }
        let now = connector.clock.now();
        match command {
            MessageCommand::Retry => {
                message.progress = Progress::new(MessageState::Pending, None, now);
                commit.force_put(&PlaceInLine { id: id.clone(), source: message.source.clone(), due: now })?;
            }
            MessageCommand::Ignore => {
                let failure = message.progress.cause.as_deref().unwrap_or_default();
                let cause = format!("{actor} gave it up after it had failed: {failure}");
                message.progress = Progress::new(MessageState::Ignored, Some(&cause), now);
                message.expires = Some(now + connector.config.retention.records);
            }
        }
        commit.put(&mut message)?;
        let mut task = match &message.task {
            Some(task) => OpenTask::stored(connector, task).await?,
            None => None,
        };
        if let Some(task) = &mut task {
            tell_task(task, &message, commit).await?;
        }
        Ok((message.value, task))
    });
    let (message, mut task) = commanding.boxed().await?;
    task.iter_mut().for_each(Loaded::committed);
    tracing::info!(%source, message_id = %id, actor, ?command, "an operator took up a message");
    Ok(message)
}

/// Retries the oldest of the failed messages. Gives how many, and whether there are more.
pub async fn retry_failed(connector: &Connector, source: &Id, actor: &str) -> Result<(usize, bool), StoreError> {
    let page = list(connector, source, Some(MessageState::Failed), &Paging::oldest(MAX_RETRIED)).await?;
    let mut retried = 0;
    for message in &page.items {
        match command(connector, source, &message.id, MessageCommand::Retry, actor).await {
            Ok(_) => retried += 1,
            Err(MessageRefusal::Store(error)) => return Err(error),
            // Somebody else has taken it up meanwhile.
            Err(MessageRefusal::Missing | MessageRefusal::NotFailed(_)) => {}
        }
    }
    Ok((retried, page.next.is_some()))
}

/// The task has `source_failed` for each of its messages that has failed.
pub(super) async fn tell_task(
    task: &mut OpenTask<'_>,
    message: &MessageRecord,
    commit: &mut Commit,
) -> Result<(), StoreError> {
    let blank = FailedMessages { task: task.record.key.clone(), messages: Vec::new() };
    let mut failed = task.connector.store.get_or(blank).await?;
    failed.messages.retain(|(id, _)| *id != message.id);
    if let Progress { state: MessageState::Failed, cause: Some(cause), .. } = &message.progress {
        let text = format!("The message {} from {} has failed: {cause}", message.id, message.source);
        failed.messages.push((message.id.clone(), text));
    }
    commit.put(&mut failed)?;
    let ((), decision) = task.decide(|decider| decider.messages_failing(failed.messages.iter().map(with_subject)));
    task.stage(decision, commit).await.map(drop)
}

/// The sentence is all that says from which source the message came.
fn with_subject((id, text): &(MessageId, String)) -> (Subject, &str) {
    let source = text.split(' ').nth(4).unwrap_or_default().to_owned();
    (Subject::Message { source, id: id.to_string() }, text)
}

/// By its id, how each operation stands that these messages have become.
pub async fn outcomes(
    connector: &Connector,
    messages: &[MessageRecord],
) -> Result<BTreeMap<OperationId, Outcome>, StoreError> {
    let operations =
        connector.store.operations(messages.iter().flat_map(|it| &it.progress.operation).collect()).await?;
    Ok(operations.into_iter().map(|operation| (operation.value.id, operation.value.outcome)).collect())
}
