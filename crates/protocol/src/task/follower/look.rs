//! When an offer has to wait for a look at the master's copy: with `fetch_before_offer`, and while additions are in
//! doubt (rule 7d of docs/internals/rules.md).

use crate::{Claim, Contents, Decider, Timestamp};

impl Decider<'_> {
    /// When the FETCH is due for which the next offer waits. `None` if it waits for none, or for a SYNC first.
    pub(in crate::task) fn look_due(&self) -> Option<Timestamp> {
        match self.doubt_until() {
            Some(until) => (!self.awaits_sync_of_ended_offer()).then_some(until),
            // The look comes as late as it can: when the INDICATION may follow at once.
            None => (self.looks_before_offer() && self.wants_offer() && !self.at_loop_limit(Some(self.offer_count())))
                .then_some(self.task.quiet_until.max(self.task.last_fetch)),
        }
    }

    pub(super) fn offer_waits_for_look(&self) -> bool {
        let has_just_looked = self.has_masters_copy && self.task.quiet_until <= self.now;
        self.doubt_until().is_some() || (self.looks_before_offer() && !has_just_looked)
    }

    /// Whether an INDICATION of the base, as `resend` makes one, waits for its look. A master that has gone back would
    /// take the base just as it would take an offer.
    pub(in crate::task) fn resend_waits_for_look(&self) -> bool {
        let is_new = self.task.conversation.as_ref().is_some_and(|open| !open.announced);
        self.looks_before_offer() && is_new && self.task.offer().is_none() && self.task.fetch.is_some()
    }

    /// Starts or ends the wait for additions that the master has fetched and does not show.
    pub(super) fn note_doubts(&mut self, contents: &Contents) {
        let in_doubt = contents.pending.operations.iter().any(|operation| operation.doubt.is_some());
        let until = self.doubt_until().unwrap_or(self.now + self.policy.retry.wait(1));
        if let Some(follower) = self.task.follower_mut() {
            follower.doubt_until = in_doubt.then_some(until);
        }
    }

    /// A SYNC says that the master has only now merged what it fetched. We look at once, and give its replica time.
    pub(super) fn prolong_doubt(&mut self) {
        let until = self.now + self.policy.retry.wait(1);
        if let Some(follower) = self.task.follower_mut().filter(|follower| follower.doubt_until.is_some()) {
            follower.doubt_until = Some(until);
            self.want_fetch();
        }
    }

    /// Whether this FETCH began so late that the master would show by now what it has merged.
    pub(in crate::task) fn settles_doubt(&self, claim: &Claim) -> bool {
        self.doubt_until().is_some_and(|until| until <= claim.began) && !self.awaits_sync_of_ended_offer()
    }

    fn doubt_until(&self) -> Option<Timestamp> {
        self.task.follower()?.doubt_until
    }

    /// A conversation about a count above the base's cannot be waited for, since only a new offer can end it.
    fn awaits_sync_of_ended_offer(&self) -> bool {
        self.task.conversation.as_ref().is_some_and(|open| Some(open.count) <= self.task.count)
    }

    /// A task that we are creating has no copy to look at.
    pub(in crate::task) fn looks_before_offer(&self) -> bool {
        self.policy.fetch_before_offer && self.task.follower().is_some() && self.task.count.is_some()
    }
}
