//! What a person sees of a pair, and can decide about it.

use serde_json::{Value, json};

use super::{Pair, Terms};
use crate::backend::field_state::{FieldState, Stage};
use crate::backend::members::Ledger;
use crate::backend::{Field, Keep, MemberKind, MemberView, Standing, TaskSide, TaskStage};
use crate::{ShownDifference, Timestamp, digest};

impl Pair {
    /// How the field stands against this value of the task's, and what the record had when it was last read.
    pub fn standing(&self, field: &Field, mapped: Option<&Value>) -> (Standing, Option<&Value>) {
        let Some(state) = self.fields.get(&field.name()) else { return (Standing::Pending, None) };
        let has_changed =
            state.agreed.as_ref().zip(mapped).is_some_and(|(agreed, now)| !crate::same(&agreed.task, now));
        match state.standing() {
            (Standing::InStep | Standing::Adjusted, record) if has_changed => (Standing::Pending, record),
            standing => standing,
        }
    }

    pub fn trouble(&self) -> Option<&str> {
        self.trouble.as_deref()
    }

    pub fn differs(&self) -> bool {
        self.trouble.is_some()
            || self.fields.values().any(|state| matches!(state.stage, Stage::Differs(_)))
            || self.differing_members().next().is_some()
    }

    /// The comments and files that only one side has.
    pub fn unpaired_members(&self) -> impl Iterator<Item = MemberView> {
        self.members.iter().flat_map(|(kind, ledger)| ledger.views(kind))
    }

    /// How many both sides have. `None` for a kind that is not kept in step.
    pub fn paired_members(&self, kind: MemberKind) -> Option<usize> {
        self.members[kind].as_ref().map(Ledger::paired)
    }

    /// Changes with the differences, and with nothing else.
    pub fn etag(&self) -> String {
        let differs = |(name, state): (_, &FieldState)| {
            if let Stage::Differs(it) = &state.stage { Some(json!([name, it])) } else { None }
        };
        let (fields, members) = (self.fields.iter().filter_map(differs), self.differing_members());
        let seen = json!([self.reference, self.trouble, Vec::from_iter(fields), Vec::from_iter(members)]);
        format!("\"{}\"", &digest(&seen.to_string())[..16])
    }

    /// All that the task's `out_of_step` has to show of this pair.
    pub fn differences(&self) -> Vec<ShownDifference> {
        let of_record =
            self.trouble.iter().map(|trouble| ShownDifference::new("", &Value::Null, &Value::Null, trouble));
        let of_fields = self.fields.iter().filter_map(|(name, state)| match &state.stage {
            Stage::Differs(it) => Some(ShownDifference::new(name, &it.task.own, &it.record, &it.explain())),
            _ => None,
        });
        of_record.chain(of_fields).chain(self.differing_members()).collect()
    }

    /// Why the value that a person wants to keep has no form on the other side, if it has none.
    pub fn obstacle(&self, keep: Keep, paths: Option<&[String]>, terms: &Terms, task: &dyn TaskSide) -> Option<String> {
        terms.fields.iter().filter(|field| is_among(paths, &field.name())).find_map(|field| {
            let Stage::Differs(difference) = &self.fields.get(&field.name())?.stage else { return None };
            let (value, record) = (field.task_value(task), &difference.record);
            let cause = match keep {
                Keep::Task => value.unfit?,
                Keep::Record if field.to_peer().is_none() || task.stage() == TaskStage::Finished => return None,
                Keep::Record => field.to_task(record, record, &value.own).err()?,
            };
            Some(format!("{}: {cause}", field.name()))
        })
    }

    /// Takes a person's word on the differences at these paths, or else on all. Gives the paths that it has ended.
    ///
    /// Trouble with the whole record ends with either word. The record is then compared as if it had just been adopted.
    pub fn choose(&mut self, keep: Keep, paths: Option<&[String]>, actor: &str, now: Timestamp) -> Vec<String> {
        let is_meant = |name: &str| is_among(paths, name);
        let mut chosen = Vec::new();
        for (name, state) in self.fields.iter_mut().filter(|(name, _)| is_meant(name)) {
            if let Stage::Differs(difference) = &state.stage {
                state.stage = Stage::Chosen { difference: difference.clone(), keep, actor: actor.to_owned() };
                chosen.push(name.clone());
            }
        }
        chosen.extend(self.members.iter_mut().flat_map(|(kind, ledger)| ledger.choose(kind, keep, paths)));
        if is_meant("") && self.trouble.take().is_some() {
            self.fields.values_mut().for_each(FieldState::doubt);
            self.seen = Default::default();
            self.failures = 0;
            chosen.push(String::new());
        }
        if !chosen.is_empty() {
            self.not_before = Timestamp::default();
            self.make_due(now);
        }
        chosen
    }

    /// Which of the fields would differ if this record were adopted.
    pub fn would_differ(
        fields: &[Field],
        value: impl Fn(&Field) -> Result<Value, String>,
        record: &Value,
    ) -> Vec<String> {
        let differs = |field: &&Field| {
            let own = value(field).unwrap_or_default();
            let mapped = field.to_record(&own).unwrap_or_else(|_| own.clone());
            let shown = field.at.get(record).unwrap_or(&Value::Null);
            field.origin != crate::backend::Origin::Key && !field.agrees_unproven(&own, &mapped, shown)
        };
        fields.iter().filter(differs).map(Field::name).collect()
    }

    fn differing_members(&self) -> impl Iterator<Item = ShownDifference> {
        self.members.iter().flat_map(|(kind, ledger)| ledger.differences(kind))
    }
}

/// No paths stand for all.
fn is_among(paths: Option<&[String]>, name: &str) -> bool {
    paths.is_none_or(|paths| paths.iter().any(|path| path == name))
}
