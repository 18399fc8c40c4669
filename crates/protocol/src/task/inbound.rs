//! The peer's conversations: its INDICATION, our FETCH, our SYNC.

use std::time::Duration;

use super::{Claim, Contents, Decider, Inbound, Task};
use crate::{
    AttentionCode, Count, Document, EntryKind, Event, Lease, PeerChange, Pointer, Refusal, Role, Timestamp, Trace,
};

const FAILURES_FOR_ATTENTION: u32 = 3;

/// What came of a FETCH.
#[derive(Clone, Debug)]
pub enum Fetched {
    /// `warning` is a fault for which the link does not turn a task away.
    Version {
        count: Count,
        document: Document,
        warning: Option<String>,
    },
    /// A task that does not fit the schema which the link enforces.
    Unfit {
        count: Count,
        document: Document,
        cause: String,
    },
    /// The answer is no task.
    Invalid(String),
    /// The peer does not show the task: 204, 403, 404 or 410.
    Gone(String),
    Failed(String),
}

/// The SYNC to send, once the task is stored.
#[derive(Clone, Debug, PartialEq)]
pub struct Reply {
    pub count: Count,
    pub refusal: Option<Refusal>,
    pub trace: Trace,
}

/// Why a FETCH did not serve its purpose.
pub(super) enum Miss {
    Invalid(String),
    Failed(String),
    /// The master does not show the offer that it has accepted.
    Outdated(String),
    /// The master shows a count below the base's.
    Behind,
}

impl Task {
    /// Whether FETCHes have failed so often that a person is called.
    pub(super) fn fetches_keep_failing(&self) -> bool {
        self.fetch.as_ref().is_some_and(|fetch| fetch.failures >= FAILURES_FOR_ATTENTION)
    }
}

