//! One contract for all back ends, and what is particular to each.

mod comparison;
mod contract;
mod dynamodb;
mod memory;
mod sqlite;

use equitri_protocol::Timestamp;
use equitri_table::{Change, Expected, Key, Read, Row, Table, TableError, Writes};

fn at(seconds: u64) -> Timestamp {
    Timestamp::from_millis(seconds * 1000)
}

fn key(sk: &str) -> Key {
    Key::new("p", sk)
}

/// Its revision is also its body.
fn row(sk: &str, revision: &str) -> Row {
    Row { key: key(sk), format: 2, body: revision.into(), revision: Some(revision.to_owned()), ..Row::default() }
}

fn put(row: Row) -> Change {
    Change::Put(row, Expected::Anything)
}

fn revision(text: &str) -> Expected {
    Expected::Revision(text.to_owned())
}

async fn commit(table: &dyn Table, changes: impl IntoIterator<Item = Change>) -> Result<(), TableError> {
    table.commit(Writes { ahead: Vec::new(), changes: Vec::from_iter(changes) }).await
}

async fn revision_of(table: &dyn Table, sk: &str) -> Option<String> {
    table.get(&key(sk), Read::Plain).await.unwrap()?.revision
}

/// A row that is read back need not say whether its partitions are busy.
fn comparable(mut row: Row) -> Row {
    row.places.iter_mut().for_each(|place| place.partition.is_busy = false);
    row.places.sort_by_key(|place| place.partition.index);
    row
}

fn sorted(rows: impl IntoIterator<Item = Row>) -> Vec<Row> {
    let mut rows = Vec::from_iter(rows.into_iter().map(comparable));
    rows.sort_by(|a, b| a.key.cmp(&b.key));
    rows
}
