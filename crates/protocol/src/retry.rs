//! How long to wait after a failure.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::Timestamp;

/// Work can seem mended only because the lease of its failed try still holds. So its failures are remembered until the
/// schedule has surely had it tried again.
const FAILURES_REMEMBERED: Duration = Duration::from_secs(300);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RetryMode {
    Constant,
    Linear,
    Quadratic,
    Exponential,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Retry {
    pub mode: RetryMode,
    pub interval: Duration,
    /// The longest wait.
    pub max: Duration,
}

/// How often one piece of work has failed of late.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Failures {
    count: u32,
    next_try: Option<Timestamp>,
    forgotten_at: Option<Timestamp>,
}

impl Failures {
    /// Counts a failure, and gives the time of the next try. `None` if the work is waiting for one already, so that a
    /// burst of wake-ups neither lengthens the wait nor brings more tries.
    pub fn count(&mut self, now: Timestamp) -> Option<Timestamp> {
        if self.next_try.is_some_and(|at| now < at) {
            return None;
        }
        let count = self.count.saturating_add(1);
        *self = Self { count, next_try: Some(now + Retry::FAILED_WORK.wait(count)), forgotten_at: None };
        self.next_try
    }

    /// A try has not failed.
    pub fn pass(&mut self, now: Timestamp) {
        self.next_try = None;
        self.forgotten_at = Some(now + FAILURES_REMEMBERED);
    }

    pub fn next_try(self) -> Option<Timestamp> {
        self.next_try
    }

    pub fn forgotten_at(self) -> Option<Timestamp> {
        self.forgotten_at
    }
}

impl Retry {
    /// For a write that has lost its race. The wait is drawn at random below this, so that the losers part.
    pub const LOST_RACE: Self = Self::exponential(Duration::from_millis(8), Duration::from_millis(256));
    /// For work that has failed in the connector itself, and not in a call to a peer or a target.
    const FAILED_WORK: Self = Self::exponential(Duration::from_secs(2), Duration::from_secs(900));

    /// The wait doubles with each failure.
    pub const fn exponential(interval: Duration, max: Duration) -> Self {
        Self { mode: RetryMode::Exponential, interval, max }
    }

    /// The wait after `failures` failures in a row, counted from 1.
    pub fn wait(&self, failures: u32) -> Duration {
        let n = failures.max(1);
        let factor = match self.mode {
            RetryMode::Constant => 1,
            RetryMode::Linear => n,
            RetryMode::Quadratic => n.saturating_mul(n),
            RetryMode::Exponential => 2u32.saturating_pow(n - 1),
        };
        self.interval.saturating_mul(factor).min(self.max)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_mode_grows_as_its_name_says_up_to_the_cap() {
        let waits = |mode| {
            let retry = Retry { mode, interval: Duration::from_secs(30), max: Duration::from_secs(1000) };
            [1, 2, 3, u32::MAX].map(|failures| retry.wait(failures).as_secs())
        };
        assert_eq!(waits(RetryMode::Constant), [30, 30, 30, 30]);
        assert_eq!(waits(RetryMode::Linear), [30, 60, 90, 1000]);
        assert_eq!(waits(RetryMode::Quadratic), [30, 120, 270, 1000]);
        assert_eq!(waits(RetryMode::Exponential), [30, 60, 120, 1000]);
    }

    #[test]
    fn failing_work_slows_down_by_its_tries_and_not_by_its_wake_ups() {
        let (mut failures, at) = (Failures::default(), |seconds: u64| Timestamp::from_millis(seconds * 1000));
        assert_eq!([0, 1, 2].map(|now| failures.count(at(now))), [Some(at(2)), None, Some(at(6))]);
        failures.pass(at(6));
        assert_eq!((failures.next_try(), failures.forgotten_at()), (None, Some(at(306))));
        assert_eq!(failures.count(at(60)), Some(at(68)));
    }
}
