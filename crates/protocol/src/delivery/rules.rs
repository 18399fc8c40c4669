//! The settings of a target that decisions depend on.

use std::time::Duration;

use super::CallResult;
use crate::{Lease, Retry, Timestamp};

/// `Retry-After` is obeyed up to this, or up to the longest usual wait if that is longer.
const RETRY_AFTER_CAP: Duration = Duration::from_secs(4 * 3600);
/// The clocks of two machines differ by less than this.
const CLOCK_TOLERANCE: Duration = Duration::from_secs(60);
/// A clock that goes back makes a key look younger than it is. Repeats end early enough to allow for this much.
const CLOCK_SETBACK: Duration = Duration::from_secs(3600);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rules {
    pub retry: Retry,
    /// How often to send, the first time included. Lookups may fail as often in a row.
    pub attempts: u32,
    /// The longest that one call may take.
    pub timeout: Duration,
    pub on_unknown: OnUnknown,
    /// How long the target may still act on a request that we have stopped waiting for.
    pub settle: Duration,
    /// Look an action's key up before it is first sent.
    pub lookup_first: bool,
    /// An action is of no use without its reference.
    pub needs_reference: bool,
}

/// How an action's unknown outcome is settled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnUnknown {
    Lookup,
    /// Send the same request again, while the target is sure to remember its key.
    Retry {
        key_lifetime: Duration,
    },
    Manual,
}

impl Default for Rules {
    fn default() -> Self {
        Self {
            retry: Retry::exponential(Duration::from_secs(30), RETRY_AFTER_CAP),
            attempts: 30,
            timeout: Duration::from_secs(10),
            on_unknown: OnUnknown::Manual,
            settle: Duration::from_secs(60),
            lookup_first: false,
            needs_reference: false,
        }
    }
}

impl Rules {
    /// From a claim to the end of its call. The claim has to be stored first.
    pub(super) fn longest_attempt(&self) -> Duration {
        self.timeout.saturating_add(Lease::MARGIN)
    }

    /// How long the lease of an attempt lasts.
    pub fn lease(&self) -> Duration {
        self.longest_attempt().saturating_add(Lease::MARGIN)
    }

    /// The wait that the target asked for.
    pub(crate) fn asked(&self, outcome: &CallResult) -> Duration {
        outcome.retry_after.unwrap_or_default().min(self.retry.max.max(RETRY_AFTER_CAP))
    }

    pub(crate) fn wait(&self, failures: u32, outcome: &CallResult) -> Duration {
        self.retry.wait(failures).max(self.asked(outcome))
    }

    /// For how long after a request another may start, and still run within the key's lifetime.
    pub(super) fn repeat_window(&self) -> Option<Duration> {
        let OnUnknown::Retry { key_lifetime } = self.on_unknown else { return None };
        Some(key_lifetime - (self.lease() + self.settle + CLOCK_SETBACK).min(key_lifetime / 2))
    }
}

/// Whether something was stored at a time that has not come yet, which shows that the clock has gone back.
pub fn is_ahead(stored: Timestamp, now: Timestamp) -> bool {
    stored > now + CLOCK_TOLERANCE
}
