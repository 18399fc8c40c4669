//! Changes that take effect together, each on its condition.

use equitri_protocol::Timestamp;

use crate::{Key, Row};

/// The most that one commit may have. Together they may hold 4 MB.
pub const MAX_CHANGES: usize = 100;

#[derive(Clone, Debug, Default)]
pub struct Writes {
    /// Rows that nothing refers to until the changes are made. They are there before any change shows, and may be
    /// there although the commit fails. They have no condition, and count towards no limit.
    pub ahead: Vec<Row>,
    /// Each is to another key.
    pub changes: Vec<Change>,
}

#[derive(Clone, Debug)]
pub enum Change {
    /// Its condition also holds if the stored row has this row's own revision, so that a write which was made and
    /// then reported as failed can be repeated.
    Put(Row, Expected),
    Delete(Key, Expected),
    /// Changes nothing, and makes the commit depend on the row.
    Check(Key, Expected),
}

/// What must be stored under a key for a commit to take effect.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Expected {
    Anything,
    /// No row, or one that has expired by this time.
    Nothing(Timestamp),
    Revision(String),
    /// No row whose `written` is after this time, to the second.
    WrittenBy(Timestamp),
}
