//! The keys by which rows are found.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Rows with the same `pk` form a partition, within which they are sorted by the bytes of `sk`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Key {
    pub pk: String,
    pub sk: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Order {
    #[default]
    OldestFirst,
    NewestFirst,
}

/// The rows of one partition whose sort keys start with a prefix.
#[derive(Clone, Debug, Default)]
pub struct KeyRange {
    pub pk: String,
    /// Empty for the whole partition.
    pub prefix: String,
    /// The range begins past this sort key, in its order. It must start with the prefix.
    pub after: Option<String>,
    pub order: Order,
    pub limit: usize,
    /// The rows come with their keys, and all else as its default.
    pub keys_only: bool,
}

impl Key {
    pub fn new(pk: impl Into<String>, sk: impl Into<String>) -> Self {
        Self { pk: pk.into(), sk: sk.into() }
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.pk, self.sk)
    }
}
