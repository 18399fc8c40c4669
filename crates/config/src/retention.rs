//! `[retention]`: how long finished things are kept.

use equitri_protocol::Retention;

use crate::ConfigError;
use crate::read::{DAY, Entry, FromEntry};

impl FromEntry for Retention {
    fn from_entry(entry: &Entry) -> Result<Self, ConfigError> {
        let table = entry.table()?;
        let duration = |key| table.duration(key, DAY..=36_500 * DAY);
        Ok(Self { records: duration("records")?.unwrap_or(Self::default().records), tasks: duration("tasks")? })
    }
}
