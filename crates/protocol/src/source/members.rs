//! The comments and attachments in a message: which of them the task has not had yet.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::backend::plain;
use crate::{Compare, Pointer, SetShape, canonical};

/// The usual names for what a comment says. A backend puts its own author and time around it.
const TEXT_FIELDS: [&str; 6] = ["text", "comment", "message", "body", "content", "note"];

/// The members of one set that the backend has shown: by a digest of their words, the digests of their ids.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct ShownMembers(BTreeMap<String, BTreeSet<String>>);

impl ShownMembers {
    /// Those of `shown` that are the backend's own and new.
    ///
    /// Each member of the task explains one of the backend's with the same words, whatever its id has become. So a
    /// delivered comment does not come back, and the same words can still be said twice.
    pub fn additions(&mut self, set: &SetShape, shown: &[Value], task: &Value) -> Vec<Value> {
        let mut held = HashMap::<_, usize>::new();
        for words in set.list(task).iter().filter_map(|member| words(set, member)) {
            *held.entry(words).or_default() += 1;
        }
        let (by_id, mut seen_here, mut additions) = (set.members(task), HashMap::<_, usize>::new(), Vec::new());
        for member in shown {
            let Some(words) = words(set, member) else { continue };
            let id = set.id.get(member).filter(|id| !id.is_null());
            // Without an id, it is known by how many with these words come before it.
            let identity = id.map_or_else(
                || seen_here.entry(words.clone()).and_modify(|count| *count += 1).or_default().to_string(),
                |id| digest(&canonical(id)),
            );
            let known = self.0.entry(words.clone()).or_default();
            if !known.insert(identity) || known.len() <= held.get(&words).copied().unwrap_or_default() {
                continue;
            }
            let mut member = member.clone();
            match id.zip(by_id.find(&member)) {
                Some((_, holder)) if is_cut_from(&member, holder) => continue,
                // A comment cannot be edited, and the two sides may count their ids alike.
                Some((id, _)) => {
                    let id = format!("{}-{}", id.as_str().map_or_else(|| id.to_string(), str::to_owned), &words[..8]);
                    set.id.set(&mut member, id.into());
                }
                None => {}
            }
            additions.push(member);
        }
        additions
    }
}

/// A digest of what a member says. `None` if it says nothing.
fn words(set: &SetShape, member: &Value) -> Option<String> {
    let unwrapped = |text: &Value| text.as_str().map_or_else(|| text.clone(), |text| plain(text).into());
    let says = text(member).map(unwrapped).unwrap_or_else(|| {
        let mut rest = member.clone();
        set.created.iter().chain([&set.id]).for_each(|stamp| drop(stamp.remove(&mut rest)));
        rest
    });
    let is_blank = |value: &Value| value.is_null() || value.as_str().is_some_and(|text| text.trim().is_empty());
    if is_blank(&says) || says.as_object().is_some_and(|fields| fields.values().all(is_blank)) {
        return None;
    }
    Some(digest(&Compare::default().at(&Pointer::default()).meaning(Some(&says)).spelled()))
}

/// An attachment is more than the remark that it may have.
fn text(member: &Value) -> Option<&Value> {
    let is_file = ["url", "name", "fileName"].iter().any(|field| member.get(field).is_some());
    TEXT_FIELDS.iter().find_map(|field| member.get(field)).filter(|_| !is_file)
}

/// Whether a backend with a short field has kept only the beginning of the task's member.
fn is_cut_from(member: &Value, holder: &Value) -> bool {
    let [part, whole] = [member, holder].map(|it| text(it).and_then(Value::as_str));
    part.zip(whole).is_some_and(|(part, whole)| part.len() < whole.len() && whole.starts_with(part))
}

fn digest(text: &str) -> String {
    hex::encode(&Sha256::digest(text)[..8])
}
