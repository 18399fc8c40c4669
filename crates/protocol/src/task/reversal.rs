//! Setting the backend right: `task.reverted`, and what a source has to tell a task.

use super::{Contents, Decider, Draft, Write};
use crate::{AttentionCode, Difference, Event, OperationState, Outcome, PeerChange, Pointer};

const MAX_PATHS: usize = 100;

/// All that one decision takes back. It makes one event.
pub(super) struct Reversal {
    paths: Vec<Pointer>,
    previous_status: Option<String>,
    test: bool,
}

impl Decider<'_> {
    /// Tells the backend how the task stands, since it holds something else at these places.
    /// The event comes with the next [`Self::settle`].
    pub fn revert(&mut self, paths: impl IntoIterator<Item = Pointer>, test: bool) {
        let previous_status = self.task.summary.status.clone();
        let reversal = self.reversal.get_or_insert(Reversal { paths: Vec::new(), previous_status, test: true });
        reversal.test &= test;
        for path in paths {
            if reversal.paths.len() < MAX_PATHS && !reversal.paths.contains(&path) {
                reversal.paths.push(path);
            }
        }
    }

    /// Ends a write as overruled before it was ever offered. `additions` has its comments and attachments, if any:
    /// those are still offered, as when the master overrules a write.
    pub fn overrule(
        &mut self,
        contents: &mut Contents,
        additions: Draft,
        write: Write,
        reason: &str,
        differences: Vec<Difference>,
    ) {
        let (state, reason) = (OperationState::Overruled, Some(reason.to_owned()));
        let outcome = Outcome { state, reason, verified: true, differences, ..Outcome::default() };
        self.end_unoffered(contents, additions, write, outcome);
    }

    pub(super) fn end_unoffered(&mut self, contents: &mut Contents, additions: Draft, write: Write, outcome: Outcome) {
        let mut operation = self.begin(contents, additions, write, None);
        operation.paths = outcome.differences.iter().take(MAX_PATHS).map(|it| it.path.clone()).collect();
        self.end(contents, &operation, outcome);
        operation.reported = true;
        contents.pending.operations.extend(operation.adds_members().then_some(operation));
        self.settle(contents);
    }

    /// For an edit of the backend and a delivery that have crossed, so that one may have undone the other.
    pub fn delivery_crossed(&mut self, message: &str) {
        self.raise(AttentionCode::Overruled, message);
        self.tell_again(AttentionCode::Overruled);
    }

    /// Raises `source_failed` with a message, or clears it.
    pub fn messages_failing(&mut self, message: Option<&str>) {
        match message {
            Some(message) => self.raise(AttentionCode::SourceFailed, message),
            None => self.clear(AttentionCode::SourceFailed),
        }
    }

    /// A task that the master never had leaves nothing to set the backend right with.
    pub(super) fn publish_reversal(&mut self, contents: &Contents) {
        let (Some(reversal), Some(count), Some(view)) = (self.reversal.take(), self.task.count, &contents.view) else {
            return;
        };
        self.effects.events.push(Event::TaskReverted(PeerChange {
            count,
            document: view.clone(),
            status: self.task.summary.status.clone(),
            previous_status: reversal.previous_status,
            changed: reversal.paths,
            test: reversal.test || self.task.test,
        }));
    }
}
