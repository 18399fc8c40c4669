//! The first reading of a record that our own create has made.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::field_state::{Agreement, Sight};
use super::reading::MOMENT;
use super::{Direction, Field, Reading};
use crate::Timestamp;

/// What the create has carried for one field, and what its answer has shown.
///
/// The answer alone makes no agreement. Many systems answer with what they were sent, and cut it when they store it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Created {
    /// After mapping.
    task: Value,
    /// The answer's value, if it had one.
    echo: Vec<Value>,
    /// The answer's `updated`. Only an answer that has one is known to show what was stored.
    saved: Option<Timestamp>,
    /// `None` if the answer was lost.
    answered: Option<Timestamp>,
}

impl Created {
    pub fn new(field: &Field, task: Value, answer: Option<&Reading>, now: Timestamp) -> Self {
        // The stored record may leave an empty field out.
        let shows = |answer: &&Reading| answer.updated.is_some() || field.at.get(&answer.record).is_some();
        let echo = Vec::from_iter(answer.filter(shows).map(|answer| answer.value(field).clone()));
        Self { task, echo, saved: answer.and_then(|answer| answer.updated), answered: answer.map(|_| now) }
    }

    /// Whether only a read that comes at once can tell what the create has made.
    pub fn is_urgent(&self, now: Timestamp) -> bool {
        self.saved.is_none() && self.answered.is_some_and(|at| (at..=at + MOMENT).contains(&now))
    }

    /// The agreement with which the field began. `None` if nothing shows what the create has made of it.
    pub fn agreement(&self, sight: &Sight) -> Option<Agreement> {
        let (field, sent) = (sight.field, self.sent(sight.field));
        let result = match self.echo.first() {
            _ if self.shows_result(sight) => sight.record,
            // A field that a planner has emptied since is no form of anything.
            Some(echo) if self.saved.is_some() && field.is_nothing(sight.record) => echo,
            _ if field.is_unproven_form(sent, sight.record) => sight.record,
            Some(echo) if self.saved.is_some() || field.says_the_same(echo, sight.record) => echo,
            _ => return None,
        };
        // The peer is to get what the backend assigns, such as an order's number.
        let is_for_peer = field.direction == Direction::ToPeer && self.task.is_null();
        // A default of the backend's, for what we left empty, is agreed. A value that was not taken gets one update.
        let is_owed = !field.is_nothing(sent) && field.proven_likeness(sent, result).is_none();
        Some(Agreement {
            task: self.task.clone(),
            record: if is_for_peer { Value::Null } else { result.clone() },
            is_owed,
        })
    }

    /// Whether the record has a value that the create has neither carried nor been answered with. That is mostly the
    /// backend's doing, but a quick planner may have typed it.
    pub fn is_belied(&self, Sight { field, record, .. }: &Sight) -> bool {
        let sent = self.sent(field);
        let is_explained = |known: &Value| field.likeness(known, record).is_some();
        !field.is_nothing(sent) && !is_explained(sent) && !self.echo.iter().any(is_explained)
    }

    fn sent(&self, field: &Field) -> &Value {
        if field.is_sent() { &self.task } else { &Value::Null }
    }

    /// Whether the record has not been saved again since the create, as far as can be told.
    fn shows_result(&self, sight: &Sight) -> bool {
        match self.saved.zip(sight.updated) {
            Some((saved, updated)) => updated.seconds() <= saved.seconds(),
            None => self.is_urgent(sight.now),
        }
    }
}
