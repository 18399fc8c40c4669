//! Claiming a call, and what follows from its outcome.

use serde::{Deserialize, Serialize};

use super::doubt::Doubt;
use super::restore::KnownRestore;
use super::{Address, CallResult, Delivery, DeliveryId, OnUnknown, Rules, State, Verdict, push_bounded};
use crate::restore::Restore;
use crate::{Lease, Timestamp};

/// Probes can go on for as long as an outage does, and a stored item cannot grow with them.
const MAX_LOGGED_ATTEMPTS: usize = 200;
const WORKER_STOPPED: &str = "the worker stopped before it had stored an outcome";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Call {
    Send,
    Lookup,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Attempt {
    /// Counts sends and lookups alike, from 1.
    pub number: u32,
    pub call: Call,
    pub started: Timestamp,
    /// A call to a held target, which uses up no attempt.
    pub probe: bool,
    pub outcome: Option<CallResult>,
}

/// What a worker knows when it claims a call.
#[derive(Clone, Debug, Default)]
pub struct Facts {
    /// A digest of the request that a send would make, if one can be made.
    pub request: Option<u64>,
    pub address: Address,
    /// Another action for the same purpose. Yielding to it must be stored on condition that it has not changed.
    pub rival: Option<DeliveryId>,
    /// The delivery would create something for a task that has ended.
    pub obsolete: bool,
    /// The table is a restored one, and nobody has settled that yet.
    pub restore: Option<Restore>,
    /// A lookup would tell whether it has been made.
    pub can_look_up: bool,
    pub probe: bool,
}

/// The right to make one call, once the delivery is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CallPermit {
    pub number: u32,
    pub call: Call,
    /// The call must have ended by now, however late it starts.
    pub deadline: Timestamp,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Tries {
    log: Vec<Attempt>,
    /// Sends since the start, or since an operator asked for more.
    pub(super) sends: u32,
    pub(super) failed_lookups: u32,
    /// A lookup or a person has said that the result is not there.
    pub(super) absent: bool,
    /// The latest send's [`Facts::request`].
    pub(super) request: Option<u64>,
    /// The latest send's [`Facts::address`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) address: Option<Address>,
    /// Sends that the log no longer has.
    #[serde(default)]
    unlogged_sends: u32,
    pub(super) doubt: Option<Doubt>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) restore: Option<KnownRestore>,
}

impl Attempt {
    pub fn has_found_nothing(&self) -> bool {
        self.outcome.as_ref().is_some_and(|outcome| outcome.verdict == Verdict::NotFound)
    }
}

impl Delivery {
    /// Starts the next call, or else decides that there is none to make.
    pub fn claim(&mut self, rules: &Rules, facts: &Facts, now: Timestamp) -> Option<CallPermit> {
        let call = self.next_call(rules, facts, now)?;
        let number = self.tries.log.last().map_or(1, |last| last.number.saturating_add(1));
        if call == Call::Send {
            let may_repeat = self.tries.doubt.is_none() || matches!(rules.on_unknown, OnUnknown::Retry { .. });
            assert!(may_repeat, "an action in doubt is sent again only to a target that remembers its key");
            self.tries.sends = self.tries.sends.saturating_add(u32::from(!facts.probe));
            self.tries.request = facts.request;
            self.tries.address = self.once.then_some(facts.address);
        }
        let attempt = Attempt { number, call, started: now, probe: facts.probe, outcome: None };
        let dropped = push_bounded(&mut self.tries.log, attempt, MAX_LOGGED_ATTEMPTS);
        self.tries.unlogged_sends += u32::from(dropped.is_some_and(|dropped| dropped.call == Call::Send));
        self.enter(State::InProgress, Some(Lease::new(rules.longest_attempt(), now).end()), now);
        Some(CallPermit { number, call, deadline: now + rules.longest_attempt() })
    }

    /// Whether its next call could leave one more order in doubt. A repeat cannot, and neither can an order that
    /// lookups have settled before: it is not a further one, and they will settle it again.
    pub fn is_at_risk(&self, rules: &Rules, facts: &Facts, now: Timestamp) -> bool {
        let was_in_doubt = self.tries.log.iter().flat_map(|it| &it.outcome).any(|it| it.verdict == Verdict::Unknown);
        let settles_itself = self.tries.doubt.is_some() || (was_in_doubt && rules.on_unknown == OnUnknown::Lookup);
        self.once && !settles_itself && self.clone().next_call(rules, facts, now) == Some(Call::Send)
    }

    /// Records what came of a permit, also if its lease has run out meanwhile.
    pub fn finish(&mut self, permit: CallPermit, outcome: CallResult, rules: &Rules, now: Timestamp) {
        let latest = self.tries.log.last().is_some_and(|last| last.number == permit.number);
        if self.state == State::InProgress && latest {
            return self.conclude(outcome, rules, (now, now), now);
        }
        // Others have gone on as if the answer were lost. Only a success is still news.
        if outcome.verdict == Verdict::Done && self.state != State::InProgress && !self.is_finished() {
            self.complete(outcome.reference.clone(), now);
        }
        if let Some(attempt) = self.tries.log.iter_mut().find(|attempt| attempt.number == permit.number) {
            attempt.outcome = Some(outcome);
        }
    }

