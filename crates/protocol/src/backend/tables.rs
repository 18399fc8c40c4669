//! The two tables of "A task and its record" in `docs/internals/rules.md`, row by row.

/// What the first table is asked about a field.
#[derive(Clone, Copy, Debug)]
pub(super) struct Changes {
    /// Since the agreement, and after mapping.
    pub task: bool,
    /// Since the agreement, and in more than its spelling.
    pub record: bool,
    pub say_the_same: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Move {
    Nothing,
    /// A planner's edit becomes a write.
    Write,
    Send,
    Agree,
    /// The master wins: the planner's value is stored as a loss, and only then is the task's sent.
    Overrule,
}

/// What the second table is asked about a field that has been sent.
#[derive(Clone, Copy, Debug)]
pub(super) struct ReadBack {
    pub shows: Shows,
    pub answer_was_lost: bool,
    /// `settle` has passed since a lost answer, or a moment since any other.
    pub has_waited: bool,
    /// The record's `updated` is still what it was before our update.
    pub is_unsaved: bool,
    pub answer_showed_ours: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Shows {
    WhatWeSent,
    /// `as_a_form`: it is a form of what we sent too, and the backend is known to cut or round this field.
    TheOldValue {
        as_a_form: bool,
    },
    AForm,
    SomethingElse,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Finding {
    Agree,
    ReadAgain,
    SendAgain,
    NotTaken,
    /// Our value took, and a planner has replaced it since.
    Edited,
    Unclear,
}

impl Changes {
    pub fn decide(self) -> Move {
        match (self.task, self.record) {
            (false, false) => Move::Nothing,
            (false, true) => Move::Write,
            (true, false) => Move::Send,
            (true, true) if self.say_the_same => Move::Agree,
            (true, true) => Move::Overrule,
        }
    }
}

impl ReadBack {
    /// The first row that fits decides.
    pub fn decide(self) -> Finding {
        match (self.shows, self.answer_was_lost) {
            (Shows::WhatWeSent, _) => Finding::Agree,
            (Shows::TheOldValue { .. }, true) if !self.has_waited => Finding::ReadAgain,
            (Shows::TheOldValue { .. }, true) if self.is_unsaved => Finding::SendAgain,
            (Shows::TheOldValue { as_a_form: false }, true) => Finding::Unclear,
            (Shows::TheOldValue { as_a_form: false }, false) if !self.has_waited => Finding::ReadAgain,
            (Shows::TheOldValue { as_a_form: false }, false) => Finding::NotTaken,
            (Shows::TheOldValue { as_a_form: true } | Shows::AForm, _) => Finding::Agree,
            // A replica may show a save that came before ours.
            (Shows::SomethingElse, false) if !self.has_waited => Finding::ReadAgain,
            (Shows::SomethingElse, _) if self.answer_showed_ours => Finding::Edited,
            (Shows::SomethingElse, _) => Finding::Unclear,
        }
    }
}
