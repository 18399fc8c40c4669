//! Every event, for a backend that polls.
//!
//! A feed that is read by time misses what a slow writer or a lagging index adds behind the reader.
//! So each shard numbers its entries without gaps, in the transaction that writes them, and is read
//! consistently. A task keeps to one shard, which keeps its order.

use std::collections::VecDeque;
use std::fmt;
use std::str::FromStr;

use equitri_config::Config;
use equitri_protocol::Timestamp;
use futures::future::try_join_all;
use futures::{StreamExt, TryStreamExt, stream};
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};

use super::{DeliveryStore, EventRecord, Payload};
use crate::{Commit, Key, Order, Record, StoreError, Stored};

const SHARDS: usize = 16;
const ENTRY: &str = "entry/";
/// With one more of the largest events, and escaped once more by Lambda, a page still fits its 6 MB.
const FULL_PAGE_BYTES: usize = 512 * 1024;
const PARALLEL_READS: usize = 2;

/// How far a reader has come in each shard.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FeedCursor([ShardPosition; SHARDS]);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct ShardPosition {
    /// The entries that have been read whole.
    entries: u64,
    /// The events that have been read of the next one.
    events: usize,
}

pub struct FeedPage {
    pub events: Vec<Box<RawValue>>,
    pub next: FeedCursor,
}

#[derive(Debug, thiserror::Error)]
pub enum FeedError {
    #[error("is not a cursor that this feed gave")]
    Foreign,
    #[error("is so old that events after it have expired")]
    Expired,
    #[error(transparent)]
    Store(#[from] StoreError),
}

#[derive(Serialize, Deserialize)]
struct Head {
    shard: usize,
    entries: u64,
    /// When its last entry expires.
    #[serde(default)]
    kept_until: Timestamp,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    shard: usize,
    number: u64,
    expires: Timestamp,
    record: EventRecord,
}

impl DeliveryStore {
    /// Moves a record whose deliveries have all been made into the feed.
    pub async fn publish(&self, record: &Stored<EventRecord>) -> Result<(), StoreError> {
        let hash = ring::digest::digest(&ring::digest::SHA256, record.task.to_string().as_bytes());
        let shard = usize::from(hash.as_ref()[0]) % SHARDS;
        let head = self.store.get::<Head>(&head_key(shard)).await?;
        let number = head.as_ref().map_or(0, |head| head.entries) + 1;
        // Entries expire in their order, even after the retention is shortened: a gap would stop every reader.
        let retained = self.clock.now() + self.config.retention.records;
        let expires = head.as_ref().map_or(retained, |head| retained.max(head.kept_until));
        let public = EventRecord {
            status: None,
            document: None,
            callbacks: Vec::new(),
            correlation_id: None,
            ..record.value.clone()
        };

        let mut commit = Commit::default();
        commit.delete(record.key(), &record.revision);
        commit.put(&Head { shard, entries: number, kept_until: expires }, head.as_ref().map(|head| &head.revision))?;
        commit.overwrite(&Entry { shard, number, expires, record: public })?;
        self.store.commit(commit).await
    }

    /// Up to `limit` events after the cursor, or from the oldest that is kept.
    pub async fn feed(&self, after: Option<&FeedCursor>, limit: usize) -> Result<FeedPage, FeedError> {
        let heads = self.store.get_many::<Head>(&Vec::from_iter((0..SHARDS).map(head_key))).await?;
        let reads = (0..SHARDS).map(|shard| {
            let written = heads.iter().find(|head| head.shard == shard).map_or(0, |head| head.entries);
            self.read_shard(shard, written, after.map(|cursor| cursor.0[shard]), limit)
        });
        let (mut next, mut shards) = (FeedCursor::default(), Vec::new());
        for (position, (start, entries)) in next.0.iter_mut().zip(try_join_all(reads).await?) {
            *position = start;
            shards.push(entries);
        }

        let mut payloads =
            stream::iter(interleave(shards, next.clone(), limit, &self.config))
                .map(|(payload, record, cursor)| async move {
                    Ok::<_, StoreError>((self.fill(payload, record).await?, cursor))
                })
                .buffered(PARALLEL_READS);
        let (mut events, mut bytes) = (Vec::new(), 0);
        while bytes < FULL_PAGE_BYTES
            && let Some((event, cursor)) = payloads.try_next().await?
        {
            bytes += event.get().len();
            events.push(event);
            next = cursor;
        }
        Ok(FeedPage { events, next })
    }

