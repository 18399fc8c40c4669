//! Whether a peer or a target may be called, and how its calls have gone. All workers share one for each.
//!
//! Both can be paused, and both have the same rate limiter. Each has a circuit breaker of its own kind: a peer that
//! [hangs](hang) gets few workers, and a target that keeps failing is [held](hold).

mod hang;
mod hold;
mod line;
mod reads;
#[cfg(test)]
mod tests;
mod unread;

use std::time::Duration;

use serde::{Deserialize, Serialize};

pub use hang::{LATE, PeerCall};
pub use hold::Capacity;
pub use unread::{UnreadMessage, UnreadMessages};

use crate::Timestamp;
use crate::delivery::is_ahead;

/// A worker waits this long for its turn under the rate limit. A later turn is not worth holding a function for.
const MAX_WAIT_FOR_TURN: Duration = Duration::from_secs(1);

/// While no call may be made, the work stays as it is and simply falls overdue.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Health {
    paused: bool,
    /// Who has paused it, and when.
    #[serde(skip_serializing_if = "Option::is_none")]
    paused_by: Option<(String, Timestamp)>,
    /// Since when no call has succeeded, and why the latest failed.
    failure: Option<(Timestamp, String)>,
    /// The next free turn under the rate limit.
    next_turn: Timestamp,
    line: line::Line,

    /// What a peer's last `Retry-After` asked for.
    not_before: Timestamp,
    /// How many calls in a row to a peer have been [`LATE`], and have had no answer so far.
    late_calls: u8,
    /// Until then a late call is no sign of trouble, since the peer has answered one.
    slow_until: Timestamp,

    /// The id of one delivery for each task that has failed since a target last worked.
    failing: Vec<String>,
    hold: Option<hold::Hold>,
    #[serde(skip_serializing_if = "reads::Reads::is_unused")]
    reads: reads::Reads,
    /// The jobs that are recording orders which a target has. Until they are done, any action could repeat one.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    adoptions: Vec<String>,
}

/// What the configuration asks of the calls.
#[derive(Clone, Copy, Debug, Default)]
pub struct Limits {
    pub per_second: Option<u32>,
    pub timeout: Duration,
    /// A second call follows this one at once, and has its turn taken with it.
    pub is_double: bool,
}

/// Why a call may not be made now.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Denial {
    /// By an operator, or for an adoption. Whatever ends the pause wakes the work.
    Paused,
    /// The next turn under the rate limit is too far off to wait for.
    NextTurn(Timestamp),
    /// The peer's `Retry-After` lasts until then, unless its link is resumed.
    NotBefore(Timestamp),
    /// The peer hangs, and enough workers are waiting for it. The schedule finds the work again.
    Hanging,
}

impl Health {
    /// Gives the moment at which one call may be made, once this has been stored.
    pub fn admit(&mut self, limits: Limits, now: Timestamp) -> Result<Timestamp, Denial> {
        if self.is_stopped() {
            return Err(Denial::Paused);
        }
        if let Some(until) = self.asked_to_wait(now) {
            return Err(Denial::NotBefore(until));
        }
        if self.hangs() {
            let gap = limits.gap().max(limits.timeout / hang::WORKERS_FOR_A_HANG);
            return self.take_turn(gap, Duration::ZERO, now).map_err(|_| Denial::Hanging);
        }
        self.take_turn(limits.gap(), MAX_WAIT_FOR_TURN, now)
    }

    /// For a SYNC, which cannot be put off. It is behind few turns, since other calls take none far ahead.
    pub fn admit_reply(&mut self, limits: Limits, now: Timestamp) -> Result<Timestamp, Denial> {
        self.take_turn(limits.gap(), Duration::MAX, now)
    }

    /// Whether it is neither paused, held nor waiting for an adoption.
    pub fn is_open(&self) -> bool {
        !self.is_stopped() && self.hold.is_none()
    }

    /// By an operator, or for an adoption.
    pub fn is_stopped(&self) -> bool {
        self.paused || self.is_adopting()
    }

    pub fn is_paused(&self) -> bool {
        self.paused
    }

    pub fn failure(&self) -> Option<(Timestamp, &str)> {
        self.failure.as_ref().map(|(since, cause)| (*since, cause.as_str()))
    }

    /// The end of the peer's `Retry-After`, if that is still to come.
    pub fn asked_to_wait(&self, now: Timestamp) -> Option<Timestamp> {
        (now < self.not_before).then_some(self.not_before)
    }

    pub fn paused_by(&self) -> Option<(&str, Timestamp)> {
        self.paused_by.as_ref().map(|(actor, at)| (actor.as_str(), *at))
    }

    pub fn pause(&mut self, actor: &str, now: Timestamp) {
        self.paused = true;
        self.paused_by.get_or_insert((actor.to_owned(), now));
    }

    /// Ends a pause, a peer's `Retry-After` and its hang. `overdue` says whether any delivery is waiting.
    pub fn resume(&mut self, overdue: bool, now: Timestamp) {
        (self.paused, self.paused_by) = (false, None);
        self.not_before = Timestamp::default();
        self.late_calls = 0;
        self.reads.resume();
        self.probe_or_release(overdue, now);
    }

    /// The cause of a failure quotes the answer, which can quote a task that is being erased.
    pub fn forget(&mut self, causes: &[String]) {
        if let Some((_, cause)) = self.failure.as_mut().filter(|(_, cause)| causes.contains(cause)) {
            "a call failed for a task that has since been erased".clone_into(cause);
        }
    }

    fn fail(&mut self, cause: String, now: Timestamp) {
        self.failure = Some((self.failure().map_or(now, |(since, _)| since), cause));
    }

    fn take_turn(&mut self, gap: Duration, patience: Duration, now: Timestamp) -> Result<Timestamp, Denial> {
        if gap.is_zero() {
            return Ok(now);
        }
        // No turn is given out that far ahead, unless the clock has gone back since.
        let turn = if is_ahead(self.next_turn, now) { now } else { self.next_turn.max(now) };
        if turn.since(now) > patience {
            return Err(Denial::NextTurn(turn));
        }
        self.next_turn = turn + gap;
        Ok(turn)
    }
}

impl Limits {
    /// The least time between two calls.
    fn gap(self) -> Duration {
        let gap = self.per_second.map_or(0, |per_second| 1000_u64.div_ceil(per_second.max(1).into()));
        Duration::from_millis(if self.is_double { 2 * gap } else { gap })
    }
}
