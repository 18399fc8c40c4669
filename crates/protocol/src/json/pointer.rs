//! A place in a JSON document.

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// A JSON Pointer (RFC 6901) that passes through objects only: an array is always one value.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Pointer(Vec<String>);

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("a JSON Pointer starts with a slash, as in \"/status\"")]
pub struct PointerError;

impl Pointer {
    pub fn new<S: Into<String>>(keys: impl IntoIterator<Item = S>) -> Self {
        Self(keys.into_iter().map(Into::into).collect())
    }

    pub fn keys(&self) -> &[String] {
        &self.0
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
        self.0.iter().try_fold(root, |value, key| value.as_object()?.get(key))
    }

    /// The place itself, made as `null` if it is missing. Whatever stands in the way becomes an object.
    pub fn entry<'a>(&self, root: &'a mut Value) -> &'a mut Value {
        self.0.iter().fold(root, |value, key| {
            if !value.is_object() {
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
        self.parent(root)?.shift_remove(self.0.last()?)
    }

    /// The object that has this place as a member.
    pub(crate) fn parent<'a>(&self, root: &'a mut Value) -> Option<&'a mut Map<String, Value>> {
        let (_, parents) = self.0.split_last()?;
        parents.iter().try_fold(root, |value, key| value.as_object_mut()?.get_mut(key))?.as_object_mut()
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
