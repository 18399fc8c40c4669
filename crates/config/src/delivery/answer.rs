//! What to read in the answers of an action's target.

use regex_lite::Regex;
use serde_json::Value;

use super::Pattern;
use super::pattern::Scope;
use crate::ConfigError;
use crate::read::is_header_name;
use crate::read::{Entry, FromEntry, Table};

/// Where an answer names its result.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ReferenceAt {
    /// A JSON Pointer, which may pass through arrays. Default `/id`.
    Body(String),
    /// `header:NAME`
    Header(String),
}

/// A regular expression whose first group is the reference.
#[derive(Debug)]
pub struct ReferencePattern(Regex);

#[derive(Debug)]
pub struct Lookup {
    pub url: Pattern,
    /// Points at the result, or at the list or count of results. Default: the whole answer.
    pub found: Option<String>,
    /// Default: the action's `reference`.
    pub reference: ReferenceAt,
}

impl Lookup {
    /// The places to which the reference's pointer is applied, in turn: what was found, and the whole answer.
    pub fn places<'a>(&self, body: &'a Value) -> impl Iterator<Item = &'a Value> {
        self.result(body).map(|result| result.get(0).unwrap_or(result)).into_iter().chain([body])
    }

    pub(super) fn read(target: &Table, scope: Scope, reference: &ReferenceAt) -> Result<Option<Self>, ConfigError> {
        let Some(url) = target.get_with("lookup_url", |entry| Pattern::url(entry, scope))? else { return Ok(None) };
        let (own, example) = if scope.item { ("item", "{key} or {item.id}") } else { ("taskId", "{key} or {taskId}") };
        if !url.has("key") && !url.has(own) && !url.has("reference") {
            return Err(target.error(
                "lookup_url",
                "would find another action's result",
                format!("add {example} to it"),
            ));
        }
        let found = target.get_with("lookup_found", pointer)?;
        Ok(Some(Self { url, found, reference: target.get("lookup_reference")?.unwrap_or_else(|| reference.clone()) }))
    }

    fn result<'a>(&self, body: &'a Value) -> Option<&'a Value> {
        body.pointer(self.found.as_deref().unwrap_or_default())
    }
}

impl ReferencePattern {
    pub fn extract<'a>(&self, text: &'a str) -> Option<&'a str> {
        Some(self.0.captures(text)?.get(1)?.as_str())
    }
}

impl FromEntry for ReferencePattern {
    fn from_entry(entry: &Entry) -> Result<Self, ConfigError> {
        let mend = r"write it in single quotes, with parentheses around the reference: '/orders/(\d+)$'";
        match Regex::new(entry.text()?) {
            Ok(regex) if regex.captures_len() > 1 => Ok(Self(regex)),
            Ok(_) => Err(entry.error("has no group", mend)),
            Err(error) => Err(entry.error(format!("is not a regular expression: {error}"), mend)),
        }
    }
}

impl Default for ReferenceAt {
    fn default() -> Self {
        Self::Body("/id".to_owned())
    }
}

impl FromEntry for ReferenceAt {
    fn from_entry(entry: &Entry) -> Result<Self, ConfigError> {
        match entry.text()?.strip_prefix("header:").map(str::trim) {
            Some(name) if is_header_name(name) => Ok(Self::Header(name.to_owned())),
            Some(_) => Err(entry.error("does not name a header", r#"write it as "header:Location""#)),
            None => pointer(entry).map(Self::Body),
        }
    }
}

fn pointer(entry: &Entry) -> Result<String, ConfigError> {
    Ok(entry.read::<equitri_protocol::Pointer>()?.to_string())
}
