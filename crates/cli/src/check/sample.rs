//! The tasks that the check sends, and their later versions.

use std::io::Read;
use std::path::Path;

use anyhow::{Context, anyhow, ensure};
use equitri_config::Link;
use equitri_protocol::{Document, Id, MAX_DOCUMENT_BYTES, Pointer, Shape, Timestamp, parse_json};
use serde_json::{Value, json};

const TASK_ID: &str = "{taskId}";
/// Leaves room for the ids, comments and fields that the scenarios add.
const MAX_SAMPLE_BYTES: usize = MAX_DOCUMENT_BYTES / 8;

/// What a JSON library that is set up carelessly drops or rounds.
const UNKNOWN_FIELDS: &str =
    r#"{"text": "Zoë 🚧 \"a/b\"", "empty": "", "nothing": null, "list": [], "large": 9007199254740993, "part": 1.10}"#;

pub(super) struct Sample {
    task: Value,
    shape: Shape,
}

impl Sample {
    pub fn new(file: Option<&Path>, link: &Link, org_id: &Id) -> anyhow::Result<Self> {
        let shape = link.policy.shape.clone();
        let task = match file {
            Some(file) => read(file, link).with_context(|| format!("the task in {}", file.display()))?,
            None => made_up(link, org_id),
        };
        Ok(Self { task, shape })
    }

    pub fn first(&self, task_id: &Id) -> Value {
        let mut task = self.task.clone();
        fill(&mut task, task_id);
        task
    }

    pub fn with_unknown_fields(&self, task: &Value) -> Value {
        let mut task = task.clone();
        task["equitriCheck"] = serde_json::from_str(UNKNOWN_FIELDS).expect("it is JSON");
        task
    }

    pub fn with_comment(&self, task: &Value, comment: Value) -> Value {
        let (mut task, set) = (task.clone(), &self.shape.comments);
        let mut comments = set.path.get(&task).and_then(Value::as_array).cloned().unwrap_or_default();
        comments.push(comment);
        set.path.set(&mut task, comments.into());
        task
    }

    /// It is like the last one in `task`, if there is one, so that it fits the peer's schema.
    pub fn new_comment(&self, task: &Value, now: Timestamp) -> Value {
        let set = &self.shape.comments;
        let last = set.path.get(task).and_then(|comments| comments.as_array()?.last().cloned());
        let mut comment = last.unwrap_or_else(|| {
            let mut comment = json!({});
            self.shape.comment_text.set(&mut comment, "A test: do no work.".into());
            self.shape.comment_constants.iter().for_each(|(place, value)| place.set(&mut comment, value.clone()));
            comment
        });
        let id = set.id.get(&comment).and_then(another).unwrap_or_else(|| "check".into());
        set.id.set(&mut comment, id);
        set.created.iter().for_each(|place| place.set(&mut comment, now.to_string().into()));
        comment
    }

    /// `None` if the task has nothing there.
    pub fn with_another(&self, task: &Value, place: &Pointer) -> Option<Value> {
        let mut task = task.clone();
        let value = another(place.get(&task)?)?;
        place.set(&mut task, value);
        Some(task)
    }
}

fn read(file: &Path, link: &Link) -> anyhow::Result<Value> {
    let mut bytes = Vec::new();
    std::fs::File::open(file)?.take(MAX_SAMPLE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() <= MAX_SAMPLE_BYTES, "it is larger than {MAX_SAMPLE_BYTES} bytes");
    let task = parse_json(&bytes).and_then(Document::new).map_err(|error| anyhow!("it {error}"))?;
    let mut task = link.bare(task.value().clone())?;
    // The file is often a copy of a real task, and a peer refuses a task that names itself as another.
    if let Some(own_id) = link.task_id_place().filter(|place| place.get(&task).is_some_and(|id| !id.is_null())) {
        own_id.set(&mut task, TASK_ID.into());
    }
    Ok(task)
}

fn made_up(link: &Link, org_id: &Id) -> Value {
    let (shape, mut task) = (&link.policy.shape, json!({"orgId": org_id}));
    link.task_id_place().iter().for_each(|place| place.set(&mut task, TASK_ID.into()));
    shape.status.set(&mut task, "NEW".into());
    shape.task_type.set(&mut task, "INSTALL".into());
    shape.connection.iter().take(1).for_each(|place| place.set(&mut task, "CHECK".into()));
    shape.comments.path.set(&mut task, json!([]));
    task
}

fn fill(value: &mut Value, task_id: &Id) {
    match value {
        Value::String(text) => *text = text.replace(TASK_ID, task_id.as_str()),
        Value::Array(items) => items.iter_mut().for_each(|item| fill(item, task_id)),
        Value::Object(members) => members.values_mut().for_each(|member| fill(member, task_id)),
        _ => {}
    }
}

fn another(value: &Value) -> Option<Value> {
    match value {
        Value::String(text) => Some(format!("{text}2").into()),
        number => Some(number.as_i64()?.checked_add(1)?.into()),
    }
}
