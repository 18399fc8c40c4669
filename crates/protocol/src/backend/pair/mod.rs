//! One task and its record in one backend.
//!
//! A worker [claims](Pair::claim) the pair, reads the record, and stores what [`Pair::reconcile`] makes of that
//! together with the task. If that gives a call, it makes that at once, and goes round again.

mod members;
mod new_task;
mod person;
mod reconcile;

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::created::Created;
use super::field_state::{FieldState, Stage};
use super::members::{Ledger, Notes};
use super::reading::{MOMENT, Seen};
use super::{
    Addition, Beginning, ByKind, Direction, Field, Lists, MemberTerms, Origin, ReadFailure, Reading, RecordMember, Row,
    TaskSide, Update,
};
use crate::delivery::{Rules, is_ahead};
use crate::{Lease, OperationId, Policy, Retry, Timestamp};
use new_task::NewTask;
pub use new_task::{Candidate, HeldKey, PassedOver};

/// The pause after reads in a row that have found nothing new. It makes a few reads of a storm of webhooks.
const AFTER_IDLE_READS: Retry = Retry::exponential(Duration::from_millis(500), Duration::from_secs(4));
/// A closed record whose members only the reread finds is still read for this long, each time after twice the pause.
const LATE_MEMBERS: Duration = Duration::from_secs(7 * 24 * 3600);
const IDLE_READS_REMEMBERED: Duration = Duration::from_secs(10);
/// The pause between reads of a new record that is absent, while the first [is urgent](Pair::is_urgent).
const WHILE_URGENT: Duration = Duration::from_millis(500);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Pair {
    /// `None` while the action that made the record has none.
    reference: Option<String>,
    /// By [`Field::name`].
    pub(super) fields: BTreeMap<String, FieldState>,
    pub(super) seen: Seen,
    /// A ledger for each kind that the backend declares.
    members: ByKind<Option<Ledger>>,
    /// How the ledgers are to begin, until the first claim.
    beginning: Option<Beginning>,
    notes: Notes,
    /// For a task that is made from its record.
    new_task: Option<NewTask>,
    /// The latest restore of the table that the agreements have been told of.
    restore: Option<Timestamp>,
    read_at: Option<Timestamp>,
    /// The final status is agreed, and all that came with it is done.
    is_closed: bool,
    closed_at: Timestamp,
    /// What is wrong with the record as a whole.
    trouble: Option<String>,
    absent_since: Option<Timestamp>,
    /// Runs in a row that have ended in a failed call.
    failures: u32,
    idle_reads: u32,
    /// Counts the claims, so that a worker can tell that its lease has passed to another.
    run: u64,
    lease: Option<Lease>,
    /// Nothing makes it due before this.
    not_before: Timestamp,
    due: Option<Timestamp>,
    /// When to read it once more, in case the read that a webhook has brought came too soon.
    second_look: Option<Timestamp>,
    /// It is due for more than its reread.
    is_unfinished: bool,
}

/// What the configuration says about a pair.
pub struct Terms<'a> {
    /// Without those that are only for the create.
    pub fields: &'a [Field],
    pub members: ByKind<Option<MemberTerms<'a>>>,
    pub policy: &'a Policy,
    pub rules: &'a Rules,
    pub reread: Duration,
    /// No poll finds a new comment or file.
    pub rereads_for_members: bool,
}

/// What a worker has read, and is free to do next.
pub struct Round<'a> {
    pub reading: &'a Reading,
    /// `None` if they take calls of their own, which the worker has not made after this reading.
    pub lists: Option<&'a Lists>,
    /// The last reading, if a call of ours has saved the record since.
    pub before_our_save: Option<&'a Reading>,
    /// It has a turn for an update, and nothing has come between the reading and that.
    pub may_update: bool,
    /// It has time left for a comment or a file.
    pub may_add: bool,
    pub now: Timestamp,
}

/// What a worker does once it has stored the pair.
#[derive(Clone, Debug, PartialEq)]
pub enum Next {
    Send(Update),
    Add(Addition),
    Download(RecordMember),
    /// There is something to send, and the worker has had no turn for that.
    ReadAgain,
    /// Read the record again, with its comments and files.
    List,
    /// The lease is given up.
    Rest,
}

impl Terms<'_> {
    pub(super) fn is_status(&self, field: &Field) -> bool {
        matches!(&field.origin, Origin::Task(path) if *path == self.policy.shape.status)
    }
}

