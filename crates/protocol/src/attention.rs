//! The ways in which a task can need a person.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Timestamp;
use crate::history::clip;

/// A task's record must stay small.
const MAX_SHOWN_CHARS: usize = 300;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Attention {
    pub code: AttentionCode,
    /// What happened in this case.
    pub message: String,
    pub since: Timestamp,
    /// The task's serial number when the message last changed. By it, a person dismisses only what they have seen.
    #[serde(default)]
    pub serial: u64,
    /// What might help in this case, beside the code's remedy.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub advice: Option<String>,
    /// For `overruled` and `out_of_step`: the first few places, each with both values.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub differences: Vec<ShownDifference>,
}

/// What the task has at one place, beside what the backend has there or has asked for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ShownDifference {
    /// For `out_of_step`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub backend: Option<String>,
    /// Empty for trouble with a record as a whole.
    pub path: String,
    pub task: Value,
    pub record: Value,
    pub cause: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum AttentionCode {
    InvalidTask,
    Refused,
    Overruled,
    LoopLimit,
    TestMismatch,
    Unanswered,
    FetchFailing,
    DeliveryFailed,
    Unverified,
    PeerBehind,
    SourceFailed,
    FileFailed,
    Reopened,
    OutOfStep,
}

impl Attention {
    pub fn remedy(&self) -> String {
        self.advice.iter().fold(self.code.remedy().to_owned(), |remedy, advice| format!("{remedy} {advice}"))
    }
}

impl ShownDifference {
    /// Of a long value it keeps the beginning.
    pub fn new(path: &str, task: &Value, record: &Value, cause: &str) -> Self {
        let abridged = |value: &Value| {
            let text = crate::backend::spelled(value);
            if text.len() > MAX_SHOWN_CHARS { clip(&text, MAX_SHOWN_CHARS).into() } else { value.clone() }
        };
        let (path, cause) = (clip(path, MAX_SHOWN_CHARS), clip(cause, MAX_SHOWN_CHARS));
        Self { backend: None, path, task: abridged(task), record: abridged(record), cause }
    }
}

impl AttentionCode {
    pub fn as_str(self) -> &'static str {
        self.into()
    }

    /// Whether the task cannot go on until a person mends this. To dismiss it would hide a task that is stuck.
    pub fn holds_up_task(self) -> bool {
        matches!(self, Self::LoopLimit | Self::PeerBehind)
    }

    pub fn cause(self) -> &'static str {
        match self {
            Self::InvalidTask => "The peer's copy of the task fails a check.",
            Self::Refused => "The peer refused a write.",
            Self::Overruled => "A write did not take, because the master's version won.",
            Self::LoopLimit => "The task has so many versions that it may be in a loop, so we announce no more.",
            Self::TestMismatch => "A real task got an update that was marked as a test.",
            Self::Unanswered => "Three INDICATIONs have had no SYNC.",
            Self::FetchFailing => "Three FETCHes in a row have failed.",
            Self::DeliveryFailed => "Something did not reach the backend, or nobody knows whether it did.",
            Self::SourceFailed => "A message from the backend could not be applied.",
            Self::FileFailed => {
                "A file of the peer's is too large, broken or unreachable. The task goes on without it."
            }
            Self::Reopened => {
                "The task has been erased here, but is open at the peer. The backend is told nothing of it."
            }
            Self::OutOfStep => "The task and its record in a backend differ, and we cannot tell which is right.",
            Self::Unverified => "The master accepted an offer but did not show it, so the SYNC alone confirmed it.",
            Self::PeerBehind => "The master's count has gone back, as after a restore. Nothing is offered meanwhile.",
        }
    }

    pub fn remedy(self) -> &'static str {
        match self {
            Self::InvalidTask => {
                "Ask the peer to mend the task, or mend the link's schema or checks. Refresh adopts a copy that only \
                 fails a business check."
            }
            Self::Refused => "Read the peer's reason, then write a corrected change, or dismiss this.",
            Self::Overruled => "Compare the two values, then write again if yours should hold, or dismiss this.",
            Self::LoopLimit => "Find what keeps changing the task and stop it, then release the task.",
            Self::TestMismatch => "Agree with the peer on whether the update was meant, then dismiss this.",
            Self::Unanswered => {
                "Check the link's health, and ask the peer whether it can read the task. Resend once it can, or \
                 cancel the write that it cannot read."
            }
            Self::FetchFailing => {
                "Check the link's address and credentials, then refresh. Dismiss this to give up on what the peer \
                 announced."
            }
            Self::DeliveryFailed => "Read the delivery's attempts, mend the receiver, then retry or resolve it.",
            Self::SourceFailed => "Mend the configuration or the backend's record, then retry or ignore the message.",
            Self::FileFailed => {
                "Raise the link's max_file, allow the file's host, or have the peer mend the file. Then retry the \
                 file, or dismiss this."
            }
            Self::Reopened => {
                "Refresh the task if there is work to do: that stores its content again. Otherwise dismiss this."
            }
            Self::OutOfStep => {
                "Compare the two values, and keep the task's or the record's. Or make them match in either system."
            }
            Self::Unverified => {
                "Check in the peer's system that the write is there, and write again if it is not. Refresh fetches \
                 the task again. If the peer is often this slow, raise the link's read_back_patience."
            }
            Self::PeerBehind => {
                "Ask the peer what happened. Refresh takes its copy and gives up what it has lost. Resend insists on \
                 ours and overwrites what it has changed since. If the peer catches up, this ends by itself."
            }
        }
    }
}
