//! Each thing that happens to a task or a delivery: load it, let the protocol decide, commit, and only then act.
//!
//! | What happens | Module |
//! |---|---|
//! | A message comes from the peer, or goes to it | [`sync`] |
//! | A file of the peer's is taken, or one of ours is served | [`files`] |
//! | The backend writes | [`write`](mod@write) |
//! | A task and its record in a backend are brought in step | [`backend`] |
//! | A webhook of the backend's comes | [`source`] |
//! | An event goes to the backend | [`deliver`], or the [`feed`] |
//! | Many tasks are adopted, backfilled or indexed | [`jobs`] |
//! | A task is erased, or has expired | [`erase`] |
//! | The table has been restored from a backup | [`restore`] |
//! | A person is told of losses, and mends them | [`desk`] |
//! | Someone lists or searches tasks | [`find`] |
//! | A person signs in to the console, or out | [`sessions`] |
//! | A wake-up comes, or a minute passes | [`work`] |
//!
//! Every change goes through `transact`, and every call to a peer or a target through a `Gate`.

pub mod backend;
mod backend_client;
mod binding;
mod connector;
pub mod deliver;
pub mod desk;
pub mod erase;
pub mod feed;
pub mod files;
pub mod find;
mod gate;
pub mod jobs;
pub mod logs;
mod marks;
pub mod metrics;
pub mod names;
mod random;
pub mod restore;
pub mod sessions;
pub mod source;
pub mod sync;
mod task;
mod transact;
mod wake;
pub mod work;
pub mod write;

pub use connector::{Bus, Connector, Services, Waker};
pub use equitri_store::tasks::OperationRecord;
pub use equitri_store::{MAX_COUNTED, Order, Page, Paging, StoreError};
pub use random::Random;
pub use task::OpenTask;
pub use wake::HORIZON;
