//! Where two versions of a task differ.

use std::collections::HashSet;

use equitri_protocol::{Pointer, canonical, same};
use serde_json::{Value, json};

use super::Report;
use super::client::List;
use super::layout::text;

/// Each item has a `path`, and a `from` and a `to` unless that version has nothing there.
pub fn report(mut from: Value, mut to: Value) -> Report {
    // Only the peer's copy has it, and it is no part of the task.
    for document in [&mut from, &mut to] {
        Pointer::new(["updateCount"]).remove(document);
    }
    let mut list = List::default();
    compare(&mut Vec::new(), Some(&from), Some(&to), &mut list.items);
    Report::list(list, "No difference.", |changes| changes.iter().flat_map(lines).collect())
}

fn compare<'a>(keys: &mut Vec<&'a str>, from: Option<&'a Value>, to: Option<&'a Value>, changes: &mut Vec<Value>) {
    match (from, to) {
        (Some(Value::Object(from)), Some(Value::Object(to))) => {
            for key in from.keys().chain(to.keys().filter(|key| !from.contains_key(*key))) {
                keys.push(key);
                compare(keys, from.get(key), to.get(key), changes);
                keys.pop();
            }
        }
        (Some(from), Some(to)) if same(from, to) => {}
        _ => {
            let path = json!(Pointer::new(keys.iter().copied()));
            let members = [("path", Some(&path)), ("from", from), ("to", to)];
            changes.push(members.into_iter().filter_map(|(name, value)| Some((name, value?.clone()))).collect());
        }
    }
}

/// Of two arrays, only the members that one of them lacks: one new comment must not print five hundred.
fn lines(change: &Value) -> Vec<String> {
    let (from, to) = (change.get("from"), change.get("to"));
    let arrays = from.and_then(Value::as_array).zip(to.and_then(Value::as_array));
    let (gone, new) = arrays
        .map(|(from, to)| (only_in(from, to), only_in(to, from)))
        .filter(|(gone, new)| !gone.is_empty() || !new.is_empty())
        .unwrap_or_else(|| (Vec::from_iter(from), Vec::from_iter(to)));
    let mut lines = vec![text(&change["path"])];
    lines.extend(gone.iter().map(|value| format!("  - {value}")));
    lines.extend(new.iter().map(|value| format!("  + {value}")));
    lines
}

fn only_in<'a>(array: &'a [Value], other: &[Value]) -> Vec<&'a Value> {
    let other: HashSet<_> = other.iter().map(canonical).collect();
    array.iter().filter(|member| !other.contains(&canonical(member))).collect()
}