    async fn read_shard(
        &self,
        shard: usize,
        written: u64,
        from: Option<ShardPosition>,
        limit: usize,
    ) -> Result<(ShardPosition, VecDeque<Entry>), FeedError> {
        let start = match from {
            Some(position) if position.entries > written => return Err(FeedError::Foreign),
            Some(position) if position.entries < written && !self.is_kept(shard, position.entries + 1).await? => {
                return Err(FeedError::Expired);
            }
            Some(position) => position,
            None => ShardPosition { entries: self.count_expired(shard, written).await?, events: 0 },
        };
        if start.entries == written {
            return Ok((start, VecDeque::new()));
        }
        let key = entry_key(shard, start.entries);
        let entries = self.store.query::<Entry>(&key.pk, ENTRY, Some(&key.sk), Order::OldestFirst, limit).await?;
        Ok((start, entries.into_iter().map(|entry| entry.value).filter(|it| it.number <= written).collect()))
    }

    /// Entries expire in their order, and DynamoDB can keep them for days more. A query would read through them all.
    async fn count_expired(&self, shard: usize, written: u64) -> Result<u64, StoreError> {
        if written == 0 || self.is_kept(shard, 1).await? {
            return Ok(0);
        }
        let (mut expired, mut kept) = (1, written + 1);
        while kept - expired > 1 {
            let middle = expired.midpoint(kept);
            *(if self.is_kept(shard, middle).await? { &mut kept } else { &mut expired }) = middle;
        }
        Ok(expired)
    }

    /// An entry is written with the head that counts it, and may show a moment later.
    async fn is_kept(&self, shard: usize, number: u64) -> Result<bool, StoreError> {
        Ok(self.store.get_isolated::<Entry>(&entry_key(shard, number)).await?.is_some())
    }

    async fn fill(&self, mut payload: Payload, source: Source) -> Result<Box<RawValue>, StoreError> {
        if let Some((task, document)) = source {
            payload.data.task = Some(self.store.document(&task, &document).await?);
        }
        to_raw_value(&payload).map_err(|error| StoreError::Unwritable(error.to_string()))
    }
}

/// The document that an event shows.
type Source = Option<(equitri_protocol::TaskKey, crate::DocumentRef)>;

/// Takes events from the front of the shards, the oldest first, each with the cursor that follows it.
fn interleave(
    mut shards: Vec<VecDeque<Entry>>,
    mut cursor: FeedCursor,
    limit: usize,
    config: &Config,
) -> Vec<(Payload, Source, FeedCursor)> {
    let mut events = Vec::new();
    while events.len() < limit {
        // An entry behind a gap is left for the next page, which reports the gap.
        let fronts = shards.iter().filter_map(VecDeque::front).filter(|it| it.number == cursor.0[it.shard].entries + 1);
        let Some(&Entry { shard, ref record, .. }) = fronts.min_by_key(|entry| entry.record.at) else { break };
        let index = cursor.0[shard].events;
        let event = record.events.get(index).map(|event| {
            let payload = Payload {
                id: Some(record.event_id(index)),
                ..Payload::new(&config.shown(&record.task), record.at, event)
            };
            (payload, event.document().map(|document| (record.task.clone(), document.clone())))
        });
        if index.saturating_add(1) < record.events.len() {
            cursor.0[shard].events += 1;
        } else {
            cursor.0[shard] = ShardPosition { entries: cursor.0[shard].entries + 1, events: 0 };
            shards[shard].pop_front();
        }
        events.extend(event.map(|(payload, source)| (payload, source, cursor.clone())));
    }
    events
}

fn head_key(shard: usize) -> Key {
    Key::new(format!("feed/{shard}"), "head")
}

fn entry_key(shard: usize, number: u64) -> Key {
    Key::new(format!("feed/{shard}"), format!("{ENTRY}{number:016x}"))
}

impl Record for Head {
    fn key(&self) -> Key {
        head_key(self.shard)
    }
}

impl Record for Entry {
    fn key(&self) -> Key {
        entry_key(self.shard, self.number)
    }

    fn expires(&self) -> Option<Timestamp> {
        Some(self.expires)
    }
}

impl fmt::Display for FeedCursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.map(|position| format!("{}.{}", position.entries, position.events)).join("-"))
    }
}

impl FromStr for FeedCursor {
    type Err = FeedError;

    fn from_str(text: &str) -> Result<Self, FeedError> {
        let position = |text: &str| {
            let (entries, events) = text.split_once('.')?;
            Some(ShardPosition { entries: entries.parse().ok()?, events: events.parse().ok()? })
        };
        let positions: Option<Vec<_>> = text.split('-').map(position).collect();
        positions.and_then(|positions| positions.try_into().ok()).map(Self).ok_or(FeedError::Foreign)
    }
}
