//! What came of one call to a target.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::backend::Reading;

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
    /// What the answer to a backend's create shows of the record.
    #[serde(skip)]
    pub record: Option<Box<Reading>>,
}

impl CallResult {
    pub fn new(verdict: Verdict, detail: impl Into<String>) -> Self {
        Self { verdict, status: None, detail: detail.into(), reference: None, retry_after: None, record: None }
    }

    /// Why it failed, for a place that no erasure reaches. The answer's body may quote a task, and is left out.
    pub fn unquoted_cause(&self) -> String {
        match self.status {
            Some(status @ 200..=299) => {
                format!("it answered {status}, with something other than what the settings describe")
            }
            Some(status) => format!("it answered {status}"),
            None => self.detail.clone(),
        }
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
