//! What a person can do about a task.

use super::outbound::UNANSWERED_FOR_ATTENTION;
use super::{Contents, Decider, State};
use crate::{AttentionCode, EntryKind, OperationId, Outcome, Role, Timestamp, Trace};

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
        }
    }
}

impl Decider<'_> {
    /// Adopts the peer's copy, even if its count is lower or it fails a business check.
    pub fn refresh(&mut self, actor: &str) -> Result<(), CommandError> {
        if self.task.role() == Role::Master {
            return Err(CommandError::Master);
        }
        self.log(EntryKind::Refreshed).by(actor);
        self.want_fetch();
        self.task.fetch.get_or_insert_default().adopt = true;
        Ok(())
    }

    /// Announces again, as soon as the protocol allows.
    pub fn resend(&mut self, actor: &str) -> Result<(), CommandError> {
        if self.task.summary.state == State::Halted {
            return Err(CommandError::Halted);
        }
        if self.task.fetch.is_some() {
            // An INDICATION may be waiting for it.
            self.want_fetch();
        }
        if let Some(conversation) = &mut self.task.conversation {
            conversation.due = self.now;
        } else if self.task.summary.pending_operations == 0 {
            let count = self.task.count.ok_or(CommandError::NothingToSend)?;
            self.announce(count, Trace { test: self.task.test, ..Trace::default() });
        }
        self.task.postponed_until = Timestamp::default();
        self.log(EntryKind::Resent).by(actor);
        Ok(())
    }

    /// Gives a halted task as many versions again as the link allows any task.
    pub fn release(&mut self, actor: &str) -> Result<(), CommandError> {
        if self.task.summary.state != State::Halted {
            return Err(CommandError::NotHalted);
        }
        let limit = self.offer_count().plus(self.policy.loop_limit);
        self.task.released_limit = limit.get();
        self.log(EntryKind::Released).by(actor).say(format!("the limit is now {limit}"));
        Ok(())
    }

    /// To dismiss a FETCH that keeps failing gives up on the INDICATION behind it, so that ours can go out.
    pub fn dismiss(&mut self, contents: &mut Contents, code: AttentionCode, actor: &str) {
        if self.task.attention.iter().all(|attention| attention.code != code) {
            return;
        }
        self.log(EntryKind::Dismissed).by(actor).say(code.as_str());
        self.task.attention.retain(|attention| attention.code != code);
        contents.pending.losses.retain(|loss| loss.code != code);
        let read_back_due = self.task.answer().is_some() && self.policy.read_back;
        let about_a_fetch = matches!(code, AttentionCode::FetchFailing | AttentionCode::InvalidTask);
        if let Some(fetch) = self.task.fetch.as_mut().filter(|fetch| about_a_fetch && fetch.failures > 0) {
            fetch.failures = 0;
            self.task.inbound = None;
            self.task.fetch.take_if(|_| !read_back_due);
        }
        self.settle(contents);
    }

    pub fn cancel(&mut self, contents: &mut Contents, id: &OperationId, actor: &str) -> Result<(), CommandError> {
        let index = contents.pending.operations.iter().position(|operation| operation.id == *id);
        let index = index.ok_or(CommandError::Ended)?;
        if self.task.role() == Role::Master {
            return Err(CommandError::Master);
        }
        if self.task.offer().is_some_and(|offer| index < offer.operations) {
            // A peer that cannot read an offer never answers it.
            if self.task.conversation.as_ref().is_none_or(|open| open.unanswered < UNANSWERED_FOR_ATTENTION) {
                return Err(CommandError::Offered);
            }
            self.end_offer(contents);
        }
        for operation in std::mem::take(&mut contents.pending.operations) {
            if operation.id == *id {
                self.end(contents, &operation, Outcome::cancelled(format!("cancelled by {actor}")));
                self.effects.history.last_mut().map(|entry| entry.by(actor));
            } else if let Some(operation) = self.release_or_cancel(contents, operation) {
                contents.pending.operations.push(operation);
            }
        }
        self.reassemble(contents);
        self.settle(contents);
        Ok(())
    }
}
