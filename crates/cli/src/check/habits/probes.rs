//! Versions that are spelled as few masters would spell them, so that a habit leaves a mark.

use std::time::Duration;

use equitri_protocol::{SetShape, Timestamp};
use serde_json::Value;

/// It has white space at its end, a Windows line end, and a letter that Unicode can also write as one character.
const TEXT: &str = "A test: do no work.\r\nZoe\u{308} ";
/// What the made-up task gains, so that it has something for each habit.
const FIELDS: &str = r#"{
    "plannedDate": "2030-03-04T08:00:00Z", "metres": 12.5, "crew": null, "remark": "A test: do no work. ",
    "tags": ["a", "b", "c"],
    "lines": [{"id": "1", "article": "cable"}, {"id": "2", "article": "duct"}, {"id": "3", "article": "socket"}]
}"#;
const REMOVED_FIELD: &str = "remark";

/// A task from the user gains no field, so that it still fits the master's schema.
pub(super) fn first(mut task: Value, made_up: bool) -> Value {
    if made_up && let (Some(task), Ok(Value::Object(fields))) = (task.as_object_mut(), FIELDS.parse()) {
        for (key, value) in fields {
            task.entry(key).or_insert(value);
        }
    }
    respell(&mut task);
    task
}

/// The made-up task loses a field, which a master may then show as null.
pub(super) fn second(mut task: Value, made_up: bool) -> Value {
    if made_up && let Some(task) = task.as_object_mut() {
        task.shift_remove(REMOVED_FIELD);
    }
    task
}

/// Replaces the comment's message, which is taken to be its longest text apart from its id and time.
pub(super) fn comment(mut comment: Value, set: &SetShape) -> Value {
    let is_stamp =
        |key: &String| [&set.id].into_iter().chain(&set.created).any(|place| place.keys().first() == Some(key));
    let texts =
        comment.as_object_mut().into_iter().flatten().filter(|(key, value)| value.is_string() && !is_stamp(key));
    if let Some((_, message)) = texts.max_by_key(|(_, text)| text.as_str().map(str::len)) {
        *message = TEXT.into();
    }
    comment
}

pub(super) fn is_instant(text: &str) -> bool {
    text.contains(['T', ':']) && Timestamp::parse(text).is_some()
}

/// An array of numbers stays as it is, since it may be a pair of coordinates.
pub(super) fn can_be_sorted(items: &[Value]) -> bool {
    items.len() > 1 && !items.iter().all(Value::is_number)
}

fn respell(value: &mut Value) {
    match value {
        Value::String(text) if text.ends_with('Z') && is_instant(text) => {
            if let Some(instant) = Timestamp::parse(text) {
                *text = (instant + Duration::from_secs(3600)).to_string().replace('Z', "+01:00");
            }
        }
        Value::Number(number) if number.as_str().contains('.') && !number.as_str().contains(['e', 'E']) => {
            if let Ok(longer) = format!("{number}0").parse() {
                *number = longer;
            }
        }
        Value::Array(items) => {
            // Three that were in order are then in neither direction's.
            if can_be_sorted(items) {
                items.rotate_left(1);
            }
            items.iter_mut().for_each(respell);
        }
        Value::Object(members) => members.values_mut().for_each(respell),
        _ => {}
    }
}
