//! Consistent reads of records.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use equitri_protocol::TaskKey;
use equitri_protocol::delivery::Names;
use equitri_table::{IndexEntry, IndexRange, Key, KeyRange, Order, Partition, Read, Row, Table};
use equitri_wire::Clock;

use crate::blob::{Blob, inflate};
use crate::error::StoreError;
use crate::formats;
use crate::record::{Record, Revision, Stored};

/// How often a large record may be replaced while it is being read.
const MAX_REREADS: usize = 20;
/// For a query that needs all of a task's rows. A task with 250 elements has half as many deliveries at a target
/// after the 500 versions that the protocol allows.
const MAX_ROWS_OF_A_TASK: usize = 250_000;

#[derive(Clone)]
pub struct Store {
    pub(crate) table: Arc<dyn Table>,
    pub(crate) names: Arc<Names>,
    pub(crate) clock: Clock,
    shows_expired: bool,
}

impl Store {
    pub fn new(table: Arc<dyn Table>, names: Names, clock: Clock) -> Self {
        Self { table, names: Arc::new(names), clock, shows_expired: false }
    }

    pub fn names(&self) -> &Names {
        &self.names
    }

    /// Whether the two keys are one task's, under any names of its link.
    pub fn is_same_task(&self, a: &TaskKey, b: &TaskKey) -> bool {
        self.names.links.ids_of(a.link.as_str()).iter().any(|link| a.on(link) == *b)
    }

    /// See [`Table::identity`].
    pub async fn identity(&self) -> Result<Option<String>, StoreError> {
        Ok(self.table.identity().await?)
    }

    /// The same table, with the records that have expired and that it has yet to remove.
    pub fn with_expired(&self) -> Self {
        Self { shows_expired: true, ..self.clone() }
    }

    pub async fn get<R: Record>(&self, key: &Key) -> Result<Option<Stored<R>>, StoreError> {
        self.open(self.table.get(key, Read::Plain).await?).await
    }

    /// The record that has the key of `blank`, or else `blank`.
    pub async fn get_or<R: Record>(&self, blank: R) -> Result<Stored<R>, StoreError> {
        Ok(self.get(&blank.key()).await?.unwrap_or(Stored::new(blank)))
    }

    /// Reads the record again. If the table no longer holds it, its value stays as it is.
    pub async fn reload<R: Record>(&self, record: &mut Stored<R>) -> Result<(), StoreError> {
        match self.get(&record.key()).await? {
            Some(newer) => *record = newer,
            None => record.revision = None,
        }
        Ok(())
    }

    /// For a caller who concludes something from a missing record: see [`Read::Plain`].
    pub async fn get_settled<R: Record>(&self, key: &Key) -> Result<Option<Stored<R>>, StoreError> {
        match self.get(key).await? {
            None => self.get_isolated(key).await,
            found => Ok(found),
        }
    }

    /// As [`Self::get_settled`], where the record is usually missing.
    pub async fn get_isolated<R: Record>(&self, key: &Key) -> Result<Option<Stored<R>>, StoreError> {
        self.open(self.table.get(key, Read::Isolated).await?).await
    }

    /// Those of the records that exist, in the order of their keys as given. They are not read at one instant.
    pub async fn get_many<R: Record>(&self, keys: &[Key]) -> Result<Vec<Stored<R>>, StoreError> {
        let mut rows = self.rows(keys.iter().cloned().collect()).await?;
        let mut records = Vec::new();
        for key in keys {
            records.extend(self.open(rows.remove(key)).await?);
        }
        Ok(records)
    }

    /// As [`Self::get_many`], for a list that one damaged record must not take down. The work that needs that
    /// record still fails, and raises the alarm.
    pub(crate) async fn get_readable<R: Record>(&self, keys: &[Key]) -> Result<Vec<Stored<R>>, StoreError> {
        let (mut rows, mut records) = (self.rows(keys.iter().cloned().collect()).await?, Vec::new());
        for key in keys {
            match self.open(rows.remove(key)).await {
                Err(error @ StoreError::Unreadable { .. }) => tracing::error!(%error, "a record was passed over"),
                record => records.extend(record?),
            }
        }
        Ok(records)
    }

