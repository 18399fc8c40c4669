//! The rules, and what has been seen of each.

use std::collections::HashMap;
use std::fmt::Display;
use std::sync::{Mutex, PoisonError};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Rule {
    TakesIndication,
    Fetches,
    Syncs,
    SyncsFetchedCount,
    KeepsTask,
    KeepsUnknownFields,
    TakesHigherCount,
    AnswersRepeat,
    NeverRetriesSync,
    NeedsValidTask,
    KeepsIdentity,
    Recovers,
    NeverEchoes,
    UnknownTask,
    IgnoresHeaders,
    ChecksToken,
    PresentsToken,
    CarriesTestHeader,
    AnnouncesEdit,
    RepeatsIndication,
    SpacesIndications,
    TakesSync,
}

/// In the order of the report.
const RULES: [(Rule, &str); 22] = [
    (Rule::TakesIndication, "An INDICATION is answered with success"),
    (Rule::Fetches, "An INDICATION brings a FETCH"),
    (Rule::Syncs, "A valid version gets a SYNC that accepts it"),
    (Rule::SyncsFetchedCount, "A SYNC has the count that was fetched"),
    (Rule::KeepsTask, "After its SYNC, a task can be fetched back with the same data"),
    (Rule::KeepsUnknownFields, "Unknown fields come back unchanged"),
    (Rule::TakesHigherCount, "A version with a higher count replaces the one that is held"),
    (Rule::AnswersRepeat, "A repeated INDICATION brings a new FETCH and a new SYNC"),
    (Rule::NeverRetriesSync, "A SYNC that fails is not retried"),
    (Rule::NeedsValidTask, "A FETCH that brings no task stores nothing and gets no SYNC"),
    (Rule::KeepsIdentity, "A version with another connection or type is not stored and gets no SYNC"),
    (Rule::Recovers, "A sound version is taken after a bad one"),
    (Rule::NeverEchoes, "The master's change is not announced back to it"),
    (Rule::UnknownTask, "A FETCH of an unknown task gets 404"),
    (Rule::IgnoresHeaders, "Unknown headers are ignored, and optional ones may be missing"),
    (Rule::ChecksToken, "A message without the right token is refused"),
    (Rule::PresentsToken, "The follower's messages carry its token"),
    (Rule::CarriesTestHeader, "The FETCH and the SYNC of a test carry the test header"),
    (Rule::AnnouncesEdit, "An edit is announced with a higher count, and can be fetched"),
    (Rule::RepeatsIndication, "An INDICATION is repeated, also after a SYNC with a lower count"),
    (Rule::SpacesIndications, "Two INDICATIONs for a task are at least 10 seconds apart"),
    (Rule::TakesSync, "The master's SYNC is answered with success"),
];

const BEYOND_REACH: [(&str, &str); 9] = [
    ("INDICATIONs go on until the SYNC, at most 4 hours apart, and then stop", "it would take hours"),
    ("No INDICATION is sent while the master's awaits its SYNC", "it needs an edit at just that moment"),
    ("No INDICATION is sent from count 500 on", "it would raise the follower's loop alarm"),
    ("An edit that crosses the master's is offered again", "it needs an edit at just that moment"),
    ("A refused edit is shown to a person, and is not sent again", "it happens inside the follower"),
    ("Reading, merging and writing a task are one atomic step", "it happens inside the follower"),
    ("A test starts no physical work", "it happens inside the follower"),
    ("The test header counts in both of its spellings", "a follower that knows only one would start real work"),
    ("A test update of a real task raises an alarm", "the check makes no real task"),
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum RuleResult {
    NotObserved(String),
    Kept,
    Broken(String),
}

/// A rule, and what the follower did instead.
pub(super) struct Breach(pub Rule, pub String);

#[derive(Default)]
pub(super) struct RuleResults(Mutex<HashMap<Rule, RuleResult>>);

impl RuleResults {
    pub fn kept(&self, rule: Rule) {
        self.note(rule, RuleResult::Kept);
    }

    pub fn broken(&self, Breach(rule, cause): Breach) {
        self.note(rule, RuleResult::Broken(cause));
    }

    /// For a rule whose breach need not end a scenario.
    pub fn judge(&self, rule: Rule, seen: Result<(), impl Display>) {
        self.note(rule, seen.map_or_else(|cause| RuleResult::Broken(cause.to_string()), |()| RuleResult::Kept));
    }

    pub fn not_observed(&self, rule: Rule, why: impl Display) {
        self.note(rule, RuleResult::NotObserved(why.to_string()));
    }

    /// Every rule, in words.
    pub fn all(&self) -> Vec<(&'static str, RuleResult)> {
        let results = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let blocked = || RuleResult::NotObserved("a step before it failed".to_owned());
        let tried = RULES.map(|(rule, words)| (words, results.get(&rule).cloned().unwrap_or_else(blocked)));
        tried
            .into_iter()
            .chain(BEYOND_REACH.map(|(words, why)| (words, RuleResult::NotObserved(why.to_owned()))))
            .collect()
    }

    /// One breach outweighs any number of successes. The first cause stays.
    fn note(&self, rule: Rule, result: RuleResult) {
        let mut results = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if results.get(&rule).is_none_or(|earlier| earlier.weight() < result.weight()) {
            results.insert(rule, result);
        }
    }
}

impl Breach {
    /// For a usual step that failed because of what a scenario did to it.
    pub fn of(self, rule: Rule) -> Self {
        Self(rule, self.1)
    }
}

impl RuleResult {
    fn weight(&self) -> u8 {
        match self {
            Self::NotObserved(_) => 0,
            Self::Kept => 1,
            Self::Broken(_) => 2,
        }
    }
}
