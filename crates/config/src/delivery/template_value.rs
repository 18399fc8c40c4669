//! JSON as a template sees it. An object or array that is put out whole keeps its key order and its digits.

use std::fmt;
use std::sync::Arc;

use minijinja::value::{Enumerator, Object, ObjectRepr, ValueKind};
use minijinja::{Error, ErrorKind, Value};
use serde_json::Value as Json;

/// A double keeps every decimal number of up to this many digits.
const DOUBLE_DIGITS: usize = 15;

pub(super) fn wrap(json: Json) -> Value {
    Node { root: Arc::new(json), pointer: String::new() }.into_value()
}

pub(super) fn unwrap(value: &Value) -> Result<Json, Error> {
    if let Some(node) = value.downcast_object_ref::<Node>() {
        return Ok(node.json().clone());
    }
    match value.kind() {
        ValueKind::Seq | ValueKind::Iterable => value.try_iter()?.map(|item| unwrap(&item)).collect(),
        ValueKind::Map => value.try_iter()?.map(|key| Ok((key.to_string(), unwrap(&value.get_item(&key)?)?))).collect(),
        _ => serde_json::to_value(value).map_err(|error| Error::new(ErrorKind::BadSerialization, error.to_string())),
    }
}

/// Whether it is a part of the input, and not something that the template has put together.
pub(super) fn is_whole(value: &Value) -> bool {
    value.downcast_object_ref::<Node>().is_some()
}

#[derive(Debug)]
struct Node {
    root: Arc<Json>,
    pointer: String,
}

impl Node {
    fn json(&self) -> &Json {
        self.root.pointer(&self.pointer).unwrap_or(&Json::Null)
    }

    fn into_value(self) -> Value {
        let scalar = match self.json() {
            Json::Null => Some(Value::from(())),
            Json::Bool(flag) => Some(Value::from(*flag)),
            Json::String(text) => Some(Value::from(text.as_str())),
            Json::Number(number) => number.as_i64().map(Value::from).or_else(|| {
                let short = number.as_str().bytes().filter(u8::is_ascii_digit).count() <= DOUBLE_DIGITS;
                number.as_f64().filter(|_| short).map(Value::from)
            }),
            Json::Array(_) | Json::Object(_) => None,
        };
        scalar.unwrap_or_else(|| Value::from_object(self))
    }
}

impl Object for Node {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        match self.json() {
            Json::Array(_) => ObjectRepr::Seq,
            Json::Object(_) => ObjectRepr::Map,
            _ => ObjectRepr::Plain,
        }
    }

    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        let step = match self.json() {
            Json::Array(items) => key.as_usize().filter(|index| *index < items.len())?.to_string(),
            json => key.as_str().filter(|key| json.get(key).is_some())?.replace('~', "~0").replace('/', "~1"),
        };
        Some(Self { root: self.root.clone(), pointer: format!("{}/{step}", self.pointer) }.into_value())
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        match self.json() {
            Json::Array(items) => Enumerator::Seq(items.len()),
            Json::Object(members) => Enumerator::Values(members.keys().map(|key| key.as_str().into()).collect()),
            _ => Enumerator::NonEnumerable,
        }
    }

    fn render(self: &Arc<Self>, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.json())
    }
}
