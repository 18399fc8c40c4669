//! DynamoDB takes 1,000 writes a second under one key. So a busy partition of an index is spread over several keys, its
//! *shards*, and a reader merges them.

use aws_sdk_dynamodb::types::AttributeValue;
use futures::future::try_join_all;
use ring::digest::{SHA256, digest};

use super::item::{Item, index_attributes, key_of, position_of};
use super::{DynamoDb, failed};
use crate::{Index, IndexEntry, IndexRange, Key, Order, Partition, Position, TableError};

/// A reader's way through one shard.
struct Walk {
    index: Index,
    shard: String,
    /// The last position that it has read, and DynamoDB's token for going on. `None` at the start and at the end.
    last: Option<(Position, Item)>,
}

/// The name of the shard in which a row stands.
pub fn shard_for(key: &Key, partition: &Partition, shards: u8) -> String {
    // The bytes before this one break ties between positions.
    let shard = if partition.is_busy { digest(&SHA256, key.to_string().as_bytes()).as_ref()[8] % shards } else { 0 };
    shard_name(partition, shard)
}

pub fn partition_of(index: Index, shard: &str) -> Partition {
    match shard.split_once('#') {
        Some((name, _)) => index.busy(name.to_owned()),
        None => index.quiet(shard.to_owned()),
    }
}

/// The first shard has the partition's own name. So a table that was written with fewer is read whole.
fn shard_name(partition: &Partition, shard: u8) -> String {
    if shard == 0 { partition.name.clone() } else { format!("{}#{shard}", partition.name) }
}

impl DynamoDb {
    pub(super) async fn merge_shards(
        &self,
        partitions: &[Partition],
        range: &IndexRange,
        limit: usize,
    ) -> Result<Vec<IndexEntry>, TableError> {
        let mut entries = Vec::new();
        let Some(bounds) = range.bounds().filter(|_| limit > 0) else { return Ok(entries) };
        let mut walks = Vec::from_iter(partitions.iter().flat_map(|partition| self.walks(partition)));
        // Shards fill evenly, so each is first asked for little more than its share.
        let mut step = limit.saturating_mul(2).div_ceil(self.shards.into()).min(limit);
        while !walks.is_empty() {
            // The bounds include the entry at `range.after`, hence one more.
            let pages = walks.iter_mut().map(|walk| self.read_on(walk, bounds, range.order, step.saturating_add(1)));
            entries.extend(try_join_all(pages).await?.into_iter().flatten());
            range.keep_first(limit, &mut entries);
            let worst = entries.last().filter(|_| entries.len() == limit);
            let may_have_better = |last| worst.is_none_or(|worst| range.compare(last, worst.position).is_lt());
            walks.retain(|walk| walk.last.as_ref().is_some_and(|(last, _)| may_have_better(*last)));
            step = limit;
        }
        Ok(entries)
    }

    fn walks(&self, partition: &Partition) -> Vec<Walk> {
        let shards = if partition.is_busy { self.shards } else { 1 };
        let walk = |shard| Walk { index: partition.index, shard: shard_name(partition, shard), last: None };
        (0..shards).map(walk).collect()
    }

    async fn read_on(
        &self,
        walk: &mut Walk,
        (first, last): (Position, Position),
        order: Order,
        limit: usize,
    ) -> Result<Vec<IndexEntry>, TableError> {
        let _turn = self.index_queries.acquire().await;
        let index = walk.index;
        let (pk, sk) = index_attributes(index);
        let request = self.client.query().table_name(&self.name).index_name(index.name());
        let request = request
            .key_condition_expression(format!("{pk} = :partition AND {sk} BETWEEN :first AND :last"))
            .expression_attribute_values(":partition", AttributeValue::S(walk.shard.clone()))
            .expression_attribute_values(":first", AttributeValue::S(first.to_string()))
            .expression_attribute_values(":last", AttributeValue::S(last.to_string()))
            .scan_index_forward(order == Order::OldestFirst)
            .set_exclusive_start_key(walk.last.take().map(|(_, token)| token))
            .limit(i32::try_from(limit).unwrap_or(i32::MAX));
        let page = self.persist(|| request.clone().send()).await.map_err(failed)?;
        let entry = |item| Some(IndexEntry { key: key_of(item), position: position_of(item, index)? });
        let entries = page.items().iter().filter_map(entry).collect();
        walk.last = page.last_evaluated_key.and_then(|token| Some((position_of(&token, index)?, token)));
        Ok(entries)
    }
}
