//! The three indexes. They hold keys only, and lag behind the table: read a record before acting on it.

use std::str::FromStr;

use aws_sdk_dynamodb::types::AttributeValue;
use equitri_protocol::Timestamp;
use futures::FutureExt;
use futures::future::try_join_all;
use ring::digest::{SHA256, digest};

use super::item::{Item, key_of, text_of};
use super::{IndexPlace, Key, Record, Store, StoreError, Stored};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Index {
    Due,
    List,
    Open,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Order {
    #[default]
    OldestFirst,
    NewestFirst,
}

/// A stretch of an index, and the direction in which to walk it.
#[derive(Clone, Debug, Default)]
pub struct IndexRange {
    pub order: Order,
    /// The earliest time, inclusive.
    pub from: Option<Timestamp>,
    /// The latest time, inclusive.
    pub until: Option<Timestamp>,
    /// Where the last page ended.
    pub cursor: Option<Cursor>,
}

/// A position in an index: a time, then a hash of the record's key, so that no two records share one.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cursor {
    pub at: Timestamp,
    tiebreak: u64,
}

#[derive(Debug, thiserror::Error)]
#[error("is not a cursor that this list gave")]
pub struct CursorError;

#[derive(Clone, Debug)]
pub struct IndexEntry {
    pub key: Key,
    pub position: Cursor,
}

pub struct Page<T> {
    pub items: Vec<Stored<T>>,
    pub next: Option<Cursor>,
}

impl Store {
    /// Up to `limit` entries of some partitions, merged by time.
    pub async fn entries(
        &self,
        index: Index,
        partitions: &[String],
        range: &IndexRange,
        limit: usize,
    ) -> Result<Vec<IndexEntry>, StoreError> {
        let walks = partitions.iter().map(|partition| self.walk(index, partition, range, limit));
        let mut entries: Vec<_> = try_join_all(walks).await?.into_iter().flatten().collect();
        entries.sort_by(|a, b| a.position.cmp(&b.position));
        if range.order == Order::NewestFirst {
            entries.reverse();
        }
        entries.truncate(limit);
        Ok(entries)
    }

    /// The records behind [`Self::entries`]. One may have moved on since the index saw it.
    pub async fn page<T: Record>(
        &self,
        index: Index,
        partitions: &[String],
        range: &IndexRange,
        limit: usize,
    ) -> Result<Page<T>, StoreError> {
        let mut entries = self.entries(index, partitions, range, limit + 1).await?;
        let more = entries.len() > limit;
        entries.truncate(limit);
        let next = entries.last().filter(|_| more).map(|entry| entry.position.clone());
        let keys: Vec<_> = entries.into_iter().map(|entry| entry.key).collect();
        Ok(Page { items: self.get_many(&keys).await?, next })
    }

    async fn walk(
        &self,
        index: Index,
        partition: &str,
        range: &IndexRange,
        limit: usize,
    ) -> Result<Vec<IndexEntry>, StoreError> {
        let Some((first, last)) = range.bounds() else { return Ok(Vec::new()) };
        let (pk, sk) = index.attributes();
        let mut entries = Vec::new();
        let mut start = None;
        while entries.len() < limit {
            let request = self.client.query().table_name(&self.table).index_name(index.name());
            let page = request
                .key_condition_expression(format!("{pk} = :partition AND {sk} BETWEEN :first AND :last"))
                .expression_attribute_values(":partition", AttributeValue::S(partition.to_owned()))
                .expression_attribute_values(":first", AttributeValue::S(first.to_string()))
                .expression_attribute_values(":last", AttributeValue::S(last.to_string()))
                .scan_index_forward(range.order == Order::OldestFirst)
                .set_exclusive_start_key(start)
                // The bounds include the cursor's own entry.
                .limit(i32::try_from(limit - entries.len() + 1).unwrap_or(i32::MAX))
                .send()
                .boxed()
                .await?;
            let found = page.items().iter().filter_map(|attributes| {
                Some(IndexEntry { key: key_of(attributes), position: text_of(attributes, &sk)?.parse().ok()? })
            });
            entries.extend(found.filter(|entry| range.cursor.as_ref() != Some(&entry.position)));
            start = page.last_evaluated_key;
            if start.is_none() {
                break;
            }
        }
        Ok(entries)
    }
}

impl Index {
    pub const ALL: [Self; 3] = [Self::Due, Self::List, Self::Open];

    pub fn name(self) -> &'static str {
        match self {
            Self::Due => "due",
            Self::List => "list",
            Self::Open => "open",
        }
    }

    /// The names of its partition key and its sort key.
    pub fn attributes(self) -> (String, String) {
        (format!("{}_pk", self.name()), format!("{}_sk", self.name()))
    }

    pub(super) fn enter(self, item: &mut Item, place: Option<IndexPlace>) {
        let Some(place) = place else { return };
        let hash = digest(&SHA256, item.key.to_string().as_bytes());
        let tiebreak = hash.as_ref().first_chunk().map_or(0, |bytes| u64::from_be_bytes(*bytes));
        let (pk, sk) = self.attributes();
        item.set_text(&pk, place.partition);
        item.set_text(&sk, Cursor { at: place.at, tiebreak }.to_string());
    }
}

impl IndexRange {
    /// `None` if it is empty, which DynamoDB would refuse.
    fn bounds(&self) -> Option<(Cursor, Cursor)> {
        let mut first = Cursor { at: self.from.unwrap_or_default(), tiebreak: 0 };
        let mut last = Cursor { at: self.until.unwrap_or(Timestamp::MAX), tiebreak: u64::MAX };
        match (self.cursor.clone(), self.order) {
            (Some(cursor), Order::OldestFirst) => first = first.max(cursor),
            (Some(cursor), Order::NewestFirst) => last = last.min(cursor),
            (None, _) => {}
        }
        (first <= last).then_some((first, last))
    }
}

impl std::fmt::Display for Cursor {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:015}-{:016x}", self.at.millis(), self.tiebreak)
    }
}

impl FromStr for Cursor {
    type Err = CursorError;

    fn from_str(text: &str) -> Result<Self, CursorError> {
        let (millis, tiebreak) = text.split_once('-').ok_or(CursorError)?;
        let at = Timestamp::from_millis(millis.parse().map_err(|_| CursorError)?);
        let cursor = Self { at, tiebreak: u64::from_str_radix(tiebreak, 16).map_err(|_| CursorError)? };
        (cursor.to_string() == text).then_some(cursor).ok_or(CursorError)
    }
}
