//! Tells the planner, by a comment in the record, why an edit has not reached the peer.

use serde::{Deserialize, Serialize};

use super::MemberKind;
use super::entry::Tries;
use crate::backend::field::quoted;
use crate::backend::text::gist;
use crate::backend::{TaskSide, TaskStage};
use crate::history::clip;
use crate::ids::fingerprint;
use crate::{OperationId, OperationState, Outcome, Timestamp};

/// A comment that begins so never goes to the peer, also when we have lost track of having written it.
const MARK: &str = "[equitri]";
const MAX_WATCHED: usize = 100;
const MAX_UNSENT: usize = 10;
const MAX_NOTE_CHARS: usize = 1000;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Notes {
    /// The planner's writes that have not ended.
    watched: Vec<Watched>,
    unsent: Vec<(String, Tries)>,
    /// Of the last reason for which the master has refused the task itself.
    refused_task: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Watched {
    operation: OperationId,
    /// As a note would name it, such as `the comment "No answer"`.
    subject: String,
    /// The member that it adds to the task, by its id there.
    member: Option<(MemberKind, String)>,
}

pub(super) fn is_note(text: &str) -> bool {
    gist(text).get(..MARK.len()).is_some_and(|start| start.eq_ignore_ascii_case(MARK))
}

/// A backend may put words of its own before our note, and a planner may quote one.
pub(super) fn quotes_note(text: &str) -> bool {
    gist(text).to_lowercase().contains(MARK)
}

impl Notes {
    pub fn watch(&mut self, operation: OperationId, subject: String, member: Option<(MemberKind, &str)>) {
        self.watched.push(Watched { operation, subject, member: member.map(|(kind, id)| (kind, id.to_owned())) });
        self.watched.drain(..self.watched.len().saturating_sub(MAX_WATCHED));
    }

    pub fn operations(&self) -> impl Iterator<Item = &OperationId> {
        self.watched.iter().map(|watched| &watched.operation)
    }

    /// Makes a note of each write that has ended without taking. Gives the members that those have not added.
    pub fn conclude(&mut self, task: &dyn TaskSide) -> Vec<(MemberKind, String)> {
        let mut unwritten = Vec::new();
        for watched in std::mem::take(&mut self.watched) {
            let Some(outcome) = task.outcome(&watched.operation) else { continue };
            match outcome.state {
                OperationState::Pending => self.watched.push(watched),
                OperationState::Confirmed => {}
                OperationState::Overruled => match outcome.differences.first().filter(|_| watched.member.is_none()) {
                    Some(difference) => self.overruling(&watched.subject, &difference.theirs),
                    None => self.refusal(&watched.subject, &reason(&outcome)),
                },
                OperationState::Rejected | OperationState::Cancelled => {
                    // Once the task itself is refused, all that came with it goes without saying.
                    let is_unborn = task.stage() == TaskStage::Unborn;
                    if !is_unborn || (outcome.state == OperationState::Rejected && self.is_new_reason(&outcome)) {
                        self.refusal(&watched.subject, &reason(&outcome));
                    }
                    unwritten.extend(watched.member);
                }
            }
        }
        unwritten
    }

    pub fn refusal(&mut self, subject: &str, cause: &str) {
        self.add(format!("{MARK} The peer has not accepted {subject}: {}.", cause.trim_end_matches('.')));
    }

    pub fn overruling(&mut self, subject: &str, theirs: &serde_json::Value) {
        self.add(format!("{MARK} The peer's value, {}, has replaced {subject}.", quoted(theirs)));
    }

    /// For a backend that cannot be told.
    pub fn drop_unsent(&mut self) {
        self.unsent.clear();
    }

    pub fn has_unsent(&self) -> bool {
        !self.unsent.is_empty()
    }

    pub fn next_look(&self, now: Timestamp) -> Option<Timestamp> {
        self.unsent.first()?.1.next_look(now)
    }

    pub(super) fn next(&mut self, now: Timestamp) -> Option<(String, Tries)> {
        self.unsent.first()?.1.is_due(now).then(|| self.unsent.remove(0))
    }

    /// A note that keeps failing is dropped. The task's attention still has the loss.
    pub(super) fn again(&mut self, text: String, tries: Tries) {
        if !tries.needs_person() {
            self.unsent.insert(0, (text, tries));
        }
    }

    /// Our note saves the record, which can change a field and so have the task offered again, and refused again.
    fn is_new_reason(&mut self, outcome: &Outcome) -> bool {
        let reason = fingerprint(&reason(outcome));
        self.refused_task.replace(reason) != Some(reason)
    }

    fn add(&mut self, text: String) {
        let text = clip(&text, MAX_NOTE_CHARS);
        if self.unsent.len() < MAX_UNSENT && self.unsent.iter().all(|(earlier, _)| *earlier != text) {
            self.unsent.push((text, Tries::default()));
        }
    }
}

fn reason(outcome: &Outcome) -> String {
    Vec::from_iter(outcome.reason.iter().chain(&outcome.clarification).map(String::as_str)).join(": ")
}
