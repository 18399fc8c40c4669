//! The circuit breaker of a target. One that keeps failing is held, and gets only one probe at a time.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Health;
use crate::Timestamp;
use crate::delivery::{Call, CallResult, DeliveryId, Rules, Verdict};

const FAILING_TASKS_TO_HOLD: usize = 5;
const MAX_PROBE_WAIT: Duration = Duration::from_secs(5 * 60);

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Hold {
    since: Timestamp,
    probes: u32,
    next_probe: Timestamp,
}

impl Health {
    /// Whether a delivery may be tried. A held target takes only a probe.
    pub fn takes_delivery(&self, is_probe: bool) -> bool {
        !self.paused && !self.is_adopting() && (self.hold.is_none() || is_probe)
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

    /// Whether the caller, once it has stored this, may try one due delivery as a probe.
    pub fn claim_probe(&mut self, rules: &Rules, now: Timestamp) -> bool {
        let due = self.next_probe().is_some_and(|at| at <= now);
        if let Some(hold) = self.hold.as_mut().filter(|_| due) {
            hold.probes = hold.probes.saturating_add(1);
            hold.next_probe = now + rules.retry.wait(hold.probes).min(MAX_PROBE_WAIT);
        }
        due
    }

    /// Learns from a call that was made for a delivery.
    pub fn observe(&mut self, id: &DeliveryId, call: Call, outcome: &CallResult, rules: &Rules, now: Timestamp) {
        match (outcome.cause(), outcome.verdict) {
            (Some(cause), _) => self.fail(cause, now),
            (None, Verdict::Done) => self.failure = None,
            (None, _) => {}
        }
        match (outcome.verdict, &mut self.hold) {
            (Verdict::Unavailable | Verdict::Unknown, Some(hold)) => {
                hold.next_probe = hold.next_probe.max(now + rules.asked(outcome));
            }
            (Verdict::Unavailable | Verdict::Unknown, None) => {
                if !self.failing.iter().any(|sequence| sequence == id.sequence()) {
                    self.failing.push(id.sequence().to_owned());
                }
                if self.failing.len() >= FAILING_TASKS_TO_HOLD {
                    let wait = rules.retry.wait(1).min(MAX_PROBE_WAIT).max(rules.asked(outcome));
                    self.hold = Some(Hold { since: now, probes: 0, next_probe: now + wait });
                }
            }
            (Verdict::Done, _) => self.release(),
            (Verdict::Refused, _) if call == Call::Send && outcome.status.is_some() => self.release(),
            // A target can answer lookups while it fails every send, so the next probe goes on to find out.
            (_, Some(hold)) => hold.next_probe = now,
            (_, None) => {}
        }
    }

    /// A target that was failing gets one probe at once, and its backlog only when that has passed: otherwise every
    /// waiting action could turn unknown. With nothing `overdue`, there is nothing to probe with or to protect.
    pub(super) fn probe_or_release(&mut self, overdue: bool, now: Timestamp) {
        if overdue && !self.failing.is_empty() {
            self.hold = Some(Hold { since: self.held_since().unwrap_or(now), probes: 0, next_probe: now });
        } else {
            self.release();
        }
    }

    fn release(&mut self) {
        self.failing.clear();
        self.hold = None;
    }
}