impl Pair {
    /// The values of a create, each at its place. A word that a map lacks is left out, and fails alone later.
    pub fn create_fields(fields: &[Field], value: impl Fn(&Field) -> Result<Value, String>) -> Result<Value, String> {
        let mut body = Value::Object(Default::default());
        for field in fields.iter().filter(|field| field.is_sent()) {
            match value(field).and_then(|value| field.to_record(&value)) {
                Ok(Value::Null) => {}
                Ok(value) => field.write.set(&mut body, value),
                Err(cause) if field.direction == Direction::Create => return Err(format!("{}: {cause}", field.name())),
                Err(_) => {}
            }
        }
        Ok(body)
    }

    /// For a record that our own create has made from these values. `answer` is `None` if that was lost, and a lookup
    /// has found the record.
    pub fn created(
        reference: &str,
        fields: &[Field],
        value: impl Fn(&Field) -> Result<Value, String>,
        answer: Option<&Reading>,
        restore: Option<Timestamp>,
        now: Timestamp,
    ) -> Self {
        let mut pair = Self { reference: Some(reference.to_owned()), restore, ..Self::default() };
        pair.beginning = Some(Beginning::Fresh);
        let mapped = |field: &Field| value(field).and_then(|value| field.to_record(&value)).unwrap_or_default();
        for field in fields {
            let mut state = FieldState::declared(field);
            state.stage = Stage::Created(Created::new(field, mapped(field), answer, now));
            pair.fields.insert(field.name(), state);
        }
        answer.inspect(|answer| pair.seen.hear_of(answer));
        pair.make_due(now);
        pair
    }

    /// For a record that a person or a lookup has named. Another than before begins without agreements, and whoever
    /// is working on the old one loses the lease.
    pub fn bind(&mut self, reference: Option<&str>, beginning: Beginning, restore: Option<Timestamp>, now: Timestamp) {
        // After a restore, a record can be a candidate for the very task that it now gets.
        if self.reference.as_deref() != reference || self.is_candidate() {
            let (reference, beginning) = (reference.map(str::to_owned), Some(beginning));
            *self = Self { reference, beginning, restore, run: self.run, ..Self::default() };
        }
        self.make_due(now);
    }

    /// Whether the task has something for the record, so that an update is likely to follow the read.
    pub fn expects_update(&self, terms: &Terms, task: &dyn TaskSide) -> bool {
        terms.fields.iter().any(|field| {
            let state = self.fields.get(&field.name());
            field.is_sent() && state.is_some_and(|state| state.is_to_be_sent(&field.task_value(task)))
        })
    }

    /// Whether its first read must not wait in line for the rate limit. A later one could not tell the backend's
    /// defaults from a planner's edits.
    pub fn is_urgent(&self, now: Timestamp) -> bool {
        self.fields.values().any(|state| matches!(&state.stage, Stage::Created(created) if created.is_urgent(now)))
    }

    /// When a worker may next take it, if that is not now.
    pub fn busy_until(&self, now: Timestamp) -> Option<Timestamp> {
        Some(self.not_before).filter(|until| now < *until)
    }

    pub fn is_claimed(&self, now: Timestamp) -> bool {
        self.lease.is_some_and(|lease| lease.holds(now))
    }

    /// Takes the lease, and drops the agreements that no longer hold. Gives the number of the run.
    pub fn claim(&mut self, restore: Option<Timestamp>, terms: &Terms, now: Timestamp) -> u64 {
        self.fields.retain(|name, state| {
            terms.fields.iter().any(|it| it.name() == *name && it.declaration() == state.declaration)
        });
        for field in terms.fields {
            self.fields.entry(field.name()).or_insert_with(|| FieldState::declared(field));
        }
        self.declare_members(terms, now);
        // A function that has yet to hear of a restore must not undo what another has made of it.
        let is_restored = restore > self.restore && !self.is_candidate();
        self.restore = self.restore.max(restore);
        if is_restored {
            self.fields.values_mut().for_each(FieldState::doubt);
            self.ledgers().for_each(Ledger::doubt);
            self.notes = Notes::default();
            self.hold_new_task();
        }
        self.run += 1;
        self.renew(terms, now);
        self.run
    }

    pub fn is_run(&self, run: u64) -> bool {
        self.run == run && self.lease.is_some()
    }

    /// Tells this claim from any other of the pair.
    pub fn run(&self) -> u64 {
        self.run
    }

    /// For a pair that has been marked, and whose backend has no poll. A webhook can come before its save is
    /// committed, or before a replica has it. Only the reread would then find the edit.
    pub fn look_twice(&mut self, now: Timestamp) {
        self.second_look = Some(now + MOMENT);
    }

    /// Puts it off, as to its place in the line for the backend's rate limit.
    pub fn await_turn(&mut self, turn: Timestamp) {
        self.not_before = turn;
        self.make_due(turn);
    }

    pub fn make_due(&mut self, at: Timestamp) {
        self.due = Some(at);
        self.is_unfinished = true;
    }

