//! Whether a task, or a line of it, has its action already.
//!
//! This is judged by what an action is for, and not by its key: the pattern of the key can be edited.

use serde_json::Value;
use unicode_normalization::UnicodeNormalization;

use super::{Delivery, DeliveryId, State};
use crate::{Pointer, same};

/// What an action is for, among those of one task and one target.
#[derive(Clone, Copy, Debug, Default)]
pub struct Purpose<'a> {
    pub test: bool,
    /// Its element of `for_each`, or `None` for the whole task.
    pub item: Option<&'a Value>,
    /// The fields of the element that its key was made of. Empty where they are not known.
    pub id_fields: &'a [Pointer],
}

/// A stored action of the same task and target, under any of their names.
#[derive(Clone, Copy, Debug)]
pub struct KnownAction<'a> {
    pub delivery: &'a Delivery,
    pub purpose: Purpose<'a>,
}

/// What the stored actions say about making another.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Precedent {
    None,
    /// This action may be for the same line.
    Unclear(DeliveryId),
    Served,
}

/// Two purposes, compared by the fields of each one's key.
#[derive(Clone, Copy, PartialEq)]
enum Likeness {
    Same,
    /// The same by our key, although the other's key tells them apart.
    SameByOurKey,
    Unclear,
    Different,
}

impl Purpose<'_> {
    pub fn precedent(&self, known: &[KnownAction]) -> Precedent {
        // An element that gives no key cannot be sent, so there is nothing to ask a person.
        let gives_key = self.item.is_some_and(|item| agree(self.id_fields, item, item).is_some());
        let holder = |likenesses| self.find(known, likenesses).find(|action| action.holds_key());
        match (holder(&[Likeness::Same, Likeness::SameByOurKey]), holder(&[Likeness::Unclear])) {
            (Some(_), _) => Precedent::Served,
            (None, Some(action)) if gives_key => Precedent::Unclear(action.id().clone()),
            (None, _) => Precedent::None,
        }
    }

    /// Another action that will make, or has made, what `own` is about to. Two can exist after a rename or a race.
    ///
    /// Each looks for a rival after it is stored and before it is sent, so at least one of two finds the other.
    pub fn rival<'a>(&self, own: &DeliveryId, known: &[KnownAction<'a>]) -> Option<&'a DeliveryId> {
        self.find(known, &[Likeness::Same]).find(|action| action.holds_key() && action.id() != own).map(Delivery::id)
    }

    /// The action that a follow-up comes after: the one in force, or else one that was skipped.
    pub fn action_to_follow<'a>(&self, known: &[KnownAction<'a>]) -> Option<&'a DeliveryId> {
        let actions = self.find(known, &[Likeness::SameByOurKey]).chain(self.find(known, &[Likeness::Same]));
        actions.max_by_key(|action| action.holds_key()).map(Delivery::id)
    }

    /// Of the actions that hold the key for this purpose, the one that has come furthest.
    pub fn holder<'a>(&self, known: &[KnownAction<'a>]) -> Option<&'a DeliveryId> {
        let holders = self.find(known, &[Likeness::Same, Likeness::SameByOurKey]).filter(|action| action.holds_key());
        holders
            .max_by_key(|action| (action.state == State::Completed, action.state != State::Pending))
            .map(Delivery::id)
    }

    /// The element with only the fields that it is known by. `None` if it has none, and then stands for the whole task.
    pub fn bare_item(&self) -> Option<Value> {
        let mut bare = None;
        for field in self.id_fields {
            field.set(bare.get_or_insert_default(), field.get(self.item?)?.clone());
        }
        bare
    }

    /// Whether this element of a later version of the task is the same line.
    pub fn is_for(&self, item: &Value) -> bool {
        self.likeness(&Purpose { item: Some(item), ..*self }) == Likeness::Same
    }

    fn find<'a>(&self, known: &[KnownAction<'a>], likenesses: &[Likeness]) -> impl Iterator<Item = &'a Delivery> {
        known.iter().filter(move |it| likenesses.contains(&self.likeness(&it.purpose))).map(|it| it.delivery)
    }

    fn likeness(&self, other: &Purpose) -> Likeness {
        if self.test != other.test {
            return Likeness::Different;
        }
        // An action for the whole task covers its lines, and those for its lines cover the task.
        let Some((ours, theirs)) = self.item.zip(other.item) else { return Likeness::Same };
        match (agree(self.id_fields, ours, theirs), agree(other.id_fields, ours, theirs)) {
            (Some(true), Some(false)) => Likeness::SameByOurKey,
            (Some(false), Some(true)) => Likeness::Unclear,
            (Some(true), _) | (_, Some(true)) => Likeness::Same,
            (Some(false), _) | (_, Some(false)) => Likeness::Different,
            (None, None) if same(ours, theirs) => Likeness::Same,
            (None, None) => Likeness::Unclear,
        }
    }
}

/// `None` if there are no fields, or an element lacks one.
fn agree(fields: &[Pointer], a: &Value, b: &Value) -> Option<bool> {
    let compare = |field: &Pointer| {
        let (a, b) = (field.get(a)?, field.get(b)?);
        Some(plain_id(a)? == plain_id(b)? || (a.is_number() && b.is_number() && same(a, b)))
    };
    let results: Vec<bool> = fields.iter().map(compare).collect::<Option<_>>()?;
    (!results.is_empty()).then(|| !results.contains(&false))
}

/// An id without what systems change in passing: quotes around a number, padding, Unicode form and a UUID's case.
fn plain_id(value: &Value) -> Option<String> {
    let text = value.as_str().or(value.as_number().map(|number| number.as_str()))?.trim();
    let is_uuid = text.len() == 36 && text.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-');
    Some(if is_uuid { text.to_ascii_lowercase() } else { text.nfc().collect() })
}
