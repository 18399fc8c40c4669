//! `[links.NAME.fields]`: where a task keeps the fields that the protocol reads.

use equitri_protocol::{Pointer, SetShape, Shape};

use crate::read::{Entry, FromEntry, Table};
use crate::{ConfigError, constants};

/// The places in a task that the protocol reads, by their keys under `fields`.
pub(crate) fn protocol_fields(shape: &Shape) -> Vec<(&'static str, &Pointer)> {
    let mut fields = vec![("status", &shape.status), ("task_type", &shape.task_type)];
    fields.extend(shape.connection.iter().map(|place| ("connection", place)));
    fields.extend([("comments", &shape.comments.path), ("attachments", &shape.attachments.path)]);
    fields
}

/// One place, or a list of them.
fn one_or_more_places(entry: &Entry) -> Result<Vec<Pointer>, ConfigError> {
    match entry.items() {
        Ok(items) if items.is_empty() => Err(entry.error("is empty", "list at least one place, or remove it")),
        Ok(_) => entry.read(),
        Err(_) => Ok(vec![entry.read()?]),
    }
}

/// Fails if two fields of one body have the same place, or if one lies inside the other.
pub(crate) fn refuse_overlap(table: &Table, fields: &[(&str, &Pointer)]) -> Result<(), ConfigError> {
    for (index, (first, place)) in fields.iter().enumerate() {
        if let Some((second, _)) = fields[index + 1..].iter().find(|(_, other)| other.overlaps(place)) {
            let written = if table.entry(second).is_some() { second } else { first };
            return Err(table.error(written, format!("{first} and {second} overlap"), "give each a place of its own"));
        }
    }
    Ok(())
}

/// `false` says that the peer's members have no such field.
pub(crate) fn optional_place(table: &Table, key: &str, default: &str) -> Result<Option<Pointer>, ConfigError> {
    match table.entry(key) {
        Some(_) => table.unless_off(key).map(Entry::read).transpose(),
        None => Ok(Some(Pointer::new([default]))),
    }
}

impl FromEntry for Shape {
    fn from_entry(entry: &Entry) -> Result<Self, ConfigError> {
        let table = entry.table()?;
        let default = Self::default();
        let mut shape = Self {
            status: table.get("status")?.unwrap_or(default.status),
            task_type: table.get("task_type")?.unwrap_or(default.task_type),
            connection: table.get_with("connection", one_or_more_places)?.unwrap_or(default.connection),
            comments: SetShape {
                path: table.get("comments")?.unwrap_or(default.comments.path),
                id: table.get("comment_id")?.unwrap_or(default.comments.id),
                created: table.get("comment_created")?.or(default.comments.created),
                carrier: None,
            },
            comment_text: table.get("comment_text")?.unwrap_or(default.comment_text),
            comment_author: optional_place(&table, "comment_author", "author")?,
            comment_constants: Vec::new(),
            attachments: SetShape {
                path: table.get("attachments")?.unwrap_or(default.attachments.path),
                id: table.get("attachment_id")?.unwrap_or(default.attachments.id),
                created: None,
                carrier: None,
            },
            title: table
                .get_with("title", |it| {
                    it.items().unwrap_or_else(|_| vec![it.clone()]).iter().map(Entry::read).collect()
                })?
                .unwrap_or(default.title),
            date: table.get("date")?.unwrap_or(default.date),
        };
        refuse_overlap(&table, &protocol_fields(&shape))?;
        let mut in_comment = vec![("comment_id", &shape.comments.id), ("comment_text", &shape.comment_text)];
        in_comment.extend(shape.comments.created.iter().map(|place| ("comment_created", place)));
        in_comment.extend(shape.comment_author.iter().map(|place| ("comment_author", place)));
        shape.comment_constants = constants::read(&[&table], "comment_constants", &in_comment)?;
        Ok(shape)
    }
}
