//! A task's comments and files, in the terms of a pair.

use serde_json::{Value, json};

use super::{RecordMember, TaskMember};
use crate::backend::spelled;
use crate::files::{FileRules, FileState, Inventory, Whereabouts};
use crate::{Id, SetShape, Shape, Timestamp, canonical, digest};

impl TaskMember {
    pub fn comments(shape: &Shape, task: &Value) -> Vec<Self> {
        let comment = |member: &Value| {
            let text =
                |place: &crate::Pointer| place.get(member).filter(|it| it.is_string() || it.is_number()).map(spelled);
            Self {
                id: text(&shape.comments.id).unwrap_or_else(|| digest(&canonical(member))[..16].to_owned()),
                text: text(&shape.comment_text).unwrap_or_default(),
                author: shape.comment_author.as_ref().and_then(text),
                ..Self::default()
            }
        };
        shape.comments.list(task).iter().map(comment).collect()
    }

    /// The inventory can be a moment behind the task.
    pub fn files(rules: &FileRules, inventory: &Inventory, task: &Value) -> Vec<Self> {
        let file = |(attachment, _): (crate::files::Attachment, _)| {
            let entry = inventory.entries().find(|entry| entry.attachment.id == attachment.id);
            let file = match &attachment.whereabouts {
                Whereabouts::Stored(file) if !file.is_verbatim() => Some(file.clone()),
                _ => entry.and_then(|entry| entry.stored().cloned()),
            };
            Self {
                size: file.as_ref().map(|file| file.size()).or(attachment.size),
                is_coming: entry.is_none_or(|entry| entry.state == FileState::Pending),
                is_elsewhere: entry.is_some_and(|entry| entry.state == FileState::Elsewhere),
                id: attachment.id,
                text: attachment.name,
                author: None,
                content_type: attachment.content_type,
                file,
            }
        };
        rules.attachments(task).into_iter().map(file).collect()
    }
}

impl RecordMember {
    /// The id that it gets in a set of the task: the backend's name and its own id, and a number if that is taken.
    pub fn id_in(&self, set: &SetShape, task: &Value, backend: &Id) -> Id {
        let is_plain = self.id.len() <= 40 && self.id.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
        let first = format!("{backend}-{}", if is_plain { self.id.clone() } else { digest(&self.id)[..16].to_owned() });
        let is_free = |id: &String| set.list(task).iter().all(|it| set.id.get(it).and_then(Value::as_str) != Some(id));
        let mut ids = std::iter::once(first.clone()).chain((2..).map(|number| format!("{first}-{number}")));
        ids.find(is_free).and_then(|id| id.parse().ok()).unwrap_or_else(|| backend.clone())
    }

    /// The task with this as a comment: first with its author and its time, and then without each, for a peer whose
    /// schema has no place for them.
    pub fn as_comment(&self, id: &Id, shape: &Shape, task: &Value, now: Timestamp) -> impl Iterator<Item = Value> {
        let author = shape.comment_author.as_ref().zip(self.author.as_deref().map(Value::from));
        let created = shape.comments.created.as_ref().zip(Some(now.to_string().into()));
        let mut choices = vec![[author.clone(), created.clone()], [None, created], [None, None]];
        choices.dedup();
        choices.into_iter().map(move |optional| {
            let (mut comment, mut task) = (json!({}), task.clone());
            shape.comments.id.set(&mut comment, id.as_str().into());
            shape.comment_text.set(&mut comment, self.text.as_str().into());
            shape.comment_constants.iter().for_each(|(place, value)| place.set(&mut comment, value.clone()));
            optional.into_iter().flatten().for_each(|(place, value)| place.set(&mut comment, value));
            shape.comments.insert(&mut task, [&comment]);
            task
        })
    }
}
