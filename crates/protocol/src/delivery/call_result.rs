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

    /// Why the call failed, if it did.
    pub fn cause(&self) -> Option<String> {
        match (self.verdict, self.status) {
            (Verdict::Done | Verdict::NotFound, _) => None,
            (_, None) => Some(self.detail.clone()),
            (_, Some(status)) if self.detail.is_empty() => Some(format!("it answered {status}")),
            (_, Some(status)) => Some(format!("it answered {status}: {}", self.detail)),
        }
    }
}
