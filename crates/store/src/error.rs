//! Why a read or a write has failed.

use equitri_table::{Key, TableError};

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    /// Something that was read has changed since. Load and decide again.
    #[error("another writer came first")]
    Conflict,
    #[error("too many writers are changing the same record")]
    Contended,
    #[error("the table failed: {0}")]
    Table(String),
    #[error("the item {key} cannot be read: {cause}")]
    Unreadable { key: Key, cause: String },
    #[error("an item cannot be written: {0}")]
    Unwritable(String),
    #[error("the store of files failed: {0}")]
    Files(String),
    #[error("the cursor is not one that this list gave")]
    ForeignCursor,
}

impl StoreError {
    pub(crate) fn unreadable(key: &Key, cause: impl ToString) -> Self {
        Self::Unreadable { key: key.clone(), cause: cause.to_string() }
    }

    pub fn unwritable(cause: impl ToString) -> Self {
        Self::Unwritable(cause.to_string())
    }
}

impl From<TableError> for StoreError {
    fn from(error: TableError) -> Self {
        match error {
            TableError::Conflict => Self::Conflict,
            TableError::Failed(cause) => Self::Table(cause),
        }
    }
}
