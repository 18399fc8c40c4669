//! What a write does to a task, place by place.

use std::collections::HashSet;
use std::iter;
use std::sync::{Arc, LazyLock};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::json::compact::{self, compact_copy};
use crate::json::sets::SetKind;
use crate::{Pointer, Shape};

pub(crate) static EMPTY_OBJECT: LazyLock<Value> = LazyLock::new(|| Map::new().into());

/// Its clones share their values, since the write that makes a task holds all of it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Change {
    Set(Pointer, #[serde(deserialize_with = "compact::shared_value")] Arc<Value>),
    Remove(Pointer),
    /// Makes an empty object where the backend saw none. One that is there after all keeps its members.
    MakeObject(Pointer),
    Add(SetKind, #[serde(deserialize_with = "compact::shared_values")] Arc<[Value]>),
}

impl Change {
    pub fn path<'a>(&'a self, shape: &'a Shape) -> &'a Pointer {
        match self {
            Self::Set(path, _) | Self::Remove(path) | Self::MakeObject(path) => path,
            Self::Add(kind, _) => &kind.of(shape).path,
        }
    }

    /// The place that it changes and the value that it leaves there, unless it adds to a set.
    pub fn edit(&self) -> Option<(&Pointer, Option<&Value>)> {
        match self {
            Self::Set(path, value) => Some((path, Some(value))),
            Self::Remove(path) => Some((path, None)),
            Self::MakeObject(path) => Some((path, Some(&EMPTY_OBJECT))),
            Self::Add(..) => None,
        }
    }

    /// The value that it leaves at its place. `None` for a removal, and for an addition to a set.
    pub fn value(&self) -> Option<&Value> {
        self.edit()?.1
    }

    /// The comments or attachments that it adds.
    pub fn members(&self) -> impl Iterator<Item = (SetKind, &Value)> {
        let added = if let Self::Add(kind, members) = self { Some((*kind, members)) } else { None };
        added.into_iter().flat_map(|(kind, members)| members.iter().map(move |member| (kind, member)))
    }

    /// Applies one edit in constant time. A removal upsets the order of keys.
    pub fn edit_unordered(&self, document: &mut Value) {
        match self {
            Self::Set(path, value) => path.set(document, compact_copy(value)),
            Self::Remove(path) => match path.parent(document).zip(path.keys().last()) {
                Some((Value::Object(members), key)) => drop(members.swap_remove(key)),
                _ => drop(path.remove(document)),
            },
            Self::MakeObject(path) if !path.get(document).is_some_and(Value::is_object) => {
                path.set(document, EMPTY_OBJECT.clone());
            }
            Self::MakeObject(_) | Self::Add(..) => {}
        }
    }
}

pub(crate) fn apply<'a>(document: &mut Value, changes: impl IntoIterator<Item = &'a Change>, shape: &Shape) {
    // Additions wait until the end, so that a long set is indexed once however many writes add to it.
    let mut additions = Vec::new();
    let mut changes = changes.into_iter().peekable();
    while let Some(change) = changes.next() {
        match change {
            Change::Set(..) | Change::MakeObject(_) => change.edit_unordered(document),
            Change::Remove(path) if path.parent(document).is_some_and(|parent| parent.is_array()) => {
                change.edit_unordered(document);
            }
            Change::Remove(path) => {
                // Removals from one object go together, since closing each gap takes a pass over the object.
                let beside = || changes.next_if(|next| matches!(next, Change::Remove(next) if next.is_beside(path)));
                let paths = iter::from_fn(beside).map(|next| next.path(shape)).chain([path]);
                let keys: HashSet<_> = paths.filter_map(|path| path.keys().last()).collect();
                path.parent(document)
                    .and_then(Value::as_object_mut)
                    .into_iter()
                    .for_each(|members| members.retain(|key, _| !keys.contains(key)));
            }
            Change::Add(kind, members) if kind.of(shape).list(document).is_empty() => {
                kind.of(shape).insert(document, members.iter());
            }
            Change::Add(kind, members) => additions.push((*kind, members)),
        }
    }
    for kind in SetKind::BOTH.into_iter().filter(|kind| additions.iter().any(|(added, _)| added == kind)) {
        let members = additions.iter().filter(|(added, _)| *added == kind).flat_map(|(_, members)| members.iter());
        kind.of(shape).insert(document, members);
    }
}
