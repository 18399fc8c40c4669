//! A task's files: those of the peer on their way in, and all of them on their way out.
//!
//! A file that the backend attaches is a [write](crate::write::Attach).

mod answer;
mod headers;
mod inventory;
mod take;
mod transfer;

pub use answer::FetchReply;
pub(crate) use answer::{STRAY_FILES, check_servable, has_stray_files, reply};
pub use headers::disposition;
pub use inventory::{Unconfirmed, inventory, retry, unconfirmed};
pub(crate) use take::{TaskKeeper, take_next};
pub use transfer::{Download, Upload, begin_upload, bucket_origin, download, download_for_peer, uploaded};

/// What Lambda takes or gives at most, in base64 and with its envelope, is 6 MiB.
const MAX_FILE_THROUGH_FUNCTION: u64 = 4_000_000;
