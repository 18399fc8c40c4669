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

impl From<Change> for Writes {
    fn from(change: Change) -> Self {
        Self { ahead: Vec::new(), changes: vec![change] }
    }
}

impl Change {
    pub fn key(&self) -> &Key {
        match self {
            Self::Put(Row { key, .. }, _) | Self::Delete(key, _) | Self::Check(key, _) => key,
        }
    }

    /// Whether its condition holds, given the row that is stored under its key.
    pub(crate) fn is_allowed(&self, stored: Option<&Row>) -> bool {
        let (Self::Put(_, expected) | Self::Delete(_, expected) | Self::Check(_, expected)) = self;
        let has_revision = |revision: &str| stored.is_some_and(|it| it.revision.as_deref() == Some(revision));
        let is_repeat = matches!(self, Self::Put(Row { revision: Some(own), .. }, _) if has_revision(own));
        let is_expected = match expected {
            Expected::Anything => true,
            Expected::Nothing(now) => stored.is_none_or(|it| it.expires.is_some_and(|at| at <= now.seconds())),
            Expected::Revision(revision) => has_revision(revision),
            Expected::WrittenBy(time) => stored.and_then(|it| it.written).is_none_or(|at| at <= time.seconds()),
        };
        is_expected || is_repeat
    }
}
