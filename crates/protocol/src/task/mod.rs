//! One task as one party knows it, and every decision about it.
//!
//! A task has two parts. [`Task`] is small and changes with each message. [`Contents`] has the
//! documents and the pending writes, and only the decisions that take it as an argument need it.
//! A caller loads, decides with a [`Decider`], stores the result with its [`Effects`], and only then acts.

mod contents;
mod decider;
mod endings;
mod follower;
mod inbound;
mod master;
mod offer;
mod operator;
mod outbound;
mod rebase;
mod schedule;
#[cfg(test)]
mod tests;
mod write;

use serde::{Deserialize, Serialize};

pub use contents::{Contents, Pending};
pub use decider::{Decider, Effects};
pub use inbound::{Fetched, Reply};
pub use operator::CommandError;
pub use outbound::Served;
pub use schedule::{Claim, Next, Work};
pub use write::{Dependency, Draft, MAX_PENDING_OPERATIONS, Omitted, Write, WriteError};

use crate::{Attention, Count, Refusal, Role, Timestamp, Trace};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Task {
    /// Fixed when the task is made: a stored task means something else to the other role.
    role: Role,
    /// The count of the base, which on a master is the current version.
    count: Option<Count>,
    summary: Summary,
    test: bool,
    attention: Vec<Attention>,
    /// Numbers what happens to the task, so that "before" and "after" need no clock.
    serial: u64,

    /// The INDICATION that we have yet to answer with a SYNC.
    inbound: Option<Inbound>,
    fetch: Option<WantedFetch>,
    last_fetch: Timestamp,
    /// Our INDICATIONs that have no SYNC yet.
    conversation: Option<Conversation>,
    /// No INDICATION before this.
    quiet_until: Timestamp,
    /// No call to the peer before this.
    postponed_until: Timestamp,
    lease: Option<Lease>,
    next: Option<Next>,
    /// Something has to be decided that needs the contents.
    unsettled: bool,
    /// The loop limit that an operator has given it.
    released_limit: u32,

    /// The master has the last word: the base's status is final.
    finished: bool,
    offer: Option<Offer>,
    /// The base is an accepted offer of ours, which no FETCH has shown us.
    unverified: bool,
    /// The highest count that the peer has refused.
    refused: Option<Count>,

    /// On a master: the highest count that the follower is known to have.
    confirmed: Option<Count>,
    /// On a master: the version in which the status last changed.
    status_since: Option<Count>,
    /// On a master: the current version is not simply the follower's.
    authored: bool,
}

/// What lists and screens show of a task.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Summary {
    pub state: State,
    /// When it last left or reached `in_sync`.
    pub state_since: Timestamp,
    /// Rises whenever the document that the backend sees changes.
    pub revision: u64,
    pub changed_at: Timestamp,
    pub status: Option<String>,
    pub task_type: Option<String>,
    pub pending_operations: usize,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    #[default]
    InSync,
    Sending,
    Receiving,
    Halted,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Inbound {
    /// The highest that was announced.
    count: Count,
    serial: u64,
    trace: Trace,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct WantedFetch {
    due: Timestamp,
    /// Only a FETCH that begins after this serves the purpose.
    serial: u64,
    failures: u32,
    /// An operator wants the peer's copy, whatever its count.
    adopt: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Conversation {
    count: Count,
    serial: u64,
    trace: Trace,
    due: Timestamp,
    attempts: u32,
    /// FETCH before the next INDICATION, since the master may have moved on.
    look_first: bool,
    // The rest carries over to a conversation that replaces this one.
    since: Timestamp,
    /// The peer may have had an INDICATION, and so be waiting to SYNC it.
    announced: bool,
    unanswered: u32,
}

/// The base plus the first pending operations, frozen under one count.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Offer {
    count: Count,
    operations: usize,
    trace: Trace,
    fetched: bool,
    /// The peer announced this count or a higher one before it fetched the offer, so it can only merge it.
    crossed: bool,
    answer: Option<Answer>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Answer {
    serial: u64,
    refusal: Option<Refusal>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Lease {
    serial: u64,
    work: Work,
    until: Timestamp,
}

impl Task {
    pub fn new(role: Role, now: Timestamp) -> Self {
        Self { role, summary: Summary { state_since: now, changed_at: now, ..Summary::default() }, ..Self::default() }
    }

    pub fn role(&self) -> Role {
        self.role
    }

    /// The count of the master's latest version that we know of.
    pub fn count(&self) -> Option<Count> {
        self.count
    }

    pub fn summary(&self) -> &Summary {
        &self.summary
    }

    pub fn is_test(&self) -> bool {
        self.test
    }

    /// Whether the master's status is final.
    pub fn is_finished(&self) -> bool {
        self.finished
    }

    pub fn attention(&self) -> &[Attention] {
        &self.attention
    }

    /// The count that we are announcing, and since when we have had no SYNC.
    pub fn announcing(&self) -> Option<(Count, Timestamp)> {
        self.conversation.as_ref().map(|conversation| (conversation.count, conversation.since))
    }

    fn answer(&self) -> Option<&Answer> {
        self.offer.as_ref()?.answer.as_ref()
    }
}

impl State {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::InSync => "in_sync",
            Self::Sending => "sending",
            Self::Receiving => "receiving",
            Self::Halted => "halted",
        }
    }
}
