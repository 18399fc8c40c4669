//! How a record names a version of its task.

use serde::{Deserialize, Serialize};

/// More than the largest document needs, even with pending writes on top.
const MAX_PARTS: u32 = 32;

/// Names one document of a task: its [digest](crate::digest), a dot, and the number of parts in which it is stored.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct DocumentRef(String);

impl DocumentRef {
    pub fn new(digest: &str, parts: u32) -> Self {
        Self(format!("{digest}.{parts}"))
    }

    /// Reads as the empty object, and is stored nowhere. It is what an adopted or an erased action carries.
    pub fn nothing() -> Self {
        Self::new("", 0)
    }

    pub fn is_nothing(&self) -> bool {
        *self == Self::nothing()
    }

    pub fn parse(text: &str) -> Option<Self> {
        let (digest, parts) = text.split_once('.')?;
        let known_shape = digest.len() == 32 && hex::decode(digest).is_ok();
        (known_shape && (1..=MAX_PARTS).contains(&parts.parse().ok()?)).then(|| Self(text.to_owned()))
    }

    pub fn digest(&self) -> &str {
        self.0.split('.').next().unwrap_or_default()
    }

    pub fn parts(&self) -> u32 {
        self.0.rsplit('.').next().and_then(|parts| parts.parse().ok()).unwrap_or(1)
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}
