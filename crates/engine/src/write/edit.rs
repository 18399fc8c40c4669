//! The forms of a write's body, and the task that each asks for.

use std::fmt::Display;

use equitri_config::Link;
use equitri_protocol::{
    Contents, Document, Loss, MAX_DOCUMENT_BYTES, MAX_DOCUMENT_DEPTH, Omitted, SetShape, compact_copy, parse_json, same,
};
use json_patch::{CopyOperation, MoveOperation, PatchOperation};
use serde_json::{Map, Value, json};

use super::{Attach, WriteRefusal};

const MAX_STEPS: usize = 1000;

pub enum Edit {
    Replace(Value),
    /// RFC 7396
    Merge(Value),
    /// RFC 6902
    Steps {
        sent: Value,
        steps: Vec<PatchOperation>,
    },
    Attach(Box<Attach>),
    /// What an earlier write has lost.
    Again(Box<Loss>),
    /// Its words. The link says what else a comment has.
    Comment(Value),
}

impl Edit {
    pub(super) fn attached(&self) -> Option<&Attach> {
        if let Self::Attach(attach) = self { Some(attach) } else { None }
    }

    pub fn patch(content_type: Option<String>, body: Value) -> Result<Self, WriteRefusal> {
        let content_type = content_type.unwrap_or_default().to_ascii_lowercase();
        match content_type.split(';').next().unwrap_or_default().trim() {
            "application/merge-patch+json" | "application/json" if body.is_object() => Ok(Self::Merge(body)),
            "application/merge-patch+json" | "application/json" => {
                Err(malformed("a merge patch is an object; a JSON Patch needs the type application/json-patch+json"))
            }
            "application/json-patch+json" if body.as_array().is_some_and(|steps| steps.len() > MAX_STEPS) => {
                Err(malformed(format!("a JSON Patch may have up to {MAX_STEPS} operations")))
            }
            // From text, since serde cannot pass every number from a value through a tagged enum.
            "application/json-patch+json" => match serde_json::from_str(&body.to_string()) {
                Ok(steps) => Ok(Self::Steps { sent: body, steps }),
                Err(error) => Err(malformed(format!("the body is not a JSON Patch: {error}"))),
            },
            _ => Err(WriteRefusal::PatchType),
        }
    }

    pub fn as_sent(&self) -> (&'static str, &Value) {
        match self {
            Self::Replace(body) => ("replace", body),
            Self::Merge(body) => ("merge", body),
            Self::Steps { sent, .. } => ("steps", sent),
            Self::Attach(attach) => ("attach", &attach.sent),
            Self::Again(_) => ("again", &Value::Null),
            Self::Comment(text) => ("comment", text),
        }
    }

    /// A comment leaves the task as it is here. Its forms are tried against the link's schema one by one.
    pub fn apply(&self, contents: &Contents, link: &Link) -> Result<(Value, Omitted), WriteRefusal> {
        let (document, shape) = (contents.view.as_ref(), &link.policy.shape);
        let (current, sets) = (document.map_or(&Value::Null, Document::value), [&shape.comments, &shape.attachments]);
        let (mut task, removes) = match self {
            Self::Replace(task) => return Ok((compact_copy(task), Omitted::Kept)),
            Self::Attach(attach) => (attach.apply(link.files.as_ref().map(|files| &files.rules), document)?, false),
            Self::Again(loss) => {
                let ended = WriteRefusal::PreconditionFailed("somebody has mended or dismissed it already");
                (contents.with_lost_write(loss, shape).ok_or(ended)?, false)
            }
            Self::Comment(_) if document.is_none() => {
                return Err(WriteRefusal::PreconditionFailed("there is no such task"));
            }
            Self::Comment(_) => (compact_copy(current), false),
            Self::Merge(patch) => {
                let mut task = compact_copy(current);
                json_patch::merge(&mut task, patch);
                let removes = sets.iter().any(|set| set.path.get(current).is_some() && set.path.get(&task).is_none());
                (task, removes)
            }
            Self::Steps { steps, .. } => {
                let removes = steps.iter().any(|step| sets.iter().any(|set| takes_from(set, step)));
                (take_steps(compact_copy(current), steps, sets)?, removes)
            }
        };
        restore_order(current, &mut task);
        Ok((task, if removes { Omitted::Removed } else { Omitted::Kept }))
    }
}

