//! Writes that take effect together or not at all.

use equitri_protocol::Timestamp;
use equitri_table::{Change, Expected, Key, Row, Writes};
use futures::future::try_join_all;

use crate::blob::{Blob, Effort, deflate};
use crate::error::StoreError;
use crate::formats::FORMAT;
use crate::record::{Record, Revision, Stored};
use crate::store::Store;
use crate::work::WakeUp;

/// A hundred bodies of this size still fit in one transaction.
const MAX_INLINE_BYTES: usize = 32 * 1024;

/// At most 100 changes, each to another record. On DynamoDB, one alone costs half as much as one among several.
///
/// A method that takes a [`Stored`] record makes the commit depend on the table still holding what was read. The two
/// that start with `force` have no condition, and are for a record that another change of the commit guards.
pub struct Commit {
    now: Timestamp,
    pub(crate) effort: Effort,
    pub(crate) writes: Writes,
    wake_ups: Vec<WakeUp>,
    /// The parts of large bodies that this commit replaces, and the rows written ahead that only it needs.
    old_parts: Vec<Key>,
    new_parts: Vec<Key>,
    is_erasing: bool,
}

impl Commit {
    /// Writes the record. A due time that is new brings a wake-up.
    pub fn put<R: Record>(&mut self, record: &mut Stored<R>) -> Result<(), StoreError> {
        let expected = self.supersede(record);
        let due_before = record.revision.take().and_then(|revision| revision.due);
        record.revision = Some(self.add_put(&record.value, expected, due_before)?);
        Ok(())
    }

    /// Writes the record on condition that there is none.
    pub fn insert(&mut self, record: &impl Record) -> Result<(), StoreError> {
        self.add_put(record, Expected::Nothing(self.now), None).map(drop)
    }

    pub fn delete<R: Record>(&mut self, record: &Stored<R>) {
        let expected = self.supersede(record);
        self.writes.changes.push(Change::Delete(record.key(), expected));
    }

    /// Changes nothing of the record.
    pub fn depend_on<R: Record>(&mut self, record: &Stored<R>) {
        self.writes.changes.push(Change::Check(record.key(), self.as_read(record)));
    }

    pub fn force_put(&mut self, record: &impl Record) -> Result<(), StoreError> {
        self.add_put(record, Expected::Anything, None).map(drop)
    }

    pub fn force_delete(&mut self, key: Key) {
        self.writes.changes.push(Change::Delete(key, Expected::Anything));
    }

    /// Writes a record that nothing leads to until the changes are made. It is no part of the transaction, of which one
    /// key of DynamoDB takes only 500 KB a second.
    pub(crate) fn put_ahead(&mut self, record: &impl Record) -> Result<(), StoreError> {
        self.force_put(record)?;
        if let Some(Change::Put(row, _)) = self.writes.changes.pop() {
            self.new_parts.push(row.key.clone());
            self.writes.ahead.push(row);
        }
        Ok(())
    }

    /// Has the large bodies that it replaces or deletes go in the same transaction, so that no crash can leave one behind.
    pub fn leave_no_trace(&mut self) {
        self.is_erasing = true;
    }

    /// The parts of the large bodies that it replaces or deletes. From now on it is the caller who removes them.
    pub fn take_old_parts(&mut self) -> Vec<Key> {
        std::mem::take(&mut self.old_parts)
    }

    /// Brings a wake-up for the record's due time even if that is not new. The worker that gives up a lease needs
    /// this, since a wake-up that came meanwhile was dropped.
    pub fn wake(&mut self, record: &impl Record) {
        let wake_up = record.due().filter(|wake_up| !self.wake_ups.contains(wake_up));
        self.wake_ups.extend(wake_up);
    }

    /// How many changes it has.
    pub fn len(&self) -> usize {
        self.writes.changes.len()
    }

    pub fn is_empty(&self) -> bool {
        self.writes.changes.is_empty()
    }

    /// Adds rows that nothing refers to until the changes are made.
    pub(crate) fn write_ahead(&mut self, rows: Vec<Row>) {
        let written = Some(self.now.seconds());
        self.writes.ahead.extend(rows.into_iter().map(|row| Row { format: FORMAT, written, ..row }));
    }

    fn as_read<R>(&self, record: &Stored<R>) -> Expected {
        record.revision.as_ref().map_or(Expected::Nothing(self.now), |read| Expected::Revision(read.id.clone()))
    }

    fn supersede<R: Record>(&mut self, record: &Stored<R>) -> Expected {
        if let Some(read) = record.revision.as_ref().filter(|read| read.parts > 0) {
            self.old_parts.extend(Blob::of_record(&record.key(), &read.id, read.parts).keys());
        }
        self.as_read(record)
    }

    fn add_put(
        &mut self,
        record: &impl Record,
        expected: Expected,
        due_before: Option<WakeUp>,
    ) -> Result<Revision, StoreError> {
        let id = uuid::Uuid::new_v4().simple().to_string();
        let due = record.due();
        let places = [due.as_ref().map(|due| due.partition.in_index().at(due.at)), record.listed(), record.open()];
        let json = serde_json::to_vec(record).map_err(StoreError::unwritable)?;
        let mut row = Row {
            key: record.key(),
            format: FORMAT,
            body: deflate(&json, self.effort)?,
            revision: Some(id.clone()),
            expires: record.expires().map(Timestamp::seconds),
            places: places.into_iter().flatten().collect(),
            ..Row::default()
        };
        if row.body.len() > MAX_INLINE_BYTES {
            let blob = Blob::of_record(&row.key, &id, Blob::parts_for(&json));
            self.write_ahead(blob.split(&json, record.expires(), self.effort)?);
            self.new_parts.extend(blob.keys());
            row = Row { body: Vec::new(), parts: blob.parts, ..row };
        }
        if due != due_before {
            self.wake(record);
        }
        let revision = Revision { id, format: FORMAT, due, parts: row.parts };
        self.writes.changes.push(Change::Put(row, expected));
        Ok(revision)
    }
}

impl Store {
    pub fn begin(&self) -> Commit {
        Commit {
            now: self.clock.now(),
            effort: if self.table.bills_by_size() { Effort::Thorough } else { Effort::Quick },
            writes: Writes::default(),
            wake_ups: Vec::new(),
            old_parts: Vec::new(),
            new_parts: Vec::new(),
            is_erasing: false,
        }
    }

    /// Makes the changes, and gives the wake-ups that they call for. [`StoreError::Conflict`] means that none was made.
    pub async fn commit(&self, commit: Commit) -> Result<Vec<WakeUp>, StoreError> {
        let Commit { mut writes, wake_ups, mut old_parts, new_parts, is_erasing, .. } = commit;
        if is_erasing {
            writes.changes.extend(old_parts.drain(..).map(|part| Change::Delete(part, Expected::Anything)));
        }
        if writes.changes.is_empty() {
            return Ok(wake_ups);
        }
        let result = self.table.commit(writes).await.map_err(StoreError::from);
        match result {
            Ok(()) => self.discard(old_parts).await,
            Err(StoreError::Conflict) => self.discard(new_parts).await,
            // The changes may have been made, so either body may be in use.
            Err(_) => {}
        }
        result.map(|()| wake_ups)
    }

    async fn discard(&self, parts: Vec<Key>) {
        let deletion = |part| Writes { ahead: Vec::new(), changes: vec![Change::Delete(part, Expected::Anything)] };
        if let Err(error) = try_join_all(parts.into_iter().map(|part| self.table.commit(deletion(part)))).await {
            tracing::warn!(%error, "an unused item stays in the table");
        }
    }
}
