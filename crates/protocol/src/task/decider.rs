//! One decision about a task, and what follows from it.

use super::reversal::Reversal;
use super::{Contents, Task};
use crate::json::equality::same_or_both_missing;
use crate::{AttentionCode, Count, Document, Entry, EntryKind, Event, LateDifferences, OperationId, Policy, Role};
use crate::{Timestamp, WrittenChange};

/// Applies commands to a task at one instant. Nothing may be stored before [`Decider::finish`].
pub struct Decider<'a> {
    pub(super) task: &'a mut Task,
    pub(super) policy: &'a Policy,
    pub(super) now: Timestamp,
    pub(super) effects: Effects,
    pub(super) schema: Option<SchemaCheck<'a>>,
    /// This decision has read a current copy of the master.
    pub(super) has_masters_copy: bool,
    /// What the backend has to be set right about.
    pub(super) reversal: Option<Reversal>,
}

/// Says how a document, sent under a count, would break the link's schema.
pub type SchemaCheck<'a> = &'a (dyn Fn(&Document, Count) -> Result<(), String> + Sync);

/// To be stored in the same write as the task.
#[derive(Debug, Default)]
#[must_use]
pub struct Effects {
    pub history: Vec<Entry>,
    pub events: Vec<Event>,
    pub late_differences: Vec<LateDifferences>,
    /// The first few changes of each operation that has begun.
    pub written: Vec<(OperationId, Vec<WrittenChange>)>,
}

impl<'a> Decider<'a> {
    pub fn new(task: &'a mut Task, policy: &'a Policy, now: Timestamp) -> Self {
        Self { task, policy, now, effects: Effects::default(), schema: None, has_masters_copy: false, reversal: None }
    }

    /// Has each offer checked, since the base and the schema can both change after a write was accepted.
    pub fn check_offers(&mut self, schema: SchemaCheck<'a>) {
        self.schema = Some(schema);
    }

    pub fn task(&self) -> &Task {
        self.task
    }

    pub fn finish(mut self) -> Effects {
        self.plan();
        self.effects
    }

    /// Does what messages have left to do: [`TaskWork::Settle`](super::TaskWork::Settle).
    /// Every command that takes the contents ends with this.
    pub fn settle(&mut self, contents: &mut Contents) {
        match self.task.role() {
            Role::Follower => self.settle_as_follower(contents),
            Role::Master => self.confirm_synced(contents),
        }
        self.task.finished = self.policy.check_not_final(contents.base_value()).is_err();
        self.publish_endings(contents);
        self.publish_reversal(contents);
    }

    pub(super) fn next_serial(&mut self) -> u64 {
        self.task.serial += 1;
        self.task.serial
    }

    pub(super) fn log(&mut self, kind: EntryKind) -> &mut Entry {
        let history = &mut self.effects.history;
        let index = history.len();
        history.push(Entry::new(self.now, kind));
        &mut history[index]
    }

    /// A task is a test if its first version was. Call this before an update is shown.
    pub(super) fn note_update(&mut self, contents: &Contents, test: bool, source: &str) {
        if self.task.summary.revision == 0 || (contents.view.is_none() && test) {
            self.task.test = test;
        } else if test && !self.task.test {
            self.raise(AttentionCode::TestMismatch, &format!("A real task got a test update from {source}."));
        }
    }

    /// Sets what the backend sees. One that says the same is kept, and with it its ETag.
    pub(super) fn show(&mut self, contents: &mut Contents, view: Option<Document>) {
        if contents.view.as_ref().zip(view.as_ref()).is_some_and(|(shown, view)| shown.is(view)) {
            return;
        }
        let [shown, parsed] = [&contents.view, &view].map(|view| view.as_ref().map(Document::parsed));
        let value = parsed.as_deref();
        if same_or_both_missing(shown.as_deref(), value) {
            return;
        }
        let summary = &mut self.task.summary;
        summary.revision += 1;
        summary.changed_at = self.now;
        summary.status = value.and_then(|value| self.policy.status(value));
        summary.task_type = value.and_then(|value| self.policy.task_type(value)).or(summary.task_type.take());
        contents.view = view;
    }
}
