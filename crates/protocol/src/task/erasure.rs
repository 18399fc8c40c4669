//! A task that has been erased. The peer is still answered, and nothing that it shows is kept.

use super::{Decider, Fetched, Next, State, Summary, Task, TaskWork, WantedFetch};
use crate::{AttentionCode, Document, Entry, EntryKind, Refusal, Role, Timestamp};

impl Task {
    pub fn erased_at(&self) -> Option<Timestamp> {
        self.erased
    }

    /// All that stays of the task, and the one entry with which its history begins anew.
    ///
    /// It has no lease, so a FETCH that is under way stores nothing. An INDICATION that waits still gets its SYNC.
    pub fn erased(&self, actor: &str, now: Timestamp) -> (Self, Entry) {
        let (blank, inbound) = (Self::new(self.role(), now), self.inbound.clone());
        let state = if inbound.is_some() { State::Receiving } else { State::InSync };
        let task = Self {
            erased: Some(now),
            test: self.test,
            serial: self.serial,
            // The revision goes on, so that no ETag from before matches a task that is brought back.
            summary: Summary { state, revision: self.summary.revision, ..blank.summary.clone() },
            fetch: inbound.as_ref().map(|it| WantedFetch { due: now, serial: it.serial, ..WantedFetch::default() }),
            next: inbound.as_ref().map(|_| Next { at: now, work: TaskWork::Fetch }),
            inbound,
            ..blank
        };
        let mut entry = Entry::new(now, EntryKind::Erased);
        entry.by(actor);
        (task, entry)
    }
}

impl Decider<'_> {
    /// The reason why a copy fails a check can quote it, and would be kept in the history.
    pub(super) fn without_quotations(&self, fetched: Fetched) -> Fetched {
        match fetched {
            fetched if self.task.erased.is_none() => fetched,
            Fetched::Version { count, document, .. } | Fetched::Unfit { count, document, .. } => {
                Fetched::Version { count, document, warning: None }
            }
            Fetched::Invalid(_) => Fetched::Invalid("the peer's answer is no task".to_owned()),
            fetched @ (Fetched::Gone(_) | Fetched::Failed(_)) => fetched,
        }
    }

    /// Reads only whether the peer's copy is open. A master refuses it, or its follower would take an edit for stored.
    pub(super) fn pass_over(&mut self, theirs: &Document) -> Option<Refusal> {
        if self.policy.check_not_final(theirs.value()).is_ok() {
            self.raise(AttentionCode::Reopened, "The peer has announced the task, and its status is not final.");
        } else {
            self.clear(AttentionCode::Reopened);
        }
        let refusal = || Refusal { reason: "task_erased".to_owned(), clarification: None };
        (self.task.role() == Role::Master).then(refusal)
    }
}
