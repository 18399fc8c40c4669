//! What a person can do about a task. Each command answers with a sentence that says what it did.

use super::{Contents, Decider};
use crate::{AttentionCode, EntryKind, OperationId, Outcome, Timestamp, Trace};

/// Why a command does not apply to the task as it stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CommandError {
    #[error("this link is the master, so its copy is the truth and its writes are final")]
    Master,
    #[error("the task is halted: release it first")]
    Halted,
    #[error("the task is not halted")]
    NotHalted,
    #[error("the task has no version to announce")]
    NothingToSend,
    #[error("the operation has ended")]
    Ended,
    #[error("the peer may be taking the operation: it can be cancelled once three INDICATIONs have had no SYNC")]
    Offered,
    #[error("it has changed since you saw it, so nothing was done: look at it again")]
    AttentionChanged,
    #[error("somebody has mended or dismissed it already")]
    LossEnded,
    #[error("that command does not apply to this loss")]
    NotOffered,
}

impl CommandError {
    pub fn code(self) -> &'static str {
        match self {
            Self::Master => "link_is_master",
            Self::Halted => "task_halted",
            Self::NotHalted => "task_not_halted",
            Self::NothingToSend => "nothing_to_send",
            Self::Ended => "operation_ended",
            Self::Offered => "operation_offered",
            Self::AttentionChanged => "precondition_failed",
            Self::LossEnded => "loss_ended",
            Self::NotOffered => "command_not_offered",
        }
    }
}

impl Decider<'_> {
    /// Adopts the peer's copy, even if its count is lower, it fails a business check, or the task has been erased.
    pub fn refresh(&mut self, actor: &str) -> Result<&'static str, CommandError> {
        let effect = self.task.refresh_effect()?;
        self.log(EntryKind::Refreshed).by(actor);
        if self.task.erased.take().is_some() {
            // A FETCH that is under way is keeping none of the task's files.
            self.task.lease = None;
        }
        self.clear(AttentionCode::Reopened);
        self.want_fetch();
        self.task.fetch.get_or_insert_default().adopt = true;
        Ok(effect)
    }

    /// Announces again, as soon as the protocol allows. If the peer is behind, our copy is to replace its own.
    pub fn resend(&mut self, actor: &str) -> Result<&'static str, CommandError> {
        let effect = self.task.resend_effect()?;
        self.insist();
        if self.task.fetch.is_some() || self.looks_before_offer() {
            // An INDICATION may be waiting for it.
            self.want_fetch();
        }
        if let Some(conversation) = &mut self.task.conversation {
            conversation.due = self.now;
        } else if let Some(count) = self.task.count.filter(|_| self.task.summary.pending_operations == 0) {
            self.announce(count, Trace { test: self.task.test, ..Trace::default() });
        }
        self.task.postponed_until = Timestamp::default();
        self.log(EntryKind::Resent).by(actor);
        Ok(effect)
    }

    /// Gives a halted task as many versions again as the link allows any task.
    pub fn release(&mut self, actor: &str) -> Result<&'static str, CommandError> {
        let effect = self.task.release_effect()?;
        let limit = self.offer_count().plus(self.policy.loop_limit);
        self.task.released_limit = limit.get();
        self.log(EntryKind::Released).by(actor).say(format!("the limit is now {limit}"));
        Ok(effect)
    }

    pub fn cancel(&mut self, contents: &mut Contents, id: &OperationId, actor: &str) -> Result<String, CommandError> {
        let effect = self.task.cancel_effect(contents, id)?;
        let offered = self.task.offer().map_or(0, |offer| offer.operations);
        if contents.pending.operations.iter().take(offered).any(|operation| operation.id == *id) {
            self.end_offer(contents);
        }
        self.end_early(contents, id, Outcome::cancelled(format!("cancelled by {actor}")));
        if let Some(ending) = self.effects.history.iter_mut().rfind(|entry| entry.operation.as_ref() == Some(id)) {
            ending.by(actor);
        }
        self.settle(contents);
        Ok(effect)
    }

    /// Gives up on the peer's INDICATION, so that ours can go out. A read-back is still owed, and is tried on.
    pub(super) fn give_up_fetch(&mut self) {
        let read_back_due = self.task.answer().is_some() && self.policy.read_back;
        self.task.inbound = None;
        self.task.fetch.take_if(|_| !read_back_due);
        if let Some(fetch) = &mut self.task.fetch {
            fetch.failures = 0;
        }
    }
}
