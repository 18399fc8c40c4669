//! Which connection a read uses, and on which thread.

use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use rusqlite::{Connection, OpenFlags};

use super::failed;
use crate::TableError;

/// A read that may return more rows goes to another thread.
const MAX_SHORT_READ_ROWS: usize = 128;
const MAX_SHORT_READERS: usize = 8;
/// More than there are different statements, so that each is compiled once.
const CACHED_STATEMENTS: usize = 32;

/// A connection for one thread at a time. It is `None` once it is closed.
#[derive(Clone)]
pub struct Shared(Arc<Mutex<Option<Connection>>>);

/// They are all opened at the start, so that reads go on when the process runs out of file descriptors.
pub struct Readers {
    short: Vec<Shared>,
    /// Long reads keep to this one, so that a short read does not wait for them.
    long: Shared,
}

impl Shared {
    pub fn new(connection: Connection) -> Self {
        connection.set_prepared_statement_cache_capacity(CACHED_STATEMENTS);
        Self(Arc::new(Mutex::new(Some(connection))))
    }

    pub fn with<T>(&self, work: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T, TableError> {
        let connection = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        work(connection.as_ref().ok_or_else(|| failed("it is closed"))?).map_err(failed)
    }

    fn is_free(&self) -> bool {
        self.0.try_lock().is_ok()
    }

    fn close(&self) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).take();
    }
}

impl Readers {
    pub fn open(path: &Path) -> rusqlite::Result<Self> {
        let open = || open_to_read(path).map(Shared::new);
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let short = (0..cores.min(MAX_SHORT_READERS)).map(|_| open()).collect::<Result<_, _>>()?;
        Ok(Self { short, long: open()? })
    }

    pub fn sharing(connection: Shared) -> Self {
        Self { short: Vec::new(), long: connection }
    }

    pub async fn read<T: Send + 'static>(
        &self,
        most_rows: usize,
        query: impl FnOnce(&Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T, TableError> {
        if most_rows <= MAX_SHORT_READ_ROWS {
            tokio::task::coop::consume_budget().await;
            return self.read_here(query);
        }
        let long = self.long.clone();
        tokio::task::spawn_blocking(move || long.with(query)).await.map_err(failed)?
    }

    /// Reads on the caller's thread. With a write-ahead log a reader never waits for the writer or its flush, and a
    /// few pages come from the system's cache in less time than it takes to wake another thread.
    pub fn read_here<T>(&self, query: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T, TableError> {
        let free = self.short.iter().find(|reader| reader.is_free());
        free.or(self.short.first()).unwrap_or(&self.long).with(query)
    }
}

impl Drop for Readers {
    /// A long read whose caller has gone away still holds its connection, and would keep the file open.
    fn drop(&mut self) {
        self.long.close();
    }
}

pub fn open_to_read(path: &Path) -> rusqlite::Result<Connection> {
    let connection =
        Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
    // SQLite opens the log only at the first read.
    connection.query_row("PRAGMA schema_version", [], |_| Ok(()))?;
    Ok(connection)
}
