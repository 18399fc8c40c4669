//! When the desk is told, and of what. A message gathers all that is new, so an outage gives few.
//!
//! | What | Is told |
//! |---|---|
//! | A new loss | After a minute, so that those which come together are told together. |
//! | More of a kind whose earlier losses still wait | Ever less often, down to once in four hours. |
//! | A link, a target or a backend that fails | With the next message, or by itself once it has failed for `every`. Its losses then wait for longer. |
//! | Its recovery | At once, with all that it has left behind. |
//! | Whatever still waits | Again each day. |

mod bulletin;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde::{Deserialize, Serialize};

pub use bulletin::{Bulletin, Letter};

use crate::delivery::is_ahead;
use crate::{AttentionCode, Lease, Loss, Retry, TaskKey, Timestamp, fingerprint};

const GATHER: Duration = Duration::from_secs(60);
const LONGEST_WAIT: Duration = Duration::from_secs(4 * 3600);
const REMINDER: Duration = Duration::from_secs(24 * 3600);
/// The losses of an outage that the desk has heard of wait this many times `every`.
const PATIENCE_IN_AN_OUTAGE: u32 = 24;
const RETRY: Retry = Retry::exponential(Duration::from_secs(5), Duration::from_secs(900));
pub const LONGEST_SEND: Duration = Duration::from_secs(20);

/// A loss that waits for a person.
#[derive(Clone, Debug)]
pub struct OpenLoss {
    pub task: TaskKey,
    pub title: Option<String>,
    pub loss: Loss,
}

/// Something that holds up many tasks.
#[derive(Clone, Debug)]
pub struct Trouble {
    /// As a sentence begins with it, such as "The link gridsz". It is the trouble's identity.
    pub subject: String,
    pub since: Timestamp,
    /// What goes on from the subject, such as "is failing".
    pub state: &'static str,
    /// It may quote a task.
    pub cause: Option<String>,
}

/// What one channel has been told. It holds nothing of any task.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Told {
    /// By the fingerprint of each loss.
    losses: Vec<(u64, Timestamp)>,
    kinds: BTreeMap<String, Pace>,
    troubles: BTreeMap<String, Timestamp>,
    not_before: Timestamp,
    pub last_sent: Option<Timestamp>,
    /// Since when no message has got through, and why the latest did not.
    pub failure: Option<(Timestamp, String)>,
    failures: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Pace {
    told: Timestamp,
    /// How many messages in a row have had more of this kind.
    streak: u32,
}

/// All that needs a person now.
#[derive(Clone, Copy)]
pub struct Situation<'a> {
    pub losses: &'a [OpenLoss],
    pub troubles: &'a [Trouble],
    /// The least time between two messages.
    pub every: Duration,
}

impl Told {
    /// No message goes before this time, whatever happens.
    pub fn quiet_until(&self, now: Timestamp) -> Timestamp {
        let clock_has_gone_back = is_ahead(self.not_before.before(REMINDER), now);
        if clock_has_gone_back { now } else { self.not_before }
    }

    pub fn knows_of(&self, subject: &str) -> bool {
        self.troubles.contains_key(subject)
    }

    /// When the next message is due, if nothing changes.
    pub fn due(&self, situation: Situation, now: Timestamp) -> Option<Timestamp> {
        let Situation { losses, troubles, every } = situation;
        let (told, waiting) = (self.told_losses(), self.waiting_kinds(losses));
        let of_losses = losses.iter().map(|open| match told.get(&open.fingerprint()) {
            Some(told) => *told + REMINDER,
            None => {
                let kind = open.kind();
                let pace = self.kinds.get(&kind).filter(|_| waiting.contains(&kind));
                let in_outage =
                    self.troubles.get(&open.callee()).map(|told| *told + wait(every, PATIENCE_IN_AN_OUTAGE));
                let in_turn = pace.map(|pace| pace.told + pace.wait(every)).max(in_outage);
                (open.loss.since + every.min(GATHER)).max(in_turn.unwrap_or_default())
            }
        });
        let of_troubles =
            troubles.iter().map(|it| self.troubles.get(&it.subject).map_or(it.since + every, |told| *told + REMINDER));
        let of_recoveries = self.recovered(troubles).next().map(|_| now);
        Some(of_losses.chain(of_troubles).chain(of_recoveries).min()?.max(self.quiet_until(now)))
    }

