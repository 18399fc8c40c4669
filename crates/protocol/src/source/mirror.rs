//! What one source has shown of one task, and what its next message asks for.
//!
//! The first of these that fits a value decides:
//!
//! 1. It is the task's, or a form of it, or a map or a time format cannot tell the two apart. It is passed over.
//! 2. It is what the sender showed last time. It is passed over.
//! 3. The task had it, and the peer has replaced it since the sender could last have known it. It is reported as an
//!    operation that ends `overruled`.
//! 4. Anything else is written.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Rank;
use super::members::ShownMembers;
use crate::backend::{Field, Likeness, Origin};
use crate::json::sets::SetKind;
use crate::{Difference, Document, Pointer, Policy, Timestamp};

const MAX_WRITES_REMEMBERED: usize = 4;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Mirror {
    fields: BTreeMap<Pointer, Shown>,
    /// Comments, and attachments.
    members: [ShownMembers; 2],
    /// Where a value has been neither written nor reported, and is yet to be [reviewed](Self::review).
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    unjudged: Vec<Pointer>,
}

/// What the sender last showed at one place, in the peer's terms.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Shown {
    shown: Value,
    /// The message that showed it.
    rank: Rank,
    /// When the sender last had the value that the task had.
    #[serde(default)]
    knew: Timestamp,
    /// The latest of its values that were written, each with its time. The master's version that has one is no news.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    written: Vec<(Value, Timestamp)>,
}

/// A version of the task, and the one that took its place.
#[derive(Clone, Debug)]
pub struct Replacement {
    pub at: Timestamp,
    pub before: Document,
    pub after: Document,
}

/// All else that a message is judged by.
pub struct Background<'a> {
    pub policy: &'a Policy,
    /// With the pending writes on top.
    pub task: &'a Value,
    /// Those since the sender can first have known the task.
    pub replacements: &'a [Replacement],
    /// How long a write may take to show in the master's version.
    pub patience: Duration,
    /// Whether the sender would show the second value just as it has shown the first.
    pub cannot_tell: &'a (dyn Fn(&Value, &Value) -> bool + Sync),
}

/// What follows from a message.
#[derive(Debug, Default, PartialEq)]
pub struct Reading {
    /// The merge patch to write, if there is one.
    pub patch: Option<Value>,
    /// The values that the peer has replaced. They are reported, and not written.
    pub outdated: Vec<Difference>,
    is_superseded: bool,
}

impl Mirror {
    /// `patch` is the message in the peer's terms. Store the mirror only together with what the reading asks for.
    pub fn read(&mut self, patch: &Value, rank: &Rank, background: &Background) -> Reading {
        let (mut reading, mut changes, mut values) = (Reading::default(), json!({}), Vec::new());
        leaves(&Pointer::default(), patch, &mut values);
        for (path, value) in values {
            let shape = &background.policy.shape;
            if let Some(kind) = SetKind::BOTH.into_iter().find(|kind| kind.of(shape).path == path) {
                let shown = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
                let new = self.members[kind as usize].additions(kind.of(shape), shown, background.task);
                if !new.is_empty() {
                    path.set(&mut changes, new.into());
                }
                continue;
            }
            let overlapping = Vec::from_iter(self.overlapping(&path));
            if overlapping.iter().any(|place| rank.is_before(&self.fields[place].rank)) {
                reading.is_superseded = true;
                continue;
            }
            // An object that has become null, or the other way round, leaves only the sender's own writes.
            let mut inherited = Vec::new();
            for place in overlapping.iter().filter(|place| **place != path) {
                for (written, at) in self.fields.remove(place).into_iter().flat_map(|field| field.written) {
                    let mut whole = json!({});
                    place.set(&mut whole, written);
                    inherited.push((path.get(&whole).cloned().unwrap_or_default(), at));
                }
            }

            let last = self.fields.remove(&path);
            let is_repeat = last.as_ref().is_some_and(|last| background.is_same(&path, value, &last.shown));
            let mut field = Shown { shown: value.clone(), rank: rank.clone(), ..last.unwrap_or_default() };
            field.written.extend(inherited);
            match () {
                () if background.is_form(&path, value, background.task) => field.knew = rank.received,
                () if is_repeat => {}
                () if field.is_outdated(&path, background) => {
                    reading.outdated.push(background.difference(&path, value))
                }
                () => {
                    field.knew = rank.received;
                    field.written.insert(0, (value.clone(), rank.received));
                    field.written.truncate(MAX_WRITES_REMEMBERED);
                    path.set(&mut changes, value.clone());
                }
            }
            self.fields.insert(path, field);
        }
        reading.patch = Some(changes).filter(|changes| *changes != json!({}));
        reading
    }

