//! The table on AWS.
//!
//! Each call to the SDK is boxed: its future is so large and deep that a caller's would pass the compiler's limit.

mod backoff;
mod definition;
mod item;
mod read;
mod shards;
mod write;

use std::sync::Arc;
use std::time::Duration;

use aws_sdk_dynamodb::error::DisplayErrorContext;
use aws_sdk_dynamodb::{Client, Error};
use equitri_protocol::Timestamp;
use tokio::sync::Semaphore;

use crate::{IndexEntry, IndexRange, Key, KeyRange, Partition, Read, Row, Table, TableError, Writes, limits};

/// A later release may raise the number, and can never lower it.
const SHARDS: u8 = 8;
/// Each query at once takes a connection. The schedule reads every shard of every partition, and a small function that
/// began all those handshakes together would time them out.
const INDEX_QUERIES_AT_ONCE: usize = 16;
/// For how long a throttled call is made again. The functions with the least time have 20 seconds.
const PATIENCE: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub struct DynamoDb {
    client: Client,
    name: String,
    /// How many keys each busy partition of an index is spread over.
    shards: u8,
    index_queries: Arc<Semaphore>,
    patience: Duration,
}

impl DynamoDb {
    pub fn new(client: Client, table_name: impl Into<String>) -> Self {
        let index_queries = Arc::new(Semaphore::new(INDEX_QUERIES_AT_ONCE));
        Self { client, name: table_name.into(), shards: SHARDS, index_queries, patience: PATIENCE }
    }

    /// For a caller that sets its own pace, and must hear at once that it is throttled.
    pub fn without_patience(self) -> Self {
        Self { patience: Duration::ZERO, ..self }
    }

    /// For tests. A reader with fewer shards than the writer had misses entries.
    pub fn with_shards(self, shards: u8) -> Self {
        Self { shards: shards.max(1), ..self }
    }
}

#[async_trait::async_trait]
impl Table for DynamoDb {
    async fn get(&self, key: &Key, read: Read) -> Result<Option<Row>, TableError> {
        limits::check_key(key)?;
        match read {
            Read::Plain => self.get_plain(key).await,
            Read::Isolated => self.get_isolated(key).await,
        }
    }

    async fn get_many(&self, keys: &[Key]) -> Result<Vec<Row>, TableError> {
        limits::check_keys(keys)?;
        self.get_in_batches(keys).await
    }

    async fn range(&self, range: &KeyRange) -> Result<Vec<Row>, TableError> {
        limits::check_range(range)?;
        self.query(range).await
    }

    async fn index_range(
        &self,
        partitions: &[Partition],
        range: &IndexRange,
        limit: usize,
    ) -> Result<Vec<IndexEntry>, TableError> {
        partitions.iter().try_for_each(limits::check_partition)?;
        self.merge_shards(partitions, range, limit).await
    }

    async fn commit(&self, writes: Writes) -> Result<(), TableError> {
        limits::check_writes(&writes)?;
        self.put_ahead(writes.ahead).await?;
        self.apply(writes.changes).await
    }

    /// DynamoDB removes them by itself, up to days late.
    async fn remove_expired(&self, _now: Timestamp) -> Result<usize, TableError> {
        Ok(0)
    }

    async fn scan(&self, after: Option<&Key>, limit: usize) -> Result<Vec<Row>, TableError> {
        after.map_or(Ok(()), limits::check_key)?;
        self.scan_pages(after, limit).await
    }

    fn bills_by_size(&self) -> bool {
        true
    }

    /// A restore always makes a new table, which gets a new id even if it takes the old one's name.
    async fn identity(&self) -> Result<Option<String>, TableError> {
        let table = self.description().await?.ok_or_else(|| TableError::Failed("there is no such table".to_owned()))?;
        Ok(table.table_id)
    }
}

/// Leaves out the raw answer that the SDK's own error carries.
fn failed(error: impl Into<Error>) -> TableError {
    described(error.into())
}

fn described(error: impl std::error::Error) -> TableError {
    TableError::Failed(DisplayErrorContext(error).to_string())
}
