//! A task as JSON: its limits, places within it, and what differs between two versions.

pub(crate) mod change;
mod document;
pub(crate) mod equality;
mod pointer;
pub(crate) mod sets;

pub use document::{Document, DocumentError, MAX_DOCUMENT_BYTES, MAX_DOCUMENT_DEPTH, parse_json};
pub use equality::{canonical, same};
pub use pointer::{Pointer, PointerError};
