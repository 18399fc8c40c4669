//! One command for many losses. Each is carried out as its own route would, and only on the loss that a person saw.

use std::collections::BTreeMap;

use equitri_config::Reach;
use equitri_protocol::backend::Keep;
use equitri_protocol::delivery::{DeliveryId, Resolution};
use equitri_protocol::{Chosen, CommandError, Loss, Mend, Subject, TaskKey};
use equitri_store::StoreError;
use equitri_store::sources::MessageId;
use futures::{FutureExt, StreamExt, stream};

use crate::backend::records::{self, Choice, ChoiceRefusal};
use crate::connector::Connector;
use crate::deliver::{self, DeliveryCommand, DeliveryRefusal};
use crate::erase::{self, ErasureRefusal};
use crate::files;
use crate::source::{self, MessageCommand, MessageRefusal};
use crate::sync::commands::{self, CommandRefusal};
use crate::task::OpenTask;
use crate::write::{Edit, Preconditions, WriteRefusal, WriteRequest};

/// As many as one request can mend, well within the gateway's time.
pub const MAX_MENDED: usize = 100;
const TASKS_AT_ONCE: usize = 8;

#[derive(Clone, Copy)]
pub struct Mending<'a> {
    pub mend: Mend,
    pub actor: &'a str,
    /// The person's reason, which the task's history keeps.
    pub note: Option<&'a str>,
    pub reach: &'a Reach,
}

