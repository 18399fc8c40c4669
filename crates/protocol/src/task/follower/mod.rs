//! The follower's side. It offers the backend's writes, and learns from the master's copy what became of them.
//!
//! - `offer` freezes the pending writes under one count, and `look` says when a FETCH has to come first.
//! - `copy` takes in the master's SYNC and its fetched copy, and `read_back` waits for a copy that is evidence.
//! - `rebase` makes that copy the base, and ends each operation or keeps it for the next offer.
//! - `evidence` gathers what the copy says about each change, and `fate` is the table that decides by it.
//!   `additions` does both for comments and attachments.

mod additions;
mod copy;
mod evidence;
mod fate;
mod look;
mod offer;
mod read_back;
mod rebase;

use serde::{Deserialize, Serialize};

use super::{Contents, Decider};
use crate::{Count, Refusal, Timestamp, Trace};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Follower {
    pub offer: Option<Offer>,
    /// The base is an accepted offer of ours, which no FETCH has shown us.
    pub unverified: bool,
    /// The highest count that the master has refused.
    pub refused: Option<Count>,
    /// Some additions are in [doubt](crate::operation::Doubt), which a FETCH from this time on settles.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub doubt_until: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub behind: Option<Behind>,
}

/// The base plus the first pending operations, frozen under one count.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Offer {
    pub count: Count,
    /// How many of the first pending operations it carries.
    pub operations: usize,
    pub trace: Trace,
    pub fetched: bool,
    /// The peer announced this count or a higher one before it fetched the offer, so it can only merge it.
    #[serde(rename = "crossed")]
    pub is_too_late: bool,
    pub answer: Option<Answer>,
}

/// The master's SYNC for an offer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Answer {
    pub serial: u64,
    pub refusal: Option<Refusal>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unshown: Option<Unshown>,
}

/// The read-backs in a row that the master has answered without showing what became of the offer.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Unshown {
    pub since: Timestamp,
    pub read_backs: u32,
}

/// The master shows a count below the base's.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Behind {
    pub count: Count,
    /// An operator insists on our copy, in place of the master's version with this count.
    pub overridden: bool,
}

impl Offer {
    fn is_refused(&self) -> bool {
        self.answer.as_ref().is_some_and(|answer| answer.refusal.is_some())
    }

    fn is_accepted(&self) -> bool {
        self.answer.as_ref().is_some_and(|answer| answer.refusal.is_none())
    }
}

impl Decider<'_> {
    pub(super) fn settle_as_follower(&mut self, contents: &mut Contents) {
        if self.sync_decides() {
            self.decide_by_sync(contents);
        }
        if self.has_masters_copy {
            self.withdraw_unfit_offer(contents);
        }
        self.note_doubts(contents);
        self.task.summary.pending_operations = contents.pending.operations.len();
        if self.may_offer() {
            self.make_offer(contents);
        } else if self.wants_offer() && self.is_unverified() && self.policy.read_back && self.task.fetch.is_none() {
            self.want_fetch();
        }
    }

    fn is_unverified(&self) -> bool {
        self.task.follower().is_some_and(|follower| follower.unverified)
    }

    pub(super) fn set_unverified(&mut self, unverified: bool) {
        if let Some(follower) = self.task.follower_mut() {
            follower.unverified = unverified;
        }
    }
}
