//! A planner's comments and files on their way to the task. Each is a write of its own.

use std::time::Duration;

use super::entry::{Entry, Obstacle, State};
use super::review::Sight;
use super::{Ledger, MemberKind, Notes, RecordMember, TaskMember};
use crate::Timestamp;
use crate::backend::text::words;
use crate::backend::{Objection, TaskSide, TaskStage};
use crate::files::{FileFailure, FileRef};

/// Each is an operation, and one commit holds them with those of the fields.
const COMMENTS_AT_ONCE: usize = 10;
const WHILE_TASK_IS_FULL: Duration = Duration::from_secs(60);

/// What is left to do after the record's members have been looked at.
pub enum Remainder {
    Nothing,
    /// There were more comments than one commit holds.
    Comments,
    Download(RecordMember),
}

impl Ledger {
    /// Writes the comments that wait, in their order; or picks the next file.
    pub fn take(&mut self, sight: &Sight, notes: &mut Notes, task: &mut dyn TaskSide) -> Remainder {
        let mut written = 0;
        for index in 0..self.in_record.len() {
            let entry = &mut self.in_record[index];
            let Some(tries) = entry.tries() else { continue };
            let Some(member) = sight.listed(entry) else { continue };
            match (task.stage(), sight.kind) {
                // The task can change no more, so the person has chosen to leave both as they are.
                (TaskStage::Finished, _) if tries.is_chosen => entry.state = State::Left,
                (TaskStage::Finished, _) => entry.state = State::Stuck(Obstacle::Late),
                (TaskStage::Unborn | TaskStage::Closing, _) => break,
                (_, MemberKind::File) if entry.is_due(sight.now) => return Remainder::Download(member.clone()),
                (_, MemberKind::File) => {}
                _ if !entry.is_due(sight.now) => break,
                _ if written == COMMENTS_AT_ONCE => return Remainder::Comments,
                _ => {
                    let text = entry.marked(&words(&member.text, member.is_html));
                    written += 1;
                    if !self.write(index, sight.kind, &RecordMember { text, ..member.clone() }, notes, task, sight.now)
                    {
                        break;
                    }
                }
            }
        }
        Remainder::Nothing
    }

    /// Notes what has come of a download. Bytes that the task has already are no new file, whatever their name.
    pub fn downloaded(
        &mut self,
        member: &RecordMember,
        result: &Result<FileRef, FileFailure>,
        notes: &mut Notes,
        task: &mut dyn TaskSide,
        now: Timestamp,
    ) {
        let kind = MemberKind::File;
        let Some(index) = self.in_record.iter().position(|entry| entry.id == member.id) else { return };
        let entry = &mut self.in_record[index];
        let State::Waiting(tries) = &mut entry.state else { return };
        match result {
            Err(FileFailure::Passing(cause)) => tries.fail(not_taken(kind, cause), Duration::ZERO, now),
            Err(FileFailure::Lasting(cause)) => refuse(entry, kind, cause, notes),
            Ok(file) if task.members(kind).iter().any(|held| held.file.as_ref() == Some(file)) => {
                entry.end(State::Paired);
                self.has_arrived(TaskMember { file: Some(file.clone()), ..TaskMember::default() }.digest(kind));
            }
            Ok(_) if task.stage() == TaskStage::Open => drop(self.write(index, kind, member, notes, task, now)),
            Ok(_) => {}
        }
    }

    /// Whether the record has members that must reach the task before a final status does.
    pub fn has_more_for_task(&self) -> bool {
        match self.listing.is_failing() {
            true => self.can_be_listed(),
            false => self.in_record.iter().any(Entry::is_under_way) || self.recheck.is_some() || self.sending.is_some(),
        }
    }

    /// For a task whose creation has been refused. What was written to it is to go with the next.
    pub fn take_again(&mut self) {
        for written in self.in_task.drain(..).filter_map(|entry| entry.from) {
            self.in_record.retain(|entry| entry.id != written);
        }
    }

    /// For a write that the master has refused, which raises its own attention. The member is left in the record.
    pub fn forget_written(&mut self, id: &str) {
        for written in self.in_task.extract_if(.., |entry| entry.id == id && entry.from.is_some()) {
            let is_its = |entry: &&mut Entry| Some(&entry.id) == written.from.as_ref() && entry.state == State::Paired;
            self.in_record.iter_mut().filter(is_its).for_each(|entry| entry.state = State::Left);
        }
    }

    /// `false` if the task has no room for now.
    fn write(
        &mut self,
        index: usize,
        kind: MemberKind,
        member: &RecordMember,
        notes: &mut Notes,
        task: &mut dyn TaskSide,
        now: Timestamp,
    ) -> bool {
        let entry = &mut self.in_record[index];
        match task.add(kind, member) {
            Ok((operation, held)) => {
                notes.watch(operation, format!("the {} \"{}\"", kind.as_str(), entry.label), Some((kind, &held.id)));
                entry.end(State::Paired);
                let from = Some(member.id.clone());
                self.in_task.push(Entry { digest: held.digest(kind), id: held.id, from, ..Entry::default() });
            }
            Err(Objection::Refused(cause)) => refuse(entry, kind, &cause, notes),
            Err(Objection::Backlog) => {
                entry.put_off(now + WHILE_TASK_IS_FULL);
                return false;
            }
        }
        true
    }
}

fn refuse(entry: &mut Entry, kind: MemberKind, cause: &str, notes: &mut Notes) {
    notes.refusal(&format!("the {} \"{}\"", kind.as_str(), entry.label), cause);
    entry.state = State::Stuck(Obstacle::Failed(not_taken(kind, cause)));
}

fn not_taken(kind: MemberKind, cause: &str) -> String {
    format!("this {} has not reached the task: {cause}", kind.as_str())
}
