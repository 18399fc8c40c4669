//! What a person sees of a task's records, and decides about them.

use std::time::Duration;

use equitri_config::backend::Backend;
use equitri_config::delivery::{Fill, Target};
use equitri_protocol::Document;
use equitri_protocol::backend::{Field, Keep, Pair, ReadFailure, Standing};
use equitri_protocol::health::Denial;
pub use equitri_store::backends::PairRecord;
use equitri_store::{Page, Paging, StoreError};
use equitri_wire::FetchAnswer;
use futures::FutureExt;
use serde_json::Value;

use super::open::{OpenPair, has_task_or_starts_it};
use crate::connector::Connector;
use crate::gate::Gate;
use crate::sync::commands::{Remote, look_at_remote};
use crate::task::OpenTask;

/// A dry run asks so often for its turn with the peer.
const MAX_TURNS_AWAITED: usize = 20;

/// A task's record in one backend.
pub struct RecordView<'a> {
    pub backend: &'a Target,
    /// A blank one until the task has a record.
    pub pair: Pair,
    /// Something has happened that no worker has looked at yet.
    pub is_marked: bool,
    pub fields: Vec<FieldView<'a>>,
}

pub struct FieldView<'a> {
    pub field: &'a Field,
    pub task: Value,
    /// As it was last read.
    pub record: Option<Value>,
    pub standing: Standing,
}

pub struct Choice<'a> {
    pub keep: Keep,
    /// Default: all that differ.
    pub paths: Option<&'a [String]>,
    pub actor: &'a str,
}

#[derive(Debug, thiserror::Error)]
pub enum ChoiceRefusal {
    #[error("the task has no record in that backend")]
    NoRecord,
    #[error("the differences have changed since you saw them: look at the record again")]
    MovedOn,
    #[error("the record is not out of step there")]
    NoDifference,
    #[error("that value has no form on the other side. {0}")]
    Unfit(String),
    #[error(transparent)]
    Store(#[from] StoreError),
}

/// One for each backend that serves the task's link.
pub async fn of_task<'a>(task: &mut OpenTask<'a>) -> Result<Vec<RecordView<'a>>, StoreError> {
    let (connector, link, mut views) = (task.connector, task.link(), Vec::new());
    let view = task.contents().await?.view.clone();
    let (key, named) = (&task.record.key, connector.config.shown(&task.record.key));
    let serves = |(target, _): &(&Target, &Backend)| target.subscription.serves(link.name.as_str());
    for (target, backend) in Vec::from_iter(connector.config.deliveries.backends().filter(serves)) {
        let name = target.name.as_str();
        let is_marked = !connector.store.marks_of(key, name).await?.is_empty();
        let record = connector.store.pairs_of(key, name).await?.into_iter().next();
        let record = record.unwrap_or_else(|| PairRecord::blank(key, name)).value;
        let values = backend.values(&named, &record.key, view.as_ref().map_or(&Value::Null, Document::value));
        let show = |field| {
            let own = values.of(field).unwrap_or_default();
            let (standing, held) = record.pair.standing(field, Field::to_record(field, &own).ok().as_ref());
            FieldView { field, task: own, record: held.cloned(), standing }
        };
        let fields = backend.fields(!record.key.is_empty()).iter().filter(|_| record.pair.reference().is_some());
        let fields = fields.map(show).collect();
        views.push(RecordView { backend: target, is_marked, fields, pair: record.pair.clone() });
    }
    Ok(views)
}

pub async fn differing(
    connector: &Connector,
    backend: &Target,
    paging: &Paging,
) -> Result<Page<PairRecord>, StoreError> {
    connector.store.differing_pairs(backend.name.as_str(), paging).await
}

/// Stores a person's word, which the pair's worker then carries out. `expects` judges the ETag of the differences.
pub async fn resolve<'a>(
    task: OpenTask<'a>,
    declared: (&'a Target, &'a Backend),
    Choice { keep, paths, actor }: Choice<'_>,
    expects: impl Fn(&str) -> bool + Sync,
) -> Result<OpenTask<'a>, ChoiceRefusal> {
    let (connector, name) = (task.connector, declared.0.name.as_str());
    let record = connector.store.pairs_of(&task.record.key, name).await?.into_iter().next();
    let mut open = OpenPair::new(declared, task, record.ok_or(ChoiceRefusal::NoRecord)?);
    let resolving = connector.transact_from(&mut open, async |open, commit| {
        open.task.contents().await?;
        if !open.record.exists() || !has_task_or_starts_it(&open.task.record, Some(&open.record)) {
            return Err(ChoiceRefusal::NoRecord);
        }
        if !expects(&open.record.pair.etag()) {
            return Err(ChoiceRefusal::MovedOn);
        }
        let choosing = open.change(commit, |pair, terms, task| {
            pair.obstacle(keep, paths, terms, task).map(ChoiceRefusal::Unfit).map_or(Ok(()), Err)?;
            let chosen = pair.choose(keep, paths, actor, connector.clock.now());
            task.decider.record_resolved(name, keep, &chosen, actor);
            if chosen.is_empty() { Err(ChoiceRefusal::NoDifference) } else { Ok(()) }
        });
        choosing.await?
    });
    resolving.boxed().await?;
    Ok(open.task)
}

/// Whether the record would be out of step if it were adopted. It reads both sides, and stores nothing. The inner
/// error says why that cannot be told, and quotes neither.
pub(crate) async fn would_differ(
    task: &mut OpenTask<'_>,
    declared @ (target, backend): (&Target, &Backend),
    reference: &str,
) -> Result<Result<bool, String>, StoreError> {
    let connector = task.connector;
    let document = match task.contents().await?.view.clone() {
        Some(view) => Ok(view),
        None => peers_copy(task).await?,
    };
    let mut gate = Gate::of_target(connector, target.name.as_str()).await?;
    let document = match document {
        Ok(_) if gate.health().is_paused() => return Ok(Err("the backend is paused".to_owned())),
        Ok(document) => document,
        Err(cause) => return Ok(Err(cause.to_owned())),
    };
    gate.admit_reply().await?;
    let named = connector.config.shown(&task.record.key);
    let fill = Fill { task: &named, document: Some(document.value()), item: None, key: None, reference: None };
    let key = target.action.as_ref().and_then(|action| action.key.to_key(fill).ok()).unwrap_or_default();
    let mut names = Backend::names(&named, &key);
    names["reference"] = reference.into();
    Ok(match super::client(connector, declared, None).read(&names).await {
        Ok(reading) => {
            let values = backend.values(&named, &key, document.value());
            Ok(!Pair::would_differ(backend.fields(false), |field| values.of(field), &reading.record).is_empty())
        }
        Err(ReadFailure::Absent(cause)) => Err(format!("its record cannot be read: {cause}")),
        Err(ReadFailure::Failed(outcome)) => Err(format!("its record cannot be read: {}", outcome.unquoted_cause())),
    })
}

async fn peers_copy(task: &OpenTask<'_>) -> Result<Result<Document, &'static str>, StoreError> {
    for _ in 0..MAX_TURNS_AWAITED {
        match look_at_remote(task).await? {
            Remote::Answered(FetchAnswer::Version(_, document)) => return Ok(Ok(document)),
            Remote::Answered(_) => return Ok(Err("the peer does not show the task")),
            Remote::NotCalled(Denial::NextTurn(_)) => tokio::time::sleep(Duration::from_secs(1)).await,
            Remote::NotCalled(_) => break,
        }
    }
    Ok(Err("its link takes no calls now"))
}
