//! Where a page of any list has ended.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Only the list that gave it can read it. Users keep cursors across an upgrade, so a list never changes their form.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cursor(String);

impl Cursor {
    pub fn new(position: impl fmt::Display) -> Self {
        Self(position.to_string())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Cursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}
