//! A master that keeps to the protocol, and refuses some values.

use serde_json::{Value, json};

use super::FIELDS;

/// A value that starts so is refused.
pub const REFUSED: &str = "bad";

pub struct Master {
    pub count: u32,
    pub task: Value,
}

pub fn refuses(value: &Value) -> bool {
    value.as_str().is_some_and(|text| text.starts_with(REFUSED))
}

impl Master {
    pub fn new(task: Value) -> Self {
        Self { count: 1, task }
    }

    /// Changes a field, or else adds the comment.
    pub fn edit(&mut self, change: Option<(&str, Value)>, comment: &str) {
        match change {
            Some((field, value)) => self.task[field] = value,
            None => self.comments().push(json!({"id": comment, "text": comment})),
        }
        self.count += 1;
    }

    /// Takes a higher count, and keeps only the comments of any other. Says whether that made a version of its own.
    pub fn consider(&mut self, count: u32, offer: &Value) -> Result<bool, ()> {
        if FIELDS.iter().any(|field| refuses(&offer[field])) {
            return Err(());
        }
        if count > self.count {
            (self.count, self.task) = (count, offer.clone());
            return Ok(false);
        }
        let (comments, offered) = (self.comments(), offer["comments"].as_array().into_iter().flatten());
        let new: Vec<_> = offered.filter(|comment| !comments.contains(comment)).cloned().collect();
        let changed = !new.is_empty();
        comments.extend(new);
        self.count += u32::from(changed);
        Ok(changed)
    }

    fn comments(&mut self) -> &mut Vec<Value> {
        self.task["comments"].as_array_mut().expect("a task has comments")
    }
}
