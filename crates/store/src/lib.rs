//! The records in the table: their keys, their places in the indexes, and the queries that find them.
//!
//! It decides nothing and never waits. The engine reads with a [`Store`], and gathers its writes in a [`Commit`].
//! A query takes the name that a link, a target or a source has now, and also looks under each that it has had.

pub mod alerts;
pub mod backends;
mod blob;
mod commit;
pub mod deliveries;
mod documents;
mod error;
pub mod failing;
mod feed;
pub mod files;
pub mod formats;
pub mod health;
pub mod idempotency;
pub mod jobs;
pub mod keys;
mod page;
mod record;
mod registers;
pub mod sessions;
pub mod sources;
mod store;
pub mod tasks;
pub mod unread;
pub mod work;

pub use commit::Commit;
pub use equitri_table::{Key, Order};
pub use error::StoreError;
pub use page::{MAX_COUNTED, Page, Paging};
pub use record::{Record, Stored};
pub use store::Store;
