//! The rows and their indexes, and what each call does to them at the instant when it arrives.

use std::collections::BTreeMap;
use std::ops::Bound::{Excluded, Unbounded};
use std::time::Duration;

use equitri_protocol::Timestamp;
use tokio::time::Instant;

use super::Unkindness;
use super::lagging::Lagging;
use crate::{Change, Index, IndexEntry, IndexRange, Key, KeyRange, Order, Partition, Position, Row, TableError};

/// The index, the partition's name, and whether it was written as busy.
type Shard = (Index, String, bool);

pub struct State {
    pub unkindness: Unkindness,
    pub identity: u64,
    random: fastrand::Rng,
    now: Instant,
    rows: Lagging<Key, Row>,
    entries: Lagging<(Shard, Position), Key>,
    /// Until when each partition refuses calls.
    throttled: BTreeMap<String, Instant>,
}

impl State {
    pub fn new(seed: u64, unkindness: Unkindness) -> Self {
        Self {
            unkindness,
            identity: seed,
            random: fastrand::Rng::with_seed(seed),
            now: Instant::now(),
            rows: Lagging::default(),
            entries: Lagging::default(),
            throttled: BTreeMap::new(),
        }
    }

    pub fn copy(&mut self) -> Self {
        let empty = Self::new(self.random.u64(..), self.unkindness);
        Self { rows: self.rows.clone(), entries: self.entries.clone(), ..empty }
    }

    pub fn catch_up(&mut self) {
        self.now = Instant::now();
        self.rows.catch_up(self.now);
        self.entries.catch_up(self.now);
        self.throttled.retain(|_, until| *until > self.now);
    }

    /// When a call or an answer that leaves now will arrive.
    pub fn arrival(&mut self) -> Instant {
        self.now + self.up_to(self.unkindness.latency)
    }

