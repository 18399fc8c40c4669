//! The circuit breaker for the pairs of a backend. It is apart from the [hold](super::hold) of its creates, so that
//! neither holds up the other.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Health;
use crate::Timestamp;
use crate::delivery::{CallResult, Rules};

const FAILURES_TO_SLOW_DOWN: u8 = 5;
const BETWEEN_PROBES: Duration = Duration::from_secs(5);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Reads {
    /// Runs in a row that have ended in a failed call.
    failures: u8,
    /// Since when, and why the latest has.
    failure: Option<(Timestamp, String)>,
    /// No pair is taken up before this.
    next: Timestamp,
}

impl Health {
    /// Whether a worker, once it has stored this, may take up a pair. While they keep failing, few are: the rest stay due.
    pub fn admit_pair(&mut self, now: Timestamp) -> bool {
        let is_admitted = !self.is_stopped() && self.reads.next <= now;
        if is_admitted && self.are_pairs_failing() {
            self.reads.next = now + BETWEEN_PROBES;
        }
        is_admitted
    }

    /// Learns how a pair's run has ended.
    pub fn observe_pair(&mut self, failure: Option<&CallResult>, rules: &Rules, now: Timestamp) {
        let Some(failure) = failure else { return self.reads = Reads::default() };
        let cause = failure.unquoted_cause();
        let reads = &mut self.reads;
        reads.failures = FAILURES_TO_SLOW_DOWN.min(reads.failures + 1);
        reads.failure = Some((reads.failure.take().map_or(now, |(since, _)| since), cause));
        if failure.retry_after.is_some() {
            reads.next = now + rules.asked(failure);
        }
    }

    /// Whether every pair that is due may be taken up.
    pub fn takes_pairs(&self) -> bool {
        !self.is_stopped() && !self.are_pairs_failing()
    }

    pub fn are_pairs_failing(&self) -> bool {
        self.reads.failures >= FAILURES_TO_SLOW_DOWN
    }

    pub fn pair_failure(&self) -> Option<(Timestamp, &str)> {
        self.reads.failure.as_ref().map(|(since, cause)| (*since, cause.as_str()))
    }

    /// The end of the pause that the backend has asked for, or that its failures have earned.
    pub fn pairs_wait_until(&self, now: Timestamp) -> Option<Timestamp> {
        Some(self.reads.next).filter(|next| now < *next)
    }
}

impl Reads {
    pub(super) fn is_unused(&self) -> bool {
        *self == Self::default()
    }

    pub(super) fn resume(&mut self) {
        self.next = Timestamp::default();
    }
}
