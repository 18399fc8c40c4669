//! How long to wait after a failure.

use std::time::Duration;

use serde::{Deserialize, Serialize};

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

impl Retry {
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
}
