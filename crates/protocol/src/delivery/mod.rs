//! Every decision about what goes to the backend: callbacks, notices, actions and bus events.
//!
//! A worker loads a [`Delivery`], asks for its next [`Step`], and stores each change on condition
//! that nobody else has made one. It calls a target only after it has stored a [`CallPermit`].

mod adoption;
mod attempt;
mod body;
mod call_result;
mod doubt;
mod erasure;
mod event_record;
mod fan_out;
mod id;
mod names;
mod operator;
mod order;
mod payload;
mod proof;
mod purpose;
mod recipient;
mod record;
mod reference;
mod restore;
mod rules;
#[cfg(test)]
mod tests;
mod trouble;

use serde::{Deserialize, Serialize};

pub use adoption::Contradiction;
pub use attempt::{Attempt, Call, CallPermit, Facts};
pub use body::Body;
pub use call_result::{CallResult, Verdict};
pub use doubt::Address;
pub use event_record::{Cause, EventRecord};
pub use fan_out::Subscription;
pub use id::{DeliveryId, EventPosition};
pub use names::{GoneName, GoneNames, NameHistory, NameRegister, Names, Naming};
pub use operator::{InterventionError, Note, Outlook, Resolution};
pub use payload::Payload;
pub use proof::{Proof, Stakes, SuccessTest};
pub use purpose::{KnownAction, Precedent, Purpose};
pub use recipient::{Occasion, Plan, Recipient, Sought};
pub use record::{Callback, DeliveryRecord, Kind, ShadowRequest};
pub use reference::Witness;
pub use rules::{OnUnknown, Rules, is_ahead};

use crate::Timestamp;

/// The longest name that a target can give its result.
pub const MAX_REFERENCE_BYTES: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Pending,
    InProgress,
    Completed,
    /// An action may have taken effect.
    Unknown,
    Rejected,
    Exhausted,
    Skipped,
}

/// The progress of one delivery. What it carries, and where to, is the caller's to keep.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Delivery {
    id: DeliveryId,
    /// Whether a second request could have a second effect.
    once: bool,
    state: State,
    /// Why it is in that state, where no attempt says so.
    reason: Option<String>,
    /// The target's name for the result.
    reference: Option<String>,
    changed: Timestamp,
    /// When the next call may start, or the lease ends. None while it waits for a delivery or a person.
    wake: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    awaits: Option<Awaited>,
    order: order::Waits,
    tries: attempt::Tries,
    /// It is a follow-up that was skipped because an action that should exist does not.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    orphaned: bool,
    /// A person skipped it while nobody knew whether it had had its effect.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    skipped_in_doubt: bool,
    /// Whether the task has been told that this delivery calls for attention.
    reported: bool,
    notes: Vec<Note>,
}

/// What a delivery waits for, beside another delivery or the end of a pause between attempts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Awaited {
    /// Under its target's rate limit.
    Turn,
    /// A person's, after a restore.
    Word,
}

/// What a worker has to do next for a delivery.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    /// Nothing, until [`Delivery::due`].
    Rest,
    /// Store [`Delivery::resume`] on this other delivery, and then [`Delivery::released`].
    Release(DeliveryId),
    /// Bring the task's attention up to date, and then store [`Delivery::reported`].
    Report,
    /// Load this other delivery, [`Delivery::meet`] it, and store both in one transaction.
    Meet(DeliveryId),
    /// Look for the action that it follows, and store [`Delivery::after`] or [`Delivery::lacks_action`].
    Seek,
    /// If the restore has been settled, store [`Delivery::go_on_after_restore`].
    AwaitWord,
    /// The lease has run out: store [`Delivery::recover`].
    Recover,
    /// If the target's [health](crate::health) admits a call: store [`Delivery::claim`], call, and store [`Delivery::finish`].
    Claim,
}

impl Delivery {
    pub fn new(id: DeliveryId, once: bool, now: Timestamp) -> Self {
        Self {
            id,
            once,
            state: State::Pending,
            reason: None,
            reference: None,
            changed: now,
            wake: Some(now),
            awaits: None,
            order: order::Waits::default(),
            tries: attempt::Tries::default(),
            orphaned: false,
            skipped_in_doubt: false,
            reported: false,
            notes: Vec::new(),
        }
    }

