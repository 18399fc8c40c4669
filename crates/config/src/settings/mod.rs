//! Every setting, declared once: its key, its kind of value, its default and what it means.
//!
//! The parser takes the keys of each table from here, and the JSON Schema and `docs/reference/settings.md` are made
//! from it. The parser still applies the defaults and the ranges itself, and `tests/config/declarations.rs` holds those
//! that are stated here to it. All of it is constant data, so it adds no work to a start.

/// Declares some keys of a table, each as `key: kind, absent;` under a doc comment that is written for a user.
macro_rules! settings {
    ($($(#[doc = $line:literal])+ $key:ident: $kind:expr, $absent:expr;)+) => {
        &[$(Setting { key: stringify!($key), kind: $kind, absent: $absent, lines: concat!($($line, "\n"),+) }),+]
    };
}

pub(crate) mod alerts;
mod api;
mod backends;
mod calls;
mod kind;
mod links;
mod members;
mod records;
mod root;
pub(crate) mod sources;
pub(crate) mod targets;
mod wire;

use serde_json::Value;

pub use kind::Kind;
pub use root::FILE;

#[derive(Debug, PartialEq)]
pub struct Setting {
    pub key: &'static str,
    pub kind: Kind,
    pub absent: Absent,
    lines: &'static str,
}

/// What happens if the file leaves a setting out.
#[derive(Debug, PartialEq)]
pub enum Absent {
    /// The file is refused.
    Required,
    /// It has this value, which is JSON, or else a text without its quotes.
    Is(&'static str),
    /// No one value stands in for it. The words say what holds instead.
    Unset(&'static str),
}

impl Setting {
    /// Markdown, with one line for each paragraph.
    pub fn description(&self) -> String {
        let paragraphs = self.lines.split("\n\n").map(|lines| Vec::from_iter(lines.split_whitespace()).join(" "));
        Vec::from_iter(paragraphs).join("\n\n")
    }

    pub fn default_value(&self) -> Option<Value> {
        let Absent::Is(text) = self.absent else { return None };
        Some(serde_json::from_str(text).unwrap_or_else(|_| text.into()))
    }
}
