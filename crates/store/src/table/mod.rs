//! The one DynamoDB table: records that change by conditional writes, and documents that never do.
//!
//! Each call to the SDK is boxed: its future is so large and deep that a handler's would pass the compiler's limit.

mod blob;
mod commit;
mod definition;
mod documents;
mod index;
mod item;
mod read;
mod record;
mod write;

pub use commit::{Commit, Race};
pub use documents::DocumentRef;
pub use index::{Cursor, CursorError, Index, IndexEntry, IndexRange, Order, Page};
pub use item::FORMAT;
pub use record::{Due, IndexPlace, Key, Record, Revision, Stored};

use std::sync::Arc;

use aws_sdk_dynamodb::error::{DisplayErrorContext, SdkError};
use equitri_wire::Clock;

use crate::wakeup::Waker;

#[derive(Clone)]
pub struct Store {
    client: aws_sdk_dynamodb::Client,
    table: String,
    clock: Clock,
    waker: Arc<dyn Waker>,
}

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    /// Something that was read has changed since. Load and decide again.
    #[error("another writer came first")]
    Conflict,
    #[error("too many writers are changing the same record")]
    Contended,
    #[error("DynamoDB failed: {}", DisplayErrorContext(.0))]
    Service(#[source] Box<aws_sdk_dynamodb::Error>),
    #[error("the item {key} cannot be read: {cause}")]
    Unreadable { key: Key, cause: String },
    #[error("an item cannot be written: {0}")]
    Unwritable(String),
}

impl Store {
    pub fn new(client: aws_sdk_dynamodb::Client, table: String, clock: Clock, waker: Arc<dyn Waker>) -> Self {
        Self { client, table, clock, waker }
    }
}

impl StoreError {
    pub(crate) fn unreadable(key: &Key, cause: impl ToString) -> Self {
        Self::Unreadable { key: key.clone(), cause: cause.to_string() }
    }

    fn unwritable(cause: impl ToString) -> Self {
        Self::Unwritable(cause.to_string())
    }
}

impl<E, R> From<SdkError<E, R>> for StoreError
where
    aws_sdk_dynamodb::Error: From<SdkError<E, R>>,
{
    fn from(error: SdkError<E, R>) -> Self {
        Self::Service(Box::new(error.into()))
    }
}
