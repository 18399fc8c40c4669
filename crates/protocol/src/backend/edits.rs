//! A planner's edits on their way to the task.
//!
//! Each field is a write of its own, so that one which is refused or overruled takes no other along.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::difference::{Cause, Keep, TaskValue};
use super::field::quoted;
use super::field_state::{FieldState, Sight, Stage};
use super::members::Notes;
use super::{Field, MemberKind, RecordMember, TaskMember};
use crate::{OperationId, OperationState, Outcome, Pointer, Policy, Timestamp, checks, same};

const MAX_REPLACED: usize = 8;

/// A task, as a pair reads and changes it. All of this is stored in one commit with the pair.
pub trait TaskSide {
    /// With the pending writes. The error says why a computed field has no value.
    fn value(&self, field: &Field) -> Result<Value, String>;

    fn stage(&self) -> TaskStage;

    /// When it last changed. `None` while it has had only one version.
    fn changed_at(&self) -> Option<Timestamp>;

    /// How one of the [pair's writes](super::Pair::operations) stands. `None` once its record has expired.
    fn outcome(&self, operation: &OperationId) -> Option<Outcome>;

    fn members(&self, kind: MemberKind) -> Vec<TaskMember>;

    /// Makes one write that adds a comment, or the file that has just been downloaded.
    fn add(&mut self, kind: MemberKind, member: &RecordMember) -> Result<(OperationId, TaskMember), Objection>;

    /// What a task that is made from this record has beside its fields. `None` if the record does not fit.
    fn values_of_new_task(&self, record: &Value) -> Result<Option<Vec<(Pointer, Value)>>, String>;

    /// Makes one write, in which null removes a value. `actor` is the person who has chosen it, if one has.
    fn write(&mut self, changes: &[(Pointer, Value)], actor: Option<&str>) -> Result<OperationId, Objection>;

    /// Puts on record that the record's value is given up.
    fn lose(&mut self, field: &Field, value: Value, loss: Loss);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TaskStage {
    /// It is to be made from its record, or the master has refused that.
    Unborn,
    Open,
    /// A write with a final status waits for the master.
    Closing,
    Finished,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Objection {
    /// The task can take no further write for now.
    Backlog,
    /// By one of the link's checks.
    Refused(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Loss {
    Overruled,
    Refused(String),
    /// The field goes only to the backend, or has not taken the value of the create.
    PutRight,
}

/// The latest write that a planner's edit has made.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct PendingEdit {
    pub operation: OperationId,
    /// What the task goes back to if that is refused: one of these, after mapping.
    pub replaced: Vec<Value>,
}

/// One edit, in the task's terms.
pub(super) struct Edit<'a> {
    pub state: &'a mut FieldState,
    pub sight: &'a Sight<'a>,
    path: Pointer,
    /// For a status that a person has chosen, each step on the way. Otherwise just the value.
    steps: Vec<Value>,
    actor: Option<String>,
}

impl FieldState {
    /// Whether the task has only changed because the master has refused the planner's last value. That must not set
    /// back a later one.
    pub(super) fn is_only_reverted(&self, sight: &Sight, task: &dyn TaskSide) -> bool {
        let is_back = |edit: &&PendingEdit| edit.replaced.iter().any(|value| same(value, &sight.task.mapped));
        let is_refusal = |it: Outcome| matches!(it.state, OperationState::Rejected | OperationState::Cancelled);
        self.stage == Stage::Resting
            && self.edit.as_ref().filter(is_back).is_some_and(|it| task.outcome(&it.operation).is_some_and(is_refusal))
    }

    /// The record's value as a loss names it: in the task's terms, where it has any.
    pub(super) fn value_for_task(&self, sight: &Sight) -> Value {
        self.translate(sight).unwrap_or_else(|_| sight.record.clone())
    }

    /// `None` if there is nothing to write, and the field's state then says why.
    pub(super) fn prepare_edit<'a>(
        &'a mut self,
        sight: &'a Sight<'a>,
        path: &Pointer,
        stage: TaskStage,
        policy: &Policy,
    ) -> Option<Edit<'a>> {
        let actor = match &self.stage {
            Stage::Chosen { keep: Keep::Record, actor, .. } => Some(actor.clone()),
            _ => None,
        };
        let cause = match (self.translate(sight), stage) {
            (Ok(value), _) if same(&value, &sight.task.own) => None,
            // The task can change no more, so the person has chosen to leave both as they are.
            (_, TaskStage::Finished) if actor.is_some() => None,
            (_, TaskStage::Finished) => Some(Cause::Late),
            (_, TaskStage::Closing) => return None,
            (Err(cause), _) => Some(Cause::Unfit(cause)),
            _ if actor.is_none() && self.is_cut(sight.field) => Some(Cause::EditOfCutText),
            (Ok(value), _) => {
                let statuses = checks::label(&sight.task.own).zip(checks::label(&value));
                let between = statuses
                    .filter(|_| *path == policy.shape.status)
                    .map(|(from, to)| policy.statuses_between(&from, &to));
                let steps = Vec::from_iter(between.into_iter().flatten().map(Value::from).chain([value]));
                if steps.len() == 1 || actor.is_some() {
                    return Some(Edit { state: self, sight, path: path.clone(), steps, actor });
                }
                Some(Cause::SkipsStatus)
            }
        };
        match cause {
            Some(cause) => drop(self.differ(sight, cause)),
            None => self.agree(&sight.task.mapped, sight.record),
        }
        None
    }