impl Decider<'_> {
    pub fn indication(&mut self, count: Count, trace: &Trace) {
        self.log(EntryKind::IndicationReceived).message(count, trace);
        let serial = self.want_fetch();
        let task = &mut *self.task;
        if let Some(offer) = task.offer_mut().filter(|offer| !offer.fetched && count >= offer.count) {
            offer.is_too_late = true;
        }
        // Only the highest count matters, but what follows from a test is a test.
        let mut inbound = Inbound { count, serial, trace: trace.follow() };
        if let Some(earlier) = task.inbound.take() {
            let test = earlier.trace.test || trace.test;
            if earlier.count > count {
                inbound = Inbound { serial, ..earlier };
            }
            inbound.trace.test = test;
        }
        task.inbound = Some(inbound);
    }

    /// With a reply the claim goes on, until [`Decider::synced`].
    pub fn fetched(&mut self, contents: &mut Contents, claim: &Claim, fetched: Fetched) -> Option<Reply> {
        if !self.holds(claim) {
            return None;
        }
        let fetched = self.without_quotations(fetched);
        let entry = self.log(EntryKind::FetchSent);
        match &fetched {
            Fetched::Version { count, .. } => entry.message(*count, &claim.trace),
            Fetched::Unfit { cause, .. } | Fetched::Invalid(cause) | Fetched::Gone(cause) | Fetched::Failed(cause) => {
                entry.message(None, &claim.trace).fail(Some(cause))
            }
        };
        let decided_from = self.effects.history.len();
        let reply = self.read(contents, claim, fetched);
        self.task.lease = self.task.lease.take().filter(|_| reply.is_some());
        if let Some(lease) = &mut self.task.lease {
            lease.until = Lease::new(self.policy.longest_call, self.now);
        }
        self.settle(contents);
        // What a FETCH brings about belongs to its conversation.
        for entry in self.effects.history.iter_mut().skip(decided_from) {
            entry.trace.correlation_id = entry.trace.correlation_id.take().or(claim.trace.correlation_id.clone());
        }
        reply
    }

    /// A SYNC is never repeated: if it failed, the peer's next INDICATION brings a new one.
    pub fn synced(&mut self, claim: &Claim, reply: &Reply, failure: Option<&str>) {
        self.log(EntryKind::SyncSent).message(reply.count, &reply.trace).fail(reply.refusal.as_ref()).fail(failure);
        if !self.holds(claim) {
            return;
        }
        self.task.lease = None;
        // A follower may withdraw a count that it has announced. A master's count never falls.
        let master = self.task.role() == Role::Master;
        match self.task.inbound.as_ref().filter(|inbound| inbound.serial < claim.serial).map(|inbound| inbound.count) {
            Some(announced) if announced > reply.count && !master => {
                let cause = format!("the peer announced version {announced}, but shows {}", reply.count);
                self.fetch_missed(claim, Miss::Failed(cause), None);
            }
            Some(_) => {
                self.task.inbound = None;
                self.fetch_served(claim);
            }
            None => self.fetch_served(claim),
        }
    }

    /// Asks for a FETCH that begins after now, at once.
    pub(super) fn want_fetch(&mut self) -> u64 {
        let serial = self.next_serial();
        let overdue = self.task.fetch.as_ref().map(|fetch| fetch.due).filter(|due| *due < self.now);
        let fetch = self.task.fetch.get_or_insert_default();
        (fetch.due, fetch.serial) = (overdue.unwrap_or(self.now), serial);
        self.task.postponed_until = Timestamp::default();
        serial
    }

    /// Tells the backend of a version that has changes from the peer. Call it before the version is shown.
    pub(super) fn tell_of_version(
        &mut self,
        contents: &Contents,
        count: Count,
        document: &Document,
        previous_status: Option<String>,
        changed: Vec<Pointer>,
    ) {
        let created = contents.view.is_none();
        if changed.is_empty() && !created {
            return;
        }
        let test = self.task.inbound.as_ref().is_some_and(|inbound| inbound.trace.test);
        self.note_update(contents, test, &format!("the peer, in version {count}"));
        let (document, status) = (document.clone(), self.policy.status(document.value()));
        let change = PeerChange { count, document, status, previous_status, changed, test: test || self.task.test };
        self.effects.events.push(if created { Event::TaskCreated(change) } else { Event::TaskUpdated(change) });
    }

    fn read(&mut self, contents: &mut Contents, claim: &Claim, fetched: Fetched) -> Option<Reply> {
        // A FETCH that was not asked for is either the look before an INDICATION, or the daily one.
        let mut only_looking = false;
        if let Some(conversation) = self.task.conversation.as_mut().filter(|c| c.look_first && c.due <= claim.began) {
            conversation.look_first = false;
            only_looking = self.task.fetch.is_none();
        }
        // It may show the master as it was before it sent the SYNC that has come since.
        if self.task.answer().is_some_and(|answer| answer.serial > claim.serial) {
            return None;
        }
        self.task.last_fetch = self.now;
        let result = match fetched {
            Fetched::Version { count, document, warning } => {
                self.read_version(contents, claim, count, document, warning).map(Some)
            }
            // A copy that holds nothing new to us only breaks a schema that has been tightened. To turn it away
            // would hold back the very write that mends it.
            Fetched::Unfit { count, document, cause } if self.holds_nothing_new(contents, &document) => {
                self.read_version(contents, claim, count, document, Some(cause)).map(Some)
            }
            Fetched::Gone(cause) => self.read_absence(contents, claim, cause).map(|()| None),
            Fetched::Unfit { cause, .. } | Fetched::Invalid(cause) => Err(Miss::Invalid(cause)),
            Fetched::Failed(cause) => Err(Miss::Failed(cause)),
        };
        match result {
            Ok(reply @ Some(_)) if claim.owes_sync => return reply,
            Ok(_) => self.fetch_served(claim),
            Err(Miss::Invalid(cause)) if only_looking => self.raise(AttentionCode::InvalidTask, &cause),
            Err(Miss::Failed(_)) if only_looking => {}
            Err(miss) => match self.read_again(contents, &miss) {
                // The SYNC has decided, and no INDICATION waits for this FETCH.
                None if matches!(miss, Miss::Outdated(_)) && !claim.owes_sync => self.fetch_served(claim),
                wait => self.fetch_missed(claim, miss, wait),
            },
        }
        None
    }

    fn holds_nothing_new(&self, contents: &Contents, document: &Document) -> bool {
        let is_it =
            |ours: &Document| self.policy.compare.same(&Pointer::default(), Some(ours.value()), Some(document.value()));
        self.task.role() == Role::Follower && contents.base.iter().chain(&contents.offer).any(is_it)
    }

    fn read_version(
        &mut self,
        contents: &mut Contents,
        claim: &Claim,
        count: Count,
        document: Document,
        warning: Option<String>,
    ) -> Result<Reply, Miss> {
        contents.share(&document);
        let refusal = match self.task.role() {
            _ if self.task.erased.is_some() => self.pass_over(&document),
            Role::Follower => self.follow(contents, claim, count, document).map(|()| None)?,
            Role::Master => self.merge(contents, count, document).err(),
        };
        match warning {
            Some(warning) => self.raise(AttentionCode::InvalidTask, &warning),
            None => self.clear(AttentionCode::InvalidTask),
        }
        let test = claim.trace.test || self.task.inbound.as_ref().is_some_and(|inbound| inbound.trace.test);
        Ok(Reply { count, refusal, trace: Trace { test, ..claim.trace.clone() } })
    }

    fn read_absence(&mut self, contents: &mut Contents, claim: &Claim, cause: String) -> Result<(), Miss> {
        if self.awaits_accepted_copy() {
            return Err(Miss::Outdated(cause));
        }
        let offer_waits = self.look_due().is_some_and(|due| due <= claim.began) || self.resend_waits_for_look();
        if offer_waits && contents.base.is_some() {
            return Err(Miss::Failed(cause));
        }
        if self.task.answer().is_some() || offer_waits {
            // The master has refused the offer, or does not have the task: either way it has taken nothing.
            self.decide_by_sync(contents);
        } else if !claim.owes_sync {
            // Waiting for a copy that the peer does not show would hold back our writes for ever.
            self.set_unverified(false);
        }
        let was_invalid = self.task.count.is_some()
            && self.task.is_about_a_failed_fetch(AttentionCode::InvalidTask)
            && self.task.has(AttentionCode::InvalidTask);
        if claim.owes_sync || was_invalid {
            // There is no copy now, so what is left to report is that the FETCH fails.
            self.clear(AttentionCode::InvalidTask);
        }
        let expected = claim.owes_sync || was_invalid || self.task.fetch.as_ref().is_some_and(|fetch| fetch.adopt);
        if expected { Err(Miss::Failed(cause)) } else { Ok(()) }
    }

    fn fetch_served(&mut self, claim: &Claim) {
        self.task.fetch.take_if(|fetch| fetch.serial < claim.serial);
        if let Some(later) = &mut self.task.fetch {
            later.failures = 0;
        }
        self.clear(AttentionCode::FetchFailing);
    }

    /// `read_again` is the wait of a read-back that still has patience, and so does not count as failed.
    fn fetch_missed(&mut self, claim: &Claim, miss: Miss, read_again: Option<Duration>) {
        let fetch = self.task.fetch.get_or_insert_default();
        fetch.failures = fetch.failures.saturating_add(read_again.is_none().into());
        let failures = fetch.failures;
        if fetch.serial < claim.serial {
            fetch.due = self.now + read_again.unwrap_or_else(|| self.policy.retry.wait(failures));
        }
        match miss {
            Miss::Invalid(cause) => {
                // An operator's wish to adopt is for the copy of that moment, not for whichever comes later.
                fetch.adopt &= fetch.serial > claim.serial;
                self.clear(AttentionCode::FetchFailing);
                self.raise(AttentionCode::InvalidTask, &cause);
            }
            Miss::Failed(cause) if failures >= FAILURES_FOR_ATTENTION => {
                let announced = self.task.inbound.as_ref().map(|inbound| format!(" of version {}", inbound.count));
                let message = format!("The FETCH{} keeps failing: {cause}", announced.unwrap_or_default());
                self.raise(AttentionCode::FetchFailing, &message);
            }
            Miss::Behind => self.clear(AttentionCode::FetchFailing),
            Miss::Failed(_) | Miss::Outdated(_) => {}
        }
    }
}
