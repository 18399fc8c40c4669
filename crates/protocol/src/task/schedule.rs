//! What a task needs next, and who may do it.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Decider, Holder, State, Summary, Task};
use crate::{AttentionCode, Count, Lease, MIN_INDICATION_GAP, Role, Timestamp, Trace};

/// The master may have a task whose creation was cancelled or refused. It is looked for this many times.
const LOOKS_AFTER_WITHDRAWAL: u32 = 7;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TaskWork {
    /// Call [`Decider::settle`]. It needs no claim, as it makes no call.
    Settle,
    /// Claim, FETCH, call [`Decider::fetched`]; if that gives a reply, SYNC and call [`Decider::synced`].
    Fetch,
    /// Claim, send an INDICATION, call [`Decider::indicated`].
    Indicate,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Next {
    pub at: Timestamp,
    pub work: TaskWork,
}

/// The right to call the peer about a task. Once it is stored, one worker has it, for a [`Lease`].
#[derive(Clone, Debug)]
pub struct Claim {
    /// For the headers of the call.
    pub trace: Trace,
    /// The count that an INDICATION announces.
    pub count: Count,
    pub(super) serial: u64,
    pub(super) began: Timestamp,
    pub(super) owes_sync: bool,
}

/// The task before and after a claim that has not been stored.
///
/// A FETCH changes nothing at the peer, so its claim can wait for the commit that stores its outcome. If nothing has
/// happened to the task by then, all is as if the claim had been stored first.
#[derive(Clone, Debug)]
pub struct UnstoredClaim {
    pub before: Task,
    pub after: Task,
}

impl Task {
    /// A claim leaves this as it is, so that the work of a worker that dies is found overdue.
    pub fn next(&self) -> Option<Next> {
        self.next
    }

    /// The work that can begin now.
    pub fn due(&self, now: Timestamp) -> Option<TaskWork> {
        let work = self.next.filter(|next| next.at <= now)?.work;
        let leased = self.lease.as_ref().is_some_and(|lease| lease.until.holds(now));
        (work == TaskWork::Settle || !leased).then_some(work)
    }
}

impl Summary {
    /// The longest that work which was turned away waits beyond its turn, so that it does not all come back at once.
    /// The longer it has waited, the more is likely to be waiting with it.
    pub fn spread(&self, now: Timestamp) -> Duration {
        (now.since(self.state_since) / 4).clamp(Duration::from_secs(1), Duration::from_secs(300))
    }
}

impl Decider<'_> {
    /// `None` if that work is not due, or another worker has it. Store the task before making the call, or keep an
    /// [`UnstoredClaim`].
    pub fn claim(&mut self, work: TaskWork) -> Option<Claim> {
        self.task.due(self.now)?;
        if let Some(dead) = self.task.lease.take_if(|lease| !lease.until.holds(self.now))
            && dead.work == TaskWork::Indicate
        {
            // Its INDICATION may have been under way until the lease ran out.
            self.task.quiet_until = dead.until.end() + MIN_INDICATION_GAP;
        }
        self.plan();
        if self.task.due(self.now) != Some(work) {
            return None;
        }
        let serial = self.next_serial();
        let task = &mut *self.task;
        task.lease = Some(Holder { serial, work, until: Lease::new(self.policy.longest_call, self.now) });
        let (count, trace) = match task.conversation.as_mut().filter(|_| work == TaskWork::Indicate) {
            Some(conversation) => {
                conversation.announced = true;
                (conversation.count, conversation.trace.clone())
            }
            None => (Count::FIRST, self.fetch_trace()),
        };
        Some(Claim { trace, count, serial, began: self.now, owes_sync: self.task.inbound.is_some() })
    }

    /// Makes the claim after all. `false` if the task has changed since, and then what its FETCH has brought is void.
    pub fn catch_up(&mut self, claim: &UnstoredClaim) -> bool {
        let is_unchanged = *self.task == claim.before;
        if is_unchanged {
            self.task.clone_from(&claim.after);
        }
        is_unchanged
    }

    /// Puts off calls to the peer, as its rate limit asks.
    pub fn postpone(&mut self, until: Timestamp) {
        self.task.postponed_until = until;
    }

    pub(super) fn holds(&self, claim: &Claim) -> bool {
        self.task.lease.as_ref().is_some_and(|lease| lease.serial == claim.serial)
    }

    /// No count from this one on is announced.
    pub(super) fn loop_limit(&self) -> u32 {
        self.policy.loop_limit.max(self.task.released_limit).min(Count::MAX.get())
    }

    pub(super) fn at_loop_limit(&self, count: Option<Count>) -> bool {
        count.is_some_and(|count| count.get() >= self.loop_limit())
    }

    /// Derives the state and the next work from everything else.
    pub(super) fn plan(&mut self) {
        let (before, state) = (self.task.summary.state, self.state());
        if state != State::Halted {
            self.clear(AttentionCode::LoopLimit);
        } else {
            let message = format!("The task has reached its limit of {} versions.", self.loop_limit());
            self.raise(AttentionCode::LoopLimit, &message);
        }
        if (before == State::InSync) != (state == State::InSync) {
            self.task.summary.state_since = self.now;
        }
        self.task.summary.state = state;
        self.task.next = self.next_work();
    }

    fn state(&self) -> State {
        let task = &*self.task;
        let sending = task.summary.pending_operations > 0 || task.offer().is_some() || task.conversation.is_some();
        let highest = if self.wants_offer() { Some(self.offer_count()) } else { task.count };
        if self.at_loop_limit(highest) {
            State::Halted
        } else if task.inbound.is_some() || (task.fetch.is_some() && !sending) {
            State::Receiving
        } else if sending {
            State::Sending
        } else {
            State::InSync
        }
    }

    fn next_work(&self) -> Option<Next> {
        let task = &*self.task;
        if task.unsettled || self.may_offer() || self.sync_decides() {
            let waiting = task.next.filter(|next| next.work == TaskWork::Settle);
            return waiting.or(Some(Next { at: self.now, work: TaskWork::Settle }));
        }
        let fetch =
            task.fetch.as_ref().map(|fetch| fetch.due).or_else(|| self.look_due()).or_else(|| self.refetch_due());
        // The peer's INDICATION must have its FETCH and its SYNC before we send one.
        let open = task.conversation.as_ref().filter(|_| task.inbound.is_none());
        let open = open.filter(|_| !task.peer_is_behind() && !self.resend_waits_for_look());
        // A task that is halted only for its next offer still owes the repeats of what it has announced.
        let open = open.filter(|open| !self.at_loop_limit(task.count.max(Some(open.count))));
        let announce = open.map(|conversation| Next {
            at: conversation.due.max(task.quiet_until),
            work: if conversation.look_first { TaskWork::Fetch } else { TaskWork::Indicate },
        });
        let next = fetch.map(|at| Next { at, work: TaskWork::Fetch }).into_iter().chain(announce).min()?;
        Some(Next { at: next.at.max(task.postponed_until), ..next })
    }

    /// When a quiet task is fetched again, in case the master has fallen silent.
    fn refetch_due(&self) -> Option<Timestamp> {
        let (task, wait) = (&*self.task, self.policy.refetch_after);
        let withdrawn = task.summary.revision > 0 && task.summary.pending_operations == 0;
        let still_looking = task.last_fetch < task.summary.changed_at + wait.saturating_mul(LOOKS_AFTER_WITHDRAWAL);
        let may_exist = task.count.is_some() || (withdrawn && still_looking && task.erased.is_none());
        (task.role() == Role::Follower && may_exist && !task.finished).then(|| task.last_fetch + wait)
    }

    /// A FETCH follows from the peer's INDICATION, or else from ours.
    fn fetch_trace(&self) -> Trace {
        let task = &*self.task;
        let ours = task.offer().map(|offer| &offer.trace).or(task.conversation.as_ref().map(|c| &c.trace));
        task.inbound.as_ref().map(|inbound| &inbound.trace).or(ours).map(Trace::follow).unwrap_or_default()
    }
}
