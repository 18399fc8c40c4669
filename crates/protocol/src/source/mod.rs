//! What a message from a system that reports its changes writes to a task.
//!
//! Such a system may post its whole record each time. So a [`Mirror`] keeps what it last showed, and only what differs
//! from that is written. A system that we update too needs more than messages can tell: see [`backend`](crate::backend).

mod members;
mod message;
mod mirror;
#[cfg(test)]
mod tests;

pub use message::{MessageState, Progress, Rank};
pub use mirror::{Background, Mirror, Reading, Replacement};
