//! Turns the events that are fanned out into the feed's numbered entries.
//!
//! It is the reader who hands out the numbers, many at a time. So writers share no counter, and a feed that nobody
//! reads costs no entries.

use std::collections::{BTreeMap, BTreeSet};

use equitri_protocol::delivery::EventRecord;
use equitri_protocol::feed::{Freshness, SHARDS, shard_of};
use equitri_store::keys::TaskItem;
use equitri_store::{Key, Record, Store, StoreError, Stored};
use equitri_table::MAX_CHANGES;

use crate::connector::Connector;

/// Each takes two of a commit's changes, and the heads take the rest.
const NUMBERED_AT_ONCE: usize = (MAX_CHANGES - SHARDS) / 2;

/// The index goes on listing records for a moment after they have been numbered. A search passes over so many more of
/// those each time, and so many times.
const STALE_PASSED_AT_ONCE: usize = 100;
const MAX_SEARCHES: usize = 10;

/// Numbers the oldest of the unread records: `limit` of them, unless the index is behind.
pub(super) async fn number_unread(connector: &Connector, mut limit: usize) -> Result<Freshness, StoreError> {
    let now = connector.clock.now();
    let mut first_left = None;
    for _ in 0..MAX_SEARCHES {
        let (mut unread, expiries): (Vec<_>, Vec<_>) =
            connector.store.unread_events(limit + 1).await?.into_iter().unzip();
        unread.truncate(limit);
        first_left = expiries.get(limit).copied();
        let numbering = connector.transact(async |_| {
            let records = in_tasks_order(&connector.store, &unread).await?;
            for batch in records.chunks(NUMBERED_AT_ONCE) {
                number(connector, batch).await?;
            }
            Ok::<_, StoreError>(records.len())
        });
        // A reader takes an empty page for the end, and may not come back until tomorrow.
        if numbering.await? > 0 || first_left.is_none() {
            break;
        }
        limit += STALE_PASSED_AT_ONCE;
    }
    Ok(Freshness::new(first_left, connector.config.retention.records, now))
}

/// Those of the records that are still there. Each comes after its task's earlier ones, which the index may lack.
async fn in_tasks_order(store: &Store, unread: &[Key]) -> Result<Vec<Stored<EventRecord>>, StoreError> {
    let mut found = BTreeMap::<Key, Stored<EventRecord>>::new();
    let mut asked = BTreeSet::from_iter(unread.iter().cloned());
    let mut wanted = unread.to_vec();
    while !wanted.is_empty() {
        let mut records = store.get_many::<EventRecord>(&wanted).await?;
        records.retain(|record| record.is_fanned_out());
        let earlier = records.iter().filter(|it| it.seq > 1).map(|it| TaskItem::Event(it.seq - 1).of(&it.task));
        wanted = earlier.filter(|key| asked.insert(key.clone())).collect();
        found.extend(records.into_iter().map(|record| (record.key(), record)));
    }
    let mut ordered = Vec::new();
    for key in unread {
        ordered.extend(found.extract_if(Key::new(&key.pk, "")..=key.clone(), |_, _| true).map(|(_, record)| record));
    }
    Ok(ordered)
}

async fn number(connector: &Connector, records: &[Stored<EventRecord>]) -> Result<(), StoreError> {
    let shards = BTreeSet::from_iter(records.iter().map(|record| shard_of(&record.task)));
    connector.store.await_deliveries_of(records).await?;
    let mut commit = connector.store.begin();
    for mut head in connector.store.feed_heads(&Vec::from_iter(shards)).await? {
        let shard = head.shard;
        for record in records.iter().filter(|record| shard_of(&record.task) == shard) {
            commit.force_put(&head.append(EventRecord { deliveries: Vec::new(), ..record.value.clone() }))?;
            commit.delete(record);
        }
        commit.put(&mut head)?;
    }
    connector.commit(commit).await
}
