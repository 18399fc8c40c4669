//! The ways in which a task can need a person.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::IntoStaticStr, strum::VariantArray)]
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

/// Who has to act.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Party {
    Desk,
    Operator,
    Peer,
    Backend,
}

impl Party {
    pub fn as_str(self) -> &'static str {
        self.into()
    }

    pub fn sentence(self) -> &'static str {
        match self {
            Self::Desk => "It is for the desk to decide.",
            Self::Operator => "Whoever runs the connector has to act first.",
            Self::Peer => "The other party has to act first: ask them.",
            Self::Backend => "Whoever runs your own system has to act first.",
        }
    }
}

impl AttentionCode {
    pub const ALL: &[Self] = <Self as strum::VariantArray>::VARIANTS;

    pub fn as_str(self) -> &'static str {
        self.into()
    }

    /// Whether the task cannot go on until a person mends this. To dismiss it would hide a task that is stuck.
    pub fn holds_up_task(self) -> bool {
        matches!(self, Self::LoopLimit | Self::PeerBehind)
    }

    /// The cause in a planner's words. It quotes nothing of any task.
    pub fn summary(self) -> &'static str {
        match self {
            Self::InvalidTask => "The task does not keep to the agreed rules.",
            Self::Refused => "A change was refused.",
            Self::Overruled => "A change did not hold, because another one came first or the task had ended.",
            Self::LoopLimit => "The task has changed so often that it was stopped.",
            Self::TestMismatch => "A real task got a change that was marked as a test.",
            Self::Unanswered => "The other party has not confirmed our change.",
            Self::FetchFailing => "The other party's latest version cannot be read.",
            Self::DeliveryFailed => "Something did not reach your own system, or may not have.",
            Self::SourceFailed => "A change from your own system could not be put in the task.",
            Self::FileFailed => "A file from the other party did not arrive.",
            Self::Reopened => "The task was erased here, and the other party has opened it again.",
            Self::OutOfStep => "The task and its work order say different things.",
            Self::Unverified => "The other party has accepted our change, but does not show it.",
            Self::PeerBehind => "The other party's system has gone back to an older version.",
        }
    }

    pub fn party(self) -> Party {
        match self {
            Self::Refused | Self::Overruled | Self::Reopened | Self::OutOfStep | Self::DeliveryFailed => Party::Desk,
            Self::LoopLimit | Self::FetchFailing | Self::SourceFailed | Self::FileFailed => Party::Operator,
            Self::InvalidTask | Self::TestMismatch | Self::Unanswered | Self::Unverified | Self::PeerBehind => {
                Party::Peer
            }
        }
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
            Self::Refused => "Read the peer's reason, then write a corrected change. To accept theirs, dismiss this.",
            Self::Overruled => {
                "Compare the two values, and write again if ours should hold. To accept theirs, dismiss this."
            }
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
            Self::DeliveryFailed => "The delivery's own page has each attempt.",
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
