//! Every decision of the Equitri protocol, without I/O, a clock or randomness.

mod attention;
mod change;
mod checks;
pub mod delivery;
mod document;
mod equality;
mod event;
mod history;
mod ids;
mod operation;
mod pointer;
mod policy;
mod retry;
mod retry_after;
mod sets;
mod task;
mod time;

pub use attention::{Attention, AttentionCode};
pub use checks::Breach;
pub use document::{Document, DocumentError, MAX_DOCUMENT_BYTES, MAX_DOCUMENT_DEPTH, parse_json};
pub use equality::{canonical, same};
pub use event::{Ending, Event, PeerChange};
pub use history::{Entry, EntryKind, Trace};
pub use ids::{Count, Id, IdError, OperationId, TaskKey};
pub use operation::{Difference, OperationState, Outcome, Refusal};
pub use pointer::{Pointer, PointerError};
pub use policy::{MAX_INDICATION_WAIT, MIN_INDICATION_GAP, Policy, Role, SetShape, Shape};
pub use retry::{Retry, RetryMode};
pub use retry_after::retry_after;
pub use task::{
    Claim, CommandError, Contents, Dependency, Draft, Effects, Fetched, MAX_PENDING_OPERATIONS, Next, Omitted,
};
pub use task::{Decider, Pending, Reply, Served, State, Summary, Task, Work, Write, WriteError};
pub use time::Timestamp;