/// A loss as a person saw it.
pub struct SeenLoss {
    pub task: TaskKey,
    pub id: String,
    pub serial: Option<u64>,
    /// The task's, which a write needs.
    pub etag: Option<String>,
    /// What a delivery has made.
    pub reference: Option<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum MendRefusal {
    #[error("there is no such task")]
    Missing,
    #[error(transparent)]
    Rule(#[from] CommandError),
    #[error(transparent)]
    Command(#[from] CommandRefusal),
    #[error(transparent)]
    Refresh(#[from] ErasureRefusal),
    #[error(transparent)]
    Write(#[from] WriteRefusal),
    #[error(transparent)]
    Delivery(#[from] DeliveryRefusal),
    #[error(transparent)]
    Message(#[from] MessageRefusal),
    #[error(transparent)]
    Choice(#[from] ChoiceRefusal),
    #[error(transparent)]
    Store(#[from] StoreError),
}

/// Gives for each loss, in their order, what will come of it.
pub async fn mend(
    connector: &Connector,
    mending: Mending<'_>,
    losses: &[SeenLoss],
) -> Vec<Result<String, MendRefusal>> {
    let mut by_task = BTreeMap::<_, Vec<_>>::new();
    for (place, loss) in losses.iter().enumerate() {
        by_task.entry(&loss.task).or_default().push((place, loss));
    }
    let of_tasks = Vec::from_iter(by_task.into_values().map(|losses| mend_in_turn(connector, mending, losses).boxed()));
    let mut results = stream::iter(of_tasks).buffered(TASKS_AT_ONCE).concat().await;
    results.sort_by_key(|(place, _)| *place);
    results.into_iter().map(|(_, result)| result).collect()
}

/// For the losses of one task. A write of this very command does not count as a change that the person has not seen.
async fn mend_in_turn(
    connector: &Connector,
    mending: Mending<'_>,
    mut losses: Vec<(usize, &SeenLoss)>,
) -> Vec<(usize, Result<String, MendRefusal>)> {
    // Writes are repeated in the order in which they were made, so that the latest holds. Their ids sort that way.
    if let (Mend::WriteAgain, [(_, first), _, ..]) = (mending.mend, &losses[..])
        && let Ok(Some(task)) = OpenTask::stored(connector, &first.task).await
    {
        losses.sort_by_key(|(_, seen)| task.record.task.loss(&seen.id, None).ok().map(|it| it.subject.to_string()));
    }
    let (mut results, mut own_etag) = (Vec::new(), None);
    for (place, seen) in losses {
        results.push((place, mend_one(connector, mending, seen, &mut own_etag).boxed().await));
    }
    results
}

async fn mend_one(
    connector: &Connector,
    mending @ Mending { mend, actor, note, reach }: Mending<'_>,
    seen: &SeenLoss,
    own_etag: &mut Option<String>,
) -> Result<String, MendRefusal> {
    let link = connector.link(seen.task.link.as_str()).filter(|link| reach.includes(link.name.as_str()));
    let link = link.ok_or(MendRefusal::Missing)?;
    let key = seen.task.on(&link.name);
    let mut task =
        Some(OpenTask::load(connector, link, &key).await?).filter(OpenTask::is_stored).ok_or(MendRefusal::Missing)?;
    let loss = task.record.task.loss(&seen.id, seen.serial)?.clone();
    let offered = task.record.task.mends(&loss).into_iter().find(|(offered, _)| *offered == mend);
    let (_, effect) = offered.ok_or(CommandError::NotOffered)?;

    match (mend, &loss.subject) {
        (Mend::Dismiss, _) => {
            let chosen = Chosen::One(&seen.id, Some(loss.serial));
            let effect = commands::dismiss(&mut task, chosen, actor, note).await?;
            // That makes room for a delivery that was only counted.
            if matches!(loss.subject, Subject::Delivery(_)) {
                deliver::restate_losses(connector, &task.record.key).await?;
            }
            return Ok(effect.to_owned());
        }
        (Mend::Refresh, _) => drop(erase::refresh(&mut task, actor).await?),
        (Mend::Resend, _) => drop(commands::resend(&mut task, actor).await?),
        (Mend::Release, _) => drop(commands::release(&mut task, actor).await?),
        (Mend::WriteAgain, _) => {
            let if_match = own_etag.clone().or_else(|| seen.etag.clone());
            *own_etag = write_again(&task, &loss, if_match, mending).await?;
        }
        (_, Subject::Delivery(id)) => mend_delivery(connector, id, &loss, seen, mending).await?,
        (_, Subject::File(id)) => {
            let settings = link.files.as_ref().ok_or(CommandError::NotOffered)?;
            files::retry(&mut task, &settings.rules, id, actor).await?;
        }
        (_, Subject::Message { source, id }) => {
            let named = connector.config.source(source).zip(MessageId::parse(id));
            let (source, id) = named.ok_or(MessageRefusal::Missing)?;
            let command = if mend == Mend::Retry { MessageCommand::Retry } else { MessageCommand::Ignore };
            source::command(connector, &source.name, &id, command, actor).await?;
        }
        (_, Subject::Record { backend, path: Some(path) }) => {
            task = choose(task, (backend, path), &loss, mending).await?
        }
        _ => return Err(CommandError::NotOffered.into()),
    }
    if let Some(note) = note {
        task.update(|decider| decider.note_mend(&loss, mend, actor, note)).await?;
    }
    Ok(effect.to_owned())
}

/// Gives the task's new ETag.
async fn write_again(
    task: &OpenTask<'_>,
    loss: &Loss,
    if_match: Option<String>,
    Mending { actor, reach, .. }: Mending<'_>,
) -> Result<Option<String>, WriteRefusal> {
    // A task whose creation was refused has no ETag.
    let if_none_match = (if_match.is_none() && task.record.view.is_none()).then(|| "*".to_owned());
    let preconditions = Preconditions { if_match, if_none_match };
    preconditions.require(true)?;
    let request = WriteRequest {
        link: task.link(),
        task: task.record.key.on(&task.link().name),
        actor: actor.to_owned(),
        edit: Edit::Again(loss.clone().into()),
        preconditions,
        test: task.record.task.is_test(),
        depends_on: None,
        reach: reach.clone(),
        callback: None,
    };
    Ok(request.accept(task.connector, None, |_, etag| etag).await?.0)
}

async fn mend_delivery(
    connector: &Connector,
    id: &DeliveryId,
    loss: &Loss,
    seen: &SeenLoss,
    Mending { mend, actor, .. }: Mending<'_>,
) -> Result<(), DeliveryRefusal> {
    let record = connector.store.delivery(id).await?.ok_or(DeliveryRefusal::Missing)?.value;
    if record.loss().is_none_or(|now| now.substance() != loss.substance()) {
        deliver::restate_losses(connector, &record.task).await?;
        return Err(DeliveryRefusal::MovedOn);
    }
    let command = match mend {
        Mend::Completed => DeliveryCommand::Resolve(Resolution::Completed { reference: seen.reference.clone() }),
        Mend::Send => DeliveryCommand::Resolve(Resolution::Pending),
        Mend::Skip => DeliveryCommand::Resolve(Resolution::Skipped),
        _ => DeliveryCommand::Retry,
    };
    let etag = record.delivery.etag();
    deliver::command(connector, id, &command, |now| now == etag, actor).await.map(drop)
}

async fn choose<'a>(
    task: OpenTask<'a>,
    (backend, path): (&str, &str),
    loss: &Loss,
    Mending { mend, actor, .. }: Mending<'_>,
) -> Result<OpenTask<'a>, ChoiceRefusal> {
    let connector = task.connector;
    let declared = connector.config.deliveries.backend(backend).ok_or(ChoiceRefusal::NoRecord)?;
    let record = connector.store.pairs_of(&task.record.key, backend).await?.into_iter().next();
    let pair = record.ok_or(ChoiceRefusal::NoRecord)?.value.pair;
    if !pair.differences().into_iter().any(|now| Loss::of_difference(backend, now).substance() == loss.substance()) {
        return Err(ChoiceRefusal::MovedOn);
    }
    let (keep, paths, etag) =
        (if mend == Mend::KeepTask { Keep::Task } else { Keep::Record }, [path.to_owned()], pair.etag());
    records::resolve(task, declared, Choice { keep, paths: Some(&paths), actor }, |now| now == etag).await
}
