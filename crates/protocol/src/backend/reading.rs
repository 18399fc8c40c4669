//! A record as it was read, and whether it is older than one that we have seen.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::poll::GRAIN;
use super::{Field, Row};
use crate::ids::fingerprint;
use crate::{Timestamp, canonical};

/// How long a backend may take to show what it has just answered, and how soon after a save the next is taken for a
/// consequence of it.
pub const MOMENT: Duration = Duration::from_secs(5);

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reading {
    pub record: Value,
    /// When it was last saved, by the backend's clock.
    pub updated: Option<Timestamp>,
    /// What a conditional update names.
    pub version: Option<String>,
    /// A fingerprint of its comments and files, if it holds all that are declared.
    pub members: Option<u64>,
}

/// What a pair has seen of its record.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Seen {
    updated: Option<Timestamp>,
    fingerprint: u64,
    members: Option<u64>,
    /// When a reading last showed something new.
    changed_at: Timestamp,
    /// Since when the backend has shown an older record.
    behind_since: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Age {
    Current,
    /// It is no evidence, or may be none, as from a replica that lags. Read again then.
    Older(Timestamp),
    /// It has stayed older, as after a restore of the backend.
    WentBack,
}

impl Reading {
    pub(super) fn value(&self, field: &Field) -> &Value {
        field.at.get(&self.record).unwrap_or(&Value::Null)
    }

    /// Of `updated` and of the fields' values.
    pub fn fingerprint(&self, fields: &[Field]) -> u64 {
        let values = fields.iter().map(|field| canonical(self.value(field)) + ",");
        fingerprint(&format!("{:?} {}", self.updated.map(Timestamp::millis), String::from_iter(values)))
    }

    /// Changes with each save. `None` if the backend shows no such thing.
    pub(super) fn revision(&self) -> Option<String> {
        let parts = self.updated.map(|time| time.to_string()).into_iter().chain(self.version.clone());
        parts.reduce(|time, version| format!("{time} {version}"))
    }
}

impl Seen {
    /// `is_expected` says that it has no news but that of our own update, so that its age does not matter.
    pub fn see(
        &mut self,
        reading: &Reading,
        fields: &[Field],
        is_expected: bool,
        patience: Duration,
        now: Timestamp,
    ) -> Age {
        let fingerprint = reading.fingerprint(fields);
        // Two saves can share a second. Only a read after the moment in which a replica may lag shows which is the later.
        let has_no_order = fingerprint != self.fingerprint && reading.updated == self.updated && !is_expected;
        if has_no_order && (self.changed_at..self.changed_at + MOMENT).contains(&now) {
            return Age::Older(self.changed_at + MOMENT);
        }
        let is_behind = reading.updated.is_some() && reading.updated < self.updated;
        if is_behind {
            let waited = now.since(*self.behind_since.get_or_insert(now));
            if waited < patience.max(MOMENT) {
                return Age::Older(now + waited.max(Duration::from_secs(1)));
            }
        }
        if fingerprint != self.fingerprint {
            self.changed_at = now;
        }
        self.updated = reading.updated.or(self.updated);
        self.fingerprint = fingerprint;
        self.members = reading.members;
        self.behind_since = None;
        if is_behind { Age::WentBack } else { Age::Current }
    }

    /// Until when a list of members that takes a call of its own may be older than the record, if it still may.
    pub fn lists_may_lag_until(&self, now: Timestamp) -> Option<Timestamp> {
        let until = self.changed_at + MOMENT;
        (self.members.is_none() && (self.changed_at..until).contains(&now)).then_some(until)
    }

    /// For the answer to a create or an update, which shows that a save has been made.
    pub fn hear_of(&mut self, answer: &Reading) {
        // The answer may have the fraction of a second that the database drops.
        self.updated = self.updated.max(answer.updated.map(|time| Timestamp::from_millis(time.seconds() * 1000)));
    }

    /// Whether a row of a poll has nothing that the reading at `read_at` had not.
    pub fn covers(&self, row: &Row, has_members: bool, read_at: Option<Timestamp>) -> bool {
        let has_its_members = match row.members {
            Some(_) => row.members == self.members,
            // A comment can share its second with the save before it, and then leaves the row as it was.
            None => !has_members || read_at.is_some_and(|at| self.changed_at + GRAIN <= at),
        };
        self.fingerprint == row.fingerprint && has_its_members
    }
}
