//! Time as data.

use std::fmt;
use std::ops::Add;
use std::time::Duration;

use serde::{Deserialize, Serialize};

/// Milliseconds since the Unix epoch. It is stored as that number, and displayed as RFC 3339.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Timestamp(u64);

impl Timestamp {
    /// The last day of the year 9998: later times would not sort or print.
    pub const MAX: Self = Self(253_370_678_400_000);

    pub fn from_millis(millis: u64) -> Self {
        Self(millis).min(Self::MAX)
    }

    pub fn millis(self) -> u64 {
        self.0
    }

    pub fn seconds(self) -> u64 {
        self.0 / 1000
    }

    /// Zero if `earlier` is in fact later.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_millis(self.0.saturating_sub(earlier.0))
    }

    /// The time that much earlier, and 1970 at the earliest.
    pub fn before(self, wait: Duration) -> Self {
        Self(self.0.saturating_sub(u64::try_from(wait.as_millis()).unwrap_or(u64::MAX)))
    }

    /// Reads an ISO 8601 date or time. One without a zone is taken as UTC.
    pub fn parse(text: &str) -> Option<Self> {
        let millis = instant(text)?.as_millisecond();
        Some(Self::from_millis(u64::try_from(millis).unwrap_or(0)))
    }
}

/// As [`Timestamp::parse`], to the nanosecond.
pub(crate) fn instant(text: &str) -> Option<jiff::Timestamp> {
    let without_zone = || jiff::tz::Offset::UTC.to_timestamp(text.parse().ok()?).ok();
    text.parse().ok().or_else(without_zone)
}

impl Add<Duration> for Timestamp {
    type Output = Self;

    fn add(self, wait: Duration) -> Self {
        let millis = u64::try_from(wait.as_millis()).unwrap_or(u64::MAX);
        Self::from_millis(self.0.saturating_add(millis))
    }
}

impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let instant = i64::try_from(self.0).ok().and_then(|ms| jiff::Timestamp::from_millisecond(ms).ok());
        write!(f, "{:.3}", instant.unwrap_or(jiff::Timestamp::MAX))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_are_read_with_any_decimals_and_without_a_zone() {
        for text in ["2026-03-01T10:00:00Z", "2026-03-01T11:00:00.0000000+01:00", "2026-03-01T10:00:00"] {
            assert_eq!(Timestamp::parse(text).unwrap().to_string(), "2026-03-01T10:00:00.000Z");
        }
        assert_eq!(Timestamp::parse("soon"), None);
    }
}
