//! Photos and documents. Their bytes lie outside the task, whose attachments only point at them.
//!
//! - `reference` is that pointer, and `attachment` reads one member of the task's attachments.
//! - `rules` are a link's layout and limits, and `stray` finds the references that they no longer cover.
//! - `extract` takes the contents out of a fetched version, and `outline` leaves room for them in one that we serve.
//! - `inventory` follows each file of a task until its bytes are there, so that the backend is told of it once.

mod attachment;
mod extract;
mod inventory;
mod outline;
mod reference;
mod rules;
mod stray;
#[cfg(test)]
mod tests;

pub use attachment::{Attachment, Carrier, Whereabouts, decode_text, media_type};
pub use extract::{Extractor, Found};
pub use inventory::{AddedFile, FileClaim, FileEntry, FileFailure, FileState, Inventory};
pub use outline::{Outline, Part};
pub use reference::FileRef;
pub use rules::{FileRefusal, FileRules, NewFile};
pub use stray::stray_references;

/// The attachments of a task that are treated as files. Any further ones pass through untouched.
pub const MAX_FILES: usize = 200;
