//! `[links.NAME.compare]`: how the master alters the versions that it stores, so that comparing can allow for it.

use equitri_protocol::{Compare, Pointer, Shape};

use crate::ConfigError;
use crate::fields::protocol_fields;
use crate::read::{Entry, Table};

pub(crate) fn read(link: &Table, shape: &Shape) -> Result<Compare, ConfigError> {
    let table = link.table("compare")?;
    let paths = |key| {
        let items = table.get_with(key, Entry::items)?.unwrap_or_default();
        items.iter().map(|item| check(item.read()?, item, shape)).collect::<Result<Vec<_>, _>>()
    };
    let keyed = table.get_with("keyed", Entry::members)?.unwrap_or_default().into_iter().map(|(path, entry)| {
        let mend = r#"write the array's place, then the place of the key in an element: { "/lines" = "/id" }"#;
        let path = path.parse().map_err(|_| entry.error("does not name the place of an array", mend))?;
        Ok((check(path, &entry, shape)?, entry.read()?))
    });
    Ok(Compare {
        master_owned: paths("master_owned")?,
        fetch_only: paths("fetch_only")?,
        keyed: keyed.collect::<Result<_, _>>()?,
        unordered: paths("unordered")?,
        advances: table.get("advances")?.unwrap_or_default(),
    })
}

/// A setting that took in the status or all comments would hide the very losses that the protocol reports.
fn check(path: Pointer, entry: &Entry, shape: &Shape) -> Result<Pointer, ConfigError> {
    if path.keys().last().is_some_and(|key| key == "*" || key.is_empty()) {
        return Err(entry.error("ends without a field", "name the array itself, or a field of its elements"));
    }
    if path.keys().iter().any(|key| key.contains("[*]") || key.contains("[]")) {
        return Err(entry.error("is not a JSON Pointer", r#"write /* for each element: "/lines/*/price""#));
    }
    match protocol_fields(shape).into_iter().find(|(_, place)| path.covers(place)) {
        Some(("status", _)) => Err(entry.error("takes in the status", "list the master's own steps under `advances`")),
        Some((field, _)) => {
            let mend = r#"remove it; a stamp on each comment is written as "/comments/*/stamp""#;
            Err(entry.error(format!("takes in the task's {field}, which the protocol itself compares"), mend))
        }
        None => Ok(path),
    }
}
