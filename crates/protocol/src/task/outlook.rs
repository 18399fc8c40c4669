//! What lies ahead of a task: why it waits, and what each of an operator's commands would do.
//!
//! A command asks here first and answers with the same sentence, so what a person is told before it and after it
//! cannot differ from what it does.

use super::outbound::UNANSWERED_FOR_ATTENTION;
use super::{CommandError, Contents, State, Task, TaskWork};
use crate::operation::Operation;
use crate::{AttentionCode, Loss, Mend, OperationId, Role};

/// What a task that is not in sync is waiting for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum TaskWait {
    Halted,
    Fetch,
    Indication,
    #[strum(serialize = "indication")]
    FailingIndication,
    Sync,
}

impl TaskWait {
    pub fn code(self) -> &'static str {
        self.into()
    }

    pub fn sentence(self) -> &'static str {
        match self {
            Self::Halted => "No further version is announced until a person releases the task.",
            Self::Fetch => "We have yet to get a copy of the peer's that we can take.",
            Self::Indication => "We have yet to announce our version.",
            Self::FailingIndication => "We have tried to announce our version, and each call to the peer has failed.",
            Self::Sync => "We have announced our version, and wait for the peer's SYNC.",
        }
    }
}

impl Task {
    pub fn waiting(&self) -> Option<TaskWait> {
        Some(match (self.summary.state, &self.conversation) {
            (State::InSync, _) => return None,
            (State::Halted, _) => TaskWait::Halted,
            (State::Receiving, _) => TaskWait::Fetch,
            _ if self.peer_is_behind() => TaskWait::Fetch,
            (State::Sending, Some(open)) if open.failures == Some(open.attempts) => TaskWait::FailingIndication,
            (State::Sending, Some(open)) if open.attempts > 0 => TaskWait::Sync,
            (State::Sending, None) if self.next.is_some_and(|next| next.work == TaskWork::Fetch) => TaskWait::Fetch,
            (State::Sending, _) => TaskWait::Indication,
        })
    }

