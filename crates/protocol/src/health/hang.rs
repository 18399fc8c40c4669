//! The circuit breaker of a peer. Each call to one that hangs holds a worker until the timeout.

use std::time::Duration;

use super::Health;
use crate::Timestamp;

/// A call that takes longer is late.
pub const LATE: Duration = Duration::from_secs(1);
/// A peer hangs after this many late calls in a row. It then holds only so many workers at a time.
const LATE_CALLS_OF_A_HANG: u8 = 3;
pub(super) const WORKERS_FOR_A_HANG: u32 = 8;
/// For how long a peer that has answered a late call counts as merely slow.
const SLOW_FOR: Duration = Duration::from_secs(600);

/// How a call to a peer has ended.
#[derive(Clone, Copy, Debug)]
pub struct PeerCall<'a> {
    pub failure: Option<&'a str>,
    pub retry_after: Option<Duration>,
    pub was_late: bool,
    /// With any status.
    pub was_answered: bool,
}

impl Health {
    pub fn hangs(&self) -> bool {
        self.late_calls >= LATE_CALLS_OF_A_HANG
    }

    /// Counts a call that is still under way, so that the other workers do not all join it.
    pub fn count_late_call(&mut self, now: Timestamp) {
        self.late_calls += u8::from(self.slow_until <= now && !self.hangs());
    }

    pub fn observe_peer(&mut self, call: PeerCall, now: Timestamp) {
        match call.failure {
            Some(cause) => self.fail(cause.to_owned(), now),
            None => self.failure = None,
        }
        if let Some(wait) = call.retry_after {
            self.not_before = self.not_before.max(now + wait);
        }
        if call.was_late && !call.was_answered {
            self.slow_until = Timestamp::default();
            return;
        }
        self.late_calls = 0;
        // It is renewed only halfway, so that a slow peer does not cost a write for each call.
        if call.was_late && self.slow_until < now + SLOW_FOR / 2 {
            self.slow_until = now + SLOW_FOR;
        }
    }
}
