//! The types of event, and the lists by which a target or the bus selects them.

use crate::ConfigError;
use crate::read::Entry;

const EVENT_TYPES: [&str; 6] =
    ["task.created", "task.updated", "operation.ended", "task.attention", "task.reverted", FILE_EVENT];
pub(super) const FILE_EVENT: &str = "attachment.added";

pub(super) fn event_types(entry: &Entry) -> Result<Vec<&'static str>, ConfigError> {
    non_empty_items(entry)?.iter().map(|item| item.choice(&EVENT_TYPES.map(|name| (name, name)))).collect()
}

/// Refuses an empty list, which would silently select nothing.
pub(super) fn non_empty_items<'a>(entry: &Entry<'a>) -> Result<Vec<Entry<'a>>, ConfigError> {
    let items = Some(entry.items()?).filter(|items| !items.is_empty());
    items.ok_or_else(|| entry.error("is empty, so nothing would be delivered", "list at least one"))
}
