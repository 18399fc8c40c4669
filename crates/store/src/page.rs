//! Reading any list page by page.

use equitri_protocol::{Cursor, Timestamp};
use equitri_table::{IndexEntry, IndexRange, Order, Partition, Position};

use crate::error::StoreError;
use crate::record::{Record, Stored};
use crate::store::Store;
use crate::work::{DuePartition, WakeUp, Work};

/// Counting costs a read for each task or delivery, so it stops here.
pub const MAX_COUNTED: usize = 1000;

/// Which page of a list is wanted.
#[derive(Clone, Debug)]
pub struct Paging {
    pub order: Order,
    /// The `next` of the page before.
    pub after: Option<Cursor>,
    pub limit: usize,
}

/// It may be short, or even empty, and still have a next one.
pub struct Page<T> {
    pub items: Vec<T>,
    pub next: Option<Cursor>,
}

impl Paging {
    pub fn newest(limit: usize) -> Self {
        Self { order: Order::NewestFirst, ..Self::oldest(limit) }
    }

    pub fn oldest(limit: usize) -> Self {
        Self { order: Order::OldestFirst, after: None, limit }
    }

    /// Where the page before has ended, as the list itself reads its cursors.
    pub fn position<P>(&self, parse: impl FnOnce(&str) -> Option<P>) -> Result<Option<P>, StoreError> {
        self.after.as_ref().map(|cursor| parse(cursor.as_str()).ok_or(StoreError::ForeignCursor)).transpose()
    }

    pub(crate) fn in_index(&self) -> Result<IndexRange, StoreError> {
        Ok(IndexRange { order: self.order, after: self.position(Position::parse)?, ..IndexRange::default() })
    }
}

impl<T> Page<T> {
    /// `items` has more than `limit` if there is a next page.
    pub(crate) fn cut(mut items: Vec<T>, limit: usize, cursor_of: impl FnOnce(&T) -> Cursor) -> Self {
        let has_more = items.len() > limit;
        items.truncate(limit);
        Self { next: items.last().filter(|_| has_more).map(cursor_of), items }
    }

    pub fn map<U>(self, map: impl FnMut(T) -> U) -> Page<U> {
        Page { items: self.items.into_iter().map(map).collect(), next: self.next }
    }
}

impl Store {
    /// Records by their places in an index. One may have moved on since the index saw it.
    pub(crate) async fn page<R: Record>(
        &self,
        partitions: &[Partition],
        paging: &Paging,
    ) -> Result<Page<Stored<R>>, StoreError> {
        let entries = self.entries(partitions, &paging.in_index()?, paging.limit + 1).await?;
        let page = Page::cut(entries, paging.limit, |last| Cursor::new(last.position)).map(|entry| entry.key);
        Ok(Page { items: self.get_readable(&page.items).await?, next: page.next })
    }

    /// The times in some partitions of an index, the oldest first, as far as they are counted.
    pub(crate) async fn times(&self, partitions: &[Partition]) -> Result<Vec<Timestamp>, StoreError> {
        let entries = self.entries(partitions, &IndexRange::default(), MAX_COUNTED).await?;
        Ok(entries.iter().map(|entry| entry.position.at).collect())
    }

    pub(crate) async fn latest_time(&self, partitions: &[Partition]) -> Result<Option<Timestamp>, StoreError> {
        let newest = IndexRange { order: Order::NewestFirst, ..IndexRange::default() };
        Ok(self.entries(partitions, &newest, 1).await?.pop().map(|entry| entry.position.at))
    }

    /// The first `limit` pieces of a partition's work that fall due between two times.
    pub async fn due_in(
        &self,
        partition: &DuePartition,
        times: std::ops::RangeInclusive<Timestamp>,
        limit: usize,
    ) -> Result<Vec<WakeUp>, StoreError> {
        let range = IndexRange { from: Some(*times.start()), until: Some(*times.end()), ..IndexRange::default() };
        let entries = self.entries(&[partition.in_index()], &range, limit).await?;
        let wake_up = |entry: &IndexEntry| {
            let work = Work::from_key(&entry.key, partition.queue);
            if work.is_none() {
                tracing::error!(record = %entry.key, "a record is due, and its key names no work");
            }
            Some(partition.clone().wake_up(work?, entry.position.at))
        };
        Ok(entries.iter().filter_map(wake_up).collect())
    }
}
