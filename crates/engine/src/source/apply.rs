//! Applies the messages of one subject, in the order in which they came.
//!
//! A message's end, its operation and the mirror are one commit. So none is applied twice, however many workers meet.

use std::ops::ControlFlow::{Break, Continue};

use equitri_config::source::Source;
use equitri_protocol::source::{Background, MessageState, Progress, Rank};
use equitri_protocol::{WriteError, parse_json};
use equitri_store::sources::{MessageRecord, PlaceInLine};
use equitri_store::{Commit, Record, StoreError, Stored};
use futures::FutureExt;
use serde_json::Value;

use super::commands::tell_task;
use super::finding::Subject;
use super::{due, files, history, write};
use crate::connector::Connector;
use crate::metrics::Metric;
use crate::task::{Decision, OpenTask};
use crate::transact::Loaded;
use crate::wake::Outcome;
use crate::write::WriteRefusal;

/// One invocation leaves the rest of a longer line to the next.
const MAX_AT_ONCE: usize = 20;

/// Why a message is not applied now.
pub(super) enum Setback {
    /// It has nothing to write.
    Ended(Progress),
    /// Its task has been erased, so nothing of it may be kept.
    Erased,
    /// Time may mend this.
    Early(String),
    Failed(String),
    Store(StoreError),
}

struct Attempt<'a> {
    connector: &'a Connector,
    source: &'a Source,
    message: Stored<MessageRecord>,
    task: Option<OpenTask<'a>>,
}

pub(crate) async fn apply_in_turn(connector: &Connector, line: &str) -> Result<Outcome, StoreError> {
    for taken in 0..=MAX_AT_ONCE {
        let taking = connector.transact(async |commit| {
            let place = connector.store.first_in(line).await?;
            let source = place.as_ref().and_then(|place| connector.config.source(place.source.as_str()));
            match (place.zip(source), connector.clock.now()) {
                (None, _) => Ok(Break(Outcome::Done)),
                (Some((place, _)), now) if now < place.due => Ok(Break(Outcome::not_yet(Record::due(&*place), now))),
                (Some((place, _)), now) if taken == MAX_AT_ONCE => {
                    Ok(Break(Outcome::put_off(Record::due(&*place), now)))
                }
                (Some((place, source)), _) => take(connector, source, place, commit).await.map(Continue),
            }
        });
        match taking.boxed().await? {
            Break(outcome) => return Ok(outcome),
            Continue(attempt) => attempt.into_iter().for_each(Attempt::report),
        }
    }
    Ok(Outcome::Done)
}

/// `None` if the message is gone.
async fn take<'a>(
    connector: &'a Connector,
    source: &'a Source,
    mut place: Stored<PlaceInLine>,
    commit: &mut Commit,
) -> Result<Option<Attempt<'a>>, StoreError> {
    let Some(message) = connector.store.message_at(&place).await? else {
        commit.delete(&place);
        return Ok(None);
    };
    // Another worker has ended it, or the transaction of a retry is showing its items one by one.
    if message.progress.state != MessageState::Pending {
        return Err(StoreError::Conflict);
    }
    let mut attempt = Attempt { connector, source, message, task: None };
    let outcome = attempt.apply(commit).await;
    let Attempt { message, task, .. } = &mut attempt;
    let now = connector.clock.now();
    let (mut decision, mut again) = (None, None);
    match outcome {
        Ok(decided) => {
            // It is still pending if that was not all of it, and keeps its place in line.
            again = (message.progress.state == MessageState::Pending).then_some(now);
            decision = Some(decided);
        }
        Err(Setback::Ended(progress)) => message.progress = progress,
        Err(Setback::Erased) => {
            message.body = "{}".to_owned();
            message.headers = Value::Object(Default::default());
            message.progress = Progress::new(MessageState::Ignored, Some("its task has been erased"), now)
        }
        Err(Setback::Early(cause)) => again = message.progress.wait(&cause, source.patience, now),
        Err(Setback::Failed(cause)) => message.progress = Progress::new(MessageState::Failed, Some(&cause), now),
        Err(Setback::Store(error)) => return Err(error),
    }

    let state = message.progress.state;
    message.task = task.as_ref().map(|task| task.record().key.clone());
    message.expires = matches!(state, MessageState::Applied | MessageState::Ignored)
        .then(|| now + connector.config.retention.records);
    commit.put(message)?;
    match again {
        Some(due) => {
            place.due = due;
            commit.put(&mut place)?;
        }
        None => commit.delete(&place),
    }
    match (task, decision) {
        (Some(task), _) if state == MessageState::Failed => tell_task(task, message, commit).await?,
        (Some(task), Some(decision)) => drop(task.stage(decision, commit).await?),
        _ => {}
    }
    Ok(Some(attempt))
}

