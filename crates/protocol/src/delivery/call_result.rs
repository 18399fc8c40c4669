//! What came of one call to a target.

use std::time::Duration;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// The target took the request, or a lookup found its result.
    Done,
    /// A lookup found nothing.
    NotFound,
    /// The request had no effect, and may pass later.
    Unavailable,
    /// The request may have had its effect.
    Unknown,
    /// The request had no effect, and will not pass until a person has mended the cause.
    Refused,
}

impl Verdict {
    pub fn of_send(status: u16) -> Self {
        match status {
            200..=299 => Self::Done,
            408 | 429 => Self::Unavailable,
            409 => Self::Unknown,
            300..=499 => Self::Refused,
            _ => Self::Unknown,
        }
    }

    /// `found` is what the answer's body says, or `None` if that is not clear.
    pub fn of_lookup(status: u16, found: Option<bool>) -> Self {
        match (status, found) {
            (200, Some(true)) => Self::Done,
            (200, Some(false)) | (404, _) => Self::NotFound,
            (408 | 409 | 429 | 500.., _) => Self::Unavailable,
            _ => Self::Refused,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CallResult {
    pub verdict: Verdict,
    /// The HTTP status, if there was an answer.
    pub status: Option<u16>,
    /// The start of the answer, or why there was none.
    pub detail: String,
    #[serde(skip)]
    pub reference: Option<String>,
    #[serde(skip)]
    pub retry_after: Option<Duration>,
}

impl CallResult {
    pub fn new(verdict: Verdict, detail: impl Into<String>) -> Self {
        Self { verdict, status: None, detail: detail.into(), reference: None, retry_after: None }
    }
}
