//! One task as one party knows it, and every decision about it.
//!
//! A task has two parts. [`Task`] is small and changes with each message. [`Contents`] has the
//! documents and the pending writes, and only the decisions that take it as an argument need it.
//! A caller loads, decides with a [`Decider`], stores the result with its [`Effects`], and only then acts.

mod attention;
mod contents;
mod decider;
mod endings;
mod erasure;
mod files;
mod follower;
mod inbound;
mod intake;
mod lost_writes;
mod master;
mod operator;
mod outbound;
mod outlook;
mod record;
mod records;
mod reversal;
mod schedule;
#[cfg(test)]
mod tests;
mod write;

use serde::{Deserialize, Serialize};

pub use attention::Chosen;
pub use contents::{Contents, Pending};
pub use decider::{Decider, Effects, SchemaCheck};
pub use inbound::{Fetched, Reply};
pub use intake::Intake;
pub use operator::CommandError;
pub use outbound::Served;
pub use outlook::TaskWait;
pub use record::TaskRecord;
pub use schedule::{Claim, Next, TaskWork, UnstoredClaim};
pub use write::{Dependency, Draft, MAX_PENDING_OPERATIONS, Omitted, Write, WriteError};

use attention::Dismissed;
use follower::{Answer, Follower, Offer};
use master::Master;

use crate::{Count, Lease, Loss, Role, Timestamp, Trace};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Task {
    /// Fixed when the task is made: a stored task means something else to the other role.
    #[serde(flatten)]
    side: Side,
    /// The count of the base, which on a master is the current version.
    count: Option<Count>,
    summary: Summary,
    test: bool,
    /// The base has a final status, so the task can change no more.
    finished: bool,
    #[serde(rename = "attention")]
    losses: Vec<Loss>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    dismissed: Vec<Dismissed>,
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
    lease: Option<Holder>,
    next: Option<Next>,
    /// Something has to be decided that needs the contents.
    unsettled: bool,
    /// The higher loop limit that the task got when an operator released it.
    released_limit: u32,
    /// When its content was erased, unless a person has refreshed it since.
    #[serde(skip_serializing_if = "Option::is_none")]
    erased: Option<Timestamp>,
}

/// What only one of the two roles has to remember.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "role", rename_all = "snake_case")]
enum Side {
    Follower(Follower),
    Master(Master),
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

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum State {
    #[default]
    InSync,
    Sending,
    Receiving,
    Halted,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Inbound {
    /// The highest count that the peer has announced.
    count: Count,
    serial: u64,
    trace: Trace,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct WantedFetch {
    due: Timestamp,
    /// When it was asked for. A FETCH that was already under way may show an older copy, and does not count.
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
    /// How many of the attempts have failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    failures: Option<u32>,
    // The fields below carry over to a conversation that replaces this one.
    since: Timestamp,
    /// The peer may have had an INDICATION, and so be waiting to SYNC it.
    announced: bool,
    unanswered: u32,
}

/// The worker that has claimed the task.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Holder {
    serial: u64,
    work: TaskWork,
    until: Lease,
}

impl Task {
    pub fn new(role: Role, now: Timestamp) -> Self {
        let side = match role {
            Role::Follower => Side::Follower(Follower::default()),
            Role::Master => Side::Master(Master::default()),
        };
        Self { side, summary: Summary { state_since: now, changed_at: now, ..Summary::default() }, ..Self::default() }
    }

    pub fn role(&self) -> Role {
        match self.side {
            Side::Follower(_) => Role::Follower,
            Side::Master(_) => Role::Master,
        }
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

    /// The count that we are announcing, and since when we have had no SYNC.
    pub fn announcing(&self) -> Option<(Count, Timestamp)> {
        self.conversation.as_ref().map(|conversation| (conversation.count, conversation.since))
    }

    fn follower(&self) -> Option<&Follower> {
        match &self.side {
            Side::Follower(follower) => Some(follower),
            Side::Master(_) => None,
        }
    }

    fn follower_mut(&mut self) -> Option<&mut Follower> {
        match &mut self.side {
            Side::Follower(follower) => Some(follower),
            Side::Master(_) => None,
        }
    }

    fn master(&self) -> Option<&Master> {
        match &self.side {
            Side::Master(master) => Some(master),
            Side::Follower(_) => None,
        }
    }

    fn master_mut(&mut self) -> Option<&mut Master> {
        match &mut self.side {
            Side::Master(master) => Some(master),
            Side::Follower(_) => None,
        }
    }

    fn offer(&self) -> Option<&Offer> {
        self.follower()?.offer.as_ref()
    }

    fn offer_mut(&mut self) -> Option<&mut Offer> {
        self.follower_mut()?.offer.as_mut()
    }

    /// The master's SYNC for the offer, while the read-back is still to come.
    fn answer(&self) -> Option<&Answer> {
        self.offer()?.answer.as_ref()
    }
}

impl Default for Side {
    fn default() -> Self {
        Self::Follower(Follower::default())
    }
}

impl State {
    pub fn as_str(self) -> &'static str {
        self.into()
    }
}
