//! A task that a planner starts: a record that has none becomes one.
//!
//! The pair comes first, under the id that the task is to get. So its lease is what makes the task only once, and a
//! creation that is refused has a place to wait for the planner's correction. Our key is written next, and the task last:
//! a table that is restored can then tell by the key that the record may have its task.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Pair, Terms};
use crate::backend::field_state::{Agreement, FieldState};
use crate::backend::members::Ledger;
use crate::backend::{Beginning, Field, Objection, Origin, Reading, Standing, TaskSide};
use crate::ids::fingerprint;
use crate::{Pointer, Timestamp, canonical};

/// A record that is passed over keeps its pair for this long, so that a mark which crosses that is not lost.
const CANDIDATE_LIFETIME: Duration = Duration::from_secs(3600);

const HELD: &str = "the record may have become a task before the restore: refresh the task if the peer has it, or \
    else take the record again";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct NewTask {
    /// The person who wants it although the record is older than the setting.
    asked_by: Option<String>,
    /// The record belongs to the task, whether or not that has been made yet.
    is_taken: bool,
    /// A table that has been lost may have made the task, so it is made only if a person asks.
    is_held: bool,
    /// A fingerprint of what was last offered. The master gets no second offer of what it has refused.
    offered: Option<u64>,
}

/// What the configuration's questions make of a record that has no task.
#[derive(Clone, Copy, Debug)]
pub struct Candidate {
    pub fits: bool,
    pub key: HeldKey,
    pub created: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HeldKey {
    None,
    /// That of the task which it would become.
    Own,
    Foreign,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PassedOver {
    #[error("`when` does not hold for the record, or it is not `public`")]
    Unfit,
    #[error("the record holds the key of a task: remove that first, or adopt the record")]
    HasKey,
    #[error("the record is older than the setting")]
    Old,
}

impl Candidate {
    /// For a row of a poll, which may show less than a read does.
    pub fn is_worth_reading(self, since: Timestamp) -> bool {
        Self { fits: true, created: self.created.or(Some(since)), ..self }.judge(Some(since)).is_ok()
    }

    /// `since` is when the connector began to look for new tasks. `None` if a person asks.
    pub fn judge(self, since: Option<Timestamp>) -> Result<(), PassedOver> {
        let is_old = |since: Timestamp| self.created.is_none_or(|created| created.seconds() < since.seconds());
        match () {
            () if self.key == HeldKey::Own => Ok(()),
            // It may be one that we are making.
            () if self.key == HeldKey::Foreign => Err(PassedOver::HasKey),
            () if since.is_some_and(is_old) => Err(PassedOver::Old),
            () if !self.fits => Err(PassedOver::Unfit),
            () => Ok(()),
        }
    }
}

impl Pair {
    /// For a record that no task holds. A person's word also has a refused task offered again.
    pub fn propose(&mut self, reference: &str, asked_by: Option<&str>, now: Timestamp) {
        self.bind(Some(reference), Beginning::Fresh, None, now);
        let new_task = self.new_task.get_or_insert_default();
        if let Some(actor) = asked_by {
            *new_task = NewTask { asked_by: Some(actor.to_owned()), is_taken: new_task.is_taken, ..NewTask::default() };
        }
    }

    /// Whether the record came before its task, so that the pair can be without one.
    pub fn starts_task(&self) -> bool {
        self.new_task.is_some()
    }

    /// Whether it is yet to be seen that the record is to become a task.
    pub fn is_candidate(&self) -> bool {
        self.new_task.as_ref().is_some_and(|it| !it.is_taken)
    }

    pub fn asked_by(&self) -> Option<&str> {
        self.new_task.as_ref()?.asked_by.as_deref()
    }

    /// Store it together with the action that gives the record to the task.
    pub fn take_candidate(&mut self, candidate: Candidate) {
        let new_task = self.new_task.get_or_insert_default();
        new_task.is_taken = true;
        if candidate.key == HeldKey::Own && new_task.asked_by.is_none() {
            self.hold_new_task();
            self.ledgers().for_each(Ledger::forget);
        }
    }

    pub(super) fn hold_new_task(&mut self) {
        self.new_task.iter_mut().for_each(|new_task| new_task.is_held = true);
    }

    /// Ends a run for a record that is not to become a task, as it is now.
    pub fn pass_over(&mut self, now: Timestamp) {
        self.new_task = Some(NewTask::default());
        self.read_at = Some(now);
        self.retire();
    }

    pub fn expires(&self) -> Option<Timestamp> {
        self.read_at.filter(|_| self.is_candidate() && !self.is_unfinished()).map(|at| at + CANDIDATE_LIFETIME)
    }

    /// Our key, which is all that is kept in step while there is no task.
    pub(super) fn terms_before_task<'a>(&mut self, terms: &Terms<'a>) -> Terms<'a> {
        let key = &terms.fields[terms.fields.partition_point(|field| field.origin != Origin::Key)..];
        for field in key {
            self.fields.entry(field.name()).or_insert_with(|| FieldState::declared(field));
        }
        Terms { fields: key, members: terms.members.clone(), ..*terms }
    }

