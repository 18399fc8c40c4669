//! The file as a whole: its log, a copy of it, and filling a new one.

use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::Connection;

use super::connections::open_to_read;
use super::{Sqlite, failed, schema, write};
use crate::{Row, TableError};

/// At this length, 16 MB, SQLite moves the log into the file. It starts the log anew if no reader is using it.
const CHECKPOINT_PAGES: u32 = 4000;
/// A log only gets this long if there is always a reader.
const LONG_LOG_BYTES: u64 = 32 * 1024 * 1024;
/// Our own readers are done far sooner. A backup is not, and must not hold up the writer.
const WAIT_FOR_READERS: Duration = Duration::from_millis(100);
const WAIT_FOR_LOCK: Duration = Duration::from_secs(5);

/// The write-ahead log. A commit is flushed to it before any reader is shown that commit.
pub struct Log {
    path: PathBuf,
    shorten_at: u64,
}

impl Log {
    pub fn start(connection: &Connection) -> rusqlite::Result<Self> {
        connection.execute_batch(&format!(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
             PRAGMA wal_autocheckpoint = {CHECKPOINT_PAGES}; PRAGMA journal_size_limit = {LONG_LOG_BYTES};"
        ))?;
        // SQLite opens the log only at the first read.
        connection.query_row("PRAGMA schema_version", [], |_| Ok(()))?;
        Ok(Self { path: format!("{}-wal", connection.path().unwrap_or_default()).into(), shorten_at: LONG_LOG_BYTES })
    }

    /// Waits briefly for the readers to leave a long log, and empties it. If one stays, the log may grow as much again
    /// before the next try.
    pub fn shorten_if_long(&mut self, connection: &Connection) -> rusqlite::Result<()> {
        let length = self.length();
        if length <= LONG_LOG_BYTES {
            self.shorten_at = LONG_LOG_BYTES;
        } else if length > self.shorten_at {
            self.shorten_at = length + LONG_LOG_BYTES;
            connection.busy_timeout(WAIT_FOR_READERS)?;
            let checkpoint = connection.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)");
            connection.busy_timeout(WAIT_FOR_LOCK).and(checkpoint)?;
        }
        Ok(())
    }

    fn length(&self) -> u64 {
        self.path.metadata().map_or(0, |file| file.len())
    }
}

impl Sqlite {
    /// Copies a file of any schema as it is at one instant, while another process may write to it. The copy leaves out
    /// the pages of what was deleted. The caller must flush it.
    pub fn copy_file(from: &Path, to: &Path) -> Result<(), TableError> {
        let to = std::path::absolute(to).map_err(failed)?;
        let to = to.to_str().ok_or_else(|| failed("its path is not UTF-8"))?;
        open_to_read(from).and_then(|source| source.execute("VACUUM INTO ?1", [to])).map(drop).map_err(failed)
    }

    /// Makes a new file of these rows, in bounded memory. It keeps no journal, so the file is of no use unless this
    /// succeeds. The caller must flush it.
    pub fn fill_file<E: From<TableError>>(path: &Path, rows: impl Iterator<Item = Result<Row, E>>) -> Result<(), E> {
        let connection = Connection::open(path).map_err(failed)?;
        connection.execute_batch("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF").map_err(failed)?;
        schema::prepare(&connection)?;
        connection.execute_batch("BEGIN").map_err(failed)?;
        for row in rows {
            write::put(&connection, &row?, None).map_err(failed)?;
        }
        Ok(connection.execute_batch("COMMIT").map_err(failed)?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_commit_waits_for_the_disk() {
        const FULL: u8 = 2;
        let dir = tempfile::tempdir().unwrap();
        let connection = Connection::open(dir.path().join("table.sqlite")).unwrap();
        connection.execute_batch("PRAGMA synchronous = OFF").unwrap();
        Log::start(&connection).unwrap();
        let settings = "SELECT * FROM pragma_journal_mode, pragma_synchronous";
        assert_eq!(connection.query_row(settings, [], |row| row.try_into()), Ok(("wal".to_owned(), FULL)));
    }
}