    /// Takes the next message for one worker. Store this before sending it.
    pub fn claim<'a>(&mut self, situation: Situation<'a>, now: Timestamp) -> Bulletin<'a> {
        let told = self.told_losses();
        let (waiting, new): (Vec<_>, Vec<_>) =
            situation.losses.iter().partition(|it| told.contains_key(&it.fingerprint()));
        let is_old = |told: &Timestamp| *told + REMINDER <= now;
        let reminds = waiting.iter().any(|it| told.get(&it.fingerprint()).is_some_and(is_old));
        let troubles = situation.troubles.iter().filter(|it| self.troubles.get(&it.subject).is_none_or(is_old));
        self.not_before = Lease::new(LONGEST_SEND, now).end();
        Bulletin {
            troubles: troubles.collect(),
            recovered: self.recovered(situation.troubles).cloned().collect(),
            new,
            waiting,
            reminds,
        }
    }

    pub fn sent(&mut self, bulletin: &Bulletin, every: Duration, now: Timestamp) {
        let told = self.told_losses();
        let waiting = BTreeSet::from_iter(bulletin.waiting.iter().map(|it| it.kind()));
        self.kinds.retain(|kind, _| waiting.contains(kind));
        for kind in BTreeSet::from_iter(bulletin.new.iter().map(|it| it.kind())) {
            let goes_on = |pace: &&Pace| now < pace.told + pace.wait(every).max(wait(every, PATIENCE_IN_AN_OUTAGE)) * 2;
            let streak = self.kinds.get(&kind).filter(goes_on).map_or(0, |pace| pace.streak + 1);
            self.kinds.insert(kind, Pace { told: now, streak });
        }
        let all = bulletin.new.iter().chain(&bulletin.waiting).map(|it| it.fingerprint());
        self.losses = all.map(|it| (it, *told.get(&it).filter(|_| !bulletin.reminds).unwrap_or(&now))).collect();
        self.troubles.retain(|subject, _| !bulletin.recovered.contains(subject));
        self.troubles.extend(bulletin.troubles.iter().map(|it| (it.subject.clone(), now)));
        self.not_before = now + every;
        self.got_through(now);
    }

    pub fn got_through(&mut self, now: Timestamp) {
        (self.last_sent, self.failure, self.failures) = (Some(now), None, 0);
    }

    /// What the message had stays untold, and goes with the next try.
    pub fn failed(&mut self, cause: String, now: Timestamp) {
        self.failures = self.failures.saturating_add(1);
        self.failure = Some((self.failure.as_ref().map_or(now, |(since, _)| *since), cause));
        self.not_before = now + RETRY.wait(self.failures);
    }

    fn told_losses(&self) -> BTreeMap<u64, Timestamp> {
        self.losses.iter().copied().collect()
    }

    /// The kinds of which a loss that has been told still waits.
    fn waiting_kinds(&self, losses: &[OpenLoss]) -> BTreeSet<String> {
        let told = self.told_losses();
        losses.iter().filter(|it| told.contains_key(&it.fingerprint())).map(OpenLoss::kind).collect()
    }

    fn recovered<'a>(&'a self, troubles: &'a [Trouble]) -> impl Iterator<Item = &'a String> {
        self.troubles.keys().filter(|subject| troubles.iter().all(|it| it.subject != **subject))
    }
}

impl Pace {
    fn wait(self, every: Duration) -> Duration {
        wait(every, 3_u32.saturating_pow(self.streak))
    }
}

fn wait(every: Duration, times: u32) -> Duration {
    every.saturating_mul(times).min(LONGEST_WAIT).max(every)
}

impl Trouble {
    pub fn of_link(name: &str) -> String {
        format!("The link {name}")
    }

    /// For a target or a backend.
    pub fn of_target(name: &str) -> String {
        format!("Your system {name}")
    }
}

impl OpenLoss {
    fn fingerprint(&self) -> u64 {
        fingerprint(&format!("{} {} {}", self.task, self.loss.id(), self.loss.since))
    }

    fn kind(&self) -> String {
        format!("{} {}", self.loss.code.as_str(), self.loss.target.as_deref().unwrap_or_default())
    }

    /// The subject of the trouble that would cause it. Empty if none would.
    fn callee(&self) -> String {
        match (self.loss.code, &self.loss.target) {
            (_, Some(target)) => Trouble::of_target(target),
            (AttentionCode::Unanswered | AttentionCode::FetchFailing, _) => Trouble::of_link(self.task.link.as_str()),
            _ => String::new(),
        }
    }
}