    /// Writes the task's first version once the record has our key, unless that is just what the master has refused.
    pub(super) fn make_task(&mut self, reading: &Reading, terms: &Terms, task: &mut dyn TaskSide) {
        if self.new_task.as_ref().is_some_and(|it| it.is_held) {
            return self.trouble = Some(HELD.to_owned());
        }
        let is_agreed = |state: &FieldState| matches!(state.standing().0, Standing::InStep | Standing::Adjusted);
        if !terms.fields.iter().any(|it| it.origin == Origin::Key && self.fields.get(&it.name()).is_some_and(is_agreed))
        {
            return;
        }
        self.ledgers().for_each(|ledger| ledger.take_again());
        let earlier = self.trouble.take();
        let values = match first_values(reading, terms, task) {
            Ok(Some(values)) => values,
            Ok(None) => return,
            Err(cause) => return self.refuse_task(&cause, earlier),
        };
        let offer = Some(fingerprint(&canonical(&json!(values))));
        if self.new_task.as_ref().is_none_or(|it| it.offered == offer) {
            return;
        }
        match task.write(&values, None) {
            Ok(operation) => {
                self.new_task.get_or_insert_default().offered = offer;
                self.notes.watch(operation, "this record as a new task".to_owned(), None);
                self.fields.extend(terms.fields.iter().map(|field| (field.name(), first_state(field, reading, task))));
            }
            Err(Objection::Refused(cause)) => self.refuse_task(&cause, earlier),
            Err(Objection::Backlog) => {}
        }
    }

    fn refuse_task(&mut self, cause: &str, earlier: Option<String>) {
        self.trouble = Some(format!("the record cannot become a task: {cause}"));
        if self.trouble != earlier {
            self.notes.refusal("this record as a new task", cause);
        }
    }
}

/// `None` if the record no longer fits the condition.
fn first_values(
    reading: &Reading,
    terms: &Terms,
    task: &dyn TaskSide,
) -> Result<Option<Vec<(Pointer, Value)>>, String> {
    let Some(mut values) = task.values_of_new_task(&reading.record)? else { return Ok(None) };
    for field in terms.fields {
        let Some(path) = field.to_peer() else { continue };
        let shown = reading.value(field);
        let value = field.to_task(shown, &Value::Null, &Value::Null).map_err(|cause| format!("{path}: {cause}"))?;
        values.push((path.clone(), value));
    }
    values.retain(|(_, value)| !value.is_null());
    Ok(Some(values))
}

/// The record keeps what the planner has typed, and gets what it lacks.
fn first_state(field: &Field, reading: &Reading, task: &dyn TaskSide) -> FieldState {
    let (mapped, shown) = (field.task_value(task).mapped, reading.value(field));
    let is_owed = field.is_sent() && !field.is_nothing(&mapped) && field.is_nothing(shown);
    let mut state = FieldState::declared(field);
    state.agreed = Some(Agreement { task: mapped, record: shown.clone(), is_owed });
    state
}
