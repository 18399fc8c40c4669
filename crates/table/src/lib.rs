//! The one table that holds all of a connector's records. It knows rows, keys and indexes, and nothing of tasks.
//!
//! [`Table`] promises only what DynamoDB does. Code that is right by this contract is right on every back end.

mod commit;
#[cfg(feature = "dynamodb")]
pub mod dynamodb;
mod index;
mod key;
mod limits;
pub mod memory;
mod row;
#[cfg(feature = "sqlite")]
pub mod sqlite;

pub use commit::{Change, Expected, MAX_CHANGES, Writes};
pub use index::{Index, IndexEntry, IndexRange, Partition, Place, Position};
pub use key::{Key, KeyRange, Order};
pub use row::Row;

use equitri_protocol::Timestamp;

/// A read returns a row that has expired, until [`Table::remove_expired`] or the back end itself has removed it.
#[async_trait::async_trait]
pub trait Table: Send + Sync {
    /// Sees every commit that was answered before it began.
    async fn get(&self, key: &Key, read: Read) -> Result<Option<Row>, TableError>;

    /// Those of the rows that exist, in any order. Each is a [`Read::Plain`] of its own. No key may be given twice.
    async fn get_many(&self, keys: &[Key]) -> Result<Vec<Row>, TableError>;

    /// Rows of one partition, by their sort keys, as [`Read::Plain`] sees them. Fewer than the limit are the last.
    async fn range(&self, range: &KeyRange) -> Result<Vec<Row>, TableError>;

    /// The first `limit` entries of some partitions, merged by their positions.
    ///
    /// An index lags behind the rows, and can miss one that is moving. Read a row before acting on its entry.
    async fn index_range(
        &self,
        partitions: &[Partition],
        range: &IndexRange,
        limit: usize,
    ) -> Result<Vec<IndexEntry>, TableError>;

    /// Makes all of the changes or none, and answers once they are durable.
    ///
    /// After [`TableError::Conflict`] none was made. After any other error they may have been.
    async fn commit(&self, writes: Writes) -> Result<(), TableError>;

    /// Removes the rows that have expired by `now`, and returns their number. A back end that does this by itself
    /// may leave them.
    async fn remove_expired(&self, now: Timestamp) -> Result<usize, TableError>;

    /// Up to `limit` rows, going on from the last key of the call before. Fewer than `limit` are the last.
    /// It is for moving a table that nobody writes to. No request scans.
    async fn scan(&self, after: Option<&Key>, limit: usize) -> Result<Vec<Row>, TableError>;

    /// Whether its bill goes by the size of each row, so that a smaller one is worth some processor time.
    fn bills_by_size(&self) -> bool {
        false
    }

    /// What tells this table from any copy of it, such as one that was restored from a backup. `None` where nothing
    /// does, as for a file.
    async fn identity(&self) -> Result<Option<String>, TableError>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Read {
    /// The rows of a commit that is under way show one by one. So a reader who has seen one of them learns nothing
    /// from missing another.
    Plain,
    /// Waits for a commit that is writing the row. On DynamoDB it costs twice as much.
    Isolated,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum TableError {
    /// A row was not as [`Expected`].
    #[error("another writer came first")]
    Conflict,
    /// The table is down, busy or full, or has refused the call. The text quotes no row's body.
    #[error("the table failed: {0}")]
    Failed(String),
}
