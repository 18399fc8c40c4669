//! What DynamoDB refuses. Every back end refuses the same, so that code which is wrong on AWS fails everywhere.

use std::collections::BTreeSet;

use crate::{Change, Expected, Key, KeyRange, MAX_CHANGES, Partition, Row, TableError, Writes};

const MAX_PK_BYTES: usize = 2048;
const MAX_SK_BYTES: usize = 1024;
/// It leaves room for the number of a shard.
const MAX_PARTITION_NAME_BYTES: usize = MAX_PK_BYTES - 4;
const MAX_ROW_BYTES: usize = 400 * 1024;
const MAX_COMMIT_BYTES: usize = 4 * 1024 * 1024;

pub fn check_key(key: &Key) -> Result<(), TableError> {
    require(fits(&key.pk, MAX_PK_BYTES) && fits(&key.sk, MAX_SK_BYTES), "a key is empty or too long")
}

pub fn check_keys<'a>(keys: impl IntoIterator<Item = &'a Key>) -> Result<(), TableError> {
    let mut seen = BTreeSet::new();
    keys.into_iter().try_for_each(|key| check_key(key).and(require(seen.insert(key), "a key is given twice")))
}

pub fn check_range(range: &KeyRange) -> Result<(), TableError> {
    require(fits(&range.pk, MAX_PK_BYTES) && range.prefix.len() <= MAX_SK_BYTES, "a key is empty or too long")?;
    let is_inside = |after: &String| fits(after, MAX_SK_BYTES) && after.starts_with(&range.prefix);
    require(range.after.as_ref().is_none_or(is_inside), "a range begins outside its prefix")
}

pub fn check_partition(partition: &Partition) -> Result<(), TableError> {
    let is_valid = fits(&partition.name, MAX_PARTITION_NAME_BYTES) && !partition.name.contains('#');
    require(is_valid, "the name of a partition is empty, is too long or holds a #")
}

pub fn check_writes(writes: &Writes) -> Result<(), TableError> {
    require(writes.changes.len() <= MAX_CHANGES, "a commit has too many changes")?;
    check_keys(writes.changes.iter().map(Change::key))?;
    writes.ahead.iter().try_for_each(check_row)?;
    let mut bytes = 0;
    for change in &writes.changes {
        match change {
            Change::Put(row, _) => {
                check_row(row)?;
                bytes += row.size();
            }
            Change::Check(_, Expected::Anything) => require(false, "a check has no condition")?,
            Change::Delete(key, _) | Change::Check(key, _) => bytes += key.pk.len() + key.sk.len(),
        }
    }
    require(bytes <= MAX_COMMIT_BYTES, "a commit is too large")
}

fn check_row(row: &Row) -> Result<(), TableError> {
    check_key(&row.key)?;
    require(row.size() <= MAX_ROW_BYTES, "a row is too large")?;
    // This one limit is SQLite's, whose integers have a sign.
    let mut numbers = [Some(row.format), row.expires, row.written].into_iter().flatten();
    require(numbers.all(|number| i64::try_from(number).is_ok()), "a number is too large")?;
    let indexes = BTreeSet::from_iter(row.places.iter().map(|place| place.partition.index));
    require(indexes.len() == row.places.len(), "a row has two places in one index")?;
    row.places.iter().try_for_each(|place| check_partition(&place.partition))
}

fn fits(text: &str, max_bytes: usize) -> bool {
    (1..=max_bytes).contains(&text.len())
}

fn require(holds: bool, otherwise: &str) -> Result<(), TableError> {
    if holds { Ok(()) } else { Err(TableError::Failed(otherwise.to_owned())) }
}
