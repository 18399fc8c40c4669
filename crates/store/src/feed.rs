//! The feed's numbered entries, and the events that have yet to get a number.

use equitri_protocol::Timestamp;
use equitri_protocol::feed::{Entry, Head, Position, SHARDS};
use equitri_table::{IndexRange, Key, Order};
use futures::future::try_join_all;

use crate::deliveries::unread_events;
use crate::error::StoreError;
use crate::record::{Record, Stored};
use crate::store::Store;

const ENTRY: &str = "entry/";

impl Store {
    /// The heads of these shards, in the same order.
    pub async fn feed_heads(&self, shards: &[usize]) -> Result<Vec<Stored<Head>>, StoreError> {
        let stored = self.get_many::<Head>(&Vec::from_iter(shards.iter().copied().map(head_key))).await?;
        let head = |&shard: &usize| {
            let found = stored.iter().find(|head| head.shard == shard).cloned();
            found.unwrap_or(Stored::new(Head { shard, ..Head::default() }))
        };
        Ok(shards.iter().map(head).collect())
    }

    pub async fn feed_entries(&self, shard: usize, after: u64, limit: usize) -> Result<Vec<Stored<Entry>>, StoreError> {
        let Key { pk, sk } = entry_key(shard, after);
        self.range(&pk, ENTRY, Some(sk), Order::OldestFirst, limit).await
    }

    /// An entry is written with the head that counts it, and may show a moment later.
    pub async fn has_feed_entry(&self, shard: usize, number: u64) -> Result<bool, StoreError> {
        Ok(self.get_isolated::<Entry>(&entry_key(shard, number)).await?.is_some())
    }

    /// Whether any entry that a reader has last read is still kept, or it has read none. A position without a time is
    /// younger than those entries.
    pub async fn keeps_entries_at(&self, position: &Position) -> Result<bool, StoreError> {
        let read = (0..SHARDS).zip(position.shards).filter(|(_, position)| position.entries > 0);
        let kept = try_join_all(read.map(|(shard, position)| self.has_feed_entry(shard, position.entries))).await?;
        Ok(kept.is_empty() || kept.contains(&true))
    }

    /// The event records that are fanned out and have no number yet, each with its expiry, the oldest first.
    pub async fn unread_events(&self, limit: usize) -> Result<Vec<(Key, Timestamp)>, StoreError> {
        let unexpired = IndexRange { from: Some(self.clock.now()), ..IndexRange::default() };
        let entries = self.entries(&[unread_events()], &unexpired, limit).await?;
        Ok(entries.into_iter().map(|entry| (entry.key, entry.position.at)).collect())
    }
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

fn head_key(shard: usize) -> Key {
    Key::new(format!("feed/{shard}"), "head")
}

fn entry_key(shard: usize, number: u64) -> Key {
    Key::new(format!("feed/{shard}"), format!("{ENTRY}{number:016x}"))
}
