//! A backend that takes whatever it is sent, and posts its whole record after every change.

use equitri_protocol::Pointer;
use serde_json::{Value, json};

use super::FIELDS;

pub struct Backend {
    /// A delivery replaces all its fields, and not only those that have changed.
    takes_whole: bool,
    numbers_messages: bool,
    record: Option<Value>,
    /// The ids of the task's comments that it has been sent.
    imported: Vec<Value>,
    messages: u64,
}

#[derive(Clone)]
pub struct Webhook {
    pub id: u64,
    pub order: Value,
    pub record: Value,
}

impl Backend {
    pub fn new(takes_whole: bool, numbers_messages: bool) -> Self {
        Self { takes_whole, numbers_messages, record: None, imported: Vec::new(), messages: 0 }
    }

    pub fn record(&self) -> Option<&Value> {
        self.record.as_ref()
    }

    pub fn receive(&mut self, task: &Value, changed: &[Pointer]) -> Webhook {
        let whole = self.takes_whole || self.record.is_none();
        let record = self.record.get_or_insert_with(|| json!({"comments": []}));
        for field in FIELDS.into_iter().filter(|field| whole || changed.contains(&Pointer::new([*field]))) {
            record[field] = task[field].clone();
        }
        for comment in task["comments"].as_array().into_iter().flatten() {
            if !self.imported.contains(&comment["id"]) {
                self.imported.push(comment["id"].clone());
                self.add_note(&comment["text"]);
            }
        }
        self.webhook()
    }

    /// Changes a field, or else adds the comment.
    pub fn edit(&mut self, change: Option<(&str, Value)>, comment: &str) -> Webhook {
        match change {
            Some((field, value)) => self.record.get_or_insert_default()[field] = value,
            None => {
                let id = self.add_note(&json!(comment));
                self.imported.push(id);
            }
        }
        self.webhook()
    }

    /// Every note gets an id and an author of the backend's own.
    fn add_note(&mut self, text: &Value) -> Value {
        let notes = self.record.get_or_insert_default()["comments"].as_array_mut().expect("a record has notes");
        let id = json!(format!("note{}", notes.len()));
        notes.push(json!({"id": id, "author": "ERP", "text": text}));
        id
    }

    fn webhook(&mut self) -> Webhook {
        self.messages += 1;
        let order = if self.numbers_messages { json!(self.messages) } else { Value::Null };
        Webhook { id: self.messages, order, record: self.record.clone().unwrap_or_default() }
    }
}
