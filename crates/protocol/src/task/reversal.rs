//! Setting the backend right: `task.reverted`, and what a source has to tell a task.

use super::{Contents, Decider, Draft, Write};
use crate::{AttentionCode, Difference, Event, Loss, Mend, OperationState, Outcome, PeerChange, Pointer, Subject};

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
    pub(super) fn revert(&mut self, paths: impl IntoIterator<Item = Pointer>, test: bool) {
        let previous_status = self.task.summary.status.clone();
        let reversal = self.reversal.get_or_insert(Reversal { paths: Vec::new(), previous_status, test: true });
        reversal.test &= test;
        for path in paths {
            if reversal.paths.len() < MAX_PATHS && !reversal.paths.contains(&path) {
                reversal.paths.push(path);
            }
        }
    }

    /// Puts values on record as lost, by a write that has ended before it was ever offered.
    pub fn lose(
        &mut self,
        contents: &mut Contents,
        write: Write,
        (state, reason): (OperationState, &str),
        differences: Vec<Difference>,
    ) {
        let Some(view) = contents.view.clone() else { return };
        let mut operation = self.begin(contents, Draft::unchanged(view), write, None);
        operation.paths = differences.iter().take(MAX_PATHS).map(|it| it.path.clone()).collect();
        let outcome =
            Outcome { state, reason: Some(reason.to_owned()), verified: true, differences, ..Outcome::default() };
        self.end(contents, &operation, outcome);
        self.settle(contents);
    }

    /// Makes `source_failed` show these, which are all of the task's messages that have failed.
    pub fn messages_failing<'a>(&mut self, messages: impl Iterator<Item = (Subject, &'a str)>) {
        let code = AttentionCode::SourceFailed;
        let loss = |(subject, message): (Subject, &str)| {
            let cause = message.split_once(": ").map(|(_, cause)| cause);
            let loss = Loss::new(code, subject, message).in_plain_words(code.summary(), cause);
            loss.mended_by(code.party(), &[Mend::Retry, Mend::Skip])
        };
        self.restate(code, Subject::Task, |_| true, messages.map(loss).collect());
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