    /// Reports each unjudged value that the task still lacks.
    pub fn review(&mut self, background: &Background) -> Reading {
        let unjudged = std::mem::take(&mut self.unjudged);
        let shown = unjudged.iter().filter_map(|path| Some((path, &self.fields.get(path)?.shown)));
        let lacking = shown.filter(|(path, value)| !background.is_form(path, value, background.task));
        Reading {
            outdated: lacking.map(|(path, value)| background.difference(path, value)).collect(),
            ..Reading::default()
        }
    }

    /// The known places that are this one, inside it, or around it.
    fn overlapping<'a>(&'a self, path: &'a Pointer) -> impl Iterator<Item = Pointer> + 'a {
        let around = (1..path.keys().len()).filter_map(|depth| self.fields.get_key_value(&path.keys()[..depth]));
        let inside = self.fields.range::<Pointer, _>(path..).take_while(|(other, _)| path.covers(other));
        around.chain(inside).map(|(other, _)| other.clone())
    }
}

impl Shown {
    /// Whether the task has had this value, and the peer has replaced it since the sender was last in step.
    fn is_outdated(&self, path: &Pointer, background: &Background) -> bool {
        background.replacements.iter().any(|Replacement { at, before, after }| {
            let is_senders_own = self.written.iter().any(|(value, written)| {
                (*written..=*written + background.patience).contains(at)
                    && background.is_form(path, value, after.value())
            });
            *at > self.knew
                && !is_senders_own
                && background.is_form(path, &self.shown, before.value())
                && !background.is_form(path, &self.shown, after.value())
        })
    }
}

impl Background<'_> {
    /// Whether `shown` is what the sender would make of the value that this version of the task has there.
    fn is_form(&self, path: &Pointer, shown: &Value, version: &Value) -> bool {
        let held = path.get(version).unwrap_or(&Value::Null);
        let likeness = Field::new(Origin::Task(path.clone()), Default::default()).likeness(held, shown);
        // One status can be the start of another.
        let is_usual_form = likeness.is_some_and(|it| it <= Likeness::Adjusted || *path != self.policy.shape.status);
        is_usual_form || self.is_same(path, shown, held) || self.in_senders_terms(path, shown, held)
    }

    /// Many systems have an empty text or list for nothing.
    fn is_same(&self, path: &Pointer, one: &Value, other: &Value) -> bool {
        let is_empty = |value: &Value| value.is_null() || value == "" || value.as_array().is_some_and(Vec::is_empty);
        self.policy.compare.same(path, Some(one), Some(other)) || (is_empty(one) && is_empty(other))
    }

    fn in_senders_terms(&self, path: &Pointer, shown: &Value, held: &Value) -> bool {
        let alike =
            |path: &Pointer, shown, held| self.is_same(path, shown, held) || self.in_senders_terms(path, shown, held);
        match (shown, held) {
            (Value::Array(shown), Value::Array(held)) => {
                shown.len() == held.len() && shown.iter().zip(held).all(|(a, b)| alike(&path.child("*"), a, b))
            }
            // Within an array, the sender may keep only some of an element's fields.
            (Value::Object(shown), Value::Object(_)) => {
                shown.iter().all(|(key, it)| alike(&path.child(key), it, &held[key]))
            }
            _ => (self.cannot_tell)(shown, held),
        }
    }

    fn difference(&self, path: &Pointer, shown: &Value) -> Difference {
        Difference::abridged(path.clone(), shown, path.get(self.task).unwrap_or(&Value::Null))
    }
}

impl Reading {
    pub const OUTDATED: &str = "the sender has shown a value that the peer has replaced";

    /// Why the message does not simply become a write.
    pub fn cause(&self) -> Option<&'static str> {
        match self.patch {
            _ if !self.outdated.is_empty() => Some(Self::OUTDATED),
            Some(_) => None,
            None if self.is_superseded => Some("a later message has been applied"),
            None => Some("it shows no change that the backend has made"),
        }
    }
}

/// The values of a merge patch, each with its place. An array is one value.
fn leaves<'a>(path: &Pointer, value: &'a Value, found: &mut Vec<(Pointer, &'a Value)>) {
    match value {
        Value::Object(members) => members.iter().for_each(|(key, member)| leaves(&path.child(key), member, found)),
        _ => found.push((path.clone(), value)),
    }
}
