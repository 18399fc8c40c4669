//! The three indexes. Each holds the keys of rows, by partition and then by time.

use std::cmp::Ordering;
use std::fmt;

use equitri_protocol::Timestamp;
use ring::digest::{SHA256, digest};

use crate::{Key, Order};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Index {
    /// Work, by when it is due.
    Due,
    /// What the API lists.
    List,
    /// What is unfinished, or needs a person.
    Open,
}

/// The rows of an index that are listed together.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Partition {
    pub index: Index,
    /// It holds no `#`.
    pub name: String,
    /// Every conversation may write to it, so a back end may have to spread it. All who name the partition must agree
    /// on this. A row that is read back need not have it, and can be written again as it is.
    pub is_busy: bool,
}

/// Where a row stands in an index.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    pub partition: Partition,
    pub at: Timestamp,
}

/// A time and then a hash of the row's key, so that no two rows share one. Its text sorts as it does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    pub at: Timestamp,
    pub(crate) tiebreak: u64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct IndexEntry {
    pub key: Key,
    pub position: Position,
}

/// A stretch of an index, and the direction in which to walk it.
#[derive(Clone, Copy, Debug, Default)]
pub struct IndexRange {
    pub order: Order,
    /// The earliest time, inclusive.
    pub from: Option<Timestamp>,
    /// The latest time, inclusive.
    pub until: Option<Timestamp>,
    /// The range begins past this position, in its order.
    pub after: Option<Position>,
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

    /// A partition that few writes reach.
    pub fn quiet(self, name: String) -> Partition {
        Partition { index: self, name, is_busy: false }
    }

    /// A partition that every conversation of a link may write to.
    pub fn busy(self, name: String) -> Partition {
        Partition { index: self, name, is_busy: true }
    }
}

impl Partition {
    pub fn at(self, at: Timestamp) -> Place {
        Place { partition: self, at }
    }
}

impl IndexRange {
    /// Its first and last position, or `None` if it is empty. They include `after`, which [`Self::keep_first`] drops.
    pub(crate) fn bounds(&self) -> Option<(Position, Position)> {
        let mut first = Position { at: self.from.unwrap_or_default(), tiebreak: 0 };
        let mut last = Position { at: self.until.unwrap_or(Timestamp::MAX), tiebreak: u64::MAX };
        match (self.after, self.order) {
            (Some(after), Order::OldestFirst) => first = first.max(after),
            (Some(after), Order::NewestFirst) => last = last.min(after),
            (None, _) => {}
        }
        (first <= last).then_some((first, last))
    }

    /// Merges entries from within the bounds, and keeps the first `limit` of them.
    pub(crate) fn keep_first(&self, limit: usize, entries: &mut Vec<IndexEntry>) {
        entries.retain(|entry| Some(entry.position) != self.after);
        entries.sort_by(|a, b| self.compare(a.position, b.position));
        entries.truncate(limit);
    }

    /// `Less` if a walk comes to `a` first.
    pub(crate) fn compare(&self, a: Position, b: Position) -> Ordering {
        if self.order == Order::OldestFirst { a.cmp(&b) } else { b.cmp(&a) }
    }
}

impl Position {
    /// That of the row with this key, where its place has this time.
    pub fn of(key: &Key, at: Timestamp) -> Self {
        let hash = digest(&SHA256, key.to_string().as_bytes());
        Self { at, tiebreak: hash.as_ref().first_chunk().map_or(0, |bytes| u64::from_be_bytes(*bytes)) }
    }

    /// Reads exactly what `Display` writes.
    pub fn parse(text: &str) -> Option<Self> {
        let (millis, tiebreak) = text.split_once('-')?;
        let at = Timestamp::from_millis(millis.parse().ok()?);
        Some(Self { at, tiebreak: u64::from_str_radix(tiebreak, 16).ok()? }).filter(|it| it.to_string() == text)
    }
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:015}-{:016x}", self.at.millis(), self.tiebreak)
    }
}