    /// Ends an attempt whose worker has not been heard of within its lease.
    pub fn recover(&mut self, rules: &Rules, now: Timestamp) {
        // If the lease has only run out because the clock jumped ahead, the call can still be under way.
        let ended = (self.wake.unwrap_or(now), now + rules.lease());
        self.conclude(CallResult::new(Verdict::Unknown, WORKER_STOPPED), rules, ended, now);
    }

    /// Whether a request of ours may have had its effect without our knowing.
    pub fn may_exist(&self) -> bool {
        self.tries.doubt.is_some() || self.tries.restore.is_some()
    }

    /// Whether its latest send had this [`Facts::request`].
    pub fn has_sent(&self, request: u64) -> bool {
        self.tries.request == Some(request)
    }

    pub fn attempts(&self) -> &[Attempt] {
        &self.tries.log
    }

    /// How many calls of a kind it has had, including those that [`Self::attempts`] no longer has.
    pub fn count(&self, call: Call) -> u32 {
        let logged = self.tries.log.iter().map(|attempt| u32::from(attempt.call == Call::Send));
        let sends = self.tries.unlogged_sends.saturating_add(logged.sum());
        let calls = self.tries.log.last().map_or(0, |last| last.number);
        if call == Call::Send { sends } else { calls.saturating_sub(sends) }
    }

    /// Why its latest failed call failed, unless it has completed since.
    pub fn last_cause(&self, now: Timestamp) -> Option<String> {
        match self.state {
            State::Completed => None,
            State::InProgress if self.wake.is_some_and(|lease| lease <= now) => Some(WORKER_STOPPED.to_owned()),
            _ => self.tries.log.iter().rev().find_map(|attempt| attempt.outcome.as_ref()?.cause()),
        }
    }

    pub(super) fn complete(&mut self, reference: Option<String>, now: Timestamp) {
        (self.reference, self.tries.doubt) = (reference, None);
        self.enter(State::Completed, None, now);
    }

    pub(super) fn next_call(&mut self, rules: &Rules, facts: &Facts, now: Timestamp) -> Option<Call> {
        facts.restore.iter().for_each(|restore| self.learn_of(restore));
        if self.tries.doubt.is_some() {
            return self.settling_call(rules, facts, now);
        }
        if let Some(rival) = &facts.rival {
            self.skip(&format!("the task has this action already, as {rival}"), now);
            self.order.replaced_by = Some(rival.clone());
            return None;
        }
        let may_exist = self.once && !self.tries.absent;
        if may_exist && facts.restore.is_some() && !facts.can_look_up {
            self.await_word(now);
            return None;
        }
        if may_exist && (facts.restore.is_some() || rules.lookup_first) {
            return Some(Call::Lookup);
        }
        if facts.obsolete {
            self.skip("its task reached a final status before it was sent", now);
            return None;
        }
        Some(Call::Send)
    }

    /// `ended` is when the worker stopped waiting for the call: most likely, and at the very latest.
    fn conclude(&mut self, outcome: CallResult, rules: &Rules, ended: (Timestamp, Timestamp), now: Timestamp) {
        let Some(attempt) = self.tries.log.last_mut() else { return };
        attempt.outcome = Some(outcome.clone());
        let (call, started, probe) = (attempt.call, attempt.started, attempt.probe);
        match (call, outcome.verdict) {
            (Call::Send, Verdict::Done) if self.once && rules.needs_reference && outcome.reference.is_none() => {
                self.lack_reference(started, rules, now);
            }
            (_, Verdict::Done) => self.complete(outcome.reference, now),
            (Call::Lookup, Verdict::Refused) => self.give_up(State::Rejected, "its lookup has proved nothing", now),
            (Call::Send, Verdict::Refused) if outcome.status.is_none() => {
                self.give_up(State::Rejected, "no request could be made for it", now);
            }
            (Call::Send, Verdict::Refused) => self.give_up(State::Rejected, "the last attempt was refused", now),
            (Call::Lookup, Verdict::NotFound) => self.found_nothing(started, rules, now),
            (Call::Lookup, _) => {
                self.tries.failed_lookups = self.tries.failed_lookups.saturating_add(u32::from(!probe));
                let failures = self.tries.failed_lookups;
                self.try_again(failures, now + rules.wait(failures, &outcome), rules, now);
            }
            (Call::Send, verdict) => {
                let resend = ended.0 + rules.wait(self.tries.sends, &outcome);
                if self.once && verdict == Verdict::Unknown {
                    self.doubt(started, ended.1, resend);
                }
                match self.unsettleable(rules, resend) {
                    Some(reason) => self.stop(State::Unknown, reason, now),
                    // What a lookup finds can be believed at once, so it need not wait.
                    None if self.tries.doubt.is_some() && rules.on_unknown == OnUnknown::Lookup => {
                        self.enter(State::Unknown, Some(now + rules.asked(&outcome)), now);
                    }
                    None => self.try_again(self.tries.sends, resend, rules, now),
                }
            }
        }
    }

    pub(super) fn try_again(&mut self, failures: u32, at: Timestamp, rules: &Rules, now: Timestamp) {
        if failures >= rules.attempts {
            return self.give_up(State::Exhausted, "every attempt has been used", now);
        }
        self.enter(if self.tries.doubt.is_some() { State::Unknown } else { State::Pending }, Some(at), now);
    }

    /// A doubt outlives any later failure: a rejected or exhausted delivery can be sent again unseen.
    fn give_up(&mut self, state: State, reason: &str, now: Timestamp) {
        self.stop(if self.tries.doubt.is_some() { State::Unknown } else { state }, reason, now);
    }
}
