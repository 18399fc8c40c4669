//! Every decision of the Equitri protocol, without I/O, a clock or randomness.

pub mod delivery;
mod document;
mod ids;
mod pointer;
mod policy;
mod retry;
mod retry_after;
mod time;

pub use document::{Document, DocumentError, MAX_DOCUMENT_BYTES, MAX_DOCUMENT_DEPTH, parse_json};
pub use ids::{Count, Id, IdError, OperationId, TaskKey};
pub use pointer::{Pointer, PointerError};
pub use policy::{MAX_INDICATION_WAIT, MIN_INDICATION_GAP, Policy, Role, SetShape, Shape};
pub use retry::{Retry, RetryMode};
pub use retry_after::retry_after;
pub use time::Timestamp;
