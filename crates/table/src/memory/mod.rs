//! The table for tests, which can be as unkind as DynamoDB.
//!
//! It has no thread and no task, and takes its time from tokio. So under a paused clock a seed always gives the same
//! run, and a commit whose caller is dropped is still made whole.

mod lagging;
mod state;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use equitri_protocol::Timestamp;
use tokio::time::{Instant, sleep_until};

use self::state::State;
use crate::{
    Change, Expected, IndexEntry, IndexRange, Key, KeyRange, Partition, Read, Row, Table, TableError, Writes, limits,
};

/// Clones share their rows.
#[derive(Clone)]
pub struct Memory(Arc<Mutex<State>>);

/// The default is none at all. Each time is the longest, and the actual one is drawn anew whenever it is needed.
#[derive(Clone, Copy, Debug, Default)]
pub struct Unkindness {
    /// How long a call takes to arrive, and its answer to return.
    pub latency: Duration,
    /// How long each row of a commit takes to show to plain reads.
    pub commit_time: Duration,
    /// How long an index takes to follow. A row's old and new entry follow apart, so it can have both or neither.
    pub index_lag: Duration,
    /// The chance that a commit is made and then reported as failed.
    pub lost_answers: f64,
    /// The chance that a call finds a partition newly throttled.
    pub throttling: f64,
    /// How long a throttled partition refuses every call.
    pub throttle_time: Duration,
}

impl Unkindness {
    /// Some of each, and little enough for work to get done.
    pub const ALL: Self = Self {
        latency: Duration::from_millis(5),
        commit_time: Duration::from_millis(30),
        index_lag: Duration::from_secs(2),
        lost_answers: 0.02,
        throttling: 0.005,
        throttle_time: Duration::from_millis(500),
    };
}

impl Memory {
    pub fn new() -> Self {
        Self::unkind(0, Unkindness::default())
    }

    pub fn unkind(seed: u64, unkindness: Unkindness) -> Self {
        Self(Arc::new(Mutex::new(State::new(seed, unkindness))))
    }

    /// What is lagging or throttled by now stays so until its time is up.
    pub fn set_unkindness(&self, unkindness: Unkindness) {
        self.state().unkindness = unkindness;
    }

    /// Another table, with every commit that has been made so far, as a backup has.
    pub fn copy(&self) -> Self {
        Self(Arc::new(Mutex::new(self.state().copy())))
    }

    fn state(&self) -> MutexGuard<'_, State> {
        let mut state = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        state.catch_up();
        state
    }

    /// Does the work at one instant, at which no commit is writing any of the rows in `waits_for`.
    async fn call<T>(&self, waits_for: &[Key], work: impl FnOnce(&mut State) -> T) -> T {
        self.travel().await;
        let answer = loop {
            let busy_until = {
                let mut state = self.state();
                match state.busy_until(waits_for) {
                    Some(time) => time,
                    None => break work(&mut state),
                }
            };
            sleep_until(busy_until).await;
        };
        self.travel().await;
        answer
    }

    async fn travel(&self) {
        let arrival = self.state().arrival();
        pass_time(arrival).await;
    }
}

impl Default for Memory {
    fn default() -> Self {
        Self::new()
    }
}

#[async_trait::async_trait]
impl Table for Memory {
    async fn get(&self, key: &Key, read: Read) -> Result<Option<Row>, TableError> {
        limits::check_key(key)?;
        let waits_for = if read == Read::Isolated { std::slice::from_ref(key) } else { &[] };
        self.call(waits_for, |state| state.get(key)).await
    }

    async fn get_many(&self, keys: &[Key]) -> Result<Vec<Row>, TableError> {
        limits::check_keys(keys)?;
        let reads = self.state().arrivals(keys);
        let mut rows = Vec::new();
        for (arrival, key) in reads {
            pass_time(arrival).await;
            rows.extend(self.state().get(key)?);
        }
        self.travel().await;
        Ok(rows)
    }

    async fn range(&self, range: &KeyRange) -> Result<Vec<Row>, TableError> {
        limits::check_range(range)?;
        self.call(&[], |state| state.range(range)).await
    }

    async fn index_range(
        &self,
        partitions: &[Partition],
        range: &IndexRange,
        limit: usize,
    ) -> Result<Vec<IndexEntry>, TableError> {
        partitions.iter().try_for_each(limits::check_partition)?;
        self.call(&[], |state| state.index_range(partitions, range, limit)).await
    }

    async fn commit(&self, writes: Writes) -> Result<(), TableError> {
        limits::check_writes(&writes)?;
        let ahead = writes.ahead.into_iter().map(|row| vec![Change::Put(row, Expected::Anything)]);
        for changes in ahead.chain([writes.changes]).filter(|changes| !changes.is_empty()) {
            let keys = Vec::from_iter(changes.iter().map(|change| change.key().clone()));
            let shown_at = self.call(&keys, |state| state.commit(changes)).await?;
            // A lost answer does not wait for the rows to show.
            self.state().answer()?;
            pass_time(shown_at).await;
        }
        Ok(())
    }

    async fn remove_expired(&self, now: Timestamp) -> Result<usize, TableError> {
        Ok(self.call(&[], |state| state.remove_expired(now)).await)
    }

    async fn scan(&self, after: Option<&Key>, limit: usize) -> Result<Vec<Row>, TableError> {
        after.map_or(Ok(()), limits::check_key)?;
        Ok(self.call(&[], |state| state.scan(after, limit)).await)
    }

    async fn identity(&self) -> Result<Option<String>, TableError> {
        Ok(Some(self.call(&[], |state| state.identity).await.to_string()))
    }
}

/// Lets other tasks run even if the time has come, as a call to any other table may.
async fn pass_time(until: Instant) {
    if until > Instant::now() { sleep_until(until).await } else { tokio::task::yield_now().await }
}
