//! Whether the table is a restored one. Such a table knows of no order that was made after its backup.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::Timestamp;
use crate::delivery::Rules;

/// When a stack is given another table, a function that is running goes on with the old one for up to this long.
const LONGEST_FUNCTION: Duration = Duration::from_secs(120);

/// What a table has on record about itself. A backup copies this too, which is how a copy gives itself away.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Provenance {
    /// That of the table in which this was last written.
    identity: Option<String>,
    /// The latest.
    pub restore: Option<Restore>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Restore {
    /// No two restores of a table have the same.
    pub noticed: Timestamp,
    /// When the backup was made, if it says so.
    pub backup: Option<Timestamp>,
    /// By then, the connector on the lost table has stopped waiting for its last call.
    pub last_call: Timestamp,
    pub settled: Option<Settlement>,
}

/// A person's word that every order from after the backup is on record again.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Settlement {
    pub at: Timestamp,
    pub actor: String,
}

impl Provenance {
    /// Compares the table that this was read from with the one that it was written in.
    ///
    /// A folder's table has no identity. So one that was moved to a stack takes its first there, and is no restore.
    pub fn see(&mut self, identity: Option<String>, now: Timestamp) {
        if identity.is_some() && self.identity.is_some() && identity != self.identity {
            self.begin_restore(None, now + LONGEST_FUNCTION, now);
        }
        self.identity = identity.or(self.identity.take());
    }

    /// For a folder that is marked as a backup.
    pub fn open_backup(&mut self, made: Option<Timestamp>, now: Timestamp) {
        self.begin_restore(made, now, now);
    }

    /// `false` if no restore was waiting for that.
    pub fn settle(&mut self, actor: &str, now: Timestamp) -> bool {
        let unsettled = self.restore.as_mut().filter(|restore| restore.settled.is_none());
        unsettled.map(|restore| restore.settled = Some(Settlement { at: now, actor: actor.to_owned() })).is_some()
    }

    pub fn unsettled(&self) -> Option<&Restore> {
        self.restore.as_ref().filter(|restore| restore.settled.is_none())
    }

    /// Tells the latest restore from any other.
    pub fn latest(&self) -> Option<Timestamp> {
        self.restore.as_ref().map(|restore| restore.noticed)
    }

    /// From when a backend is sure to show whatever the connector on the lost table has sent it. A record that is read
    /// sooner could gain our own value afterwards, which would look like a planner's edit.
    pub fn calls_settle_at(&self, rules: &Rules) -> Option<Timestamp> {
        self.restore.as_ref().map(|restore| restore.last_call + rules.settle)
    }

    pub fn is_settled(&self) -> bool {
        self.restore.is_some() && self.unsettled().is_none()
    }

    fn begin_restore(&mut self, backup: Option<Timestamp>, last_call: Timestamp, now: Timestamp) {
        let noticed = self.restore.as_ref().map_or(now, |last| now.max(last.noticed + Duration::from_millis(1)));
        self.restore = Some(Restore { noticed, backup, last_call, settled: None });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_table_that_has_had_another_identity_is_a_restored_one() {
        let (mut provenance, now) = (Provenance::default(), Timestamp::default());
        let mut is_restored_in = |identity: Option<&str>| {
            provenance.see(identity.map(str::to_owned), now);
            provenance.settle("desk", now)
        };
        let tables = [None, Some("moved"), Some("moved"), None, Some("copy"), Some("copy")];
        assert_eq!(tables.map(&mut is_restored_in), [false, false, false, false, true, false]);
    }
}
