//! `retry` and `timeout`, which every kind of delivery has.

use equitri_protocol::delivery::Rules;

use crate::ConfigError;
use crate::read::{DAY, SECOND, Table};

pub(super) fn read(section: &Table) -> Result<Rules, ConfigError> {
    let (default, retry) = (Rules::default(), section.table("retry")?);
    Ok(Rules {
        retry: retry.retry(default.retry, SECOND..=7 * DAY)?,
        attempts: retry.get_with("attempts", |entry| entry.integer(1..=10_000))?.unwrap_or(default.attempts),
        // With its margins, a lease is then a minute at most.
        timeout: section.duration("timeout", SECOND..=50 * SECOND)?.unwrap_or(default.timeout),
        ..default
    })
}