    /// Up to `limit` records of a partition whose sort keys start with `prefix`, and come past `after`.
    /// Fewer than `limit` are the last.
    pub(crate) async fn range<R: Record>(
        &self,
        pk: &str,
        prefix: &str,
        after: Option<String>,
        order: Order,
        limit: usize,
    ) -> Result<Vec<Stored<R>>, StoreError> {
        let after = after.filter(|sk| sk.starts_with(prefix));
        let mut range =
            KeyRange { pk: pk.to_owned(), prefix: prefix.to_owned(), after, order, limit, keys_only: false };
        let mut records = Vec::new();
        while range.limit > 0 {
            let rows = self.table.range(&range).await?;
            let is_last = rows.len() < range.limit;
            range.after = rows.last().map(|row| row.key.sk.clone());
            for row in rows {
                records.extend(self.open(Some(row)).await?);
            }
            // What has expired leaves room for more.
            range.limit = if is_last { 0 } else { limit - records.len() };
        }
        Ok(records)
    }

    pub(crate) async fn all<R: Record>(&self, pk: &str, prefix: &str) -> Result<Vec<Stored<R>>, StoreError> {
        self.all_past(pk, prefix, None, Order::OldestFirst).await
    }

    /// It fails rather than leave any out.
    pub(crate) async fn all_past<R: Record>(
        &self,
        pk: &str,
        prefix: &str,
        after: Option<String>,
        order: Order,
    ) -> Result<Vec<Stored<R>>, StoreError> {
        within_bound(pk, self.range(pk, prefix, after, order, MAX_ROWS_OF_A_TASK).await?)
    }

    /// The keys of all rows of a partition, and also of those that have expired.
    pub(crate) async fn keys(&self, pk: String) -> Result<Vec<Key>, StoreError> {
        let range = KeyRange { pk, limit: MAX_ROWS_OF_A_TASK, keys_only: true, ..KeyRange::default() };
        within_bound(&range.pk, self.table.range(&range).await?.into_iter().map(|row| row.key).collect())
    }

    pub(crate) async fn entries(
        &self,
        partitions: &[Partition],
        range: &IndexRange,
        limit: usize,
    ) -> Result<Vec<IndexEntry>, StoreError> {
        Ok(self.table.index_range(partitions, range, limit).await?)
    }

    pub(crate) async fn rows(&self, keys: BTreeSet<Key>) -> Result<HashMap<Key, Row>, StoreError> {
        let rows = self.table.get_many(&Vec::from_iter(keys)).await?;
        rows.into_iter().map(|row| formats::check(&row).map(|()| (row.key.clone(), row))).collect()
    }

    async fn open<R: Record>(&self, mut found: Option<Row>) -> Result<Option<Stored<R>>, StoreError> {
        for _ in 0..MAX_REREADS {
            let Some(row) = found else { return Ok(None) };
            formats::check(&row)?;
            let has_expired = row.expires.is_some_and(|expires| expires <= self.clock.now().seconds());
            if has_expired && !self.shows_expired {
                return Ok(None);
            }
            let id = row.revision.clone().unwrap_or_default();
            let body = match Blob::of_record(&row.key, &id, row.parts) {
                blob if blob.parts > 0 => blob.join(&self.rows(blob.keys().collect()).await?)?,
                _ => Some(inflate([&row])?),
            };
            if let Some(body) = body {
                let mut value: R = formats::read(&row, &body).map_err(|it| StoreError::unreadable(&row.key, it))?;
                value.rename(&self.names);
                let revision = Revision { id, format: row.format, due: value.due(), parts: row.parts };
                return Ok(Some(Stored { value, revision: Some(revision) }));
            }
            // Between our two reads the record was replaced, or it has expired and its body has gone first.
            found = self.table.get(&row.key, Read::Isolated).await?.filter(|_| !has_expired);
        }
        Err(StoreError::Contended)
    }
}

fn within_bound<T>(pk: &str, rows: Vec<T>) -> Result<Vec<T>, StoreError> {
    let too_many = || StoreError::unreadable(&Key::new(pk, "*"), format!("it has {MAX_ROWS_OF_A_TASK} rows or more"));
    Some(rows).filter(|rows| rows.len() < MAX_ROWS_OF_A_TASK).ok_or_else(too_many)
}