    /// Passes over a delivery of which nothing has been sent.
    pub fn skip(&mut self, reason: &str, now: Timestamp) {
        self.stop(State::Skipped, reason, now);
    }

    pub fn step(&self, now: Timestamp) -> Step {
        if let Some(waiter) = self.next_waiter() {
            return Step::Release(waiter.clone());
        }
        if self.reported != self.calls_for_attention() {
            return Step::Report;
        }
        if self.awaits_word() {
            return Step::AwaitWord;
        }
        if self.wake.is_none_or(|wake| wake > now) {
            return Step::Rest;
        }
        match (self.state, self.awaited()) {
            (State::InProgress, _) => Step::Recover,
            (_, Some(other)) => Step::Meet(other.clone()),
            (_, None) if self.is_seeking() => Step::Seek,
            (_, None) => Step::Claim,
        }
    }

    /// When [`Delivery::step`] has something to do.
    pub fn due(&self) -> Option<Timestamp> {
        let untidy = self.next_waiter().is_some() || self.reported != self.calls_for_attention();
        if untidy || self.awaits_word() { Some(self.changed) } else { self.wake }
    }

    /// When its next call may start, unless one is under way or it waits for a delivery or a person.
    pub fn next_call_at(&self) -> Option<Timestamp> {
        self.wake.filter(|_| self.state != State::InProgress)
    }

    /// Gives it its place in the line for the target's rate limit.
    pub fn await_turn(&mut self, turn: Timestamp) {
        self.wake = Some(turn);
        self.awaits = Some(Awaited::Turn);
    }

    pub fn awaits_turn(&self) -> bool {
        self.awaits == Some(Awaited::Turn)
    }

    pub fn reported(&mut self) {
        self.reported = self.calls_for_attention();
    }

    /// Whether its task must show `delivery_failed`.
    pub fn calls_for_attention(&self) -> bool {
        self.needs_person() || self.orphaned
    }

    /// Whether nothing more happens unless an operator retries or resolves it.
    pub fn needs_person(&self) -> bool {
        match self.state {
            State::Rejected | State::Exhausted => true,
            State::Unknown => self.wake.is_none(),
            _ => false,
        }
    }

    /// Whether it has stopped without an effect, or with one that may be repeated.
    pub fn has_failed(&self) -> bool {
        matches!(self.state, State::Rejected | State::Exhausted)
    }

    pub fn is_finished(&self) -> bool {
        matches!(self.state, State::Completed | State::Skipped)
    }

    /// Whether it uses up its key, so that no other action may be made for it.
    pub fn holds_key(&self) -> bool {
        self.state != State::Skipped || self.skipped_in_doubt
    }

    /// Whether an action tells later deliveries something, so that it must not expire: what was made, that another
    /// action makes it, or that a person wanted nothing made.
    pub fn is_on_record(&self) -> bool {
        self.holds_key() || self.order.replaced_by.is_some() || !self.notes.is_empty()
    }

    pub fn id(&self) -> &DeliveryId {
        &self.id
    }

    pub fn state(&self) -> State {
        self.state
    }

    pub fn reason(&self) -> Option<&str> {
        self.reason.as_deref()
    }

    pub fn reference(&self) -> Option<&str> {
        self.reference.as_deref()
    }

    /// When its state was last set.
    pub fn changed(&self) -> Timestamp {
        self.changed
    }

    fn enter(&mut self, state: State, wake: Option<Timestamp>, now: Timestamp) {
        (self.state, self.wake, self.changed, self.reason) = (state, wake, now, None);
        self.awaits = None;
    }

    fn stop(&mut self, state: State, reason: &str, now: Timestamp) {
        self.enter(state, None, now);
        self.reason = Some(reason.to_owned());
    }
}

impl State {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Pending => "pending",
            Self::InProgress => "in_progress",
            Self::Completed => "completed",
            Self::Unknown => "unknown",
            Self::Rejected => "rejected",
            Self::Exhausted => "exhausted",
            Self::Skipped => "skipped",
        }
    }
}

/// Adds to a log that keeps its first entry and its latest ones. Returns the entry that made room.
fn push_bounded<T>(log: &mut Vec<T>, entry: T, most: usize) -> Option<T> {
    log.push(entry);
    (log.len() > most).then(|| log.remove(1))
}
