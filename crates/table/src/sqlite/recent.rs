//! The rows that were written or read last. A worker mostly reads what the step before it has just written.
//!
//! SQLite's own cache is of little use for that, since a reader drops it whenever anything has been written.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::{Key, Row, TableError};

/// Of each of the two generations.
const MAX_BYTES: usize = 2_000_000;
const MAX_ROW_BYTES: usize = 32_000;
const BYTES_OF_AN_ENTRY: usize = 400;

#[derive(Default)]
pub struct Recent(Mutex<Generations>);

/// When the young one is full, it takes the place of the old.
#[derive(Default)]
struct Generations {
    young: HashMap<Key, Entry>,
    old: HashMap<Key, Entry>,
    young_bytes: usize,
    number: u64,
}

#[derive(Clone)]
enum Entry {
    /// What the file holds under the key.
    Known(Option<Row>),
    /// A write is under way or has failed, or its row is not kept. So no reader may say what is there.
    Unknown,
}

impl Recent {
    /// `read` gets the row from the file.
    pub fn get_or(
        &self,
        key: &Key,
        read: impl FnOnce() -> Result<Option<Row>, TableError>,
    ) -> Result<Option<Row>, TableError> {
        let began = match self.lock().find(key) {
            (Some(Entry::Known(row)), _) => return Ok(row),
            (entry, number) => entry.is_none().then_some(number),
        };
        let row = read()?;
        // A write that has come since would have left its entry in this generation.
        let mut kept = self.lock();
        if began == Some(kept.number) && kept.young_bytes < MAX_BYTES && !kept.young.contains_key(key) {
            kept.insert(key.clone(), Entry::of(row.as_ref()));
        }
        Ok(row)
    }

    /// Call this before the transaction that writes these keys.
    pub fn forget<'a>(&self, keys: impl Iterator<Item = &'a Key>) {
        let mut kept = self.lock();
        if kept.young_bytes >= MAX_BYTES {
            kept.old = std::mem::take(&mut kept.young);
            kept.young_bytes = 0;
            kept.number += 1;
        }
        keys.for_each(|key| kept.insert(key.clone(), Entry::Unknown));
    }

    /// Call this after its flush, with what it has left under each key, in the order of its writes.
    pub fn remember<'a>(&self, written: impl Iterator<Item = (&'a Key, Option<&'a Row>)>) {
        let entries = Vec::from_iter(written.map(|(key, row)| (key.clone(), Entry::of(row))));
        let mut kept = self.lock();
        entries.into_iter().for_each(|(key, entry)| kept.insert(key, entry));
    }

    fn lock(&self) -> MutexGuard<'_, Generations> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Generations {
    /// With the number of the young generation.
    fn find(&self, key: &Key) -> (Option<Entry>, u64) {
        (self.young.get(key).or_else(|| self.old.get(key)).cloned(), self.number)
    }

    fn insert(&mut self, key: Key, entry: Entry) {
        let row_bytes = if let Entry::Known(Some(row)) = &entry { row.size() } else { 0 };
        self.young_bytes += BYTES_OF_AN_ENTRY + key.pk.len() + key.sk.len() + row_bytes;
        self.young.insert(key, entry);
    }
}

impl Entry {
    /// A row that can expire is not kept, since it is removed without a word of its key.
    fn of(row: Option<&Row>) -> Self {
        let is_kept = row.is_none_or(|row| row.expires.is_none() && row.size() <= MAX_ROW_BYTES);
        if is_kept { Self::Known(row.cloned()) } else { Self::Unknown }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn row(body: &str) -> Row {
        Row { key: Key::new("task", "task"), body: body.into(), ..Row::default() }
    }

    fn write(recent: &Recent, row: &Row) {
        recent.forget([&row.key].into_iter());
        recent.remember([(&row.key, Some(row))].into_iter());
    }

    fn fill(recent: &Recent) {
        for number in 0..3 * MAX_BYTES / BYTES_OF_AN_ENTRY {
            write(recent, &Row { key: Key::new("other", number.to_string()), ..Row::default() });
        }
    }

    #[test]
    fn a_slow_reader_leaves_no_old_row_behind() {
        for is_pushed_out in [false, true] {
            let (recent, old, new) = (Recent::default(), row("old"), row("new"));
            let overtaken = || {
                write(&recent, &new);
                is_pushed_out.then(|| fill(&recent));
                Ok(Some(old.clone()))
            };
            recent.get_or(&old.key, overtaken).unwrap();
            assert_eq!(recent.get_or(&old.key, || Ok(Some(new.clone()))), Ok(Some(new)));
        }
    }

    #[test]
    fn a_row_is_read_from_the_file_only_while_its_write_is_unfinished() {
        let (recent, old, new) = (Recent::default(), row("old"), row("new"));
        write(&recent, &old);
        assert_eq!(recent.get_or(&old.key, || unreachable!()), Ok(Some(old.clone())));
        recent.forget([&old.key].into_iter());
        for in_file in [old, new] {
            assert_eq!(recent.get_or(&in_file.key, || Ok(Some(in_file.clone()))), Ok(Some(in_file)));
        }
    }
}
