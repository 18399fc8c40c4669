//! What a pair remembers of one field, and what a reading makes of that.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::created::Created;
use super::difference::{Cause, Difference, Keep, Standing, TaskValue};
use super::edits::PendingEdit;
use super::tables::{Changes, Finding, Move, ReadBack, Shows};
use super::update::Tries;
use super::{Field, Likeness, Origin};
use crate::{Timestamp, same};

const MAX_STRAYS: usize = 4;
const STRAY_LIFETIME: Duration = Duration::from_secs(24 * 3600);
/// A field that the backend changes by itself so often, each time within the window, is left to a person.
const MAX_BOUNCES: u8 = 5;
const BOUNCE_WINDOW: Duration = Duration::from_secs(600);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct FieldState {
    /// See [`Field::declaration`].
    pub declaration: String,
    pub agreed: Option<Agreement>,
    pub stage: Stage,
    pub tries: Tries,
    pub edit: Option<PendingEdit>,
    /// Values that we have sent and have not seen arrive, each with the time until which it still may.
    strays: Vec<(Value, Timestamp)>,
    /// How often the backend has lately changed it by itself, and when it last did.
    bounces: (u8, Timestamp),
}

/// The two values when they were last in step. Each side is compared only with its own.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Agreement {
    /// After mapping.
    pub task: Value,
    pub record: Value,
    /// The record's value has been given up, so the task's is sent even if that has not changed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_owed: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Stage {
    #[default]
    Resting,
    /// No reading has shown yet what our create has made of it.
    Created(Created),
    /// One side has been restored since the agreement, which holds only if nothing has changed.
    Restored,
    /// The task's value is to go with an update.
    Unsent,
    Sent(Sent),
    Differs(Difference),
    Chosen {
        difference: Difference,
        keep: Keep,
        actor: String,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Sent {
    pub value: Value,
    /// That of the record before the update.
    pub revision: Option<String>,
    /// Until then, the old value in a read-back proves nothing.
    pub until: Timestamp,
    pub is_answered: bool,
    /// What the update's own answer showed, if that was our value or a form of it.
    pub echo: Vec<Value>,
}

/// One field as both sides have it now.
pub(super) struct Sight<'a> {
    pub field: &'a Field,
    pub task: TaskValue,
    pub record: &'a Value,
    pub revision: Option<&'a str>,
    pub updated: Option<Timestamp>,
    pub now: Timestamp,
}

impl FieldState {
    pub fn declared(field: &Field) -> Self {
        Self { declaration: field.declaration(), ..Self::default() }
    }

    /// For a restore of the table or of the backend. What was under way is forgotten, and what differed still does.
    pub fn doubt(&mut self) {
        self.edit = None;
        self.stage = match std::mem::take(&mut self.stage) {
            Stage::Differs(difference) | Stage::Chosen { difference, .. } if difference.cause.is_doubt() => {
                self.agreed = None;
                Stage::Differs(difference)
            }
            _ => Stage::Restored,
        };
    }

    /// Deals with all that comes before the first table, and then asks that.
    pub fn review(&mut self, sight: &Sight) -> Move {
        match std::mem::take(&mut self.stage) {
            Stage::Resting | Stage::Unsent => {}
            Stage::Created(created) => self.agreed = created.agreement(sight),
            Stage::Restored => {
                let has_changed = |changes: Changes| changes.task || changes.record;
                self.agreed = self.agreed.clone().filter(|_| !self.changes(sight).is_some_and(has_changed));
            }
            Stage::Sent(sent) => self.read_back(sent, sight),
            Stage::Differs(difference) if difference.cause.is_doubt() => return self.review_doubt(difference, sight),
            Stage::Differs(_) => {}
            Stage::Chosen { difference, keep, actor } => return self.obey(difference, keep, actor, sight),
        }
        if self.stage != Stage::Resting {
            return Move::Nothing;
        }
        if self.agreed.is_none() {
            self.begin(sight);
        }
        match self.changes(sight) {
            Some(changes) if changes.record && !changes.say_the_same && self.is_stray(sight) => {
                self.differ(sight, Cause::Unclear)
            }
            Some(changes) => self.first_table(changes, sight),
            None => Move::Nothing,
        }
    }

