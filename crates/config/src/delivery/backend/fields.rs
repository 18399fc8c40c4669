//! A backend's `fields`, `computed` and `fixed`: what goes where in a record.

use std::collections::BTreeMap;

use equitri_protocol::backend::{Direction, Field, Origin, Place, TimeFormat, ValueType, spelled};
use equitri_protocol::{Compare, Pointer};
use serde_json::Value;

use super::Records;
use crate::delivery::{Expression, Templates};
use crate::read::{Entry, Table};
use crate::{ConfigError, Link};

/// The names that a computed field can use.
pub(super) const COMPUTED_NAMES: &[&str] = &["task", "link", "orgId", "taskId", "key"];
/// Each can be a write of its own, and one commit holds them all.
const MAX_FIELDS: usize = 60;

/// Gives the fields in the order of [`super::Backend::fields`], and the expressions of the computed ones.
pub(super) fn read(
    backend: &Table,
    records: &Records,
    links: &[&Link],
    templates: &Templates,
) -> Result<(Vec<Field>, Vec<Expression>), ConfigError> {
    let key = records.key.clone().map(|(at, write)| Field { write, ..Field::new(Origin::Key, at) });
    let (mut fields, mut expressions) = (Vec::from_iter(key), Vec::new());
    for (path, entry) in backend.get_with("fields", Entry::members)?.unwrap_or_default() {
        let mut field = read_mapped(path, &entry, backend, links, templates)?;
        if links.iter().any(|link| field.origin == Origin::Task(link.policy.shape.status.clone())) {
            field.advances = read_advances(backend)?;
        }
        add(&mut fields, field, &entry, records)?;
    }
    for (place, entry) in backend.get_with("computed", Entry::members)?.unwrap_or_default() {
        let (code, table) = entry.text_or_table("value", r#""task.street""#)?;
        let mut field = Field::new(Origin::Computed(code.read()?), place_named(place, &entry)?);
        read_options(&mut field, table, backend, &[("create", Direction::Create)], templates)?;
        expressions.push(code.read()?);
        add(&mut fields, field, &entry, records)?;
    }
    if fields.iter().all(|field| field.origin == Origin::Key) {
        return Err(backend.error(
            "fields",
            "has no field",
            r#"add a place in the task, and its place in the record: "/address" = "/subject""#,
        ));
    }
    fields.sort_by_key(|field| (field.direction != Direction::Create, field.origin == Origin::Key));
    Ok((fields, expressions))
}

pub(super) fn read_fixed(backend: &Table, fields: &[Field]) -> Result<Vec<(Place, Value)>, ConfigError> {
    let read = |(place, entry): (&str, Entry)| {
        let place = place_named(place, &entry)?;
        match fields.iter().find(|field| field.is_sent() && field.write.overlaps(&place)) {
            Some(field) => Err(entry.error(format!("is also written by {}", field.name()), "keep one of the two")),
            None => Ok((place, entry.scalar()?)),
        }
    };
    backend.get_with("fixed", Entry::members)?.unwrap_or_default().into_iter().map(read).collect()
}

/// A table's `time` and `zone`.
pub(super) fn read_time(table: &Table) -> Result<TimeFormat, ConfigError> {
    let time = TimeFormat { format: table.get("time")?, zone: table.get("zone")? };
    if time != TimeFormat::default() {
        let mend = r#"write it as time = "%Y-%m-%d %H:%M", zone = "Europe/Amsterdam""#;
        time.check().map_err(|problem| {
            table.error(if time.zone().is_ok() && time.format.is_some() { "time" } else { "zone" }, problem, mend)
        })?;
    }
    Ok(time)
}

fn read_mapped(
    path: &str,
    entry: &Entry,
    backend: &Table,
    links: &[&Link],
    templates: &Templates,
) -> Result<Field, ConfigError> {
    let path = place_in_task(path, entry)?;
    let (at, table) = entry.text_or_table("at", r#""/subject""#)?;
    let mut field = Field::new(Origin::Task(path.clone()), at.read()?);
    let only = [("to_backend", Direction::ToBackend), ("to_peer", Direction::ToPeer), ("create", Direction::Create)];
    let types = [("text", ValueType::Text), ("number", ValueType::Number), ("boolean", ValueType::Boolean)];
    field.value_type = table.get_with("type", |entry| entry.choice(&types))?;
    read_options(&mut field, table, backend, &only, templates)?;

    let mut sets =
        links.iter().flat_map(|link| [&link.policy.shape.comments.path, &link.policy.shape.attachments.path]);
    if field.to_peer().is_some() && sets.any(|set| set.overlaps(&path)) {
        return Err(
            entry.error("holds the task's comments or attachments, which only grow", r#"add only = "to_backend""#)
        );
    }
    Ok(field)
}

/// What the field does not say itself is taken from the backend's `places`.
fn read_options<'a>(
    field: &mut Field,
    mut table: Table<'a>,
    backend: &Table<'a>,
    only: &[(&str, Direction)],
    templates: &Templates,
) -> Result<(), ConfigError> {
    for (place, entry) in backend.get_with("places", Entry::members)?.unwrap_or_default() {
        let defaults = entry.table()?;
        if place_named(place, &entry)? == field.at {
            table = table.or(defaults);
        }
    }
    field.write = table.get("write")?.unwrap_or_else(|| field.at.clone());
    field.direction = table.get_with("only", |entry| entry.choice(only))?.unwrap_or(field.direction);
    field.words = table.get_with("map", |entry| templates.map_named(entry))?;
    field.default = table.get_with("default", Entry::scalar)?;
    field.time = read_time(&table)?;
    field.is_html = table.get("html")?.unwrap_or_default();
    field.nothing = table.get_with("nothing", Entry::scalar)?.unwrap_or_default();
    match (&field.words, &field.default) {
        (Some(_), _) if field.time != TimeFormat::default() => {
            Err(table.error("map", "does not go with a time", "keep one of the two"))
        }
        (None, Some(_)) => {
            Err(table.error("default", "is for the words that a map lacks", "add the map, or remove this"))
        }
        _ => Ok(()),
    }
}

fn read_advances(backend: &Table) -> Result<Compare, ConfigError> {
    let mut advances = BTreeMap::new();
    for (word, entry) in backend.get_with("advances", Entry::members)?.unwrap_or_default() {
        let later =
            entry.items()?.iter().map(|item| Ok(spelled(&item.scalar()?))).collect::<Result<_, ConfigError>>()?;
        advances.insert(word.to_owned(), later);
    }
    Ok(Compare { advances, ..Compare::default() })
}

fn add(fields: &mut Vec<Field>, field: Field, entry: &Entry, records: &Records) -> Result<(), ConfigError> {
    let shares_place = |other: &&Field| field.is_sent() && other.is_sent() && other.write.overlaps(&field.write);
    let is_updated = matches!(field.direction, Direction::Both | Direction::ToBackend);
    let (problem, mend) = match fields.iter().find(shares_place) {
        _ if field.at == Place::default() => {
            ("is the whole record".to_owned(), r#"name a place in it, as in "/subject""#)
        }
        Some(other) => (format!("is written where {} is", other.name()), "give each a place of its own in the record"),
        None if field.is_sent() && field.write == records.id => {
            ("would overwrite the record's id".to_owned(), r#"add only = "to_peer""#)
        }
        None if is_updated && records.update.is_none() => (
            "has no request that could change it".to_owned(),
            r#"add update = "PATCH /orders/{reference}" under `records`"#,
        ),
        None if fields.len() >= MAX_FIELDS => (
            format!("is one more than the {MAX_FIELDS} fields that a backend can have"),
            "map a whole object as one field",
        ),
        None => {
            fields.push(field);
            return Ok(());
        }
    };
    Err(entry.error(problem, mend))
}

pub(super) fn place_in_task(text: &str, entry: &Entry) -> Result<Pointer, ConfigError> {
    let path = text.parse::<Pointer>().ok().filter(|path| !path.keys().contains(&String::new()));
    path.ok_or_else(|| entry.error("is not a place in the task", r#"write a slash before each key: "/address""#))
}

fn place_named(text: &str, entry: &Entry) -> Result<Place, ConfigError> {
    text.parse().map_err(|error| entry.error(error, r#"write a slash before each key, as in "/project_id""#))
}