    /// When the read of each key will arrive, in that order.
    pub fn arrivals<'a>(&mut self, keys: &'a [Key]) -> Vec<(Instant, &'a Key)> {
        let mut arrivals = Vec::from_iter(keys.iter().map(|key| (self.arrival(), key)));
        arrivals.sort();
        arrivals
    }

    /// `None` if no commit is writing any of these rows.
    pub fn busy_until(&self, keys: &[Key]) -> Option<Instant> {
        keys.iter().filter_map(|key| self.rows.changes_at(key)).max()
    }

    pub fn get(&mut self, key: &Key) -> Result<Option<Row>, TableError> {
        self.admit(&key.pk)?;
        Ok(self.rows.shown.get(key).cloned())
    }

    pub fn range(&mut self, range: &KeyRange) -> Result<Vec<Row>, TableError> {
        self.admit(&range.pk)?;
        let rows = self.rows.shown.range(Key::new(&range.pk, &range.prefix)..).map(|(_, row)| row);
        let rows =
            Vec::from_iter(rows.take_while(|row| row.key.pk == range.pk && row.key.sk.starts_with(&range.prefix)));
        let is_past = |row: &&Row| match (&range.after, range.order) {
            (Some(after), Order::OldestFirst) => row.key.sk > *after,
            (Some(after), Order::NewestFirst) => row.key.sk < *after,
            (None, _) => true,
        };
        let read =
            |row: &Row| if range.keys_only { Row { key: row.key.clone(), ..Row::default() } } else { row.clone() };
        Ok(first(rows.into_iter().filter(is_past), range.order, range.limit).into_iter().map(read).collect())
    }

    pub fn index_range(
        &mut self,
        partitions: &[Partition],
        range: &IndexRange,
        limit: usize,
    ) -> Result<Vec<IndexEntry>, TableError> {
        let mut entries = Vec::new();
        let Some((from, to)) = range.bounds() else { return Ok(entries) };
        for partition in partitions {
            self.admit(&partition.name)?;
            // As on DynamoDB, a reader who takes a busy partition for a quiet one misses entries.
            for is_busy in [false, true].into_iter().filter(|is_busy| partition.is_busy || !is_busy) {
                let shard = (partition.index, partition.name.clone(), is_busy);
                let found = self.entries.shown.range((shard.clone(), from)..=(shard, to));
                // The bounds include the entry at `range.after`, hence one more.
                let found = first(found, range.order, limit.saturating_add(1)).into_iter();
                entries.extend(found.map(|((_, position), key)| IndexEntry { key: key.clone(), position: *position }));
            }
        }
        range.keep_first(limit, &mut entries);
        Ok(entries)
    }

    pub fn scan(&self, after: Option<&Key>, limit: usize) -> Vec<Row> {
        let rows = self.rows.shown.range((after.map_or(Unbounded, Excluded), Unbounded));
        rows.take(limit).map(|(_, row)| row.clone()).collect()
    }

    /// Returns when the last of the changes will show. No other commit may be writing their rows.
    pub fn commit(&mut self, changes: Vec<Change>) -> Result<Instant, TableError> {
        changes.iter().try_for_each(|change| self.admit(&change.key().pk))?;
        if !changes.iter().all(|change| change.is_allowed(self.rows.shown.get(change.key()))) {
            return Err(TableError::Conflict);
        }
        let mut last = self.now;
        for change in changes {
            last = last.max(match change {
                Change::Put(row, _) => self.write(row.key.clone(), Some(row)),
                Change::Delete(key, _) => self.write(key, None),
                Change::Check(..) => self.now,
            });
        }
        Ok(last)
    }

    /// What the caller hears of a commit that was made.
    pub fn answer(&mut self) -> Result<(), TableError> {
        let is_lost = self.random.f64() < self.unkindness.lost_answers;
        if is_lost { Err(TableError::Failed("the answer was lost".to_owned())) } else { Ok(()) }
    }

    pub fn remove_expired(&mut self, now: Timestamp) -> usize {
        let expired = self.rows.shown.values().filter(|row| row.expires.is_some_and(|at| at <= now.seconds()));
        let keys = expired.map(|row| row.key.clone()).filter(|key| self.rows.changes_at(key).is_none());
        let keys = Vec::from_iter(keys);
        for key in &keys {
            self.write(key.clone(), None);
        }
        keys.len()
    }

    /// Returns when it will show.
    fn write(&mut self, key: Key, row: Option<Row>) -> Instant {
        let shows_at = self.now + self.up_to(self.unkindness.commit_time);
        let [old, new] =
            [self.rows.shown.get(&key), row.as_ref()].map(|it| it.map_or(Vec::new(), |it| it.places.clone()));
        let left = old.iter().filter(|place| !new.contains(place)).map(|place| (place, None));
        let entered = new.iter().filter(|place| !old.contains(place)).map(|place| (place, Some(key.clone())));
        for (place, entry) in left.chain(entered) {
            let shard = (place.partition.index, place.partition.name.clone(), place.partition.is_busy);
            let follows_at = shows_at + self.up_to(self.unkindness.index_lag);
            self.entries.set((shard, Position::of(&key, place.at)), entry, follows_at);
        }
        self.rows.set(key, row, shows_at);
        shows_at
    }

    fn admit(&mut self, partition: &str) -> Result<(), TableError> {
        if !self.throttled.contains_key(partition) {
            if self.random.f64() >= self.unkindness.throttling {
                return Ok(());
            }
            let until = self.now + self.up_to(self.unkindness.throttle_time);
            self.throttled.insert(partition.to_owned(), until);
        }
        Err(TableError::Failed("a partition is throttled".to_owned()))
    }

    /// In whole milliseconds, since tokio's timers have no finer steps.
    fn up_to(&mut self, longest: Duration) -> Duration {
        Duration::from_millis(self.random.u32(..=longest.as_millis().try_into().unwrap_or(u32::MAX)).into())
    }
}

fn first<T>(ascending: impl DoubleEndedIterator<Item = T>, order: Order, limit: usize) -> Vec<T> {
    match order {
        Order::OldestFirst => ascending.take(limit).collect(),
        Order::NewestFirst => ascending.rev().take(limit).collect(),
    }
}
