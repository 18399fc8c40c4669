//! Repeats what the SDK does not.

use std::time::Duration;

use aws_sdk_dynamodb::Error;
use equitri_protocol::{Retry, RetryMode};
use tokio::time::Instant;

use super::DynamoDb;

const BRIEF: Retry =
    Retry { mode: RetryMode::Exponential, interval: Duration::from_millis(8), max: Duration::from_millis(256) };
/// A key's capacity comes back by the second.
const PATIENT: Retry =
    Retry { mode: RetryMode::Exponential, interval: Duration::from_millis(100), max: Duration::from_secs(2) };
const SLOW: Retry =
    Retry { mode: RetryMode::Constant, interval: Duration::from_secs(10), max: Duration::from_secs(10) };

/// The pauses between the tries of one call.
pub struct Backoff {
    retry: Retry,
    tries_allowed: u32,
    failures: u32,
}

impl Backoff {
    /// For a transaction that was cancelled, or a call that met one.
    const OBSTRUCTED: Self = Self { retry: BRIEF, tries_allowed: 8, failures: 0 };
    /// For the keys that a batch left unread.
    pub const UNREAD: Self = Self { retry: BRIEF, tries_allowed: 60, failures: 0 };
    /// For a key or a table that is over its capacity. The table's patience ends it sooner.
    const THROTTLED: Self = Self { retry: PATIENT, tries_allowed: 60, failures: 0 };
    /// For a setting that a new table does not take yet. It lasts about ten minutes.
    pub const NEW_TABLE: Self = Self { retry: SLOW, tries_allowed: 120, failures: 0 };

    /// Waits a random time, so that callers who met do not meet again. `false` if no try is left.
    pub async fn pause(&mut self) -> bool {
        self.failures += 1;
        let may_go_on = self.failures < self.tries_allowed;
        if may_go_on {
            tokio::time::sleep(self.retry.wait(self.failures).mul_f64(fastrand::f64())).await;
        }
        may_go_on
    }

    /// Makes the call again for as long as its error is one that will pass.
    pub async fn repeat<T, E: Into<Error>, F: Future<Output = Result<T, E>>>(
        mut self,
        will_pass: fn(&Error) -> bool,
        call: impl Fn() -> F,
    ) -> Result<T, Error> {
        loop {
            let error = match Box::pin(call()).await {
                Ok(answer) => return Ok(answer),
                Err(error) => error.into(),
            };
            if !will_pass(&error) || !self.pause().await {
                return Err(error);
            }
        }
    }
}

impl DynamoDb {
    /// Makes the call again while it meets a transaction, and for as long as the table's patience while it is throttled.
    /// The SDK gives up on throttling within a second or two, and does not repeat a cancelled transaction at all.
    pub(super) async fn persist<T, E: Into<Error>, F: Future<Output = Result<T, E>>>(
        &self,
        call: impl Fn() -> F,
    ) -> Result<T, Error> {
        let deadline = Instant::now() + self.patience;
        let (mut obstructed, mut throttled) = (Backoff::OBSTRUCTED, Backoff::THROTTLED);
        loop {
            let error = match Box::pin(call()).await {
                Ok(answer) => return Ok(answer),
                Err(error) => error.into(),
            };
            let may_go_on = match () {
                () if is_conflict(&error) => false,
                () if is_throttled(&error) => Instant::now() < deadline && throttled.pause().await,
                () => is_obstructed(&error) && obstructed.pause().await,
            };
            if !may_go_on {
                return Err(error);
            }
        }
    }
}

pub fn is_conflict(error: &Error) -> bool {
    matches!(error, Error::ConditionalCheckFailedException(_)) || is_cancelled_for(error, &["ConditionalCheckFailed"])
}

fn is_obstructed(error: &Error) -> bool {
    matches!(error, Error::TransactionConflictException(_) | Error::TransactionInProgressException(_))
        || is_cancelled_for(error, &["TransactionConflict"])
}

fn is_throttled(error: &Error) -> bool {
    use Error::{ProvisionedThroughputExceededException, RequestLimitExceeded, ThrottlingException};
    matches!(error, ProvisionedThroughputExceededException(_) | RequestLimitExceeded(_) | ThrottlingException(_))
        || is_cancelled_for(error, &["ThrottlingError", "ProvisionedThroughputExceeded"])
}

fn is_cancelled_for(error: &Error, codes: &[&str]) -> bool {
    let Error::TransactionCanceledException(cancelled) = error else { return false };
    cancelled.cancellation_reasons().iter().filter_map(|reason| reason.code()).any(|code| codes.contains(&code))
}
