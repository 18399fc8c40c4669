//! Holds our party to its word that a loss ends only when that very loss is mended. Nobody dismisses one in these runs.

use equitri_protocol::{Difference, OperationId, OperationState, Outcome, Policy, Subject, Task};
use serde_json::{Value, json};

#[derive(Default)]
pub struct LostWrites {
    /// Each write, with the task before and after it.
    written: Vec<(OperationId, Value, Value)>,
    /// What is still lost, with how many writes there had been by then.
    lost: Vec<(OperationId, Difference, usize)>,
    /// The first loss that has ended too soon.
    pub hidden: Option<String>,
}

impl LostWrites {
    pub fn written(&mut self, id: &OperationId, before: Option<&Value>, after: &Value) {
        self.written.push((id.clone(), before.cloned().unwrap_or_default(), after.clone()));
    }

    pub fn ended(&mut self, id: &OperationId, outcome: &Outcome) {
        match outcome.state {
            OperationState::Rejected | OperationState::Overruled => {
                self.lost.extend(outcome.differences.iter().map(|it| (id.clone(), it.clone(), self.written.len())));
            }
            OperationState::Confirmed => {
                let Some(place) = self.written.iter().position(|(written, ..)| written == id) else { return };
                let (_, before, after) = &self.written[place];
                let rewrites = |lost: &Difference| {
                    let field = lost.path.keys().first().map_or("", String::as_str);
                    !is_member(lost) && before.get(field) != after.get(field)
                };
                self.lost.retain(|(_, lost, writes)| place < *writes || !rewrites(lost));
            }
            OperationState::Pending | OperationState::Cancelled => {}
        }
    }

    /// After each decision. `base` is the master's copy, as our party knows it.
    pub fn check(&mut self, task: &Task, base: Option<&Value>, policy: &Policy) {
        // An empty object where its writer saw none asks only for an object, and takes no member away.
        let only_makes_object = |id: &OperationId, lost: &Difference| {
            let before = self.written.iter().find(|(written, ..)| written == id).map(|(_, before, _)| before);
            *lost.ours == json!({}) && before.is_some_and(|before| lost.path.get(before).is_none_or(Value::is_null))
        };
        let is_held = |id: &OperationId, lost: &Difference| match base.and_then(|base| lost.path.get(base)) {
            Some(Value::Object(_)) if only_makes_object(id, lost) => true,
            Some(Value::Array(members)) if is_member(lost) => members.iter().any(|it| it["id"] == lost.ours["id"]),
            held => policy.compare.same(&lost.path, Some(&*lost.ours).filter(|it| !it.is_null()), held),
        };
        self.lost.retain(|(id, lost, _)| !is_held(id, lost));
        let is_shown = |id: &OperationId| {
            let stands_for_it = |subject: &Subject| [Subject::Write(id.to_string()), Subject::Task].contains(subject);
            task.losses()
                .iter()
                .any(|loss| ["refused", "overruled"].contains(&loss.code.as_str()) && stands_for_it(&loss.subject))
        };
        let hidden = self.lost.iter().find(|(id, ..)| !is_shown(id));
        self.hidden = self
            .hidden
            .take()
            .or(hidden.map(|(id, lost, _)| format!("no longer shows that {id} has lost {}", lost.path)));
    }
}

fn is_member(lost: &Difference) -> bool {
    matches!(lost.path.keys(), [set] if set == "comments" || set == "attachments")
}
