//! Reading the feed of events.

mod numbering;

use std::collections::VecDeque;

use equitri_config::Reach;
use equitri_protocol::delivery::{EventRecord, Payload};
use equitri_protocol::feed::{Entry, Position, SHARDS, ShardPosition};
use equitri_protocol::{Cursor, DocumentRef, TaskKey};
use equitri_store::{Page, Paging, Store, StoreError};
use futures::future::try_join_all;
use futures::{StreamExt, TryStreamExt, stream};
use serde_json::value::{RawValue, to_raw_value};

use crate::connector::Connector;
use crate::restore;

/// With one more of the largest events, and escaped once more by Lambda, a page still fits its 6 MB.
const FULL_PAGE_BYTES: usize = 512 * 1024;
const PARALLEL_READS: usize = 2;
/// For a reader that is limited to some links, one request passes over this many entries of each shard, as many times.
const ENTRIES_SEARCHED: usize = 100;
const MAX_SEARCHES: usize = 10;

#[derive(Debug, thiserror::Error)]
pub enum FeedError {
    #[error("events after this cursor may have expired")]
    Expired,
    #[error(transparent)]
    Store(#[from] StoreError),
}

/// An event that a page may have.
struct Chosen {
    payload: Payload,
    version: Option<(TaskKey, DocumentRef)>,
    /// That of a reader who has had it.
    position: Position,
}

/// The events after the cursor, or from the oldest that is kept. The page always has a next one.
pub async fn read(connector: &Connector, paging: &Paging, reach: &Reach) -> Result<Page<Box<RawValue>>, FeedError> {
    let mut from = paging.position(Position::parse)?;
    let restore = restore::latest(connector).await?;
    let is_fresh = match &from {
        None => true,
        Some(position) if position.restore != restore => false,
        Some(Position { freshness: Some(it), .. }) => {
            it.holds(connector.config.retention.records, connector.clock.now())
        }
        Some(untimed) => connector.store.keeps_entries_at(untimed).await?,
    };
    if !is_fresh {
        return Err(FeedError::Expired);
    }
    // A reader takes an empty page for the end, so this reads on past what is erased or out of its reach.
    let mut items = Vec::new();
    for _ in 0..MAX_SEARCHES {
        let reached = read_once(connector, from.as_ref(), paging.limit, reach, &mut items).await?;
        let has_moved = from.unwrap_or_default().shards != reached.shards;
        from = Some(reached);
        if !items.is_empty() || !has_moved {
            break;
        }
    }
    Ok(Page { items, next: from.map(|position| Cursor::new(Position { restore, ..position })) })
}

async fn read_once(
    connector: &Connector,
    after: Option<&Position>,
    limit: usize,
    reach: &Reach,
    items: &mut Vec<Box<RawValue>>,
) -> Result<Position, FeedError> {
    let searched = if *reach == Reach::Everything { limit } else { limit.max(ENTRIES_SEARCHED) };
    let freshness = numbering::number_unread(connector, searched).await?;
    let mut reads = Vec::new();
    for head in connector.store.feed_heads(&Vec::from_iter(0..SHARDS)).await? {
        let from = after.map(|position| position.shards[head.shard]);
        reads.push(read_shard(&connector.store, head.shard, head.entries, from, searched));
    }
    let (starts, mut shards): (Vec<_>, Vec<_>) = try_join_all(reads).await?.into_iter().unzip();
    let mut end =
        Position { shards: std::array::from_fn(|shard| starts[shard]), freshness: Some(freshness), restore: None };

    let mut chosen = Vec::new();
    let choose = |record: &EventRecord, index| {
        let cause = record.causes().nth(index).filter(|_| reach.includes(record.task.link.as_str()))?;
        let payload = Payload::new(&connector.config.shown(&record.task), record.at, cause.event);
        let version = cause.event.document().map(|version| (record.task.clone(), version.clone()));
        Some((Payload { id: Some(cause.event_id()), ..payload }, version))
    };
    while chosen.len() < limit
        && let Some(event) = end.advance(&mut shards, choose)
    {
        chosen.extend(event.map(|(payload, version)| Chosen { payload, version, position: end.clone() }));
    }

    let filling = Vec::from_iter(chosen.into_iter().map(|event| with_task(&connector.store, event)));
    let (mut filled, mut bytes) = (stream::iter(filling).buffered(PARALLEL_READS), 0);
    while let Some((event, position)) = filled.try_next().await? {
        bytes += event.get().len();
        items.push(event);
        if bytes >= FULL_PAGE_BYTES {
            return Ok(position);
        }
    }
    Ok(end)
}

/// Gives where it has begun, and the entries from there. The shard has had `written` of them.
async fn read_shard(
    store: &Store,
    shard: usize,
    written: u64,
    from: Option<ShardPosition>,
    limit: usize,
) -> Result<(ShardPosition, VecDeque<Entry>), FeedError> {
    let start = match from {
        Some(position) if position.entries > written => return Err(StoreError::ForeignCursor.into()),
        Some(position) if position.entries < written && !store.has_feed_entry(shard, position.entries + 1).await? => {
            return Err(FeedError::Expired);
        }
        Some(position) => position,
        None => ShardPosition { entries: count_expired(store, shard, written).await?, events: 0 },
    };
    let entries = store.feed_entries(shard, start.entries, if start.entries == written { 0 } else { limit }).await?;
    Ok((start, entries.into_iter().map(|entry| entry.value).filter(|entry| entry.number <= written).collect()))
}

/// Entries expire in their order, and DynamoDB can keep them for days more. A query would read through them all.
async fn count_expired(store: &Store, shard: usize, written: u64) -> Result<u64, StoreError> {
    if written == 0 || store.has_feed_entry(shard, 1).await? {
        return Ok(0);
    }
    let (mut expired, mut kept) = (1, written + 1);
    while kept - expired > 1 {
        let middle = expired.midpoint(kept);
        *(if store.has_feed_entry(shard, middle).await? { &mut kept } else { &mut expired }) = middle;
    }
    Ok(expired)
}

async fn with_task(store: &Store, mut event: Chosen) -> Result<(Box<RawValue>, Position), StoreError> {
    if let Some((task, version)) = &event.version {
        // It can have been erased since the entry was read.
        event.payload.data.task = store.find_document(task, version).await?;
    }
    Ok((to_raw_value(&event.payload).map_err(StoreError::unwritable)?, event.position))
}
