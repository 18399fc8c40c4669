//! All that comes from the backend's webhooks. A *subject* is a digest of what a message names its task by.

mod message;
mod task;

pub use message::{FirstSeen, MessageId, MessageRecord, PlaceInLine, SourceBacklog, line_of};
pub use task::{FailedMessages, MirrorRecord};
