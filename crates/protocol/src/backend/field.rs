//! One field of a backend's declaration, and its values in the other side's terms.

use serde::Serialize;
use serde_json::{Value, json};

use super::form::{as_number, flag};
use super::time::Moment;
use super::{Place, TimeFormat, WordMap, spelled, text};
use crate::history::clip;
use crate::{Compare, Pointer, digest};

const MAX_QUOTED_CHARS: usize = 80;

type Members = serde_json::Map<String, Value>;

#[derive(Clone, Debug)]
pub struct Field {
    pub origin: Origin,
    /// Where the record shows it.
    pub at: Place,
    /// Where a request carries it.
    pub write: Place,
    pub direction: Direction,
    pub words: Option<WordMap>,
    /// What the backend gets for a word that the map lacks.
    pub default: Option<Value>,
    pub time: TimeFormat,
    /// The backend takes it as HTML.
    pub is_html: bool,
    /// What it is in the task. Without this, the task's present value tells.
    pub value_type: Option<ValueType>,
    /// What an update carries to empty it.
    pub nothing: Value,
    /// For the status: the words to which the backend itself moves it.
    pub advances: Compare,
}

/// Where a field's value comes from.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub enum Origin {
    Task(Pointer),
    /// The code of an expression over the task.
    Computed(String),
    /// Our key for the record.
    Key,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Direction {
    Both,
    ToBackend,
    ToPeer,
    /// It goes with the create, and is never looked at again.
    Create,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum ValueType {
    Text,
    Number,
    Boolean,
}

impl Field {
    pub fn new(origin: Origin, at: Place) -> Self {
        Self {
            direction: if matches!(origin, Origin::Task(_)) { Direction::Both } else { Direction::ToBackend },
            origin,
            write: at.clone(),
            at,
            words: None,
            default: None,
            time: TimeFormat::default(),
            is_html: false,
            value_type: None,
            nothing: Value::Null,
            advances: Compare::default(),
        }
    }

    /// What the API calls it.
    pub fn name(&self) -> String {
        match &self.origin {
            Origin::Task(path) => path.to_string(),
            Origin::Computed(_) => format!("computed:{}", self.at),
            Origin::Key => "key".to_owned(),
        }
    }

    /// Changes with all that an agreement rests on.
    pub fn declaration(&self) -> String {
        let Self { origin, at, direction, words, default, time, is_html, nothing, .. } = self;
        digest(&json!([origin, at.to_string(), direction, words, default, time, is_html, nothing]).to_string())
    }

    /// Its place in the task, if a planner's edit is written there.
    pub fn to_peer(&self) -> Option<&Pointer> {
        match (&self.origin, self.direction) {
            (Origin::Task(path), Direction::Both | Direction::ToPeer) => Some(path),
            _ => None,
        }
    }

    /// Whether nothing says that it is a word, a time, a number or a flag.
    pub fn takes_any_text(&self) -> bool {
        self.words.is_none()
            && self.time == TimeFormat::default()
            && self.value_type.is_none_or(|it| it == ValueType::Text)
    }

    pub fn is_sent(&self) -> bool {
        self.direction != Direction::ToPeer
    }

    /// The task's value in the backend's terms. The error says why it has none.
    pub fn to_record(&self, value: &Value) -> Result<Value, String> {
        let is_translated = self.words.is_some() || self.time != TimeFormat::default();
        match (value, &self.words) {
            (Value::Null, _) => Ok(self.default.clone().unwrap_or_default()),
            (Value::String(text), _) if is_translated && text.trim().is_empty() => self.to_record(&Value::Null),
            (Value::Array(words), Some(_)) => words.iter().map(|word| self.to_record(word)).collect(),
            (_, Some(map)) => {
                map.to_backend(&spelled(value)).or(self.default.as_ref()).cloned().ok_or_else(|| lacks(value))
            }
            _ if is_translated => self.time.write(&spelled(value)),
            (Value::String(text), _) if self.is_html => Ok(text::as_html(text).into()),
            _ => Ok(value.clone()),
        }
    }

    /// A planner's edit from `before` to `edit`, in the form that the task's present value has. Null removes it.
    pub(super) fn to_task(&self, edit: &Value, before: &Value, held: &Value) -> Result<Value, String> {
        let value_type = self.value_type.or(match held {
            Value::String(_) => Some(ValueType::Text),
            Value::Number(_) => Some(ValueType::Number),
            Value::Bool(_) => Some(ValueType::Boolean),
            _ => None,
        });
        if let (Value::Object(edit), Value::Object(held)) = (edit, held) {
            return self.members_to_task(edit, before, held.clone());
        }
        let word = self.words.as_ref().map(|map| map.to_peer(&spelled(edit)));
        let value = match (edit, word) {
            (_, Some(Some(word))) => word.clone(),
            (Value::Bool(false), _) if value_type == Some(ValueType::Boolean) => return Ok(false.into()),
            (Value::Array(none), _) if none.is_empty() && held.is_array() => return Ok(json!([])),
            _ if self.is_nothing(edit) => return Ok(Value::Null),
            (Value::Array(words), Some(None)) => {
                return words.iter().map(|word| self.to_task(word, &Value::Null, &held[0])).collect();
            }
            (_, Some(None)) => return Err(lacks(edit)),
            _ => match (self.time_in_task(edit, before, held)?, edit) {
                (Some(time), _) => return Ok(time.into()),
                (None, Value::String(text)) if !held.as_str().is_some_and(text::is_marked_up) => {
                    text::plain(text).into()
                }
                (None, _) => edit.clone(),
            },
        };
        let typed = match value_type {
            Some(ValueType::Number) if value.as_str().is_some_and(may_group_thousands) => {
                return Err(format!("the comma in {} may mark decimals or thousands", quoted(edit)));
            }
            Some(ValueType::Number) => as_number(&value).map(Value::Number),
            Some(ValueType::Boolean) => flag(&value).map(Value::Bool),
            Some(ValueType::Text) if value.is_number() => Some(spelled(&value).into()),
            _ => Some(value),
        };
        typed.ok_or_else(|| format!("{} is not of the type that the task has there", quoted(edit)))
    }

    /// Only the members that have been edited go to the task. The others may hold the backend's forms.
    fn members_to_task(&self, edit: &Members, before: &Value, mut task: Members) -> Result<Value, String> {
        let removed = before.as_object().into_iter().flat_map(Members::keys).filter(|name| !edit.contains_key(*name));
        for (name, member) in edit.iter().chain(removed.map(|name| (name, &Value::Null))) {
            if !self.says_the_same(&before[name], member) {
                match self.to_task(member, &before[name], task.get(name).unwrap_or(&Value::Null))? {
                    Value::Null => task.shift_remove(name),
                    value => task.insert(name.clone(), value),
                };
            }
        }
        Ok(task.into())
    }

    /// `None` if the edit is no time, or can go to the task as it is.
    fn time_in_task(&self, edit: &Value, before: &Value, held: &Value) -> Result<Option<String>, String> {
        let (is_declared, zone) = (self.time != TimeFormat::default(), self.time.zone()?);
        let Some(new) = self.time.moment(edit) else {
            return if is_declared { Err(self.time.unfit(&spelled(edit))) } else { Ok(None) };
        };
        let held = held.as_str().unwrap_or_default();
        let had_no_hour = self.time.moment(before).is_some_and(|before| before.is_day());
        let moment = match Moment::iso(held) {
            Some(old) if new.time.is_none() || (new.is_day() && had_no_hour) => {
                // The hour stays what a clock on site shows, also across a change to summer time.
                let old = old.in_zone(zone.as_ref());
                Moment { date: new.date, offset: old.offset.filter(|_| zone.is_none()), ..old }
            }
            Some(old) if old.offset.is_some() && new.offset.is_none() && zone.is_none() => {
                return Err(format!("{} has no offset, and the field has no `zone`", quoted(edit)));
            }
            None if !is_declared && Moment::iso(&spelled(edit)).is_some() => return Ok(None),
            _ => new,
        };
        Ok(Some(moment.in_zone(zone.as_ref()).spelled_like(held)))
    }
}

/// Such as `1,200`.
fn may_group_thousands(number: &str) -> bool {
    let parts = number.trim().trim_start_matches('-').split_once(',');
    parts.is_some_and(|(whole, rest)| (1..=3).contains(&whole.len()) && !whole.starts_with('0') && rest.len() == 3)
}

fn lacks(word: &Value) -> String {
    format!("its map lacks the word {}, so add that under [maps]", quoted(word))
}

pub(super) fn quoted(value: &Value) -> String {
    if value.is_null() { "nothing".to_owned() } else { clip(&value.to_string(), MAX_QUOTED_CHARS) }
}
