//! What a master does to the versions that it takes. The check creates one task, edits it, and reads each back.

mod comparison;
mod conversation;
mod probes;
mod settings;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;

use equitri_protocol::Pointer;

use super::report::shown;
pub(super) use conversation::observe;
use settings::Settings;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Habit {
    RespellsInstants,
    RespellsNumbers,
    RespellsText,
    DropsNulls,
    AddsNulls,
    OwnIds,
    Stamps,
    Reacts,
    Lags,
    HidesForAWhile,
    SortsArrays,
    AddsFields,
    FetchOnlyFields,
    AltersValues,
}

const NO_COMMENT: &str = "no comment reached it";

/// In the order of the report: each habit in words, and the reason if the check could not try it.
const HABITS: [(Habit, &str, &str); 14] = [
    (Habit::RespellsInstants, "Respells instants", "the task has no instant"),
    (Habit::RespellsNumbers, "Respells numbers", "the task has no number with a fraction"),
    (Habit::RespellsText, "Respells text", NO_COMMENT),
    (Habit::DropsNulls, "Drops nulls", "the task has no null"),
    (Habit::AddsNulls, "Adds nulls", ""),
    (Habit::OwnIds, "Gives comments its own ids", NO_COMMENT),
    (Habit::Stamps, "Stamps comments", NO_COMMENT),
    (Habit::Reacts, "Reacts before its version can be read back", ""),
    (Habit::Lags, "Shows an older version after its SYNC", "it took no second version"),
    (Habit::HidesForAWhile, "Answers a FETCH with a passing 403 or 404", ""),
    (Habit::SortsArrays, "Sorts arrays", "the task has no array to sort"),
    (Habit::AddsFields, "Adds fields", ""),
    (Habit::FetchOnlyFields, "Has fields that are only for fetching", "it took no second version"),
    (Habit::AltersValues, "Changes or drops values of ours", ""),
];

/// What has been seen of one master.
#[derive(Default)]
pub(super) struct Habits {
    /// Each habit that it had the chance to show, with where or how it did.
    evidence: BTreeMap<Habit, BTreeSet<String>>,
    /// The fields that it has added, outside comments and attachments.
    added: BTreeSet<Pointer>,
    settings: Settings,
}

impl Habits {
    /// The report ends with the settings for `link`, as TOML.
    pub fn report(&self, link: &str) -> String {
        let line = |(habit, words, untried): &(Habit, &str, &str)| match self.evidence.get(habit) {
            None => format!("-    {words} (not observed: {untried})\n"),
            Some(evidence) if evidence.is_empty() => format!("no   {words}\n"),
            Some(evidence) => format!("yes  {words}: {}\n", shown(&Vec::from_iter(evidence.clone()).join(", "))),
        };
        format!("{}\n{}", HABITS.iter().map(line).collect::<String>(), self.settings.toml(link))
    }

    fn tried(&mut self, habits: impl IntoIterator<Item = Habit>) {
        for habit in habits {
            self.evidence.entry(habit).or_default();
        }
    }

    fn saw(&mut self, habit: Habit, evidence: impl Display) {
        self.evidence.entry(habit).or_default().insert(evidence.to_string());
    }

    fn is_added(&self, path: &Pointer) -> bool {
        self.added.iter().any(|added| added.covers(path))
    }
}
