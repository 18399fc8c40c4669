//! Every decision of the Equitri protocol, without I/O, a clock or randomness.

pub mod alerts;
mod attention;
pub mod backend;
mod checks;
mod cursor;
pub mod delivery;
mod document_ref;
pub mod erasure;
mod event;
pub mod feed;
pub mod files;
pub mod health;
mod history;
mod ids;
pub mod indexed;
pub mod job;
mod json;
mod lease;
mod operation;
mod policy;
pub mod restore;
mod retention;
mod retry;
mod retry_after;
pub mod source;
mod task;
mod time;

pub use attention::{Attention, AttentionCode, Loss, Mend, Party, ShownDifference, Subject};
pub use checks::Breach;
pub use cursor::Cursor;
pub use document_ref::DocumentRef;
pub use event::{Ending, Event, LateDifferences, PeerChange};
pub use history::{Entry, EntryKind, Trace};
pub use ids::{Count, Id, IdError, OperationId, TaskKey, digest, fingerprint};
pub use json::{Compare, canonical, compact_copy, parse_json, same};
pub use json::{Document, DocumentError, MAX_DOCUMENT_BYTES, MAX_DOCUMENT_DEPTH, Pointer, PointerError};
pub use lease::Lease;
pub use operation::{Difference, OperationState, Outcome, Refusal, WrittenChange};
pub use policy::{MAX_INDICATION_WAIT, MIN_INDICATION_GAP, Policy, Role, SetShape, Shape};
pub use retention::{NeededVersions, Retention};
pub use retry::{Failures, Retry, RetryMode};
pub use retry_after::retry_after;
pub use task::{
    Chosen, Claim, CommandError, Contents, Dependency, Draft, Effects, Fetched, Intake, MAX_PENDING_OPERATIONS, Next,
    Omitted, UnstoredClaim,
};
pub use task::{
    Decider, Pending, Reply, SchemaCheck, Served, State, Summary, Task, TaskRecord, TaskWait, TaskWork, Write,
    WriteError,
};
pub use time::Timestamp;
