//! Comments and attachments: arrays that only grow, and whose members are matched by id.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::json::equality::{canonical, same};
use crate::time::instant;
use crate::{Pointer, SetShape, Shape, Timestamp, compact_copy, fingerprint};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum SetKind {
    Comments,
    Attachments,
}

/// The members of one set of one document.
pub(crate) struct Members<'a> {
    set: &'a SetShape,
    by_identity: HashMap<Identity, &'a Value>,
}

#[derive(PartialEq, Eq, Hash)]
pub(crate) enum Identity {
    Id(String),
    Content(String),
}

impl SetKind {
    pub const BOTH: [Self; 2] = [Self::Comments, Self::Attachments];

    pub fn of(self, shape: &Shape) -> &SetShape {
        match self {
            Self::Comments => &shape.comments,
            Self::Attachments => &shape.attachments,
        }
    }
}

impl Shape {
    /// The task with a new comment: first with its author and its time, and then without each, for a peer whose schema
    /// has no place for them.
    pub fn with_comment(
        &self,
        task: &Value,
        id: &str,
        text: &str,
        author: Option<&str>,
        now: Timestamp,
    ) -> impl Iterator<Item = Value> {
        let author = self.comment_author.as_ref().zip(author.map(Value::from));
        let created = self.comments.created.as_ref().zip(Some(now.to_string().into()));
        let mut choices = vec![[author, created.clone()], [None, created], [None, None]];
        choices.dedup();
        choices.into_iter().map(move |optional| {
            let (mut comment, mut task) = (Value::Object(Default::default()), task.clone());
            self.comments.id.set(&mut comment, id.into());
            self.comment_text.set(&mut comment, text.into());
            self.comment_constants.iter().for_each(|(place, value)| place.set(&mut comment, value.clone()));
            optional.into_iter().flatten().for_each(|(place, value)| place.set(&mut comment, value));
            self.comments.insert(&mut task, [&comment]);
            task
        })
    }

    pub(crate) fn set_at(&self, path: &Pointer) -> Option<SetKind> {
        SetKind::BOTH.into_iter().find(|kind| kind.of(self).path == *path)
    }

    /// What a person knows a member by: a comment's words, or a file's name.
    pub(crate) fn label<'a>(&self, kind: SetKind, member: &'a Value) -> Option<&'a Value> {
        let label = match kind {
            SetKind::Comments => self.comment_text.get(member),
            SetKind::Attachments => ["name", "fileName", "filename"].iter().find_map(|key| member.get(key)),
        };
        label.or(Some(member))
    }

    /// A member that has one of these in common with a lost one is that one, written again.
    pub(crate) fn marks(&self, kind: SetKind, member: &Value) -> [u64; 2] {
        let (Identity::Id(identity) | Identity::Content(identity)) = kind.of(self).identity(member);
        let label = self.label(kind, member).map(canonical).unwrap_or_default();
        [fingerprint(&format!("{kind:?} is {identity}")), fingerprint(&format!("{kind:?} says {label}"))]
    }
}

impl SetShape {
    pub(crate) fn list<'a>(&self, document: &'a Value) -> &'a [Value] {
        self.path.get(document).and_then(Value::as_array).map_or(&[], Vec::as_slice)
    }

    pub(crate) fn members<'a>(&'a self, document: &'a Value) -> Members<'a> {
        let by_identity = self.list(document).iter().rev().map(|member| (self.identity(member), member)).collect();
        Members { set: self, by_identity }
    }

    /// Adds those that are missing, each after the last member that was not created later.
    /// The members that are there keep their order, as do those of a set that was empty.
    pub(crate) fn insert<'a>(&self, document: &mut Value, additions: impl IntoIterator<Item = &'a Value>) {
        let place = self.path.entry(document);
        let mut earlier = place.as_array_mut().map(std::mem::take).unwrap_or_default();
        let mut seen: HashSet<_> = earlier.iter().map(|member| self.identity(member)).collect();
        let additions = additions.into_iter().filter(|member| seen.insert(self.identity(member)));
        if earlier.is_empty() {
            *place = additions.map(compact_copy).collect();
            return;
        }
        let mut additions: Vec<_> = additions.map(|member| (self.created_at(member), member)).collect();
        additions.sort_by_key(|(created, _)| created.unwrap_or(jiff::Timestamp::MAX));
        let mut from_the_end = Vec::new();
        for (created, addition) in additions.into_iter().rev() {
            while let Some(later) = earlier.pop_if(|last| created.is_some() && self.created_at(last) > created) {
                from_the_end.push(later);
            }
            from_the_end.push(compact_copy(addition));
        }
        earlier.extend(from_the_end.into_iter().rev());
        *place = earlier.into();
    }

    /// Whether both documents have the same members, in any order.
    pub(crate) fn equal(&self, a: &Value, b: &Value) -> bool {
        let (list, other) = (self.list(a), self.list(b));
        let in_order = || list.iter().zip(other).all(|(a, b)| same(a, b));
        let in_any_order = || {
            let members = self.members(b);
            list.iter().all(|member| members.find(member).is_some_and(|found| same(member, found)))
        };
        list.len() == other.len() && (in_order() || in_any_order())
    }

    /// What tells a member from the others: its id, or else all its content.
    pub(crate) fn identity(&self, member: &Value) -> Identity {
        match self.id.get(member) {
            None | Some(Value::Null) => Identity::Content(canonical(member)),
            Some(id) => Identity::Id(canonical(id)),
        }
    }

    fn created_at(&self, member: &Value) -> Option<jiff::Timestamp> {
        instant(self.created.as_ref()?.get(member)?.as_str()?)
    }
}

impl<'a> Members<'a> {
    /// The member with the same id, or with the same content if there is no id.
    pub fn find(&self, member: &Value) -> Option<&'a Value> {
        self.by_identity.get(&self.set.identity(member)).copied()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_comment_finds_its_place_by_time_and_the_others_keep_theirs() {
        let comment = |id, created| json!({"id": id, "created": created});
        let mut task = json!({"comments": [
            comment("b", "2026-01-02T00:00:00Z"), comment("a", "2026-01-01T00:00:00Z"), comment("d", "2026-01-04T00:00:00"),
        ]});
        let additions = [comment("z", "unknown"), comment("c", "2026-01-04T00:30:00.1234567+01:00"), comment("a", "")];
        let comments = Shape::default().comments;
        comments.insert(&mut task, &additions);
        let ids: Vec<_> = comments.list(&task).iter().map(|comment| comment["id"].as_str().unwrap()).collect();
        assert_eq!(ids, ["b", "a", "c", "d", "z"]);
    }
}