    fn translate(&self, Sight { field, task, record, .. }: &Sight) -> Result<Value, String> {
        // A person who has chosen the record's object gets all of its members.
        let unknown = if record.is_object() { &Value::Null } else { record };
        let agreed =
            self.agreed.as_ref().filter(|_| !(record.is_object() && matches!(self.stage, Stage::Chosen { .. })));
        field.to_task(record, agreed.map_or(unknown, |agreed| &agreed.record), &task.own)
    }
}

/// Writes the fields, and then the status, which may need them or close the task. `false` if some have to wait.
pub(super) fn write_all(edits: Vec<Edit>, task: &mut dyn TaskSide, notes: &mut Notes, policy: &Policy) -> bool {
    let (status, mut fields): (Vec<_>, Vec<_>) = edits.into_iter().partition(|edit| edit.path == policy.shape.status);
    // One may pass only after another, or only together with it, as the two ends of a time window do.
    for _ in 0..2 {
        fields.retain_mut(|edit| edit.write(task, notes).is_err());
    }
    let together = Vec::from_iter(fields.iter().map(|edit| (edit.path.clone(), edit.steps[0].clone())));
    if let Some(operation) = (together.len() > 1).then(|| task.write(&together, None).ok()).flatten() {
        fields.drain(..).for_each(|mut edit| edit.written(operation.clone(), task, notes));
    }
    for mut edit in fields.into_iter().chain(status) {
        match edit.write(task, notes) {
            Ok(()) => {}
            Err(Objection::Backlog) => return false,
            Err(Objection::Refused(reason)) => {
                notes.refusal(&edit.subject(), &reason);
                task.lose(edit.sight.field, edit.steps.pop().unwrap_or_default(), Loss::Refused(reason));
                edit.state.agree(&edit.sight.task.mapped, edit.sight.record);
                edit.state.owe(edit.sight);
            }
        }
    }
    true
}

/// An edit as a note to the planner names it.
pub(super) fn subject(field: &Field, value: &Value) -> String {
    format!("the change of {} to {}", field.name().trim_start_matches('/'), quoted(value))
}

impl Edit<'_> {
    pub fn closes_task(&self, policy: &Policy) -> bool {
        let status = self.steps.last().and_then(checks::label).filter(|_| self.path == policy.shape.status);
        status.is_some_and(|status| policy.is_final(&status))
    }

    fn subject(&self) -> String {
        subject(self.sight.field, self.steps.last().unwrap_or(&Value::Null))
    }

    fn write(&mut self, task: &mut dyn TaskSide, notes: &mut Notes) -> Result<(), Objection> {
        for value in self.steps.clone() {
            let operation = task.write(&[(self.path.clone(), value)], self.actor.as_deref())?;
            self.written(operation, task, notes);
        }
        Ok(())
    }

    fn written(&mut self, operation: OperationId, task: &dyn TaskSide, notes: &mut Notes) {
        notes.watch(operation.clone(), self.subject(), None);
        let mut replaced = self.state.edit.take().map(|edit| edit.replaced).unwrap_or_default();
        replaced.insert(0, self.sight.task.mapped.clone());
        replaced.truncate(MAX_REPLACED);
        self.state.edit = Some(PendingEdit { operation, replaced });
        self.state.agree(&self.sight.field.task_value(task).mapped, self.sight.record);
    }
}

impl Field {
    pub(super) fn task_value(&self, task: &dyn TaskSide) -> TaskValue {
        let (own, mapped) = match task.value(self) {
            Ok(own) => (own.clone(), self.to_record(&own)),
            Err(cause) => (Value::Null, Err(cause)),
        };
        let unfit = mapped.as_ref().err().filter(|_| self.is_sent()).cloned();
        TaskValue { mapped: mapped.unwrap_or_else(|_| own.clone()), own, unfit }
    }
}
