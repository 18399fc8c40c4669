//! The table on one machine: a SQLite file with a write-ahead log.

mod connections;
mod file;
mod read;
mod recent;
mod schema;
mod write;
mod writer;

use std::path::Path;
use std::sync::Arc;

use equitri_protocol::Timestamp;
use rusqlite::Connection;

use self::connections::{Readers, Shared};
use self::recent::Recent;
use self::writer::{Job, Writer};
use crate::{IndexEntry, IndexRange, Key, KeyRange, Partition, Read, Row, Table, TableError, Writes, limits};

/// How many rows are removed before other writers get their turn.
const REMOVED_AT_ONCE: usize = 128;

/// Clones share one file, which nothing else may write to. It is closed by the time the last of them has been dropped.
#[derive(Clone)]
pub struct Sqlite(Arc<Opened>);

/// The readers are dropped first, since only the last connection to close moves the log into the file.
struct Opened {
    readers: Readers,
    writer: Writer,
    recent: Arc<Recent>,
}

impl Sqlite {
    /// Makes the file if need be. It refuses one that holds anything but a table of this release's schema.
    pub fn open(path: &Path) -> Result<Self, TableError> {
        let connection = Connection::open(path).map_err(failed)?;
        schema::prepare(&connection)?;
        let log = file::Log::start(&connection).map_err(failed)?;
        let readers = Readers::open(path).map_err(failed)?;
        Self::start(readers, Shared::new(connection), Some(log))
    }

    /// SQLite has no log in memory, so here the readers take turns with the writer on its one connection.
    pub fn in_memory() -> Result<Self, TableError> {
        let connection = Connection::open_in_memory().map_err(failed)?;
        schema::prepare(&connection)?;
        let shared = Shared::new(connection);
        Self::start(Readers::sharing(shared.clone()), shared, None)
    }

    fn start(readers: Readers, connection: Shared, log: Option<file::Log>) -> Result<Self, TableError> {
        let recent = Arc::<Recent>::default();
        Ok(Self(Arc::new(Opened { readers, writer: Writer::start(connection, log, recent.clone())?, recent })))
    }
}

#[async_trait::async_trait]
impl Table for Sqlite {
    /// Every read is isolated, since a commit shows all at once.
    async fn get(&self, key: &Key, _read: Read) -> Result<Option<Row>, TableError> {
        limits::check_key(key)?;
        // Without this, a task that only reads would never let another run.
        tokio::task::coop::consume_budget().await;
        self.0.recent.get_or(key, || self.0.readers.read_here(|connection| read::get(connection, key)))
    }

    async fn get_many(&self, keys: &[Key]) -> Result<Vec<Row>, TableError> {
        limits::check_keys(keys)?;
        if let [only] = keys {
            return self.get(only, Read::Plain).await.map(Vec::from_iter);
        }
        let keys = keys.to_vec();
        self.0.readers.read(keys.len(), move |connection| read::get_many(connection, &keys)).await
    }

    async fn range(&self, range: &KeyRange) -> Result<Vec<Row>, TableError> {
        limits::check_range(range)?;
        let range = range.clone();
        self.0.readers.read(range.limit, move |connection| read::range(connection, &range)).await
    }

    async fn index_range(
        &self,
        partitions: &[Partition],
        range: &IndexRange,
        limit: usize,
    ) -> Result<Vec<IndexEntry>, TableError> {
        partitions.iter().try_for_each(limits::check_partition)?;
        let most_rows = limit.saturating_mul(partitions.len());
        let (partitions, range) = (partitions.to_vec(), *range);
        self.0
            .readers
            .read(most_rows, move |connection| read::index_range(connection, &partitions, &range, limit))
            .await
    }

    async fn commit(&self, writes: Writes) -> Result<(), TableError> {
        limits::check_writes(&writes)?;
        if writes.ahead.is_empty() && writes.changes.is_empty() {
            return Ok(());
        }
        self.0.writer.run(Job::Commit(writes)).await.map(drop)
    }

    async fn remove_expired(&self, now: Timestamp) -> Result<usize, TableError> {
        let mut total = 0;
        loop {
            let removed = self.0.writer.run(Job::RemoveExpired { now, limit: REMOVED_AT_ONCE }).await?;
            total += removed;
            if removed < REMOVED_AT_ONCE {
                return Ok(total);
            }
        }
    }

    async fn scan(&self, after: Option<&Key>, limit: usize) -> Result<Vec<Row>, TableError> {
        after.map_or(Ok(()), limits::check_key)?;
        // No key is empty, so every row comes after the default.
        let after = after.cloned().unwrap_or_default();
        self.0.readers.read(limit, move |connection| read::scan(connection, &after, limit)).await
    }

    async fn identity(&self) -> Result<Option<String>, TableError> {
        Ok(None)
    }
}

fn failed(error: impl ToString) -> TableError {
    TableError::Failed(error.to_string())
}