impl Attempt<'_> {
    /// For one that has been stored. The cause may quote the message, so it is not logged.
    fn report(mut self) {
        self.task.iter_mut().for_each(Loaded::committed);
        let (source, message_id) = (self.source.name.as_str(), self.message.id.to_string());
        match self.message.progress.state {
            MessageState::Failed => {
                tracing::warn!(source, message_id, "a message could not be applied");
                self.connector.metrics.count(Metric::MessagesFailed, source);
            }
            state => tracing::info!(source, message_id, state = state.as_str(), "looked at a message"),
        }
    }

    async fn apply(&mut self, commit: &mut Commit) -> Result<Decision, Setback> {
        let (connector, source) = (self.connector, self.source);
        let templates = &connector.config.deliveries.templates;
        let body = parse_json(self.message.body.as_bytes()).map_err(|error| format!("its body {error}"))?;
        let context = templates.message_context(body, self.message.headers.clone());
        // It has come while the source still had a template.
        let Some(template) = &source.template else {
            return Err(Setback::Ended(due::make_due(connector, source, &context).await?.1));
        };
        if !source.when.as_ref().map_or(Ok(true), |when| when.holds(templates, &context))? {
            let cause = Some("`when` does not hold for it");
            return Err(Setback::Ended(Progress::new(MessageState::Ignored, cause, connector.clock.now())));
        }
        let subject = Subject::of(source, templates, &context)?;
        let task = self.task.insert(subject.find(connector).await?);
        let order = source.order.as_ref().map_or(Ok(Value::Null), |order| order.value(templates, &context))?;
        let rank = Rank::new(&order, self.message.received)
            .ok_or_else(|| "`order` gives neither a number nor an ISO 8601 time: read it with from_local".to_owned())?;
        let patch = templates.render_patch(template, &context);
        let mut patch = patch.map_err(|error| format!("the template {template} {error}"))?;
        let progress = &mut self.message.progress;
        if let Some(decision) =
            Box::pin(files::attach_next(connector, source, task, &mut patch.value, progress)).await?
        {
            progress.operation = decision.operations.first().map(|it| it.id.clone()).or(progress.operation.take());
            progress.cause = None;
            return Ok(decision);
        }

        let view = task.contents().await?.view.clone().ok_or(StoreError::Conflict)?;
        let name = subject.to_string();
        let (mut record, replacements) = futures::try_join!(
            connector.store.mirror(&task.record().key, &source.name, &name),
            history::replacements(connector, &subject, (task.record(), &view))
        )?;
        let background = Background {
            policy: &task.link().policy,
            task: view.value(),
            replacements: &replacements,
            patience: source.patience,
            cannot_tell: &|shown, held| patch.translator.cannot_tell(shown, held),
        };
        let reading = record.mirror.read(&patch.value, &rank, &background);
        let decision = write::decide(connector, source, task, &reading).await?;
        commit.put(&mut record)?;
        let operation = decision.operations.first().map(|operation| operation.id.clone());
        progress.end(operation, reading.cause(), connector.clock.now());
        Ok(decision)
    }
}

impl From<String> for Setback {
    fn from(cause: String) -> Self {
        Self::Failed(cause)
    }
}

impl From<StoreError> for Setback {
    fn from(error: StoreError) -> Self {
        Self::Store(error)
    }
}

impl From<WriteRefusal> for Setback {
    fn from(refusal: WriteRefusal) -> Self {
        match refusal {
            WriteRefusal::Store(error) => Self::Store(error),
            WriteRefusal::Rule(WriteError::Backlog) => Self::Early(refusal.to_string()),
            _ => Self::Failed(format!("its write is refused: {refusal}")),
        }
    }
}
