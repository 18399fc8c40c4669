//! References that a link can no longer turn back into their files, since its `files` have been removed or changed.

use serde_json::Value;

use super::{FileRef, FileRules};
use crate::Document;

/// Those that would reach the peer as text. A copy of a reference that a member still carries is the writer's own text.
pub fn stray_references(task: &Document, rules: Option<&FileRules>) -> Vec<FileRef> {
    if !task.text().contains("\"sha256:") {
        return Vec::new();
    }
    let (task, mut found) = (task.parsed(), Vec::new());
    let mut places = vec![&*task];
    while let Some(value) = places.pop() {
        match value {
            Value::Array(elements) => places.extend(elements),
            Value::Object(members) => places.extend(members.values()),
            other => found.extend(FileRef::in_value(other)),
        }
    }
    let members = rules.iter().flat_map(|rules| rules.attachments(&task).into_iter().map(move |it| (rules, it.1)));
    let carried = Vec::from_iter(members.filter_map(|(rules, member)| rules.carrier.reference(member)));
    found.retain(|file| !carried.contains(file));
    found
}