fn take_steps(mut task: Value, steps: &[PatchOperation], sets: [&SetShape; 2]) -> Result<Value, WriteRefusal> {
    let mut bytes_moved = 0;
    for (index, step) in steps.iter().enumerate() {
        let failed = |cause: &dyn Display| WriteRefusal::PatchFailed(format!("operation {index} {cause}"));
        let path = step.path().as_str();
        if step.path().count() > MAX_DOCUMENT_DEPTH {
            return Err(failed(&format!("has a path of more than {MAX_DOCUMENT_DEPTH} levels")));
        }
        match step {
            PatchOperation::Test(test) if task.pointer(path).is_some_and(|found| same(found, &test.value)) => continue,
            PatchOperation::Test(_) => {
                let detail = format!("operation {index} expects another value at {path}");
                return Err(WriteRefusal::PatchTestFailed(detail));
            }
            // Unbounded, a few dozen of these would double the task, or deepen it, until memory ran out.
            PatchOperation::Copy(CopyOperation { from, .. }) | PatchOperation::Move(MoveOperation { from, .. }) => {
                let moved = task.pointer(from.as_str()).map_or_else(|| "null".to_owned(), Value::to_string);
                bytes_moved += moved.len();
                if bytes_moved > MAX_DOCUMENT_BYTES {
                    return Err(failed(&format!(
                        "brings what is copied or moved to more than {MAX_DOCUMENT_BYTES} bytes"
                    )));
                }
                parse_json(moved.as_bytes()).map_err(|error| failed(&format!("takes a value that {error}")))?;
            }
            // The first comment can be added like any other.
            PatchOperation::Add(_) => {
                let set =
                    sets.iter().find(|set| path.rsplit_once('/').is_some_and(|(at, _)| at == set.path.to_string()));
                if let Some(set) = set.filter(|set| set.path.get(&task).is_none_or(Value::is_null)) {
                    set.path.set(&mut task, json!([]));
                }
            }
            PatchOperation::Remove(_) | PatchOperation::Replace(_) => {}
        }
        json_patch::patch_unsafe(&mut task, std::slice::from_ref(step))
            .map_err(|error| failed(&format!("fails at {path}: {}", error.kind)))?;
    }
    Ok(task)
}

/// Whether a member that is missing after this step was taken out on purpose.
fn takes_from(set: &SetShape, step: &PatchOperation) -> bool {
    let set = format!("{}/", set.path);
    let (inside, around) = (|path: &str| path.starts_with(&set), |path: &str| set.starts_with(&format!("{path}/")));
    match step {
        PatchOperation::Remove(step) => inside(step.path.as_str()) || around(step.path.as_str()),
        PatchOperation::Move(step) => inside(step.from.as_str()) || around(step.from.as_str()),
        PatchOperation::Test(_) => false,
        _ => inside(step.path().as_str()),
    }
}

/// The patch library fills the gap of a removed key with the last one.
fn restore_order(before: &Value, after: &mut Value) {
    let (Value::Object(before), Value::Object(after)) = (before, after) else { return };
    let mut rest = std::mem::replace(after, Map::with_capacity(after.len()));
    for (key, earlier) in before {
        if let Some(value) = rest.get_mut(key) {
            restore_order(earlier, value);
            after.insert(key.clone(), value.take());
        }
    }
    after.extend(rest.into_iter().filter(|(key, _)| !before.contains_key(key)));
}

fn malformed(detail: impl Display) -> WriteRefusal {
    WriteRefusal::PatchMalformed(detail.to_string())
}
