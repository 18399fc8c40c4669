//! Fields that the peer demands, and that are the same in every message or comment of ours.

use equitri_protocol::{MAX_DOCUMENT_DEPTH, Pointer};
use serde_json::Value;

use crate::ConfigError;
use crate::read::{Entry, Table};

/// They must fit in the room that the largest task leaves for its envelope.
const MAX_BYTES: usize = 4096;

/// The setting `name` of these tables. Where two name one place, the later counts. `fields` have their places already.
pub(crate) fn read(
    tables: &[&Table],
    name: &str,
    fields: &[(&str, &Pointer)],
) -> Result<Vec<(Pointer, Value)>, ConfigError> {
    let mut constants: Vec<(Pointer, Value)> = Vec::new();
    for table in tables {
        for (key, entry) in table.get_with(name, Entry::members)?.unwrap_or_default() {
            let place = place_of(key, &entry)?;
            constants.retain(|(known, _)| *known != place);
            let others = constants.iter().map(|(other, _)| ("another constant", other));
            if let Some((other, _)) = fields.iter().copied().chain(others).find(|(_, other)| other.overlaps(&place)) {
                return Err(entry.error(format!("overlaps {other}"), "give each a place of its own"));
            }
            constants.push((place, json_of(&entry)?));
            let bytes = constants.iter().map(|(place, value)| format!("{place}{value}").len());
            if bytes.sum::<usize>() > MAX_BYTES {
                return Err(entry.error(format!("takes the constants past {MAX_BYTES} bytes"), "remove some"));
            }
        }
    }
    Ok(constants)
}

fn place_of(key: &str, entry: &Entry) -> Result<Pointer, ConfigError> {
    let is_usable = |place: &Pointer| place.keys().len() < MAX_DOCUMENT_DEPTH && !place.keys().contains(&String::new());
    let mend = r#"write its place, and then its value: { "/header/priority" = "NORMAL" }"#;
    key.parse().ok().filter(is_usable).ok_or_else(|| entry.error("is not the place of a field", mend))
}

fn json_of(entry: &Entry) -> Result<Value, ConfigError> {
    if let Ok(items) = entry.items() {
        return items.iter().map(json_of).collect();
    }
    match entry.members() {
        Ok(members) => members.iter().map(|(key, member)| Ok((*key, json_of(member)?))).collect(),
        Err(_) => entry.scalar(),
    }
}
