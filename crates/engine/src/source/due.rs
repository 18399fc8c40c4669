//! A message to a source without a template. It only makes the records that it names due.

use std::collections::BTreeSet;

use equitri_config::delivery::Context;
use equitri_config::source::{Source, TaskFinder};
use equitri_protocol::source::{MessageState, Progress};
use equitri_store::StoreError;
use futures::{StreamExt, TryStreamExt, stream};
use serde_json::Value;

use super::finding::{Subject, text};
use crate::backend::new_task::propose;
use crate::connector::Connector;
use crate::marks;

/// Of the records that one message names. Any further ones are left to the poll and the reread.
const MAX_RECORDS: usize = 1000;
const RECORDS_AT_ONCE: usize = 8;

/// Gives how many records it has made due, and the message's end. That quotes nothing of the message.
pub(super) async fn make_due(
    connector: &Connector,
    source: &Source,
    message: &Context,
) -> Result<(usize, Progress), StoreError> {
    let templates = &connector.config.deliveries.templates;
    let end = |state, cause| Progress::new(state, cause, connector.clock.now());
    // One read too many does no harm, so a `when` that fails lets the message through.
    if source.when.as_ref().is_some_and(|when| when.holds(templates, message) == Ok(false)) {
        return Ok((0, end(MessageState::Ignored, Some("`when` does not hold for it"))));
    }
    let (due, cause) = match (&source.task, Subject::of(source, templates, message)) {
        (TaskFinder::ByReference { target, reference }, _) => match reference.value(templates, message) {
            Ok(Value::Array(all)) => by_references(connector, target, &all).await?,
            named => by_references(connector, target, named.ok().as_slice()).await?,
        },
        (_, Ok(Subject::Ids(task))) if connector.store.copies_of(&task).await?.iter().any(|it| it.view.is_some()) => {
            let backends = Vec::from_iter(marks::live_backends(connector, &task));
            for target in &backends {
                marks::mark(connector, &task, target).await?;
            }
            (backends.len(), "no live backend serves its link")
        }
        _ => (0, "it names no task that is stored"),
    };
    Ok((due, if due == 0 { end(MessageState::Ignored, Some(cause)) } else { end(MessageState::Applied, None) }))
}

/// Gives how many are due, and what it means if none is.
async fn by_references(
    connector: &Connector,
    backend: &str,
    named: &[Value],
) -> Result<(usize, &'static str), StoreError> {
    let Some((target, _)) = connector.config.deliveries.backend(backend).filter(|(it, _)| !it.shadow) else {
        return Ok((0, "its backend is in shadow mode"));
    };
    let references = BTreeSet::from_iter(named.iter().filter_map(text).take(MAX_RECORDS));
    let marking = Vec::from_iter(references.iter().map(|reference| async move {
        match marks::holder(connector, target, reference).await? {
            Some(task) => marks::mark(connector, &task, target).await.map(|()| 1),
            None => Ok(propose(connector, target, reference, None).await?.map_or(0, |_| 1)),
        }
    }));
    let marked: Vec<usize> = stream::iter(marking).buffered(RECORDS_AT_ONCE).try_collect().await?;
    let cause = if references.is_empty() {
        "task.reference gives no text or number"
    } else {
        "no task has a record that it names"
    };
    Ok((marked.iter().sum(), cause))
}
