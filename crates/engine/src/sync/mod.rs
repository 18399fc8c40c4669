//! The conversations with a peer: its three messages, our three, and what an operator does about them.

mod claim;
pub mod commands;
mod fetch;
mod indicate;
pub mod link;
pub mod receive;
pub mod unread;

pub(crate) use fetch::fetch;
pub(crate) use indicate::indicate;
