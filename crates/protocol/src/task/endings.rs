//! What follows when an operation ends.

use serde::Serialize;
use serde_json::Value;

use super::{Contents, Decider};
use crate::json::change::Change;
use crate::operation::Operation;
use crate::{
    AttentionCode, Difference, Ending, EntryKind, Event, LateDifferences, OperationId, OperationState, Outcome,
};

/// Each ending changes a record of its own. One transaction holds 100, and the task's other records need room too.
const MAX_ENDINGS_AT_ONCE: usize = 70;
/// A transaction holds 4 MB, and has each ending twice: in its operation's record, and in an event.
const MAX_ENDING_BYTES_AT_ONCE: usize = 512 * 1024;

impl Decider<'_> {
    pub(super) fn end(&mut self, contents: &mut Contents, operation: &Operation, outcome: Outcome) {
        if outcome.state != OperationState::Confirmed && !operation.reported {
            self.revert(operation.paths.iter().cloned(), operation.test);
        }
        match outcome.state {
            OperationState::Confirmed if operation.reported => return,
            _ if operation.reported => return self.report_additions(contents, operation, outcome),
            OperationState::Confirmed => self.mend_lost_writes(contents, operation),
            OperationState::Rejected => self.note_lost_write(contents, AttentionCode::Refused, operation, &outcome),
            OperationState::Overruled => self.note_lost_write(contents, AttentionCode::Overruled, operation, &outcome),
            OperationState::Pending | OperationState::Cancelled => {}
        }
        self.report(contents, &operation.id, operation.test, outcome);
    }

    /// Ends one operation without a new version of the master, and with it those that depend on it.
    pub(super) fn end_early(&mut self, contents: &mut Contents, id: &OperationId, outcome: Outcome) {
        for operation in std::mem::take(&mut contents.pending.operations) {
            if operation.id == *id {
                self.end(contents, &operation, outcome.clone());
            } else if let Some(operation) = self.release_or_cancel(contents, operation) {
                contents.pending.operations.push(operation);
            }
        }
        self.task.summary.pending_operations = contents.pending.operations.len();
        self.reassemble(contents);
    }

    /// An operation ends once. If the additions that outlived it are lost too, they join its differences.
    fn report_additions(&mut self, contents: &mut Contents, operation: &Operation, mut outcome: Outcome) {
        if outcome.differences.is_empty() {
            for change in &operation.changes {
                let Change::Add(kind, members) = change else { continue };
                let path = &kind.of(&self.policy.shape).path;
                outcome
                    .differences
                    .extend(members.iter().map(|it| Difference::abridged(path.clone(), it, &Value::Null)));
            }
        }
        let detail = format!("its comments and attachments were {} too", outcome.state.as_str());
        self.log(EntryKind::OperationEnded).fail(Some(detail)).operation = Some(operation.id.clone());
        let code =
            if outcome.state == OperationState::Rejected { AttentionCode::Refused } else { AttentionCode::Overruled };
        self.note_lost_write(contents, code, operation, &outcome);
        self.tell_again(code);
        contents
            .pending
            .late_differences
            .push(LateDifferences { operation: operation.id.clone(), differences: outcome.differences });
    }

    pub(super) fn report(&mut self, contents: &mut Contents, id: &OperationId, test: bool, outcome: Outcome) {
        let (state, entry) = (outcome.state.as_str(), self.log(EntryKind::OperationEnded));
        entry.say(state).fail(outcome.reason.as_ref().map(|reason| format!("{state}: {reason}")));
        entry.operation = Some(id.clone());
        let (task_type, test) = (self.task.summary.task_type.clone(), test || self.task.test);
        contents.pending.endings.push(Ending { operation: id.clone(), outcome, task_type, test });
    }

    /// Cancels an operation that needed an earlier one which has failed, and gives back any other.
    /// Call it for the operations in their order.
    pub(super) fn release_or_cancel(&mut self, contents: &mut Contents, mut operation: Operation) -> Option<Operation> {
        let awaited = operation.depends_on.as_ref().and_then(|id| Some((id, contents.pending.outcome(id)?.state)));
        let creation_failed = contents.base.is_none() && contents.pending.operations.is_empty() && !operation.creates;
        let reason = match awaited {
            _ if creation_failed => "the task was never created".to_owned(),
            Some((_, OperationState::Pending)) => return Some(operation),
            None | Some((_, OperationState::Confirmed)) => {
                operation.depends_on = None;
                return Some(operation);
            }
            Some((id, state)) => format!("it depends on {id}, which was {}", state.as_str()),
        };
        self.end(contents, &operation, Outcome::cancelled(reason));
        None
    }

    /// Shows the backend the base with the operations that are left.
    pub(super) fn reassemble(&mut self, contents: &mut Contents) {
        let view = contents.with_operations(contents.pending.operations.len(), &self.policy.shape);
        if view.is_none() {
            // There is no task that a peer could fetch and sync.
            self.end_conversation();
        }
        self.show(contents, view);
    }

    pub(super) fn publish_endings(&mut self, contents: &mut Contents) {
        let mut room = Room {
            items: MAX_ENDINGS_AT_ONCE.saturating_sub(self.effects.events.len()),
            bytes: MAX_ENDING_BYTES_AT_ONCE,
        };
        let pending = &mut contents.pending;
        self.effects.events.extend(room.take(&mut pending.endings).into_iter().map(Event::OperationEnded));
        // An ending replaces its operation's outcome, and a transaction changes a record only once. So late differences
        // go in a decision that has no endings.
        let has_endings = self.effects.events.iter().any(|event| matches!(event, Event::OperationEnded(_)));
        if !has_endings && pending.endings.is_empty() {
            self.effects.late_differences.extend(room.take(&mut pending.late_differences));
        }
        self.task.unsettled = !pending.endings.is_empty() || !pending.late_differences.is_empty();
        self.task.summary.pending_operations = contents.pending.operations.len();
    }
}

/// What is left of one transaction.
struct Room {
    items: usize,
    bytes: usize,
}

impl Room {
    /// Takes from the front of the queue while any room is left, so that even the largest item gets its turn.
    fn take<T: Serialize>(&mut self, queue: &mut Vec<T>) -> Vec<T> {
        let fitting = queue.iter().take_while(|item| {
            let fits = self.items > 0 && self.bytes > 0;
            self.items = self.items.saturating_sub(1);
            self.bytes = self.bytes.saturating_sub(serde_json::to_vec(item).map_or(0, |text| text.len()));
            fits
        });
        let count = fitting.count();
        queue.drain(..count).collect()
    }
}
