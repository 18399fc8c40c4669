//! `formerly` and `[retired]`: what has become of the names that links, targets and sources once had.

use equitri_protocol::Id;
use equitri_protocol::delivery::Naming;

use crate::ConfigError;
use crate::read::{Entry, Table};

/// The name under which callbacks are listed beside the targets.
pub const CALLBACKS: &str = "callbacks";
/// The name under which the bus is listed beside the targets.
pub const BUS: &str = "bus";

/// A task is looked for under each name of its link, in one call.
const MAX_FORMER_NAMES: usize = 20;

/// `sections` share their names, as targets and backends do. `built_in` are names in use that have no section of their
/// own.
pub(crate) fn read(root: &Table, sections: &[&str], built_in: &[&str]) -> Result<Naming, ConfigError> {
    let (retired, mut members) = (root.table("retired")?, Vec::new());
    for section in sections {
        members.extend(root.get_with(section, Entry::members)?.unwrap_or_default());
    }
    let names = members.iter().map(|(name, _)| *name).chain(built_in.iter().copied());
    let mut naming = Naming { in_use: names.map(|name| (name.to_owned(), Vec::new())).collect(), ..Naming::default() };
    for (name, entry) in &members {
        let Some((_, formerly)) = entry.members()?.into_iter().find(|(key, _)| *key == "formerly") else { continue };
        let items = formerly.items()?;
        if items.len() > MAX_FORMER_NAMES {
            return Err(formerly.error("is too long", format!("list up to {MAX_FORMER_NAMES} names")));
        }
        for item in &items {
            let former = read_unused_name(item, &naming)?;
            if sections.contains(&"targets") && [BUS, CALLBACKS].contains(&former.as_str()) {
                return Err(item.error("is a name that is reserved", "remove it"));
            }
            naming.in_use.entry((*name).to_owned()).or_default().push(former);
        }
    }
    for section in sections {
        for item in retired.get_with(section, Entry::items)?.iter().flatten() {
            naming.retired.insert(read_unused_name(item, &naming)?);
        }
    }
    Ok(naming)
}

fn read_unused_name(entry: &Entry, naming: &Naming) -> Result<String, ConfigError> {
    let name = entry.read::<Id>()?.to_string();
    match naming.current(&name) {
        Some(current) if current == name => Err(entry.error("is a name that is in use", "remove it here")),
        Some(current) => Err(entry.error(format!("is already a former name of {current}"), "list it in one place")),
        None => Ok(name),
    }
}
