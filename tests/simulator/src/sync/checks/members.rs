//! Follows every comment and attachment: each is in the master's copy once, unless its writer was told otherwise.

use equitri_protocol::Difference;
use serde_json::Value;

use crate::sync::task::{SETS, number, numbers};

#[derive(Default)]
pub struct Members {
    /// All that have been written.
    added: Vec<Added>,
}

struct Added {
    write: usize,
    set: &'static str,
    number: u64,
    /// Its writer has every reason to think that the master has it, or will.
    promised: bool,
}

impl Members {
    pub fn written(&mut self, write: usize, task: &Value) {
        for (set, number) in SETS.into_iter().flat_map(|set| numbers(task, set).map(move |number| (set, number))) {
            if self.added.iter().all(|added| added.number != number) {
                self.added.push(Added { write, set, number, promised: true });
            }
        }
    }

    /// Whether the difference names a member that this write added.
    pub fn is_of(&self, write: usize, difference: &Difference) -> bool {
        self.added.iter().any(|added| added.write == write && added.is(difference))
    }

    /// The writer is told that these did not take.
    pub fn reported(&mut self, differences: &[Difference]) {
        let listed = |added: &&mut Added| differences.iter().any(|difference| added.is(difference));
        self.added.iter_mut().filter(listed).for_each(|added| added.promised = false);
    }

    /// The writer is told that nothing of the write took, or the master has lost it in a restore.
    pub fn void(&mut self, write: usize) {
        self.added.iter_mut().filter(|added| added.write == write).for_each(|added| added.promised = false);
    }

    /// A promised member of the write that the master's copy lacks.
    pub fn lost(&self, write: usize, master: &Value) -> Option<String> {
        let mut promised = self.added.iter().filter(|added| added.write == write && added.promised);
        let Added { set, number, .. } =
            promised.find(|added| numbers(master, added.set).all(|it| it != added.number))?;
        Some(format!("the master's {set} lack {number} of write {write}"))
    }
}

impl Added {
    fn is(&self, difference: &Difference) -> bool {
        difference.path.keys() == [self.set] && number(&difference.ours) == Some(self.number)
    }
}

/// A member that the task has more than once.
pub fn doubled(task: &Value) -> Option<u64> {
    let all = || SETS.into_iter().flat_map(|set| numbers(task, set));
    all().enumerate().find(|(index, number)| all().take(*index).any(|earlier| earlier == *number)).map(|(_, it)| it)
}
