//! An action in a restored table. Whatever its record says, it may have been sent after the backup.
//!
//! Until the restore is settled, it is sent only on a lookup or a person's word that came after the restore.

use serde::{Deserialize, Serialize};

use super::{Delivery, State};
use crate::Timestamp;
use crate::restore::Restore;

const IN_QUESTION: &str = "the table was restored from a backup, so this may have been made since. Look for it, and \
    resolve it. Once nothing is in question, settle the restore";

/// The restore that an action has been told of.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct KnownRestore {
    noticed: Timestamp,
    pub last_call: Timestamp,
}

impl Delivery {
    /// Forgets, once for each restore, all evidence that it has not been made. Call it before a claim or a command.
    pub fn learn_of(&mut self, restore: &Restore) {
        let known = Some(KnownRestore { noticed: restore.noticed, last_call: restore.last_call });
        if self.once && !self.is_finished() && self.tries.restore != known {
            self.tries.restore = known;
            self.tries.absent = false;
            self.tries.doubt.iter_mut().for_each(|doubt| doubt.learn_of_restore(restore.last_call));
        }
    }

    /// Whether it waits for a person's word, or else for the restore to be settled.
    pub fn awaits_word(&self) -> bool {
        self.awaits == Some(super::Awaited::Word)
    }

    /// The person who has settled the restore has given the word for every action that still waited.
    pub fn go_on_after_restore(&mut self, actor: &str, now: Timestamp) {
        self.restart(now);
        self.note(actor, "settled the restore", now);
    }

    pub(super) fn await_word(&mut self, now: Timestamp) {
        self.stop(State::Unknown, IN_QUESTION, now);
        self.awaits = Some(super::Awaited::Word);
    }
}
