//! How a row is kept in SQL.

use equitri_protocol::Timestamp;
use rusqlite::types::{FromSql, FromSqlResult, ToSqlOutput, ValueRef};
use rusqlite::{Connection, ToSql};

use super::failed;
use crate::{Index, Key, Place, Position, Row, TableError};

/// Kept in SQLite's `user_version`.
const VERSION: i64 = 1;

/// The body comes last, so that the other columns are read without its pages. An index holds only the rows that have a
/// place in it.
const SCHEMA: &str = "
    CREATE TABLE rows (
        id INTEGER PRIMARY KEY, pk TEXT NOT NULL, sk TEXT NOT NULL,
        format INTEGER NOT NULL, parts INTEGER NOT NULL, revision TEXT, expires INTEGER, written INTEGER,
        due_name TEXT, due_position BLOB, list_name TEXT, list_position BLOB, open_name TEXT, open_position BLOB,
        body BLOB NOT NULL
    ) STRICT;
    CREATE UNIQUE INDEX by_key ON rows (pk, sk);
    CREATE INDEX by_expiry ON rows (expires) WHERE expires IS NOT NULL;
    CREATE INDEX by_due ON rows (due_name, due_position) WHERE due_name IS NOT NULL;
    CREATE INDEX by_list ON rows (list_name, list_position) WHERE list_name IS NOT NULL;
    CREATE INDEX by_open ON rows (open_name, open_position) WHERE open_name IS NOT NULL;";

/// All columns but `id` and `body`, in the order in which they are read and bound.
pub const HEAD: &str = "pk, sk, format, parts, revision, expires, written, \
    due_name, due_position, list_name, list_position, open_name, open_position";
/// Where the column that follows [`HEAD`] is, counted from 0.
pub const AFTER_HEAD: usize = 13;

/// Gives an empty database the schema. Any other must have it already: to start with no rows would repeat all work.
pub fn prepare(connection: &Connection) -> Result<(), TableError> {
    let number = |sql| connection.query_row(sql, [], |found| found.get::<_, i64>(0)).map_err(failed);
    match (number("PRAGMA user_version")?, number("SELECT count(*) FROM sqlite_schema")?) {
        (VERSION, _) => Ok(()),
        (0, 0) => {
            let create = format!("BEGIN; {SCHEMA} PRAGMA user_version = {VERSION}; COMMIT");
            connection.execute_batch(&create).map_err(failed)
        }
        (0, _) => Err(failed("the file holds a database of another kind")),
        (other, _) => Err(failed(format!("a later release wrote the file: its schema is {other}, not {VERSION}"))),
    }
}

/// Where an index's name is in [`HEAD`], counted from 0. Its position is next.
pub fn name_column(index: Index) -> usize {
    match index {
        Index::Due => 7,
        Index::List => 9,
        Index::Open => 11,
    }
}

pub fn key_from(found: &rusqlite::Row) -> rusqlite::Result<Key> {
    Ok(Key { pk: found.get(0)?, sk: found.get(1)? })
}

/// A row without its body, from the columns of [`HEAD`].
pub fn head_from(found: &rusqlite::Row) -> rusqlite::Result<Row> {
    let mut places = Vec::new();
    for index in Index::ALL {
        if let Some(name) = found.get(name_column(index))? {
            let position: Position = found.get(name_column(index) + 1)?;
            places.push(Place { partition: index.quiet(name), at: position.at });
        }
    }
    Ok(Row {
        key: key_from(found)?,
        format: found.get(2)?,
        parts: found.get(3)?,
        revision: found.get(4)?,
        expires: found.get(5)?,
        written: found.get(6)?,
        places,
        body: Vec::new(),
    })
}

/// From the columns of [`HEAD`], and then `body`.
pub fn row_from(found: &rusqlite::Row) -> rusqlite::Result<Row> {
    Ok(Row { body: found.get(AFTER_HEAD)?, ..head_from(found)? })
}

/// Sixteen bytes, which sort as the position does.
impl ToSql for Position {
    fn to_sql(&self) -> rusqlite::Result<ToSqlOutput<'_>> {
        Ok([self.at.millis().to_be_bytes(), self.tiebreak.to_be_bytes()].concat().into())
    }
}

impl FromSql for Position {
    fn column_result(value: ValueRef) -> FromSqlResult<Self> {
        let both = u128::from_be_bytes(FromSql::column_result(value)?);
        Ok(Self { at: Timestamp::from_millis((both >> 64) as u64), tiebreak: both as u64 })
    }
}
