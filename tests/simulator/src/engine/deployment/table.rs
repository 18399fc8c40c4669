//! The memory table, with a note of its use, and with any fault that is planted before it.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use equitri_protocol::Timestamp;
use equitri_table::memory::Memory;
use equitri_table::{IndexEntry, IndexRange, Key, KeyRange, Partition, Read, Row, Table, TableError, Writes};
use tokio::time::Instant;

use super::Planted;
use crate::sync::party::Millis;

pub struct Watched {
    pub memory: Memory,
    pub rows_read: AtomicU64,
    written: Mutex<Instant>,
    planted: Option<Planted>,
}

impl Watched {
    pub fn new(memory: Memory, planted: Option<Planted>) -> Arc<Self> {
        Arc::new(Self { memory, rows_read: AtomicU64::default(), written: Instant::now().into(), planted })
    }

    pub fn replaced_by(&self, memory: Memory) -> Arc<Self> {
        Self::new(memory, self.planted)
    }

    /// Whether nothing has been written for so long.
    pub fn has_rested(&self, time: Millis) -> bool {
        self.written.lock().unwrap_or_else(PoisonError::into_inner).elapsed().as_millis() as Millis > time
    }

    fn shown(&self, mut rows: Vec<Row>) -> Vec<Row> {
        rows.retain(|row| !self.planted.is_some_and(|planted| planted.hides(&row.key)));
        self.rows_read.fetch_add(rows.len() as u64, Ordering::Relaxed);
        rows
    }
}

#[async_trait::async_trait]
impl Table for Watched {
    async fn get(&self, key: &Key, read: Read) -> Result<Option<Row>, TableError> {
        self.rows_read.fetch_add(1, Ordering::Relaxed);
        self.memory.get(key, read).await
    }

    async fn get_many(&self, keys: &[Key]) -> Result<Vec<Row>, TableError> {
        self.rows_read.fetch_add(keys.len() as u64, Ordering::Relaxed);
        self.memory.get_many(keys).await
    }

    async fn range(&self, range: &KeyRange) -> Result<Vec<Row>, TableError> {
        Ok(self.shown(self.memory.range(range).await?))
    }

    async fn index_range(
        &self,
        partitions: &[Partition],
        range: &IndexRange,
        limit: usize,
    ) -> Result<Vec<IndexEntry>, TableError> {
        self.memory.index_range(partitions, range, limit).await
    }

    async fn commit(&self, mut writes: Writes) -> Result<(), TableError> {
        *self.written.lock().unwrap_or_else(PoisonError::into_inner) = Instant::now();
        self.planted.inspect(|planted| writes.changes.retain_mut(|change| planted.tamper(change)));
        self.memory.commit(writes).await
    }

    async fn remove_expired(&self, now: Timestamp) -> Result<usize, TableError> {
        self.memory.remove_expired(now).await
    }

    async fn scan(&self, after: Option<&Key>, limit: usize) -> Result<Vec<Row>, TableError> {
        self.memory.scan(after, limit).await
    }

    async fn identity(&self) -> Result<Option<String>, TableError> {
        let identity = self.memory.identity().await?;
        Ok(identity.filter(|_| self.planted != Some(Planted::RestoreGoesUnnoticed)))
    }
}
