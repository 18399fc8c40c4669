//! The circuit breaker of a target. One that keeps failing is held, and gets only one probe at a time.
//!
//! A probe is a call that can put no further order in doubt. Where only a new order can show that the target works, it
//! is sent as a *trial*, after a harmless request has been answered.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Health;
use crate::Timestamp;
use crate::delivery::{Call, CallResult, DeliveryId, Rules, Verdict};

const FAILING_TASKS_TO_HOLD: usize = 5;
const MAX_FAILING_TASKS: usize = 20;
const MAX_PROBE_WAIT: Duration = Duration::from_secs(5 * 60);
/// After so many trials have ended in doubt, a person is asked.
const MAX_LOST_TRIALS: u8 = 2;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Hold {
    since: Timestamp,
    probes: u32,
    next_probe: Timestamp,
    /// The trials that are under way, or have ended in doubt.
    #[serde(default)]
    trials: u8,
    /// A person has resumed the target, so the next trial needs no harmless request first.
    #[serde(default)]
    is_vouched_for: bool,
}

/// In which capacity a delivery is tried.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Capacity {
    #[default]
    Usual,
    Probe,
    Trial,
}

impl Health {
    pub fn takes_delivery(&self, capacity: Capacity) -> bool {
        !self.is_stopped() && (self.hold.is_none() || capacity != Capacity::Usual)
    }

    /// Whether no call may be made, not even a probe, until an adoption has recorded its orders.
    pub fn is_adopting(&self) -> bool {
        !self.adoptions.is_empty()
    }

    pub fn begin_adoption(&mut self, job: &str) {
        self.adoptions.push(job.to_owned());
    }

    pub fn end_adoption(&mut self, job: &str) {
        self.adoptions.retain(|other| other != job);
    }

    pub fn held_since(&self) -> Option<Timestamp> {
        self.hold.map(|hold| hold.since)
    }

    pub fn next_probe(&self) -> Option<Timestamp> {
        self.hold.filter(|_| !self.paused).map(|hold| hold.next_probe)
    }

    /// Whether the caller, once it has stored this, may make one probe or one trial.
    pub fn claim_probe(&mut self, rules: &Rules, now: Timestamp) -> bool {
        let due = self.next_probe().is_some_and(|at| at <= now);
        if let Some(hold) = self.hold.as_mut().filter(|_| due) {
            hold.probes = hold.probes.saturating_add(1);
            hold.next_probe = now + rules.retry.wait(hold.probes).min(MAX_PROBE_WAIT);
        }
        due
    }

    /// The deliveries that have failed since the target last worked. They are the likeliest to make a probe.
    pub fn failed_deliveries(&self) -> Vec<DeliveryId> {
        self.failing.iter().filter_map(|id| DeliveryId::parse(id)).collect()
    }

    /// Whether no further order is tried until a person resumes the target.
    pub fn has_used_its_trials(&self) -> bool {
        self.hold.is_some_and(|hold| hold.trials >= MAX_LOST_TRIALS)
    }

    pub fn is_vouched_for(&self) -> bool {
        self.hold.is_some_and(|hold| hold.is_vouched_for)
    }

    /// A trial counts as lost from its start, since its worker may die. `false` if there may be none.
    pub fn begin_trial(&mut self) -> bool {
        let hold = self.hold.as_mut().filter(|hold| hold.trials < MAX_LOST_TRIALS);
        hold.map(|hold| *hold = Hold { trials: hold.trials + 1, is_vouched_for: false, ..*hold }).is_some()
    }

    /// For a trial that has put nothing in doubt.
    pub fn take_back_trial(&mut self) {
        self.hold.iter_mut().for_each(|hold| hold.trials = hold.trials.saturating_sub(1));
    }

    /// Learns from a harmless request that the target still fails.
    pub fn observe_failure(&mut self, outcome: &CallResult, rules: &Rules, now: Timestamp) {
        outcome.cause().into_iter().for_each(|cause| self.fail(cause, now));
        self.hold.iter_mut().for_each(|hold| hold.next_probe = hold.next_probe.max(now + rules.asked(outcome)));
    }

    /// For a probe that has found nothing to send. The hold ends if the target's last call has worked.
    pub fn release_if_well(&mut self) {
        if self.failure.is_none() {
            self.release();
        }
    }

    /// Learns from a call that was made for a delivery.
    pub fn observe(&mut self, id: &DeliveryId, call: Call, outcome: &CallResult, rules: &Rules, now: Timestamp) {
        self.observe_failure(outcome, rules, now);
        if outcome.verdict == Verdict::Done {
            self.failure = None;
        }
        match (outcome.verdict, call, &mut self.hold) {
            (Verdict::Unavailable | Verdict::Unknown, ..) => self.count_failure(id, outcome, rules, now),
            // The order was made after all, so its trial has cost nothing.
            (Verdict::Done, Call::Lookup, Some(hold)) => *hold = Hold { trials: 0, next_probe: now, ..*hold },
            (Verdict::Done, ..) => self.release(),
            (Verdict::Refused, Call::Send, _) if outcome.status.is_some() => self.release(),
            // A target can answer lookups while it fails every send, so the next probe goes on to find out.
            (.., Some(hold)) => hold.next_probe = now,
            (.., None) => {}
        }
    }

    /// A target that was failing gets one call at once, and its backlog only when that has passed: otherwise every
    /// waiting action could turn unknown. With nothing `overdue`, there is nothing to probe with or to protect.
    pub(super) fn probe_or_release(&mut self, overdue: bool, now: Timestamp) {
        if overdue && !self.failing.is_empty() {
            self.hold = Some(Hold { is_vouched_for: true, ..Hold::new(self.held_since().unwrap_or(now), now) });
        } else {
            self.release();
        }
    }

    fn count_failure(&mut self, id: &DeliveryId, outcome: &CallResult, rules: &Rules, now: Timestamp) {
        let is_new_task = !self.failing.iter().any(|known| known.starts_with(id.sequence()));
        if is_new_task && self.failing.len() < MAX_FAILING_TASKS {
            self.failing.push(id.to_string());
        }
        if self.hold.is_none() && self.failing.len() >= FAILING_TASKS_TO_HOLD {
            let wait = rules.retry.wait(1).min(MAX_PROBE_WAIT).max(rules.asked(outcome));
            self.hold = Some(Hold::new(now, now + wait));
        }
    }

    fn release(&mut self) {
        self.failing.clear();
        self.hold = None;
    }
}

impl Hold {
    fn new(since: Timestamp, next_probe: Timestamp) -> Self {
        Self { since, probes: 0, next_probe, trials: 0, is_vouched_for: false }
    }
}
