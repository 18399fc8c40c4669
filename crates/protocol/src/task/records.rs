//! What a task is told about its records in backends.

use serde_json::Value;

use super::{Contents, Decider, Task, Write};
use crate::backend::{Keep, TaskStage, spelled};
use crate::history::clip;
use crate::{
    AttentionCode, Difference, EntryKind, Loss, Mend, OperationState, Party, Pointer, ShownDifference, Subject,
};

const MAX_QUOTED_CHARS: usize = 100;

impl Task {
    /// Whether its records wait until a person has dismissed that: a test must change no real work.
    pub fn has_had_test_update(&self) -> bool {
        self.has(AttentionCode::TestMismatch)
    }
}

impl Decider<'_> {
    pub fn stage(&self, contents: &Contents) -> TaskStage {
        match &contents.view {
            None => TaskStage::Unborn,
            _ if self.task.finished => TaskStage::Finished,
            Some(view) if self.policy.check_not_final(view.value()).is_err() => TaskStage::Closing,
            _ => TaskStage::Open,
        }
    }

    /// Puts a planner's edit on record as a write that has ended at once. `refusal` is that of the link's checks; without
    /// one, the task has changed at the same place.
    pub fn lose_edit(
        &mut self,
        contents: &mut Contents,
        write: Write,
        path: &Pointer,
        edit: &Value,
        refusal: Option<&str>,
    ) {
        let Some(view) = &contents.view else { return };
        let held = path.get(view.value()).cloned().unwrap_or_default();
        let state = if refusal.is_some() { OperationState::Rejected } else { OperationState::Overruled };
        let crossed = || format!("the record was set to {} while the task was set to {}", quoted(edit), quoted(&held));
        let reason = refusal.map_or_else(crossed, str::to_owned);
        self.lose(contents, write, (state, &reason), vec![Difference::abridged(path.clone(), edit, &held)]);
    }

    /// Notes in the history a value of the record's that is overwritten, and that the task was never to get.
    pub fn record_put_right(&mut self, actor: &str, field: &str, value: &Value) {
        self.log(EntryKind::RecordPutRight).by(actor).say(format!("{field} had become {}", quoted(value)));
    }

    pub fn record_resolved(&mut self, backend: &str, keep: Keep, paths: &[String], actor: &str) {
        let kept = if keep == Keep::Task { "task" } else { "record" };
        self.log(EntryKind::RecordResolved).by(actor).say(format!("{backend}: kept the {kept}'s {}", paths.join(", ")));
    }

    /// Makes `out_of_step` show these differences of one backend, beside those of the others. `names` are all that
    /// it has had, the present one first.
    pub fn record_differs(&mut self, names: &[&str], differences: Vec<ShownDifference>) {
        let backend = names.first().copied().unwrap_or_default();
        let is_its = |it: &Subject| matches!(it, Subject::Record { backend, .. } if names.contains(&backend.as_str()));
        let rest = Subject::Record { backend: backend.to_owned(), path: None };
        let losses = differences.into_iter().map(|difference| Loss::of_difference(backend, difference));
        self.restate(AttentionCode::OutOfStep, rest, is_its, losses.collect());
    }
}

impl Loss {
    pub fn of_difference(backend: &str, difference: ShownDifference) -> Self {
        let ShownDifference { path, task, record, cause, .. } = &difference;
        let (message, summary) = match path.as_str() {
            "" => (format!("In {backend}, {cause}."), format!("In {backend}, {cause}.")),
            _ => (
                format!(
                    "{path} in {backend}: {cause}. The task has {}, and the record {}.",
                    quoted(task),
                    quoted(record)
                ),
                format!("The task and its work order in {backend} differ: {cause}."),
            ),
        };
        let subject = Subject::Record { backend: backend.to_owned(), path: Some(path.clone()) };
        let mut loss = Self::new(AttentionCode::OutOfStep, subject, &message)
            .in_plain_words(&summary, None)
            .mended_by(Party::Desk, Mend::of_difference(path));
        loss.target = Some(backend.to_owned());
        loss.differences = vec![ShownDifference { backend: loss.target.clone(), ..difference }];
        loss
    }
}

fn quoted(value: &Value) -> String {
    match value {
        Value::Null => "nothing".to_owned(),
        value => format!("\"{}\"", clip(&spelled(value), MAX_QUOTED_CHARS)),
    }
}