    /// Ends a run whose time is up, or whose backend has been paused. The next goes on with it.
    pub fn interrupt(&mut self, now: Timestamp) {
        self.lease = None;
        self.make_due(now);
    }

    /// Ends a run in which a call has failed. A record that stays absent is never made again.
    pub fn fail(&mut self, failure: &ReadFailure, terms: &Terms, now: Timestamp) {
        self.interrupt(now);
        match failure {
            ReadFailure::Absent(cause) => {
                // A replica may not have a new record yet.
                let absent = now.since(*self.absent_since.get_or_insert(now));
                if absent < terms.rules.settle {
                    let pause = if self.is_urgent(now) { WHILE_URGENT } else { absent.max(Duration::from_secs(1)) };
                    return self.make_due(now + pause);
                }
                if self.is_candidate() {
                    return self.pass_over(now);
                }
                self.trouble = Some(format!("the record is gone: {cause}"));
                self.rest(None, terms, now);
            }
            ReadFailure::Failed(outcome) => {
                self.failures = self.failures.saturating_add(1);
                if self.failures >= terms.rules.attempts && self.trouble.is_none() && !self.is_candidate() {
                    self.trouble =
                        outcome.cause().map(|cause| format!("the calls about the record keep failing: {cause}"));
                }
                self.not_before = now + terms.rules.asked(outcome);
                self.make_due(now + terms.rules.wait(self.failures, outcome));
            }
        }
    }

    /// Ends a run for a record whose action has no reference.
    pub fn lack_reference(&mut self) {
        self.trouble = Some("the record's id is not known: give its delivery a reference".to_owned());
        self.retire();
    }

    /// Ends a run, and the rereads.
    pub fn retire(&mut self) {
        self.lease = None;
        self.due = None;
        self.is_unfinished = false;
    }

    /// The writes whose outcomes [`TaskSide::outcome`] may be asked for.
    pub fn operations(&self) -> impl Iterator<Item = &OperationId> {
        self.fields.values().filter_map(|state| Some(&state.edit.as_ref()?.operation)).chain(self.notes.operations())
    }

    /// Whether it has yet to hear how one of the planner's writes has ended.
    pub fn awaits_outcome(&self) -> bool {
        self.notes.operations().next().is_some()
    }

    /// Whether a row of a poll shows the record just as it was last read.
    pub fn has_read(&self, row: &Row) -> bool {
        self.seen.covers(row, !self.members.is_empty(), self.read_at)
    }

    pub fn reference(&self) -> Option<&str> {
        self.reference.as_deref()
    }

    pub fn read_at(&self) -> Option<Timestamp> {
        self.read_at
    }

    pub fn due(&self) -> Option<Timestamp> {
        self.due
    }

    pub fn is_closed(&self) -> bool {
        self.is_closed
    }

    /// Whether it is due, or will be, for more than its reread.
    pub fn is_waiting(&self) -> bool {
        self.is_unfinished
    }

    pub fn is_unfinished(&self) -> bool {
        self.is_unfinished || self.lease.is_some()
    }

    fn renew(&mut self, terms: &Terms, now: Timestamp) {
        // A call and its read-back come between two commits.
        let longest_call = terms.members.iter().map(|(_, it)| it.timeout).fold(terms.rules.timeout, Duration::max);
        self.lease = Some(Lease::new(terms.rules.lease() + longest_call, now));
    }

    /// Ends a run that has met no failure. `next` is when something that waits has to be looked at.
    fn rest(&mut self, next: Option<Timestamp>, terms: &Terms, now: Timestamp) {
        self.retire();
        self.failures = 0;
        self.is_unfinished = next.is_some();
        self.second_look =
            self.second_look.filter(|at| self.read_at.is_some_and(|read| read < *at) && now < *at + MOMENT);
        let closed_for = now.since(self.closed_at);
        let reread = match self.is_closed {
            false => Some(terms.reread),
            true => (terms.rereads_for_members && closed_for < LATE_MEMBERS).then(|| terms.reread.max(closed_for)),
        };
        self.due = [next, self.second_look, reread.map(|wait| now + wait)].into_iter().flatten().min();
    }

    fn count_read(&mut self, is_idle: bool, now: Timestamp) {
        let is_recent = self.read_at.is_some_and(|at| now.since(at) < IDLE_READS_REMEMBERED && !is_ahead(at, now));
        self.idle_reads = if is_idle && is_recent { self.idle_reads.saturating_add(1) } else { 0 };
        self.not_before =
            if self.idle_reads > 1 { now + AFTER_IDLE_READS.wait(self.idle_reads - 1) } else { Timestamp::default() };
        self.read_at = Some(now);
        self.absent_since = None;
    }
}
