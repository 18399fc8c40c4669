//! The names and numbers that identify a task, its versions and its operations.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

const MAX_ID_CHARS: usize = 128;

/// The name of a link, an organisation or a task: always safe as one segment of a path.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Id(String);

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum IdError {
    #[error("must have 1 to {MAX_ID_CHARS} characters")]
    Length,
    #[error("must not contain {0:?}")]
    Character(char),
    #[error("must not be \".\" or \"..\"")]
    Dots,
    #[error("must not start or end with white space")]
    Padded,
}

impl Id {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for Id {
    type Error = IdError;

    fn try_from(text: String) -> Result<Self, IdError> {
        if text.is_empty() || text.chars().nth(MAX_ID_CHARS).is_some() {
            return Err(IdError::Length);
        }
        // A gateway may decode a path before we do, so no encoding makes these delimiters safe.
        // SQS cannot carry the two noncharacters.
        let unsafe_char = |c: &char| c.is_control() || "/\\%?#\u{fffe}\u{ffff}".contains(*c);
        if let Some(c) = text.chars().find(unsafe_char) {
            return Err(IdError::Character(c));
        }
        if text == "." || text == ".." {
            return Err(IdError::Dots);
        }
        if text.trim() != text {
            return Err(IdError::Padded);
        }
        Ok(Self(text))
    }
}

impl FromStr for Id {
    type Err = IdError;

    fn from_str(text: &str) -> Result<Self, IdError> {
        text.to_owned().try_into()
    }
}

impl std::borrow::Borrow<str> for Id {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// What identifies a task.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TaskKey {
    pub link: Id,
    pub org_id: Id,
    pub task_id: Id,
}

impl TaskKey {
    /// Reads what `Display` writes.
    pub fn parse(text: &str) -> Option<Self> {
        let mut ids = text.splitn(3, '/').map(|id| id.parse().ok());
        Some(Self { link: ids.next()??, org_id: ids.next()??, task_id: ids.next()?? })
    }

    /// The task with the same ids on another link.
    pub fn on(&self, link: &Id) -> Self {
        Self { link: link.clone(), ..self.clone() }
    }
}

/// No id holds a slash, so two tasks never share this text.
impl fmt::Display for TaskKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}/{}", self.link, self.org_id, self.task_id)
    }
}

/// 128 bits of a text's SHA-256, in hexadecimal.
pub fn digest(text: &str) -> String {
    hex::encode(&Sha256::digest(text)[..16])
}

/// A shorter [`digest`], to tell whether something has changed.
pub fn fingerprint(text: &str) -> u64 {
    Sha256::digest(text).first_chunk().map_or(0, |bytes| u64::from_be_bytes(*bytes))
}

/// An `updateCount`: from 1 to 2³¹−1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "u64")]
pub struct Count(u32);

impl Count {
    pub const FIRST: Self = Self(1);
    pub const MAX: Self = Self(i32::MAX as u32);

    pub fn new(value: u64) -> Option<Self> {
        let count = Self(u32::try_from(value).ok()?);
        (Self::FIRST..=Self::MAX).contains(&count).then_some(count)
    }

    pub fn get(self) -> u32 {
        self.0
    }

    /// Stops at [`Count::MAX`], where every task is halted.
    pub fn plus(self, steps: u32) -> Self {
        Self(self.0.saturating_add(steps)).min(Self::MAX)
    }

    /// The count that follows `previous`, or the first.
    pub fn after(previous: Option<Self>) -> Self {
        previous.map_or(Self::FIRST, |count| count.plus(1))
    }
}

impl TryFrom<u64> for Count {
    type Error = &'static str;

    fn try_from(value: u64) -> Result<Self, Self::Error> {
        Self::new(value).ok_or("must be an integer from 1 to 2147483647")
    }
}

impl fmt::Display for Count {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// Names one write of the backend.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct OperationId(String);

impl OperationId {
    /// The id for a number that the caller never uses twice.
    pub fn new(unique: u128) -> Self {
        Self(format!("op_{unique:032x}"))
    }

    pub fn parse(text: &str) -> Option<Self> {
        let id = Self::new(u128::from_str_radix(text.strip_prefix("op_")?, 16).ok()?);
        (id.0 == text).then_some(id)
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for OperationId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_is_one_safe_path_segment() {
        for good in ["WO 12", "WO+12", "Zoë", "a.b", &"é".repeat(128)] {
            assert_eq!(good.parse::<Id>().unwrap().as_str(), good);
        }
        for bad in ["", "WO/12", "WO%2F12", "WO#12", "..", " a", "a\0", "a\u{ffff}", &"x".repeat(129)] {
            assert!(bad.parse::<Id>().is_err(), "{bad:?}");
        }
    }

    #[test]
    fn a_count_stays_in_its_range() {
        assert_eq!(Count::new(0), None);
        assert_eq!(Count::new(1 << 31), None);
        assert_eq!(Count::after(None), Count::FIRST);
        assert_eq!(Count::after(Some(Count::MAX)), Count::MAX);
    }
}