    pub fn refresh_effect(&self) -> Result<&'static str, CommandError> {
        match self.role() {
            _ if self.erased.is_some() => Ok("The peer's copy will be fetched and stored, which undoes the erasure. \
                                              An action that the task has had is not made again."),
            Role::Master => Err(CommandError::Master),
            Role::Follower => Ok("The peer's copy will be fetched, and taken even if its count is lower or it \
                                  fails a business check. Pending writes are put on top of it."),
        }
    }

    pub fn resend_effect(&self) -> Result<&'static str, CommandError> {
        let has_pending = self.summary.pending_operations > 0;
        if self.summary.state == State::Halted {
            Err(CommandError::Halted)
        } else if self.conversation.is_none() && !has_pending && self.count.is_none() {
            Err(CommandError::NothingToSend)
        } else if self.peer_is_behind() {
            Ok(
                "Our copy will be announced, and will replace the peer's. What the peer has changed since it went back is lost.",
            )
        } else if self.inbound.is_some() || (self.conversation.is_none() && has_pending) {
            Ok("The peer's copy has to be fetched first. Whatever is then left to announce follows.")
        } else {
            Ok("The task will be announced as soon as the protocol allows.")
        }
    }

    pub fn release_effect(&self) -> Result<&'static str, CommandError> {
        match self.summary.state {
            State::Halted => Ok("The task gets as many versions again as the link allows any task. If the loop is \
                                 still there, it will halt again."),
            _ => Err(CommandError::NotHalted),
        }
    }

    /// What an erasure would do. `None` if it is erased already.
    pub fn erasure_effect(&self) -> Option<String> {
        let effect = "Its versions, history, writes, deliveries, messages and files are removed for good. Its ids stay, \
                      with the references of its orders, so that none is made again.";
        let warning = " The task is still open. Its work order gets no more updates, not even a cancellation, and the \
                       peer gets nothing more from us.";
        let is_open = !self.finished && self.summary.revision > 0;
        self.erased.is_none().then(|| format!("{effect}{}", if is_open { warning } else { "" }))
    }

    /// Each command that the loss would take now, with its effect. The likeliest comes first.
    pub fn mends(&self, loss: &Loss) -> Vec<(Mend, &'static str)> {
        use AttentionCode::{FetchFailing, InvalidTask, LoopLimit, PeerBehind, Reopened, Unanswered, Unverified};
        let of_task: &[Mend] = match loss.code {
            InvalidTask | FetchFailing | Reopened | Unverified => &[Mend::Refresh],
            Unanswered => &[Mend::Resend],
            LoopLimit => &[Mend::Release],
            PeerBehind => &[Mend::Refresh, Mend::Resend],
            _ => &[],
        };
        let effect = |mend: Mend| match mend {
            Mend::Refresh => self.refresh_effect().ok(),
            Mend::Resend => self.resend_effect().ok(),
            Mend::Release => self.release_effect().ok(),
            Mend::Dismiss => self.dismissal_effect(loss.code),
            Mend::WriteAgain if self.finished => None,
            _ => mend.effect_on(&loss.subject),
        };
        let all = loss.mends.iter().chain(of_task).chain(&[Mend::Dismiss]);
        all.filter_map(|mend| Some((*mend, effect(*mend)?))).collect()
    }

    /// `None` if the attention would stay.
    pub fn dismissal_effect(&self, code: AttentionCode) -> Option<&'static str> {
        Some(match code {
            _ if code.holds_up_task() => return None,
            _ if self.is_about_a_failed_fetch(code) && self.inbound.is_some() => {
                "This clears the entry, and gives up on the version that the peer announced and we could not take."
            }
            AttentionCode::Unanswered => {
                "This clears the entry, and mends nothing. It returns with the next INDICATION, unless a SYNC comes first."
            }
            AttentionCode::Refused | AttentionCode::Overruled => {
                "The task stays as it is, and our change is given up. The task's history keeps it."
            }
            AttentionCode::DeliveryFailed => {
                "This clears the entry, and mends nothing. The deliveries stay as they are."
            }
            _ => "This clears the entry, and mends nothing. The task's history keeps it.",
        })
    }

    pub fn cancel_effect(&self, contents: &Contents, id: &OperationId) -> Result<String, CommandError> {
        let operations = &contents.pending.operations;
        let index = operations.iter().position(|operation| operation.id == *id).ok_or(CommandError::Ended)?;
        if self.role() == Role::Master {
            return Err(CommandError::Master);
        }
        let offer = self.offer().filter(|offer| index < offer.operations);
        let was_fetched = operations[index].fetched_in.is_some() || offer.is_some_and(|offer| offer.fetched);
        // A peer that cannot read an offer never answers it.
        let is_unanswered = self.conversation.as_ref().is_some_and(|open| open.unanswered >= UNANSWERED_FOR_ATTENTION);
        // One that we cannot read never shows what became of it.
        let is_stuck = is_unanswered || self.fetches_keep_failing() || self.peer_is_behind();
        if offer.is_some() && !is_stuck && (was_fetched || self.has_announced_offer()) {
            return Err(CommandError::Offered);
        }

        let others = match dependants(&operations[index], &operations[index + 1..]) {
            0 => String::new(),
            1 => " So is 1 write that depends on it.".to_owned(),
            count => format!(" So are {count} writes that depend on it."),
        };
        let risk = if was_fetched { " The peer has fetched it, and may still take it." } else { "" };
        let loss = if operations[index].repeats_loss { " It repeats a lost change, which is given up." } else { "" };
        Ok(format!("The write is withdrawn.{others}{loss}{risk}"))
    }

    pub(super) fn is_about_a_failed_fetch(&self, code: AttentionCode) -> bool {
        matches!(code, AttentionCode::FetchFailing | AttentionCode::InvalidTask)
            && self.fetch.as_ref().is_some_and(|fetch| fetch.failures > 0)
    }

    /// Whether an INDICATION for the offer has gone out, or is on its way.
    fn has_announced_offer(&self) -> bool {
        self.conversation.as_ref().is_none_or(|open| open.attempts > 0)
            || self.lease.as_ref().is_some_and(|lease| lease.work == TaskWork::Indicate)
    }
}

/// How many of the later operations cannot do without this one.
fn dependants(operation: &Operation, later: &[Operation]) -> usize {
    let mut doomed = std::collections::HashSet::from([&operation.id]);
    for next in later {
        if operation.creates || next.depends_on.as_ref().is_some_and(|awaited| doomed.contains(awaited)) {
            doomed.insert(&next.id);
        }
    }
    doomed.len() - 1
}
