//! A place in a JSON document.

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::equality::same;

/// A JSON Pointer (RFC 6901) that passes through objects. An array is one value, unless the link keys it: a change
/// can then pass through one element, by an [`ElementStep`].
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Pointer(Vec<String>);

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("a JSON Pointer starts with a slash, as in \"/status\"")]
pub struct PointerError;

/// A step to the element of an array that has `id` at `key`. An index would go stale when either side adds an element.
///
/// It is stored among a pointer's keys with all that it needs, so a pending change outlives a change of the settings.
pub(crate) struct ElementStep {
    pub key: Pointer,
    pub id: Value,
}

impl ElementStep {
    /// Sets it apart from an object's key.
    const MARK: &str = "\0element:";

    pub fn is(step: &str) -> bool {
        step.starts_with(Self::MARK)
    }

    pub fn text(key: &Pointer, id: &Value) -> String {
        format!("{}{}", Self::MARK, serde_json::json!([key, id]))
    }

    fn parse(step: &str) -> Option<Self> {
        let (key, id) = serde_json::from_str(step.strip_prefix(Self::MARK)?).ok()?;
        Some(Self { key, id })
    }

    fn position(&self, elements: &[Value]) -> Option<usize> {
        elements.iter().position(|element| self.key.get(element).is_some_and(|id| same(id, &self.id)))
    }

    /// The element, made with nothing but its key if it is missing.
    fn entry<'a>(&self, place: &'a mut Value) -> &'a mut Value {
        let mut elements = place.as_array_mut().map(std::mem::take).unwrap_or_default();
        let index = self.position(&elements).unwrap_or(elements.len());
        if index == elements.len() {
            let mut element = Value::Null;
            self.key.set(&mut element, self.id.clone());
            elements.push(element);
        }
        *place = elements.into();
        &mut place[index]
    }
}

/// What one step of a pointer leads to.
pub(crate) fn step<'a>(value: &'a Value, key: &str) -> Option<&'a Value> {
    match value {
        Value::Array(elements) => elements.get(ElementStep::parse(key)?.position(elements)?),
        _ => value.as_object()?.get(key),
    }
}

fn step_mut<'a>(value: &'a mut Value, key: &str) -> Option<&'a mut Value> {
    match value {
        Value::Array(elements) => ElementStep::parse(key)?.position(elements).map(|index| &mut elements[index]),
        _ => value.as_object_mut()?.get_mut(key),
    }
}

impl Pointer {
    pub fn new<S: Into<String>>(keys: impl IntoIterator<Item = S>) -> Self {
        Self(keys.into_iter().map(Into::into).collect())
    }

    pub fn keys(&self) -> &[String] {
        &self.0
    }

    pub(crate) fn child(&self, key: &str) -> Self {
        Self::new(self.0.iter().map(String::as_str).chain([key]))
    }

    /// As a plain JSON Pointer into `root`: an element has its index there, or `-` if it is missing.
    pub(crate) fn located(&self, root: &Value) -> Self {
        let mut place = Some(root);
        Self::new(self.0.iter().map(|key| {
            let elements = place.and_then(Value::as_array);
            place = place.and_then(|value| step(value, key));
            let Some(element) = ElementStep::parse(key) else { return key.clone() };
            elements.and_then(|elements| element.position(elements)).map_or("-".to_owned(), |index| index.to_string())
        }))
    }

    /// Without the steps that lead into an array of `root`.
    pub(crate) fn up_to_array(&self, root: &Value) -> Self {
        let mut place = Some(root);
        Self::new(self.0.iter().take_while(|key| {
            let goes_on = !place.is_some_and(Value::is_array);
            place = place.and_then(|value| value.get(key));
            goes_on
        }))
    }

    /// Whether `other` is this place, or inside it.
    pub fn covers(&self, other: &Self) -> bool {
        other.0.starts_with(&self.0)
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        self.covers(other) || other.covers(self)
    }

    /// Those of `paths` that overlap this one, without a look at the others.
    pub(crate) fn overlapping<'a>(&'a self, paths: &'a BTreeSet<Self>) -> impl Iterator<Item = &'a Self> {
        let around = (1..self.0.len()).filter_map(|depth| paths.get(&self.0[..depth]));
        around.chain(paths.range::<Self, _>(self..).take_while(|path| self.covers(path)))
    }

    pub fn get<'a>(&self, root: &'a Value) -> Option<&'a Value> {
        self.0.iter().try_fold(root, |value, key| step(value, key))
    }

    /// The place itself, made as `null` if it is missing. Whatever stands in the way becomes an object.
    pub fn entry<'a>(&self, root: &'a mut Value) -> &'a mut Value {
        self.0.iter().fold(root, |value, key| {
            if !value.is_object() {
                if let Some(element) = ElementStep::parse(key) {
                    return element.entry(value);
                }
                *value = Value::Object(Map::new());
            }
            &mut value[key]
        })
    }

    pub fn set(&self, root: &mut Value, value: Value) {
        *self.entry(root) = value;
    }

    /// Takes the value out, and keeps the order of its neighbours.
    pub fn remove(&self, root: &mut Value) -> Option<Value> {
        let key = self.0.last()?;
        match self.parent(root)? {
            Value::Array(elements) => ElementStep::parse(key)?.position(elements).map(|index| elements.remove(index)),
            parent => parent.as_object_mut()?.shift_remove(key),
        }
    }

    /// The object or array that has this place as a member.
    pub(crate) fn parent<'a>(&self, root: &'a mut Value) -> Option<&'a mut Value> {
        let (_, parents) = self.0.split_last()?;
        parents.iter().try_fold(root, |value, key| step_mut(value, key))
    }

    pub(crate) fn is_beside(&self, other: &Self) -> bool {
        self.0.split_last().map(|(_, parents)| parents) == other.0.split_last().map(|(_, parents)| parents)
    }
}

impl std::borrow::Borrow<[String]> for Pointer {
    fn borrow(&self) -> &[String] {
        &self.0
    }
}

impl FromStr for Pointer {
    type Err = PointerError;

    fn from_str(text: &str) -> Result<Self, PointerError> {
        let keys = text.strip_prefix('/').ok_or(PointerError)?.split('/');
        Ok(Self::new(keys.map(|key| key.replace("~1", "/").replace("~0", "~"))))
    }
}

impl TryFrom<String> for Pointer {
    type Error = PointerError;

    fn try_from(text: String) -> Result<Self, PointerError> {
        text.parse()
    }
}

impl From<Pointer> for String {
    fn from(pointer: Pointer) -> Self {
        pointer.to_string()
    }
}

impl fmt::Display for Pointer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|key| write!(f, "/{}", key.replace('~', "~0").replace('/', "~1")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn odd_keys_survive_the_text_form() {
        let pointer = Pointer::new(["a/b", "~1", ""]);
        assert_eq!(pointer.to_string(), "/a~1b/~01/");
        assert_eq!(pointer.to_string().parse(), Ok(pointer));
    }
}
