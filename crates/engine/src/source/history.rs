//! The versions of a task that the peer has replaced, as far as a message's sender can have known them.

use equitri_protocol::source::Replacement;
use equitri_protocol::{Document, EntryKind, TaskRecord};
use equitri_store::{Paging, StoreError};

use super::finding::Subject;
use crate::connector::Connector;

/// Each message reads the documents of these.
const MAX_REPLACEMENTS: usize = 32;
/// A version comes with several other entries.
const ENTRIES_SEARCHED: usize = 400;

pub(super) async fn replacements(
    connector: &Connector,
    subject: &Subject<'_>,
    (task, view): (&TaskRecord, &Document),
) -> Result<Vec<Replacement>, StoreError> {
    let store = &connector.store;
    let mut order = None;
    if let Subject::Reference { target, reference } = subject {
        let mut actions = store.actions_of(&task.key, target).await?.into_iter();
        order = actions.find(|action| action.delivery.reference() == Some(reference));
    }
    let history = store.history(task, &Paging::newest(ENTRIES_SEARCHED)).await?.items;
    let is_known = |at| order.as_ref().is_none_or(|order| at > order.at);
    let stored = history.into_iter().filter(|entry| entry.kind == EntryKind::VersionStored && is_known(entry.at));
    let versions =
        Vec::from_iter(stored.filter_map(|it| Some((it.at, it.previous?, it.document?))).take(MAX_REPLACEMENTS));

    // The version from which the order was made is kept for longer than the history is.
    let first = order.as_ref().and_then(|order| Some((order.at, order.task_document().filter(|it| !it.is_nothing())?)));
    let mut wanted = Vec::from_iter(first.iter().map(|(_, version)| (*version).clone()));
    for version in versions.iter().flat_map(|(_, before, after)| [before, after]) {
        wanted.extend(Some(version).filter(|version| !wanted.contains(version)).cloned());
    }
    let documents = store.find_documents(&task.key, &wanted).await?;
    let document = |version| documents[wanted.iter().position(|it| it == version)?].clone();

    let known = versions.iter().map(|(at, before, after)| (*at, document(before), document(after)));
    let all = known.chain(first.map(|(at, version)| (at, document(version), Some(view.clone()))));
    Ok(all.filter_map(|(at, before, after)| Some(Replacement { at, before: before?, after: after? })).collect())
}