    /// `None` without an agreement.
    pub fn changes(&self, Sight { field, task, record, .. }: &Sight) -> Option<Changes> {
        let agreed = self.agreed.as_ref()?;
        Some(Changes {
            task: !same(&agreed.task, &task.mapped),
            record: !field.says_the_same(&agreed.record, record),
            say_the_same: field.likeness(&task.mapped, record).is_some_and(|it| it <= Likeness::Adjusted)
                || field.maps_back_to(&task.own, record),
        })
    }

    pub fn agree(&mut self, task: &Value, record: &Value) {
        self.agreed = Some(Agreement { task: task.clone(), record: record.clone(), is_owed: false });
        self.stage = Stage::Resting;
        self.tries = Tries::default();
    }

    /// Takes the record's value for no change.
    pub fn keep_record(&mut self, sight: &Sight) {
        self.agreed.iter_mut().for_each(|agreed| agreed.record = sight.record.clone());
    }

    /// Whether the task has a value that the record is yet to get.
    pub fn is_to_be_sent(&self, task: &TaskValue) -> bool {
        let is_new = |agreed: &Agreement| agreed.is_owed || !same(&agreed.task, &task.mapped);
        matches!(self.stage, Stage::Resting | Stage::Unsent) && self.agreed.as_ref().is_some_and(is_new)
    }

    /// Gives up the record's value, so that the task's is sent in its place.
    pub fn owe(&mut self, sight: &Sight) {
        if !sight.field.is_sent() {
            return self.agree(&sight.task.mapped, sight.record);
        }
        // Until it has been sent, a further edit of the record is one that has not seen the task's value.
        let task = self.agreed.take().map_or_else(|| sight.record.clone(), |agreed| agreed.task);
        self.agreed = Some(Agreement { task, record: sight.record.clone(), is_owed: true });
        self.stage = Stage::Resting;
    }

    pub fn differ(&mut self, sight: &Sight, cause: Cause) -> Move {
        self.stage = Stage::Differs(Difference { task: sight.task.clone(), record: sight.record.clone(), cause });
        self.tries = Tries::default();
        Move::Nothing
    }

    /// Counts a change that the backend may have made by itself. Whether there have been too many.
    pub fn bounce(&mut self, now: Timestamp) -> bool {
        let (count, last) = self.bounces;
        self.bounces = (if now.since(last) < BOUNCE_WINDOW { count.saturating_add(1) } else { 1 }, now);
        self.bounces.0 >= MAX_BOUNCES
    }

    /// Whether the record holds only the start of the agreed text.
    pub fn is_cut(&self, field: &Field) -> bool {
        self.agreed.as_ref().is_some_and(|it| field.likeness(&it.task, &it.record) == Some(Likeness::Cut))
    }

    /// With the record's value as it was last read.
    pub fn standing(&self) -> (Standing, Option<&Value>) {
        match (&self.stage, &self.agreed) {
            (Stage::Differs(it), _) => (Standing::OutOfStep { cause: it.explain() }, Some(&it.record)),
            (Stage::Chosen { difference, .. }, _) => (Standing::Pending, Some(&difference.record)),
            (Stage::Resting, Some(Agreement { task, record, is_owed: false })) => {
                let is_plain = same(task, record) || (task.is_null() && record == "");
                (if is_plain { Standing::InStep } else { Standing::Adjusted }, Some(record))
            }
            (_, agreed) => (Standing::Pending, agreed.as_ref().map(|agreed| &agreed.record)),
        }
    }

    /// Whether this value of the record's is the one that we know, or is for the read-back of an update to judge.
    pub fn expects(&self, field: &Field, record: &Value) -> bool {
        matches!(self.stage, Stage::Sent(_))
            || self.standing().1.is_some_and(|known| field.says_the_same(known, record))
    }

    fn first_table(&mut self, changes: Changes, sight: &Sight) -> Move {
        let decided = changes.decide();
        match decided {
            Move::Nothing | Move::Send => self.keep_record(sight),
            Move::Agree => self.agree(&sight.task.mapped, sight.record),
            Move::Write | Move::Overrule => {}
        }
        decided
    }

    /// No agreement, no guess: equal values and forms agree, and anything else is a difference.
    fn begin(&mut self, sight: &Sight) {
        let Sight { field, task, record, .. } = sight;
        match field.origin {
            Origin::Key if !field.says_the_same(&task.mapped, record) => self.owe(sight),
            _ if field.agrees_unproven(&task.own, &task.mapped, record) => self.agree(&task.mapped, record),
            _ => drop(self.differ(sight, Cause::NoAgreement)),
        }
    }

