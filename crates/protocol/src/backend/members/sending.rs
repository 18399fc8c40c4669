//! The task's comments and files on their way to the record.
//!
//! One is sent at a time, and is stored as sent before it leaves. Ours is then the one new member of the record that
//! is a form of it. Every other new one is a planner's, even with the same words.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::entry::{Entry, FAILURES_FOR_ATTENTION, Obstacle, State, Tries, UNKNOWN};
use super::review::Sight;
use super::{Ledger, MemberKind, Notes, RecordMember, Resemblance, TaskMember, resemblance};
use crate::Timestamp;
use crate::backend::{MOMENT, UpdateOutcome};
use crate::delivery::{CallResult, Rules};

const BETWEEN_READ_BACKS: Duration = Duration::from_secs(1);
const MAX_STRAYS: usize = 4;
const STRAY_LIFETIME: Duration = Duration::from_secs(24 * 3600);

/// One call that adds a comment or a file to the record.
#[derive(Clone, Debug, PartialEq)]
pub struct Addition {
    pub kind: MemberKind,
    pub member: TaskMember,
    /// It is for the planner alone, and is in no task.
    pub is_note: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum AddOutcome {
    /// With the new member's id, if the answer names one.
    Taken(Option<String>),
    Refused(CallResult),
    /// It may have had its effect, or may yet.
    Lost(CallResult),
    /// It has had no effect, and may pass later.
    NotSent(CallResult),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Sending {
    text: String,
    size: Option<u64>,
    /// That of its entry in the task. `None` for a note.
    digest: Option<u64>,
    tries: Tries,
    is_answered: bool,
    named: Option<String>,
    /// Until then, a list without it proves nothing. For a stray: until then it may still show.
    until: Timestamp,
}

impl AddOutcome {
    /// An answer proves as much as it would of an update.
    pub fn of(outcome: CallResult, is_conflict: bool, named: Option<String>) -> Self {
        match UpdateOutcome::of(outcome, is_conflict, None) {
            UpdateOutcome::Taken(_) => Self::Taken(named),
            UpdateOutcome::Refused(outcome) => Self::Refused(outcome),
            UpdateOutcome::Lost(outcome) => Self::Lost(outcome),
            UpdateOutcome::Conflict(outcome) | UpdateOutcome::NotSent(outcome) => Self::NotSent(outcome),
        }
    }
}

impl Sending {
    pub fn next_look(&self, now: Timestamp) -> Timestamp {
        if self.is_answered { self.until.min(now + BETWEEN_READ_BACKS) } else { self.until }
    }

    fn resemblance(&self, kind: MemberKind, member: &RecordMember) -> Option<Resemblance> {
        let found = resemblance(kind, (&self.text, self.size), (&member.text, member.size));
        // It may be the empty place that the first of two requests has made. If it is public, its download will tell.
        if kind == MemberKind::File && !self.is_answered && member.size.is_none() {
            return found.filter(|_| !member.is_public).map(|_| Resemblance::Possible);
        }
        // The answer's id is not enough by itself: that of an update may be the record's own.
        let is_named = self.named.as_ref() == Some(&member.id);
        if is_named { found.map(|_| Resemblance::Same).or(Some(Resemblance::Possible)) } else { found }
    }

    /// The new member that is most like it, with how much.
    fn closest(&self, kind: MemberKind, new: &[(Entry, &RecordMember)]) -> Option<(Resemblance, usize)> {
        let rank = |(index, (_, member)): (usize, &(Entry, &RecordMember))| {
            let is_unnamed = self.named.as_ref() != Some(&member.id);
            Some((self.resemblance(kind, member)?, is_unnamed, member.text.len().abs_diff(self.text.len()), index))
        };
        new.iter().enumerate().filter_map(rank).min().map(|(resemblance, .., index)| (resemblance, index))
    }
}

impl Ledger {
    /// Picks what goes next, and stores it as sent. Should this worker die, the call can be under way for `longest`.
    pub fn next_addition(&mut self, sight: &Sight, notes: &mut Notes, longest: Duration) -> Option<Addition> {
        if self.sending.is_some() || !sight.can_add {
            return None;
        }
        let (kind, now) = (sight.kind, sight.now);
        let note = (kind == MemberKind::Comment).then(|| notes.next(now)).flatten();
        let (member, digest, tries) = match note {
            Some((text, tries)) => (TaskMember { text, ..TaskMember::default() }, None, tries),
            None => self.next_of_task(sight)?,
        };
        let (text, size, until) = (member.text.clone(), member.size, now + longest + sight.settle);
        self.sending = Some(Sending { text, size, digest, tries, is_answered: false, named: None, until });
        Some(Addition { kind, member, is_note: digest.is_none() })
    }

    /// Notes the outcome of the call. The list is read again after this.
    pub fn answered(
        &mut self,
        kind: MemberKind,
        outcome: &AddOutcome,
        notes: &mut Notes,
        rules: &Rules,
        now: Timestamp,
    ) {
        let Some(sending) = &mut self.sending else { return };
        let cause = |failure: &CallResult| {
            format!("the backend did not take this {}: {}", kind.as_str(), failure.cause().unwrap_or_default())
        };
        match outcome {
            AddOutcome::Taken(named) => {
                (sending.is_answered, sending.named) = (true, named.clone());
                sending.until = now + MOMENT;
            }
            AddOutcome::Lost(failure) => {
                sending.until = now + rules.settle;
                sending.tries.cause = Some(cause(failure));
                sending.tries.not_before = now + rules.asked(failure);
            }
            AddOutcome::Refused(refusal) => {
                // Some systems save a comment, and then refuse the rest of the same call.
                let stray = Sending { until: now + rules.settle, ..sending.clone() };
                self.keep_stray(stray);
                self.end_sending(State::Stuck(Obstacle::Failed(cause(refusal))));
            }
            AddOutcome::NotSent(failure) => {
                sending.tries.fail(cause(failure), rules.asked(failure), now);
                let (text, tries) = (sending.text.clone(), sending.tries.clone());
                if sending.digest.is_none() {
                    notes.again(text, tries.clone());
                }
                self.end_sending(State::Waiting(tries));
            }
        }
    }

    /// Whether the task has members that must reach the record before a final status does.
    pub fn has_more_for_record(&self, kind: MemberKind, held: &[TaskMember], now: Timestamp) -> bool {
        let is_coming = |entry: &Entry| entry.digest != UNKNOWN || !entry.is_due(now);
        let is_under_way = self.sending.is_some() || self.in_task.iter().any(|it| it.is_under_way() && is_coming(it));
        self.can_be_listed() && (is_under_way || !self.knows(kind, held))
    }

    /// Takes from the record's new members those that our calls have made, and those of which that is yet to show.
    pub(super) fn find_ours<'a>(
        &mut self,
        mut new: Vec<(Entry, &'a RecordMember)>,
        sight: &Sight,
        notes: &mut Notes,
    ) -> Vec<(Entry, &'a RecordMember)> {
        let (kind, now) = (sight.kind, sight.now);
        if let Some(sending) = self.sending.clone() {
            let ours = if sending.digest.is_some() { State::Paired } else { State::Note };
            match (sending.closest(kind, &new), sending.is_answered, sending.until <= now) {
                (Some((Resemblance::Same | Resemblance::Form, index)), ..) | (Some((_, index)), true, true) => {
                    self.enter(new.remove(index).0, ours);
                    self.end_sending(State::Paired);
                }
                (_, _, false) => new.retain(|(_, member)| sending.resemblance(kind, member).is_none()),
                (Some((_, index)), false, true) => {
                    let (entry, member) = new.remove(index);
                    self.enter(entry, doubtful(member, now));
                    self.end_sending(State::Stuck(Obstacle::Unclear));
                }
                (None, _, true) => {
                    if sending.digest.is_none() && !sending.is_answered {
                        notes.again(sending.text, Tries { failures: sending.tries.failures + 1, ..Tries::default() });
                    }
                    self.give_up_sending(now);
                }
            }
        }

        self.strays.retain(|stray| now < stray.until);
        for stray in std::mem::take(&mut self.strays) {
            let Some((resemblance, index)) = stray.closest(kind, &new) else {
                self.strays.push(stray);
                continue;
            };
            let (entry, member) = new.remove(index);
            let state = match stray.digest {
                _ if resemblance == Resemblance::Possible && !stray.is_answered => doubtful(member, now),
                None => State::Note,
                Some(digest) if self.has_arrived(digest) => State::Paired,
                Some(_) => doubtful(member, now),
            };
            self.enter(entry, state);
        }
        new
    }

    /// For a call whose effect the record has not shown in time. Only one without an answer is made again.
    pub(super) fn give_up_sending(&mut self, now: Timestamp) {
        let Some(sending) = self.sending.clone() else { return };
        let cause = sending.tries.cause.clone().unwrap_or_else(|| "the calls that add it keep being cut short".into());
        let (failures, lost) = (sending.tries.failures + 1, sending.tries.lost + 1);
        self.end_sending(match () {
            () if sending.is_answered => State::Stuck(Obstacle::NotShown),
            () if lost >= FAILURES_FOR_ATTENTION => State::Stuck(Obstacle::Failed(cause)),
            () => State::Waiting(Tries { failures, lost, cause: Some(cause), ..sending.tries.clone() }),
        });
        self.keep_stray(Sending { until: now + STRAY_LIFETIME, ..sending });
    }

    fn keep_stray(&mut self, stray: Sending) {
        self.strays.insert(0, stray);
        self.strays.truncate(MAX_STRAYS);
    }

    /// The record has the task's member with this digest. Whether that was still open.
    pub(super) fn has_arrived(&mut self, digest: u64) -> bool {
        let has_been_sent = |entry: &&mut Entry| match &entry.state {
            State::Waiting(tries) => tries.lost > 0,
            State::Sent | State::Stuck(_) => true,
            _ => false,
        };
        let Some(entry) = self.in_task.iter_mut().filter(has_been_sent).find(|entry| entry.digest == digest) else {
            return false;
        };
        if entry.state == State::Sent {
            self.sending = None;
        }
        entry.end(State::Paired);
        true
    }

    /// Comments keep their order. A file waits for no other.
    fn next_of_task(&mut self, sight: &Sight) -> Option<(TaskMember, Option<u64>, Tries)> {
        let (kind, now) = (sight.kind, sight.now);
        // One of those may be the file whose answer was lost.
        let is_downloading = self.in_record.iter().any(Entry::is_under_way);
        for index in 0..self.in_task.len() {
            let digest = self.in_task[index].digest;
            let has_same_bytes = |it: &Entry| it.digest == digest && digest != UNKNOWN && it.state == State::Paired;
            let is_there = kind == MemberKind::File && self.in_task.iter().any(has_same_bytes);
            let entry = &mut self.in_task[index];
            let Some((tries, member)) = entry.tries().cloned().zip(entry.tries().and_then(|_| sight.held(entry)))
            else {
                continue;
            };
            match kind {
                _ if is_there => entry.end(State::Paired),
                MemberKind::File if member.file.is_none() || (tries.lost > 0 && is_downloading) => {}
                MemberKind::File if tries.lost > 0 && has_unread_namesake(&self.in_record, member, sight) => {
                    entry.state = State::Stuck(Obstacle::Unclear);
                }
                MemberKind::Comment if member.text.trim().is_empty() => {
                    let cause = "this comment has no words at the link's fields.comment_text".to_owned();
                    entry.state = State::Stuck(Obstacle::Failed(cause));
                }
                _ if entry.is_due(now) => {
                    entry.state = State::Sent;
                    let text =
                        if kind == MemberKind::Comment { entry.marked(&member.text) } else { member.text.clone() };
                    return Some((TaskMember { text, ..member.clone() }, Some(digest), tries));
                }
                MemberKind::Comment if entry.is_under_way() => break,
                _ => {}
            }
        }
        None
    }

    fn end_sending(&mut self, state: State) {
        self.sending = None;
        if let Some(entry) = self.in_task.iter_mut().find(|entry| entry.state == State::Sent) {
            if state == State::Paired { entry.end(state) } else { entry.state = state }
        }
    }

    fn enter(&mut self, mut entry: Entry, state: State) {
        if matches!(state, State::Stuck(_)) {
            entry.state = state
        } else {
            entry.end(state)
        }
        self.in_record.push(entry);
    }
}

/// Whether the record has a file of this one's name that waits for a person, so that no download will tell whose it is.
fn has_unread_namesake(in_record: &[Entry], file: &TaskMember, sight: &Sight) -> bool {
    let unread = in_record.iter().filter(|entry| matches!(entry.state, State::Stuck(_) | State::Waiting(_)));
    let mut listed = unread.filter_map(|entry| sight.listed(entry));
    listed.any(|it| resemblance(MemberKind::File, (&file.text, file.size), (&it.text, it.size)).is_some())
}

/// The state of a member of the record that may be ours. A private one is shown to nobody.
fn doubtful(member: &RecordMember, now: Timestamp) -> State {
    if member.is_public { State::Stuck(Obstacle::Unclear) } else { State::Private(now) }
}
