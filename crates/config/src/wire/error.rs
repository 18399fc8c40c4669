//! Why a message from the peer is refused.

use std::fmt::Display;

use equitri_protocol::health::UnreadMessage;
use equitri_protocol::{DocumentError, MAX_DOCUMENT_BYTES};

/// Why a message cannot be read. It quotes nothing from a document.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum WireError {
    /// 404.
    #[error("the link has no such path for this method")]
    NoSuchPath,
    /// 413.
    #[error("the body is larger than {limit} bytes")]
    TooLarge { limit: usize },
    /// 400.
    #[error("{field} {cause}")]
    Invalid { field: String, cause: String },
    /// The answer to a FETCH has no count where the link looks for it.
    #[error("{}", .0.problem)]
    OtherLayout(Box<UnreadMessage>),
}

impl WireError {
    pub(crate) fn field(field: impl Display, cause: impl Display) -> Self {
        Self::Invalid { field: field.to_string(), cause: cause.to_string() }
    }
}

impl From<DocumentError> for WireError {
    fn from(error: DocumentError) -> Self {
        match error {
            DocumentError::TooLarge => Self::TooLarge { limit: MAX_DOCUMENT_BYTES },
            error => Self::field("the body", error),
        }
    }
}
