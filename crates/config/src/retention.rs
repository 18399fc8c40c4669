//! `[retention]`: how long finished things are kept. Tasks and open work never expire.

use std::time::Duration;

use crate::ConfigError;
use crate::read::{DAY, Entry, FromEntry};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Retention {
    /// Finished operations, history, events and deliveries. Default 30 days. At least a day, for
    /// which an idempotency key is promised to hold.
    pub records: Duration,
}

impl Default for Retention {
    fn default() -> Self {
        Self { records: 30 * DAY }
    }
}

impl FromEntry for Retention {
    fn from_entry(entry: &Entry) -> Result<Self, ConfigError> {
        let table = entry.table(&["records"])?;
        Ok(Self { records: table.duration("records", DAY..=36_500 * DAY)?.unwrap_or(Self::default().records) })
    }
}
