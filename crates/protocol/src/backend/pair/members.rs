//! The part of a round that is about comments and files.

use super::{Next, Pair, Round, Terms};
use crate::Timestamp;
use crate::backend::members::{Ledger, Remainder, Sight};
use crate::backend::{AddOutcome, Beginning, ByKind, MemberKind, RecordMember, TaskMember, TaskSide, TaskStage};
use crate::files::{FileFailure, FileRef};

impl Pair {
    /// Notes the outcome of a call that adds a member. The record is read again after this.
    pub fn added(&mut self, kind: MemberKind, outcome: &AddOutcome, terms: &Terms, now: Timestamp) {
        if let Some(ledger) = &mut self.members[kind] {
            ledger.answered(kind, outcome, &mut self.notes, terms.rules, now);
        }
    }

    /// Writes a file that has been downloaded to the task, or notes why there is none.
    pub fn downloaded(
        &mut self,
        member: &RecordMember,
        result: &Result<FileRef, FileFailure>,
        terms: &Terms,
        task: &mut dyn TaskSide,
        now: Timestamp,
    ) {
        if let Some(ledger) = &mut self.members.files {
            ledger.downloaded(member, result, &mut self.notes, task, now);
        }
        self.renew(terms, now);
    }

    /// Gives each kind that the backend declares its ledger.
    pub(super) fn declare_members(&mut self, terms: &Terms, now: Timestamp) {
        // A kind that is declared later finds the pair as an adoption would.
        let beginning = self.beginning.take().unwrap_or(Beginning::Adopted(self.read_at.unwrap_or(now)));
        for kind in MemberKind::BOTH {
            let stored = self.members[kind].take();
            self.members[kind] = terms.members[kind].map(|terms| Ledger::declared(stored, &terms, beginning));
        }
    }

    /// Sees to those of the planner's writes that have ended.
    pub(super) fn conclude_writes(&mut self, task: &dyn TaskSide) {
        // A task that has never been made loses none of its members: they go with its next creation.
        let has_task = task.stage() != TaskStage::Unborn;
        for (kind, id) in self.notes.conclude(task).into_iter().filter(|_| has_task) {
            self.members[kind].iter_mut().for_each(|ledger| ledger.forget_written(&id));
        }
    }

    /// Reviews both sides, and writes the planner's comments. Gives what the task is still to get.
    pub(super) fn take_members(&mut self, round: &Round, terms: &Terms, task: &mut dyn TaskSide) -> Option<Next> {
        let (lists, mut next) = (round.lists?, None);
        for (kind, ledger) in self.members.iter_mut() {
            let listed = match &lists[kind] {
                Ok(listed) => listed,
                Err(cause) => {
                    ledger.fail_to_list(cause, round.now);
                    continue;
                }
            };
            let held = task.members(kind);
            let sight = sight(kind, (listed, &held), self.is_closed, round, terms, task);
            ledger.review(&sight, &mut self.notes);
            next = next.or(match ledger.take(&sight, &mut self.notes, task) {
                Remainder::Nothing => None,
                Remainder::Comments => Some(Next::List),
                Remainder::Download(member) => Some(Next::Download(member)),
            });
        }
        next
    }

    /// Stores the next comment, note or file for the record as sent.
    pub(super) fn next_addition(&mut self, round: &Round, terms: &Terms, task: &dyn TaskSide) -> Option<Next> {
        let (lists, is_closed) = (round.lists?, self.is_closed);
        self.members.iter_mut().find_map(|(kind, ledger)| {
            let (listed, held) = (lists[kind].as_ref().ok()?, task.members(kind));
            let longest = terms.rules.lease() + terms.members[kind]?.timeout;
            let sight = sight(kind, (listed, &held), is_closed, round, terms, task);
            ledger.next_addition(&sight, &mut self.notes, longest).map(Next::Add)
        })
    }

    /// Whether a final status of the record's has to wait, since the task could take nothing after it.
    pub(super) fn has_members_for_task(&self, round: &Round) -> bool {
        self.members.iter().any(|(_, ledger)| round.lists.is_none() || ledger.has_more_for_task())
    }

    /// The same for the task's final status.
    pub(super) fn has_members_for_record(&self, task: &dyn TaskSide, now: Timestamp) -> bool {
        let has_note = self.notes.has_unsent() && self.members.comments.as_ref().is_some_and(Ledger::can_be_listed);
        has_note || self.members.iter().any(|(kind, it)| it.has_more_for_record(kind, &task.members(kind), now))
    }

    pub(super) fn next_look_at_members(&self, now: Timestamp) -> Option<Timestamp> {
        self.members.iter().filter_map(|(_, ledger)| ledger.next_look(now)).chain(self.notes.next_look(now)).min()
    }

    /// For a backend that takes no comments.
    pub(super) fn drop_unsendable_notes(&mut self, terms: &Terms) {
        if !terms.members.comments.is_some_and(|comments| comments.can_add) {
            self.notes.drop_unsent();
        }
    }

    pub(super) fn ledgers(&mut self) -> impl Iterator<Item = &mut Ledger> {
        ByKind::iter_mut(&mut self.members).map(|(_, ledger)| ledger)
    }
}

fn sight<'a>(
    kind: MemberKind,
    (listed, held): (&'a [RecordMember], &'a [TaskMember]),
    is_closed: bool,
    round: &Round,
    terms: &Terms,
    task: &dyn TaskSide,
) -> Sight<'a> {
    Sight {
        kind,
        listed,
        held,
        can_add: terms.members[kind].is_some_and(|terms| terms.can_add),
        is_closed,
        task_changed: task.changed_at(),
        record_saved: round.reading.updated,
        settle: terms.rules.settle,
        now: round.now,
    }
}
