//! Every event, for a backend that polls.
//!
//! A feed that is read by time misses what a slow writer or a lagging index adds behind the reader. So each shard
//! numbers its entries without gaps, and is read consistently. A task keeps to one shard, which keeps its order.

use std::collections::VecDeque;
use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::delivery::EventRecord;
use crate::{TaskKey, Timestamp};

pub const SHARDS: usize = 16;
const HOUR_MS: u64 = 3_600_000;
/// An event that the index does not show yet was fanned out no longer ago than this.
const LAG_MS: u64 = 300_000;

/// The end of one shard.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Head {
    pub shard: usize,
    pub entries: u64,
    /// When its last entry expires.
    #[serde(default)]
    pub kept_until: Timestamp,
}

#[derive(Serialize, Deserialize)]
pub struct Entry {
    pub shard: usize,
    pub number: u64,
    pub expires: Timestamp,
    pub record: EventRecord,
}

/// How far a reader has come. Its text is the feed's cursor.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Position {
    pub shards: [ShardPosition; SHARDS],
    pub freshness: Option<Freshness>,
    /// When the table's latest restore was noticed. A restored table gives the lost entries' numbers to other events.
    pub restore: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ShardPosition {
    /// The entries that have been read whole.
    pub entries: u64,
    /// The events that have been read of the next one.
    pub events: usize,
}

/// For how long a reader can miss nothing. An event that expires before it has a number leaves no gap, so only the
/// time can tell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Freshness {
    /// No later than the position was reached. It counts if the retention has been shortened since.
    issued: Timestamp,
    until: Timestamp,
}

pub fn shard_of(task: &TaskKey) -> usize {
    usize::from(Sha256::digest(task.to_string())[0]) % SHARDS
}

impl Head {
    /// Gives a record that has been fanned out the shard's next number.
    pub fn append(&mut self, record: EventRecord) -> Entry {
        // Entries expire in their order, even after the retention is shortened: a gap would stop every reader.
        self.kept_until = self.kept_until.max(record.kept_until.unwrap_or_default());
        self.entries += 1;
        Entry { shard: self.shard, number: self.entries, expires: self.kept_until, record }
    }
}

impl Freshness {
    /// `first_left` is when the oldest record expires that is still without a number.
    pub fn new(first_left: Option<Timestamp>, retention: Duration, now: Timestamp) -> Self {
        // In whole hours, so that the cursor of a reader who finds nothing new seldom changes.
        let issued = Timestamp::from_millis(now.millis().saturating_sub(LAG_MS) / HOUR_MS * HOUR_MS);
        Self { issued, until: first_left.unwrap_or(issued + retention) }
    }

    pub fn holds(self, retention: Duration, now: Timestamp) -> bool {
        now < self.until.min(self.issued + retention)
    }
}

impl Position {
    /// Moves past the oldest event at the front of the shards, and gives what `read` makes of its record and its index
    /// there. An entry that an erasure has emptied counts as one event. `None` if there is no next one.
    pub fn advance<T>(
        &mut self,
        shards: &mut [VecDeque<Entry>],
        read: impl FnOnce(&EventRecord, usize) -> T,
    ) -> Option<T> {
        // An entry behind a gap is left for the next page, which reports the gap.
        let is_next = |entry: &&Entry| entry.number == self.shards[entry.shard].entries + 1;
        let oldest = shards.iter().filter_map(VecDeque::front).filter(is_next).min_by_key(|entry| entry.record.at)?;
        let position = &mut self.shards[oldest.shard];
        let event = read(&oldest.record, position.events);
        if position.events.saturating_add(1) < oldest.record.events.len() {
            position.events += 1;
        } else {
            *position = ShardPosition { entries: position.entries + 1, events: 0 };
            shards[oldest.shard].pop_front();
        }
        Some(event)
    }

    pub fn parse(text: &str) -> Option<Self> {
        let shard = |text: &str| {
            let (entries, events) = text.split_once('.')?;
            Some(ShardPosition { entries: entries.parse().ok()?, events: events.parse().ok()? })
        };
        let time = |seconds: &str| Some(Timestamp::from_millis(seconds.parse::<u64>().ok()?.checked_mul(1000)?));
        let (text, restore) = match text.split_once('r') {
            Some((text, millis)) => (text, Some(Timestamp::from_millis(millis.parse().ok()?))),
            None => (text, None),
        };
        let (shards, freshness) = match text.split('_').collect::<Vec<_>>()[..] {
            [shards] => (shards, None),
            [shards, issued, until] => (shards, Some(Freshness { issued: time(issued)?, until: time(until)? })),
            _ => return None,
        };
        Some(Self {
            shards: shards.split('-').map(shard).collect::<Option<Vec<_>>>()?.try_into().ok()?,
            freshness,
            restore,
        })
    }
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.shards.map(|shard| format!("{}.{}", shard.entries, shard.events)).join("-"))?;
        self.freshness.map_or(Ok(()), |it| write!(f, "_{}_{}", it.issued.seconds(), it.until.seconds()))?;
        self.restore.map_or(Ok(()), |noticed| write!(f, "r{}", noticed.millis()))
    }
}