    fn read_back(&mut self, sent: Sent, sight: &Sight) {
        let read_back = ReadBack {
            shows: self.shows(&sent.value, sight),
            answer_was_lost: !sent.is_answered,
            has_waited: sent.until <= sight.now,
            is_unsaved: sent.revision.is_some() && sent.revision.as_deref() == sight.revision,
            answer_showed_ours: !sent.echo.is_empty(),
        };
        let cause = match read_back.decide() {
            Finding::Agree => return self.agree(&sent.value, sight.record),
            Finding::Edited => return self.agree(&sent.value, &sent.echo[0]),
            Finding::ReadAgain => return self.stage = Stage::Sent(sent),
            Finding::SendAgain => self.tries.exhausted().map(Cause::Refused),
            Finding::NotTaken => Some(Cause::NotTaken),
            Finding::Unclear => Some(Cause::Unclear),
        };
        self.strays.retain(|(value, _)| !same(value, &sent.value));
        self.strays.insert(0, (sent.value.clone(), sight.now + STRAY_LIFETIME));
        self.strays.truncate(MAX_STRAYS);
        if let Some(cause) = cause {
            // If the task has changed since, the next reading finds that.
            let own = if same(&sent.value, &sight.task.mapped) { sight.task.own.clone() } else { sent.value.clone() };
            let task = TaskValue { own, mapped: sent.value, unfit: None };
            self.stage = Stage::Differs(Difference { task, record: sight.record.clone(), cause });
            self.tries = Tries::default();
        }
    }

    fn shows(&self, sent: &Value, Sight { field, record, .. }: &Sight) -> Shows {
        let likeness = field.proven_likeness(sent, record);
        let old = self.agreed.as_ref().filter(|agreed| field.says_the_same(&agreed.record, record));
        match (likeness, old) {
            (Some(Likeness::Same), _) => Shows::WhatWeSent,
            (_, Some(old)) => {
                // Otherwise an update that was ignored would pass for one that was cut, whenever a text has grown.
                let was_so_before = field.likeness(&old.task, &old.record) >= likeness;
                Shows::TheOldValue { as_a_form: likeness.is_some_and(|it| it == Likeness::Adjusted || was_so_before) }
            }
            (Some(_), None) => Shows::AForm,
            (None, None) => Shows::SomethingElse,
        }
    }

    /// Such a difference ends when the two match again, or when the task changes further.
    fn review_doubt(&mut self, difference: Difference, sight: &Sight) -> Move {
        let Sight { field, task, record, .. } = sight;
        let likeness = field.likeness(&task.mapped, record);
        let is_new_rounding = likeness == Some(Likeness::Rounded) && !same(&difference.record, record);
        if likeness.is_some_and(|it| it <= Likeness::Adjusted) || is_new_rounding {
            self.agree(&task.mapped, record);
            return Move::Nothing;
        }
        let holds_no_edit = self.changes(sight).is_some_and(|changes| !changes.record);
        match () {
            () if same(&difference.task.mapped, &task.mapped) => self.differ(sight, difference.cause),
            () if holds_no_edit => Move::Nothing,
            () => {
                self.stage = Stage::Differs(Difference { task: task.clone(), record: (*record).clone(), ..difference });
                Move::Overrule
            }
        }
    }

    /// A choice is for the two values that the person has seen.
    fn obey(&mut self, difference: Difference, keep: Keep, actor: String, sight: &Sight) -> Move {
        if !same(&difference.task.mapped, &sight.task.mapped)
            || !sight.field.says_the_same(&difference.record, sight.record)
        {
            self.stage = Stage::Differs(difference);
            return self.review(sight);
        }
        self.bounces = Default::default();
        self.stage = Stage::Chosen { difference, keep, actor };
        if keep == Keep::Record { Move::Write } else { Move::Send }
    }

    /// An update that arrives late is no planner's edit.
    fn is_stray(&mut self, Sight { field, record, now, .. }: &Sight) -> bool {
        self.strays.retain(|(_, until)| now < until);
        self.strays.extract_if(.., |(value, _)| field.likeness(value, record).is_some()).count() > 0
    }
}
