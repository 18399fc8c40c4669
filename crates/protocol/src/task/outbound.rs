//! Our conversations: our INDICATION, the peer's FETCH, its SYNC.

use super::{Claim, Conversation, Decider};
use crate::{AttentionCode, Count, EntryKind, MIN_INDICATION_GAP, Refusal, Role, Trace};

pub(super) const UNANSWERED_FOR_ATTENTION: u32 = 3;

/// Which document answers a FETCH, and under which count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Served {
    Base(Count),
    Offer(Count),
}

impl Decider<'_> {
    /// Whatever the peer answered, only a SYNC ends the conversation.
    pub fn indicated(&mut self, claim: &Claim, failure: Option<&str>) {
        self.log(EntryKind::IndicationSent).message(claim.count, &claim.trace).fail(failure);
        self.task.quiet_until = self.task.quiet_until.max(self.now + MIN_INDICATION_GAP);
        if !self.holds(claim) {
            return;
        }
        self.task.lease = None;
        let offering = self.task.offer().is_some();
        let Some(conversation) = self.task.conversation.as_mut().filter(|c| c.serial < claim.serial) else { return };
        conversation.attempts = conversation.attempts.saturating_add(1);
        conversation.unanswered = conversation.unanswered.saturating_add(1);
        conversation.due = self.now + self.policy.retry.wait(conversation.attempts);
        conversation.look_first = offering;
        if failure.is_some() {
            *conversation.failures.get_or_insert_default() += 1;
        }
        if conversation.unanswered >= UNANSWERED_FOR_ATTENTION {
            let cause = failure.map(|cause| format!(" The last failed: {cause}")).unwrap_or_default();
            self.raise(
                AttentionCode::Unanswered,
                &format!("The peer has sent no SYNC for version {}.{cause}", claim.count),
            );
        }
    }

    /// `None` if there is nothing to show. Store the task before answering, so that a SYNC finds the offer fetched.
    pub fn serve(&mut self, trace: &Trace) -> Option<Served> {
        // A master that has gone back would take even our base, and lose what it has changed since.
        if self.task.peer_is_behind() {
            return None;
        }
        let served = match self.task.offer_mut() {
            Some(offer) => {
                offer.fetched = true;
                Served::Offer(offer.count)
            }
            None => Served::Base(self.task.count?),
        };
        let (Served::Base(count) | Served::Offer(count)) = served;
        self.log(EntryKind::FetchReceived).message(count, trace);
        Some(served)
    }

    pub fn sync(&mut self, count: Count, refusal: Option<Refusal>, trace: &Trace) {
        // A refusal can quote the task.
        let refusal = refusal.filter(|_| self.task.erased.is_none());
        self.log(EntryKind::SyncReceived).message(count, trace).fail(refusal.as_ref());
        match self.task.role() {
            _ if self.task.erased.is_some() => {}
            Role::Follower => self.sync_from_master(count, refusal),
            Role::Master => self.sync_from_follower(count, refusal),
        }
    }

    /// Starts a conversation, in place of any that is open.
    pub(super) fn announce(&mut self, count: Count, trace: Trace) -> &mut Conversation {
        let (serial, due) = (self.next_serial(), self.now);
        let open = self.task.conversation.take();
        let (since, announced, unanswered) = open.map_or((due, false, 0), |c| (c.since, c.announced, c.unanswered));
        let (look_first, failures) = (false, None);
        let conversation =
            Conversation { count, serial, trace, due, attempts: 0, look_first, failures, since, announced, unanswered };
        self.task.conversation.insert(conversation)
    }

    /// What we were announcing is out of date. A peer that has heard of it stays silent until it has
    /// synced, so then the conversation goes on.
    pub(super) fn stop_announcing(&mut self) {
        match &mut self.task.conversation {
            Some(conversation) if conversation.announced => conversation.look_first = false,
            _ => self.end_conversation(),
        }
    }

    pub(super) fn end_conversation(&mut self) {
        self.task.conversation = None;
        self.clear(AttentionCode::Unanswered);
    }
}
