//! The queries.
//!
//! Each walks an index in order and is abandoned at its limit. SQLite would compile a statement again for each value
//! that is bound to a `LIMIT`.

use rusqlite::types::{ToSqlOutput, ValueRef};
use rusqlite::{Connection, OptionalExtension, Result};

use super::schema::{HEAD, key_from, row_from};
use crate::{IndexEntry, IndexRange, Key, KeyRange, Order, Partition, Row};

pub fn get(connection: &Connection, key: &Key) -> Result<Option<Row>> {
    let mut query = connection.prepare_cached(&format!("SELECT {HEAD}, body FROM rows WHERE pk = ?1 AND sk = ?2"))?;
    query.query_row((&key.pk, &key.sk), row_from).optional()
}

pub fn get_many(connection: &Connection, keys: &[Key]) -> Result<Vec<Row>> {
    keys.iter().filter_map(|key| get(connection, key).transpose()).collect()
}

pub fn range(connection: &Connection, range: &KeyRange) -> Result<Vec<Row>> {
    // Text is compared by its bytes. No UTF-8 holds 0xff, and nothing lies between a text and that text with a 0.
    let mut from = range.prefix.as_bytes().to_vec();
    let mut before = [range.prefix.as_bytes(), &[0xff]].concat();
    match (&range.after, range.order) {
        (Some(after), Order::OldestFirst) => from = [after.as_bytes(), &[0]].concat(),
        (Some(after), Order::NewestFirst) => before = after.as_bytes().to_vec(),
        (None, _) => {}
    }
    let [from, before] = [&from, &before].map(|bytes| ToSqlOutput::Borrowed(ValueRef::Text(bytes)));
    let columns = if range.keys_only { "pk, sk".to_owned() } else { format!("{HEAD}, body") };
    let direction = direction(range.order);
    let sql = format!("SELECT {columns} FROM rows WHERE pk = ?1 AND sk >= ?2 AND sk < ?3 ORDER BY sk {direction}");
    let read = if range.keys_only { bare_row_from } else { row_from };
    connection.prepare_cached(&sql)?.query_map((&range.pk, from, before), read)?.take(range.limit).collect()
}

pub fn index_range(
    connection: &Connection,
    partitions: &[Partition],
    range: &IndexRange,
    limit: usize,
) -> Result<Vec<IndexEntry>> {
    let mut entries = Vec::new();
    let Some((first, last)) = range.bounds() else { return Ok(entries) };
    let direction = direction(range.order);
    for partition in partitions {
        let index = partition.index.name();
        let mut query = connection.prepare_cached(&format!(
            "SELECT pk, sk, {index}_position FROM rows \
             WHERE {index}_name = ?1 AND {index}_position BETWEEN ?2 AND ?3 ORDER BY {index}_position {direction}"
        ))?;
        // The bounds include the entry at `range.after`, hence one more.
        for entry in query.query_map((&partition.name, first, last), entry_from)?.take(limit.saturating_add(1)) {
            entries.push(entry?);
        }
        range.keep_first(limit, &mut entries);
    }
    Ok(entries)
}

pub fn scan(connection: &Connection, after: &Key, limit: usize) -> Result<Vec<Row>> {
    let sql = format!("SELECT {HEAD}, body FROM rows WHERE (pk, sk) > (?1, ?2) ORDER BY pk, sk");
    connection.prepare_cached(&sql)?.query_map((&after.pk, &after.sk), row_from)?.take(limit).collect()
}

fn bare_row_from(found: &rusqlite::Row) -> Result<Row> {
    Ok(Row { key: key_from(found)?, ..Row::default() })
}

fn entry_from(found: &rusqlite::Row) -> Result<IndexEntry> {
    Ok(IndexEntry { key: key_from(found)?, position: found.get(2)? })
}

fn direction(order: Order) -> &'static str {
    if order == Order::OldestFirst { "ASC" } else { "DESC" }
}
