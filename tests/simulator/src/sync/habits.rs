//! What an ordinary web application does to the versions that it takes, and to those that it shows.

use fastrand::Rng;
use serde_json::Value;

use super::party::{MINUTE, Millis, SECOND};
use super::task::{FIELDS, SETS, STATUS, field, members};

/// A master that reacts moves the first of these statuses to the second, and its followers are told so.
pub const ADVANCE: (&str, &str) = ("ON_HOLD", "PLANNED");
/// Ids from here on are the master's own.
const FIRST_OWN_ID: u64 = 1000;

/// Each is drawn by itself. The default is a tidy master.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Habits {
    /// It trims text, stores times in UTC, and sorts the ports.
    pub respells: bool,
    /// It gives each comment and attachment of the follower its own id, time and author.
    pub stamps: bool,
    pub nulls: Nulls,
    /// It moves a status on, and annotates a new task, before its SYNC arrives.
    pub reacts: bool,
    /// A FETCH shows its copy as it was this long ago.
    pub lag: Millis,
    /// The chance in percent that a FETCH gets a passing 403 or 404.
    pub hides: u8,
    /// At some quiet moment it goes back to an earlier version.
    pub is_restored: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Nulls {
    #[default]
    Kept,
    Dropped,
    /// Each field that has no value is shown as null.
    Added,
}

impl Habits {
    pub fn new(rng: &mut Rng) -> Self {
        let stamps = rng.bool();
        // The follower waits a minute for a comment to show. docs/internals/rules.md says what more lag can do.
        let longest_lag = [2 * SECOND, 20 * SECOND, if stamps { 55 * SECOND } else { 10 * MINUTE }][rng.usize(..3)];
        Self {
            respells: rng.bool(),
            stamps,
            nulls: [Nulls::Kept, Nulls::Dropped, Nulls::Added][rng.usize(..3)],
            reacts: rng.u8(..3) == 0,
            lag: if rng.bool() { rng.u64(1..longest_lag) } else { 0 },
            hides: if rng.u8(..3) == 0 { rng.u8(1..=40) } else { 0 },
            is_restored: rng.u8(..6) == 0,
        }
    }

    /// The task in the form in which the master stores it.
    pub fn stored(self, mut task: Value) -> Value {
        for (index, keys) in FIELDS.iter().enumerate().skip(STATUS + 1) {
            let value = if self.respells { respelled(field(&task, index)) } else { field(&task, index).clone() };
            let (key, parents) = keys.split_last().expect("a field has a key");
            if !value.is_null() || self.nulls == Nulls::Added {
                parents.iter().fold(&mut task, |object, key| &mut object[key])[key] = value;
            } else if self.nulls == Nulls::Dropped {
                let parent = parents.iter().try_fold(&mut task, |object, key| object.get_mut(key));
                parent.and_then(Value::as_object_mut).map(|members| members.shift_remove(*key));
            }
        }
        task
    }

    /// Stamps each member of the follower's version whose id the master's copy does not have.
    pub fn stamp(self, theirs: &mut Value, ours: &Value, stamped: &mut u64) {
        for set in SETS.into_iter().filter(|_| self.stamps) {
            let is_new = |member: &&mut Value| members(ours, set).iter().all(|known| known["id"] != member["id"]);
            for member in theirs.get_mut(set).and_then(Value::as_array_mut).into_iter().flatten().filter(is_new) {
                *stamped += 1;
                member["id"] = (FIRST_OWN_ID + *stamped).into();
                member["created"] = format!("2026-02-01T00:{:02}:{:02}Z", *stamped / 60, *stamped % 60).into();
                member["author"] = "API user".into();
            }
        }
    }
}

/// One spelling for each thing that a simulated field can say. The checks compare by this too: it knows the few
/// spellings that the backends write, and shares nothing with the sameness under test.
pub fn respelled(value: &Value) -> Value {
    match value {
        Value::String(text) => match text.strip_suffix("+01:00") {
            Some(local) => format!("{}Z", local.replace("T09:", "T08:")).into(),
            None => text.trim_end().into(),
        },
        Value::Array(ports) => {
            let mut ports = ports.clone();
            ports.sort_by_key(Value::as_u64);
            ports.into()
        }
        other => other.clone(),
    }
}
