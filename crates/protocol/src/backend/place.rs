//! A place in a backend's record.

use std::fmt;
use std::str::FromStr;

use serde_json::{Map, Value};

use super::spelled;
use crate::{MAX_DOCUMENT_DEPTH, Pointer};

const MAX_INDEX: usize = 999;

/// A JSON Pointer that can also pass through an array: by an index, or by a member of the element, as in
/// `/custom_fields/[id=3]/value`. The default is the whole value.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Place(Vec<Step>);

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("is not a place in a record")]
pub struct PlaceError;

#[derive(Clone, Debug, PartialEq)]
enum Step {
    Member(String),
    Index(usize),
    Element { member: String, id: Value },
}

impl Place {
    pub fn get<'a>(&self, record: &'a Value) -> Option<&'a Value> {
        self.0.iter().try_fold(record, |value, step| match (step, value) {
            (Step::Member(name), _) => value.get(name),
            (Step::Index(index), Value::Object(members)) => members.get(&index.to_string()),
            (Step::Index(index), _) => value.get(index),
            (Step::Element { .. }, _) => value.as_array()?.iter().find(|element| step.picks(element)),
        })
    }

    /// What is there as text, if it is a number or a text that is not blank.
    pub fn text(&self, record: &Value) -> Option<String> {
        let value = self.get(record).filter(|value| value.is_string() || value.is_number())?;
        Some(spelled(value).trim().to_owned()).filter(|text| !text.is_empty())
    }

    /// Makes the objects and arrays on the way.
    pub fn set(&self, body: &mut Value, value: Value) {
        *self.0.iter().fold(body, |place, step| step.enter(place)) = value;
    }

    /// The member of the record in which it lies.
    pub fn column(&self) -> Option<&str> {
        if let Step::Member(name) = self.0.first()? { Some(name) } else { None }
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        self.0.starts_with(&other.0) || other.0.starts_with(&self.0)
    }
}

impl Step {
    fn read(text: &str) -> Result<Self, PlaceError> {
        if let Some(test) = text.strip_prefix('[') {
            let (member, id) = test.strip_suffix(']').and_then(|test| test.split_once('=')).ok_or(PlaceError)?;
            let id = id.trim().parse().unwrap_or_else(|_| id.trim().into());
            return Ok(Self::Element { member: member.trim().to_owned(), id });
        }
        match text.parse::<usize>() {
            Ok(index) if index <= MAX_INDEX && index.to_string() == text => Ok(Self::Index(index)),
            _ if text.is_empty() => Err(PlaceError),
            _ => Ok(Self::Member(text.to_owned())),
        }
    }

    fn picks(&self, element: &Value) -> bool {
        matches!(self, Self::Element { member, id } if element.get(member).is_some_and(|it| spelled(it) == spelled(id)))
    }

    fn enter<'a>(&self, place: &'a mut Value) -> &'a mut Value {
        let mut elements = place.as_array_mut().map(std::mem::take).unwrap_or_default();
        let index = match self {
            Self::Member(name) => {
                if !place.is_object() {
                    *place = Map::new().into();
                }
                return &mut place[name];
            }
            Self::Index(index) => {
                elements.resize(elements.len().max(index + 1), Value::Null);
                *index
            }
            Self::Element { member, id } => elements.iter().position(|it| self.picks(it)).unwrap_or_else(|| {
                elements.push(Map::from_iter([(member.clone(), id.clone())]).into());
                elements.len() - 1
            }),
        };
        *place = elements.into();
        &mut place[index]
    }
}

impl FromStr for Place {
    type Err = PlaceError;

    fn from_str(text: &str) -> Result<Self, PlaceError> {
        if text.is_empty() {
            return Ok(Self::default());
        }
        let pointer = text.parse::<Pointer>().ok().filter(|it| it.keys().len() < MAX_DOCUMENT_DEPTH);
        pointer.ok_or(PlaceError)?.keys().iter().map(|key| Step::read(key)).collect::<Result<_, _>>().map(Self)
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let key = |step: &Step| match step {
            Step::Member(name) => name.clone(),
            Step::Index(index) => index.to_string(),
            Step::Element { member, id } => format!("[{member}={}]", spelled(id)),
        };
        Pointer::new(self.0.iter().map(key)).fmt(f)
    }
}
