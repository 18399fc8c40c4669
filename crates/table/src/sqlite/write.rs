//! The statements that change rows. They run inside a transaction.

use equitri_protocol::Timestamp;
use rusqlite::{Connection, OptionalExtension, Result};

use super::schema::{AFTER_HEAD, HEAD, head_from};
use crate::{Change, Index, Key, Position, Row, Writes};

/// A stored row without its body.
pub struct Stored {
    id: i64,
    head: Row,
}

/// `false` if a condition does not hold. All are checked before anything is written, so there is nothing to undo.
pub fn commit(connection: &Connection, writes: &Writes) -> Result<bool> {
    let mut allowed = Vec::new();
    for change in &writes.changes {
        let stored = find(connection, change.key())?;
        if !change.is_allowed(stored.as_ref().map(|stored| &stored.head)) {
            return Ok(false);
        }
        allowed.push((change, stored));
    }
    for (change, stored) in allowed {
        match (change, stored) {
            (Change::Put(row, _), stored) => put(connection, row, stored)?,
            (Change::Delete(..), Some(stored)) => delete(connection, stored.id)?,
            (Change::Delete(..), None) | (Change::Check(..), _) => {}
        }
    }
    for row in &writes.ahead {
        put(connection, row, find(connection, &row.key)?)?;
    }
    Ok(true)
}

pub fn remove_expired(connection: &Connection, now: Timestamp, limit: usize) -> Result<usize> {
    let sql = "DELETE FROM rows WHERE id IN (SELECT id FROM rows WHERE expires <= ?1 LIMIT ?2)";
    connection.prepare_cached(sql)?.execute((now.seconds(), limit))
}

/// Writes a row in place of the one that is stored under its key, if there is one.
///
/// An error ends the whole transaction. So SQLite need not copy each page in order to undo one statement.
pub fn put(connection: &Connection, row: &Row, stored: Option<Stored>) -> Result<()> {
    let sql = match &stored {
        Some(stored) => update(&stored.head, row),
        None => format!(
            "INSERT OR ROLLBACK INTO rows ({HEAD}, body, id) \
             VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15)"
        ),
    };
    let [due, list, open] = Index::ALL.map(|index| {
        row.place_in(index).map(|place| (&place.partition.name, Position::of(&row.key, place.at))).unzip()
    });
    let Row { key: Key { pk, sk }, format, parts, revision, expires, written, body, .. } = row;
    let id = stored.map(|stored| stored.id);
    let values =
        (pk, sk, format, parts, revision, expires, written, due.0, due.1, list.0, list.1, open.0, open.1, body, id);
    connection.prepare_cached(&sql)?.execute(values).map(drop)
}

/// SQLite rewrites the entry of each index whose columns are set, even to the same values. So those are left out.
fn update(old: &Row, new: &Row) -> String {
    let has_moved = |index| {
        let [old, new] = [old, new].map(|row| row.place_in(index).map(|place| (&place.partition.name, place.at)));
        old != new
    };
    let only_if = |has_changed, columns| if has_changed { columns } else { "" };
    [
        "UPDATE OR ROLLBACK rows SET format = ?3, parts = ?4, revision = ?5, written = ?7, body = ?14",
        only_if(old.expires != new.expires, ", expires = ?6"),
        only_if(has_moved(Index::Due), ", due_name = ?8, due_position = ?9"),
        only_if(has_moved(Index::List), ", list_name = ?10, list_position = ?11"),
        only_if(has_moved(Index::Open), ", open_name = ?12, open_position = ?13"),
        " WHERE id = ?15",
    ]
    .concat()
}

fn find(connection: &Connection, key: &Key) -> Result<Option<Stored>> {
    let mut query = connection.prepare_cached(&format!("SELECT {HEAD}, id FROM rows WHERE pk = ?1 AND sk = ?2"))?;
    let stored = |found: &rusqlite::Row| Ok(Stored { id: found.get(AFTER_HEAD)?, head: head_from(found)? });
    query.query_row((&key.pk, &key.sk), stored).optional()
}

fn delete(connection: &Connection, id: i64) -> Result<()> {
    connection.prepare_cached("DELETE FROM rows WHERE id = ?1")?.execute([id]).map(drop)
}
