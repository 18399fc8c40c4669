//! The FETCH after a SYNC. A copy that is older than the SYNC is no evidence, so it is read again.

use std::time::Duration;

use super::rebase::Source;
use super::{Offer, Unshown};
use crate::task::inbound::Miss;
use crate::{AttentionCode, Contents, Count, Decider, Retry, RetryMode};

/// A replica is usually seconds behind, so these tries come sooner than those after a failure.
const READ_AGAIN: Retry =
    Retry { mode: RetryMode::Exponential, interval: Duration::from_secs(1), max: Duration::from_secs(60) };
/// Even the shortest patience allows this many tries.
const MIN_READ_BACKS: u32 = 3;

impl Decider<'_> {
    /// Whether a SYNC has come and no FETCH will follow it, which happens with `read_back` off.
    pub(in crate::task) fn sync_decides(&self) -> bool {
        self.task.answer().is_some() && self.task.fetch.is_none()
    }

    /// Takes the SYNC at its word, for want of the master's copy.
    pub(in crate::task) fn decide_by_sync(&mut self, contents: &mut Contents) {
        let accepted = self.task.offer().filter(|offer| offer.is_accepted());
        let theirs = match accepted {
            Some(offer) => Some(offer.count).zip(contents.offer.clone()),
            None => self.task.count.zip(contents.base.clone()),
        };
        self.set_unverified(self.is_unverified() || accepted.is_some());
        self.task.last_fetch = self.now;
        self.rebase(contents, theirs, Source::Sync);
    }

    /// Whether the master has accepted the offer, and has yet to show it.
    pub(in crate::task) fn awaits_accepted_copy(&self) -> bool {
        self.task.offer().is_some_and(Offer::is_accepted)
    }

    /// A master that has accepted a count has at least that count.
    pub(super) fn check_read_back(&self, count: Count) -> Result<(), Miss> {
        if self.task.offer().is_some_and(|offer| offer.is_accepted() && count < offer.count) {
            return Err(Miss::Outdated(format!("the peer shows version {count}")));
        }
        Ok(())
    }

    /// After a FETCH that did not serve as the read-back: how soon to read again, if the master did answer it.
    /// Once `read_back_patience` has run out, the SYNC decides and no read-back is left to do.
    pub(in crate::task) fn read_again(&mut self, contents: &mut Contents, miss: &Miss) -> Option<Duration> {
        let (now, offer) = (self.now, self.task.offer_mut()?);
        let (count, accepted, answer) = (offer.count, offer.is_accepted(), offer.answer.as_mut()?);
        let (Miss::Outdated(cause) | Miss::Invalid(cause)) = miss else {
            // An outage says nothing about the master's copy, so patience starts anew after it.
            answer.unshown = None;
            return None;
        };
        let unshown = answer.unshown.get_or_insert(Unshown { since: now, read_backs: 0 });
        unshown.read_backs = unshown.read_backs.saturating_add(1);
        // Time in which we did not read, as on a paused link, does not count.
        let waited = now.since(unshown.since).min((1..unshown.read_backs).map(|tries| READ_AGAIN.wait(tries)).sum());
        if unshown.read_backs < MIN_READ_BACKS || waited < self.policy.read_back_patience {
            return Some(READ_AGAIN.wait(unshown.read_backs));
        }
        if accepted {
            let message = format!("The peer accepted version {count}, but has not shown it: {cause}");
            self.raise(AttentionCode::Unverified, &message);
        }
        self.decide_by_sync(contents);
        None
    }
}
