//! Keys and URLs with placeholders in braces.

use std::collections::BTreeSet;

use equitri_protocol::backend::spelled;
use equitri_protocol::{Pointer, TaskKey};
use percent_encoding::{percent_decode_str, utf8_percent_encode};
use serde_json::{Map, Value};
use url::{Position, Url};

use crate::ConfigError;
use crate::read::{Entry, suggest};
use crate::wire::ESCAPED;

const MAX_FIELD_CHARS: usize = 128;
/// The names in a backend's requests whose members can be named, as in `{item.uuid}`.
const OBJECTS: [&str; 3] = ["task", "item", "answer"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pattern(Vec<Part>);

/// What placeholders stand for.
#[derive(Clone, Copy, Debug)]
pub struct Fill<'a> {
    pub task: &'a TaskKey,
    /// The task's content, for `{task.FIELD}`.
    pub document: Option<&'a Value>,
    pub item: Option<&'a Value>,
    pub key: Option<&'a str>,
    pub reference: Option<&'a str>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PatternError {
    #[error("{{{0}}} has no value")]
    Missing(String),
    #[error("{{{0}}} must be a number, or plain text of up to {MAX_FIELD_CHARS} characters")]
    Unfit(String),
    #[error("{{{0}}} cannot stand in a URL, since it is only dots")]
    Dots(String),
    #[error("{{{0}}} stands between quotes and holds one: write it with :odata, :soql or :jql")]
    Quote(String),
    #[error("the URL cannot be made: {0}")]
    Url(#[from] url::ParseError),
}

/// Which of the placeholders that need another setting may be used.
#[derive(Clone, Copy, Default)]
pub(super) struct Scope {
    pub item: bool,
    pub key: bool,
    pub reference: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Part {
    Text(String),
    Placeholder(String, Quoting),
}

/// How a value stays text between the quotes of a query language.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Quoting {
    /// It is not between quotes.
    None,
    /// OData doubles a quote.
    Doubled,
    /// SOQL and JQL put a backslash before a quote or a backslash.
    Backslash,
    /// It is between quotes, in a language that we were not told.
    Unknown,
}

impl Pattern {
    pub fn to_key(&self, fill: Fill) -> Result<String, PatternError> {
        self.join(|name, _| fill.value(name))
    }

    /// Each value is percent-encoded, so that it stays within its segment.
    pub fn to_url(&self, fill: Fill) -> Result<Url, PatternError> {
        self.url_with(|name| fill.value(name))
    }

    /// As [`Self::to_url`], with the members of an object for the placeholders.
    pub(crate) fn url_from(&self, names: &Value) -> Result<Url, PatternError> {
        let mut url = self.url_with(|name| named(names, name))?;
        if self.has("cursor") && names["cursor"].is_null() {
            // The first page has no token, and an empty one is often refused.
            let query =
                url.query().map(|it| Vec::from_iter(it.split('&').filter(|pair| !pair.ends_with('='))).join("&"));
            url.set_query(query.as_deref().filter(|query| !query.is_empty()));
        }
        Ok(url)
    }

    pub(crate) fn text_from(&self, names: &Value) -> Result<String, PatternError> {
        self.join(|name, _| named(names, name))
    }

    /// A path as the whole URL.
    pub(crate) fn under(&self, base: &Url) -> Self {
        let base = Part::Text(base.as_str().trim_end_matches('/').to_owned());
        Self([base].into_iter().chain(self.0.iter().cloned()).collect())
    }

    /// The root of a URL's host, which no placeholder can change.
    pub fn origin(&self) -> Option<Url> {
        Url::parse(&self.join::<()>(|_, _| Ok("1".to_owned())).ok()?).and_then(|url| url.join("/")).ok()
    }

    /// Whether this stands in the pattern as it is written, and so has come from no placeholder.
    pub fn spells_out(&self, text: &str) -> bool {
        self.0.iter().any(|part| matches!(part, Part::Text(written) if written.contains(text)))
    }

    pub(crate) fn key(entry: &Entry, for_each: bool) -> Result<Self, ConfigError> {
        let pattern = Self::read(entry, Scope { item: for_each, ..Scope::default() })?;
        let text = entry.text()?;
        if text.split('{').skip(1).any(|rest| rest.split('}').next().is_some_and(|name| Quoting::named(name).is_some()))
        {
            return Err(entry.error("has a form that is for URLs", "remove the colon and what follows it"));
        }
        if text.trim() != text || text.contains(char::is_control) {
            return Err(entry.error("cannot be sent in a header", "remove line breaks, and spaces at its ends"));
        }
        match for_each {
            true if !pattern.has("item") => Err(entry.error("is the same for every element", "add {item.id} to it")),
            false if !pattern.has("taskId") => Err(entry.error("is the same for many tasks", "add {taskId} to it")),
            _ => Ok(pattern),
        }
    }

    pub(super) fn url(entry: &Entry, scope: Scope) -> Result<Self, ConfigError> {
        let pattern = Self::read(entry, scope)?;
        let sample = |value: &str| entry.url_from(&pattern.join::<ConfigError>(|_, _| Ok(value.to_owned()))?);
        if sample("1")?[..Position::AfterPort] != sample("2")?[..Position::AfterPort] {
            return Err(entry.error("has a placeholder in its host", "use placeholders in the path and query only"));
        }
        Ok(pattern)
    }

    /// For a text within an entry, whose placeholders are these names. Each `{variables.NAME}` is filled in at once.
    pub(crate) fn with_names(
        entry: &Entry,
        text: &str,
        names: &[&str],
        variables: &Map<String, Value>,
    ) -> Result<Self, ConfigError> {
        let mut pattern = Self::split(text).ok_or_else(|| unbalanced(entry))?;
        let is_path = text.starts_with('/');
        for part in &mut pattern.0 {
            let Part::Placeholder(name, _) = part else { continue };
            let (problem, mend) = match name.split_once('.') {
                Some(("variables", variable)) => match variables.get(variable).map(spelled) {
                    Some(value) => {
                        *part =
                            Part::Text(if is_path { utf8_percent_encode(&value, ESCAPED).to_string() } else { value });
                        continue;
                    }
                    None => (format!("uses the unknown `{name}`"), "add it under the backend's `variables`".to_owned()),
                },
                Some((whole, _)) if OBJECTS.contains(&whole) && names.contains(&whole) => continue,
                None if names.contains(&name.as_str()) && name != "task" => continue,
                _ => ("has a placeholder that is not known here".to_owned(), suggest(name, names)),
            };
            return Err(entry.error(problem, mend));
        }
        Ok(pattern)
    }

    pub(crate) fn built_in(text: &str) -> Self {
        Self::split(text).expect("a built-in pattern has each brace's partner")
    }

    /// Whether it uses this placeholder, or a field of it.
    pub(crate) fn has(&self, wanted: &str) -> bool {
        self.0.iter().any(|part| matches!(part, Part::Placeholder(name, _) if name.split('.').next() == Some(wanted)))
    }

    pub(super) fn item_fields(&self) -> Vec<Pointer> {
        let field = |part: &Part| match part {
            Part::Placeholder(name, _) if name.split('.').next() == Some("item") => {
                Some(Pointer::new(name.split('.').skip(1)))
            }
            _ => None,
        };
        self.0.iter().filter_map(field).collect::<BTreeSet<_>>().into_iter().collect()
    }

    fn read(entry: &Entry, scope: Scope) -> Result<Self, ConfigError> {
        let pattern = Self::split(entry.text()?).ok_or_else(|| unbalanced(entry))?;
        for part in &pattern.0 {
            if let Part::Placeholder(name, _) = part {
                scope.check(name, entry)?;
            }
        }
        Ok(pattern)
    }

    /// `None` if a brace lacks its partner.
    fn split(whole: &str) -> Option<Self> {
        let (mut parts, mut rest) = (Vec::new(), whole);
        while let Some((text, tail)) = rest.split_once('{') {
            let (name, tail) = tail.split_once('}').filter(|(name, _)| !name.contains('{'))?;
            let before = &whole[..whole.len() - rest.len() + text.len()];
            let (name, quoting) = Quoting::named(name).unwrap_or((name, Quoting::after(before)));
            parts.extend([Part::Text(text.to_owned()), Part::Placeholder(name.trim().to_owned(), quoting)]);
            rest = tail;
        }
        parts.push(Part::Text(rest.to_owned()));
        let stray = parts.iter().any(|part| matches!(part, Part::Text(text) if text.contains('}')));
        (!stray).then_some(Self(parts))
    }

    fn url_with(&self, value: impl Fn(&str) -> Result<String, PatternError>) -> Result<Url, PatternError> {
        let encoded = |name: &str, quoting: Quoting| match quoting.apply(name, &value(name)?)?.as_str() {
            "." | ".." => Err(PatternError::Dots(name.to_owned())),
            value => Ok(utf8_percent_encode(value, ESCAPED).to_string()),
        };
        Ok(self.join(encoded)?.parse()?)
    }

    fn join<E>(&self, value: impl Fn(&str, Quoting) -> Result<String, E>) -> Result<String, E> {
        let piece = |part: &Part| match part {
            Part::Text(text) => Ok(text.clone()),
            Part::Placeholder(name, quoting) => value(name, *quoting),
        };
        self.0.iter().map(piece).collect()
    }
}

impl Quoting {
    /// Splits `key:odata`. Any other colon is part of a field's name.
    fn named(placeholder: &str) -> Option<(&str, Self)> {
        let (name, form) = placeholder.rsplit_once(':')?;
        match form.trim().to_ascii_lowercase().as_str() {
            "odata" => Some((name, Self::Doubled)),
            "soql" | "jql" => Some((name, Self::Backslash)),
            _ => None,
        }
    }

    /// That of a placeholder which names no form, from the text before it.
    fn after(text: &str) -> Self {
        let text = percent_decode_str(text).decode_utf8_lossy();
        let is_open = |quote| text.matches(quote).count() % 2 == 1;
        match (is_open('\''), is_open('"')) {
            (true, _) if text.contains("$filter=") || text.ends_with("('") => Self::Doubled,
            (false, false) => Self::None,
            _ => Self::Unknown,
        }
    }

    fn apply(self, name: &str, value: &str) -> Result<String, PatternError> {
        Ok(match self {
            Self::Doubled => value.replace('\'', "''"),
            Self::Backslash => value.replace('\\', r"\\").replace('\'', r"\'").replace('"', r#"\""#),
            Self::Unknown if value.contains(['\'', '"', '\\']) => return Err(PatternError::Quote(name.to_owned())),
            Self::None | Self::Unknown => value.to_owned(),
        })
    }
}

impl Scope {
    fn check(self, name: &str, entry: &Entry) -> Result<(), ConfigError> {
        let (allowed, mend) = match name {
            "link" | "orgId" | "taskId" => return Ok(()),
            _ if name.starts_with("task.") && !name.contains(':') && !name.ends_with('.') => return Ok(()),
            "key" => (self.key, "{key} is for the URLs of a target that has a key".to_owned()),
            "reference" => (self.reference, "{reference} is for the URLs of a target that has `after`".to_owned()),
            _ if name == "item" || name.starts_with("item.") => (self.item, "{item} needs for_each".to_owned()),
            _ if name.contains(':') => (false, "after a colon, write odata, soql or jql".to_owned()),
            _ => (false, suggest(name, &["link", "orgId", "taskId", "key", "reference", "item", "task.FIELD"])),
        };
        if allowed { Ok(()) } else { Err(entry.error("has a placeholder that is not known here", mend)) }
    }
}

impl Fill<'_> {
    fn value(&self, name: &str) -> Result<String, PatternError> {
        let missing = || PatternError::Missing(name.to_owned());
        let text = match name {
            "link" => self.task.link.as_str(),
            "orgId" => self.task.org_id.as_str(),
            "taskId" => self.task.task_id.as_str(),
            "key" => self.key.ok_or_else(missing)?,
            "reference" => self.reference.ok_or_else(missing)?,
            _ => {
                let whole = if name.starts_with("task.") { self.document } else { self.item };
                let field = whole.and_then(|whole| Pointer::new(name.split('.').skip(1)).get(whole));
                let text = match field.filter(|field| !field.is_null()).ok_or_else(missing)? {
                    Value::String(text) => text.trim(),
                    Value::Number(number) => number.as_str(),
                    _ => "",
                };
                let fit = (1..=MAX_FIELD_CHARS).contains(&text.chars().count()) && !text.contains(char::is_control);
                fit.then_some(text).ok_or_else(|| PatternError::Unfit(name.to_owned()))?
            }
        };
        Ok(text.to_owned())
    }
}

fn named(names: &Value, name: &str) -> Result<String, PatternError> {
    match Pointer::new(name.split('.')).get(names).unwrap_or(&Value::Null) {
        Value::Null if name == "cursor" => Ok(String::new()),
        Value::String(text) if !text.is_empty() => Ok(text.clone()),
        Value::Number(number) => Ok(number.to_string()),
        _ => Err(PatternError::Missing(name.to_owned())),
    }
}

fn unbalanced(entry: &Entry) -> ConfigError {
    entry.error("has a brace without its partner", "write a placeholder as {taskId}")
}
