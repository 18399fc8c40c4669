//! What a write does to a task, place by place.

use std::collections::HashSet;
use std::iter;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::json::equality::{same, same_or_both_missing};
use crate::json::sets::SetKind;
use crate::{Pointer, Shape};

/// Bounds the paths of one comparison, in bytes. An object that would pass it counts as one value.
const PATH_BUDGET: usize = 2 * 1024 * 1024;
/// What a path costs beside its text.
const PATH_OVERHEAD: usize = 128;

pub(crate) static EMPTY_OBJECT: LazyLock<Value> = LazyLock::new(|| Map::new().into());

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Change {
    Set(Pointer, Value),
    Remove(Pointer),
    /// Makes an empty object where the backend saw none. One that is there after all keeps its members.
    MakeObject(Pointer),
    Add(SetKind, Vec<Value>),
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

    /// Applies one edit in constant time. A removal upsets the order of keys.
    pub fn edit_unordered(&self, document: &mut Value) {
        match self {
            Self::Set(path, value) => path.set(document, value.clone()),
            Self::Remove(path) => {
                drop(path.parent(document).zip(path.keys().last()).map(|(it, key)| it.swap_remove(key)))
            }
            Self::MakeObject(path) if !path.get(document).is_some_and(Value::is_object) => {
                path.set(document, EMPTY_OBJECT.clone());
            }
            Self::MakeObject(_) | Self::Add(..) => {}
        }
    }
}

/// The changes that lead from one document to another. Of a set, only additions count.
pub(crate) fn diff(before: &Value, after: &Value, shape: &Shape) -> Vec<Change> {
    let change = |path: Pointer| match (set_at(&path, shape), path.get(after)) {
        (Some(kind), Some(Value::Array(list))) => {
            let known = kind.of(shape).members(before);
            let added: Vec<_> = list.iter().filter(|member| known.find(member).is_none()).cloned().collect();
            (!added.is_empty() || list.is_empty()).then_some(Change::Add(kind, added))
        }
        (Some(_), _) => None,
        (None, Some(value)) if *value == *EMPTY_OBJECT && !path.get(before).is_some_and(Value::is_object) => {
            Some(Change::MakeObject(path))
        }
        (None, Some(value)) => Some(Change::Set(path, value.clone())),
        (None, None) => Some(Change::Remove(path)),
    };
    differing_paths(before, after, shape).into_iter().filter_map(change).collect()
}

/// Where two documents differ. The order of a set's members does not count.
pub(crate) fn changed_paths(before: &Value, after: &Value, shape: &Shape) -> Vec<Pointer> {
    let mut paths = differing_paths(before, after, shape);
    paths.retain(|path| set_at(path, shape).is_none_or(|kind| !kind.of(shape).equal(before, after)));
    paths
}

pub(crate) fn apply<'a>(document: &mut Value, changes: impl IntoIterator<Item = &'a Change>, shape: &Shape) {
    // Additions wait until the end, so that a long set is indexed once however many writes add to it.
    let mut additions = Vec::new();
    let mut changes = changes.into_iter().peekable();
    while let Some(change) = changes.next() {
        match change {
            Change::Set(..) | Change::MakeObject(_) => change.edit_unordered(document),
            Change::Remove(path) => {
                // To close the gap after each would take a pass over the object for each.
                let beside = || changes.next_if(|next| matches!(next, Change::Remove(next) if next.is_beside(path)));
                let paths = iter::from_fn(beside).map(|next| next.path(shape)).chain([path]);
                let keys: HashSet<_> = paths.filter_map(|path| path.keys().last()).collect();
                path.parent(document).into_iter().for_each(|members| members.retain(|key, _| !keys.contains(key)));
            }
            Change::Add(kind, members) if kind.of(shape).list(document).is_empty() => {
                kind.of(shape).insert(document, members);
            }
            Change::Add(kind, members) => additions.push((*kind, members)),
        }
    }
    for kind in SetKind::BOTH.into_iter().filter(|kind| additions.iter().any(|(added, _)| added == kind)) {
        let members = additions.iter().filter(|(added, _)| *added == kind).flat_map(|(_, members)| *members);
        kind.of(shape).insert(document, members);
    }
}

fn set_at(path: &Pointer, shape: &Shape) -> Option<SetKind> {
    SetKind::BOTH.into_iter().find(|kind| kind.of(shape).path == *path)
}

fn differing_paths(before: &Value, after: &Value, shape: &Shape) -> Vec<Pointer> {
    let mut walk = Walk { shape, keys: Vec::new(), budget: PATH_BUDGET, paths: Vec::new() };
    if let Some(members) = after.as_object().filter(|_| !same(before, after)) {
        walk.object(before.as_object(), members);
    }
    walk.paths
}

struct Walk<'a> {
    shape: &'a Shape,
    keys: Vec<&'a str>,
    budget: usize,
    paths: Vec<Pointer>,
}

impl<'a> Walk<'a> {
    fn object(&mut self, before: Option<&'a Map<String, Value>>, after: &'a Map<String, Value>) {
        let removed = before.into_iter().flat_map(Map::keys).filter(|key| !after.contains_key(*key));
        for key in after.keys().chain(removed) {
            let (before, after) = (before.and_then(|members| members.get(key)), after.get(key));
            if !same_or_both_missing(before, after) {
                self.keys.push(key);
                self.member(before, after);
                self.keys.pop();
            }
        }
    }

    /// Goes down to the leaves, so that both sides can change one object without a clash.
    fn member(&mut self, before: Option<&'a Value>, after: Option<&'a Value>) {
        let path = Pointer::new(self.keys.iter().copied());
        let objects = match (before, after) {
            (Some(Value::Object(before)), Some(Value::Object(after))) => Some((Some(before), after)),
            (None, Some(Value::Object(after))) if !after.is_empty() => Some((None, after)),
            _ => None,
        };
        if let Some((before, after)) = objects.filter(|_| set_at(&path, self.shape).is_none()) {
            let path_bytes: usize = self.keys.iter().map(|key| key.len() + PATH_OVERHEAD / 4).sum();
            let cost = (before.map_or(0, Map::len).max(after.len())).saturating_mul(path_bytes + PATH_OVERHEAD);
            if let Some(left) = self.budget.checked_sub(cost) {
                self.budget = left;
                return self.object(before, after);
            }
        }
        self.paths.push(path);
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn changes_go_down_to_the_leaves_and_an_array_is_one_value() {
        let before = json!({"a": {"x": 1, "y": 2}, "list": [1], "gone": {"z": 1}, "comments": [{"id": 1}]});
        let after = json!({"a": {"x": 1, "y": 3}, "list": [1, 2], "new": {"n": 1}, "comments": [{"id": 1}, {"id": 2}]});
        let at = |text: &str| text.parse::<Pointer>().unwrap();
        let expected = [
            Change::Set(at("/a/y"), json!(3)),
            Change::Set(at("/list"), json!([1, 2])),
            Change::Set(at("/new/n"), json!(1)),
            Change::Add(SetKind::Comments, vec![json!({"id": 2})]),
            Change::Remove(at("/gone")),
        ];
        assert_eq!(diff(&before, &after, &Shape::default()), expected);
    }

    #[test]
    fn many_members_under_a_long_key_are_one_change() {
        let members: Map<_, _> = (0..10_000).map(|n| (n.to_string(), json!(n))).collect();
        let after = json!({"k".repeat(100_000): members});
        assert_eq!(diff(&json!({}), &after, &Shape::default()).len(), 1);
    }
}
