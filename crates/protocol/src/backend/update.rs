//! Which fields go to the record together, and what follows from the update's answer.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::difference::{Cause, Difference, TaskValue};
use super::field_state::{Sent, Stage};
use super::reading::MOMENT;
use super::{Field, Pair, Reading, TaskSide, TaskStage, Terms, UpdateOutcome};
use crate::Timestamp;
use crate::delivery::CallResult;

/// Some systems answer 500 to a value that they will never take. An outage has other statuses.
const MAX_SERVER_ERRORS: u32 = 4;

/// The changed fields of one request. They are stored as sent before it leaves.
#[derive(Clone, Debug, PartialEq)]
pub struct Update {
    /// Each value at its place.
    pub fields: Value,
    values: Vec<(String, TaskValue)>,
    /// Other fields wait for an update of their own.
    pub is_followed: bool,
}

/// How the attempts to send one field have gone.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Tries {
    turn: Turn,
    /// Of the updates whose answers were lost: their number, the end of the pause after the last, and the value.
    lost: u32,
    pause: Option<(Timestamp, Value)>,
    /// The latest failure, once there have been too many.
    last_straw: Option<String>,
}

/// The updates go in this order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Turn {
    #[default]
    Together,
    /// An update with this field has failed, so it gets one of its own.
    Alone,
    /// That was refused too. It may pass once the others have, as a later end does after its start.
    AfterOthers,
}

impl Tries {
    pub fn exhausted(&self) -> Option<String> {
        self.last_straw.clone()
    }

    /// A new value need not wait for the pause that an earlier one has earned.
    pub fn paused_until(&self, value: &Value) -> Option<Timestamp> {
        self.pause.as_ref().filter(|(_, paused)| paused == value).map(|(until, _)| *until)
    }
}

impl Pair {
    /// Chooses among the fields that are unsent, and stores them as sent. A final status goes last, and alone: many
    /// systems take nothing after it.
    pub(super) fn next_update(
        &mut self,
        reading: &Reading,
        terms: &Terms,
        task: &dyn TaskSide,
        has_members_left: bool,
        now: Timestamp,
    ) -> Option<Update> {
        let mut unsent = Vec::new();
        for field in terms.fields {
            let (state, value) = (self.fields.get(&field.name())?, field.task_value(task));
            let closes = terms.is_status(field) && task.stage() != TaskStage::Open;
            let is_paused = state.tries.paused_until(&value.mapped).is_some_and(|until| now < until);
            if state.stage == Stage::Unsent && !is_paused && !(closes && has_members_left) {
                unsent.push(((closes, state.tries.turn), field, value));
            }
        }
        let first = unsent.iter().map(|(rank, ..)| *rank).min()?;
        let waiting = unsent.len();
        unsent.retain(|(rank, ..)| *rank == first);
        if first.1 != Turn::Together {
            unsent.truncate(1);
        }

        let mut update = Update { fields: Map::new().into(), values: Vec::new(), is_followed: waiting > unsent.len() };
        for (_, field, value) in unsent {
            let agreed = self.fields.get(&field.name())?.agreed.as_ref().map_or(&Value::Null, |agreed| &agreed.task);
            field.write.set(&mut update.fields, field.to_send(&value.mapped, agreed));
            // Should this worker die, the request can be under way until its lease ends.
            let until = now + terms.rules.lease() + terms.rules.settle;
            let sent = Sent {
                value: value.mapped.clone(),
                revision: reading.revision(),
                until,
                is_answered: false,
                echo: Vec::new(),
            };
            self.fields.get_mut(&field.name())?.stage = Stage::Sent(sent);
            update.values.push((field.name(), value));
        }
        Some(update)
    }

    /// Notes the outcome of an update. The record is read again after this.
    pub fn answered(&mut self, update: &Update, outcome: &UpdateOutcome, terms: &Terms, now: Timestamp) {
        if let UpdateOutcome::Taken(Some(answer)) = outcome {
            self.seen.hear_of(answer);
        }
        for (name, value) in &update.values {
            let field = terms.fields.iter().find(|field| field.name() == *name);
            let Some((field, state)) = field.zip(self.fields.get_mut(name)) else { continue };
            let Stage::Sent(sent) = &mut state.stage else { continue };
            let tries = &mut state.tries;
            match outcome {
                UpdateOutcome::Taken(answer) => {
                    sent.is_answered = true;
                    sent.until = now + MOMENT;
                    sent.echo = Vec::from_iter(answer.as_ref().and_then(|answer| echo(field, &sent.value, answer)));
                }
                UpdateOutcome::Lost(failure) => {
                    sent.until = now + terms.rules.settle;
                    tries.count_loss(failure, &sent.value, terms, now);
                }
                UpdateOutcome::Conflict(_) | UpdateOutcome::NotSent(_) => state.stage = Stage::Unsent,
                UpdateOutcome::Refused(_) if update.values.len() > 1 => {
                    tries.turn = Turn::Alone;
                    state.stage = Stage::Unsent;
                }
                UpdateOutcome::Refused(_) if update.is_followed && tries.turn != Turn::AfterOthers => {
                    tries.turn = Turn::AfterOthers;
                    state.stage = Stage::Unsent;
                }
                UpdateOutcome::Refused(refusal) => {
                    let record = state.agreed.as_ref().map(|agreed| agreed.record.clone()).unwrap_or_default();
                    let cause = Cause::Refused(refusal.cause().unwrap_or_default());
                    state.stage = Stage::Differs(Difference { task: value.clone(), record, cause });
                    state.tries = Tries::default();
                }
            }
        }
    }
}

impl Field {
    /// An object names the members that it has lost, since most backends merge it with the one that they have.
    fn to_send(&self, value: &Value, before: &Value) -> Value {
        match (value, before) {
            (Value::Null, _) => self.nothing.clone(),
            (Value::Object(members), Value::Object(earlier)) => {
                let lost =
                    earlier.keys().filter(|name| !members.contains_key(*name)).map(|name| (name, self.nothing.clone()));
                let kept = |(name, member): (_, &Value)| {
                    (name, self.to_send(member, earlier.get(name).unwrap_or(&Value::Null)))
                };
                members.iter().map(kept).chain(lost).collect()
            }
            _ => value.clone(),
        }
    }
}

impl Tries {
    fn count_loss(&mut self, failure: &CallResult, value: &Value, Terms { rules, .. }: &Terms, now: Timestamp) {
        self.lost = if self.paused_until(value).is_some() { self.lost.saturating_add(1) } else { 1 };
        self.turn = self.turn.max(Turn::Alone);
        // The first repeat waits for `settle` alone.
        let pause = if self.lost == 1 { rules.asked(failure) } else { rules.wait(self.lost - 1, failure) };
        self.pause = Some((now + pause, value.clone()));
        let most = if failure.status == Some(500) { rules.attempts.min(MAX_SERVER_ERRORS) } else { rules.attempts };
        self.last_straw = failure.cause().filter(|_| self.lost >= most);
    }
}

fn echo(field: &Field, sent: &Value, answer: &Reading) -> Option<Value> {
    field.at.get(&answer.record).filter(|shown| field.likeness(sent, shown).is_some()).cloned()
}
