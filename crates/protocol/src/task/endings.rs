//! What follows when an operation ends.

use super::{Contents, Decider};
use crate::operation::Operation;
use crate::{AttentionCode, Ending, EntryKind, Event, OperationId, OperationState, Outcome};

/// Each ending changes a record of its own, and one transaction holds 100.
const MAX_ENDINGS_AT_ONCE: usize = 80;

impl Decider<'_> {
    pub(super) fn end(&mut self, contents: &mut Contents, operation: &Operation, outcome: Outcome) {
        match outcome.state {
            OperationState::Confirmed if !operation.reported => self.mend_losses(contents, operation),
            OperationState::Rejected => self.note_loss(contents, AttentionCode::Refused, operation, &outcome),
            OperationState::Overruled => self.note_loss(contents, AttentionCode::Overruled, operation, &outcome),
            _ => {}
        }
        if !operation.reported {
            self.report(contents, &operation.id, operation.test, outcome);
        } else if outcome.state != OperationState::Confirmed {
            let detail = format!("its comments and attachments were {} too", outcome.state.as_str());
            self.log(EntryKind::OperationEnded).fail(Some(detail)).operation = Some(operation.id.clone());
        }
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
        let room = MAX_ENDINGS_AT_ONCE.saturating_sub(self.effects.events.len());
        let endings = &mut contents.pending.endings;
        self.effects.events.extend(endings.drain(..room.min(endings.len())).map(Event::OperationEnded));
        self.task.unsettled = !endings.is_empty();
        self.task.summary.pending_operations = contents.pending.operations.len();
    }
}
