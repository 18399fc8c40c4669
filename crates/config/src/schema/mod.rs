//! The schema that a link's tasks must fit: part of an OpenAPI file, or a JSON Schema.

mod compile;
mod dialect;
mod file;
mod openapi;

use std::sync::OnceLock;

use equitri_protocol::Role;
use jsonschema::error::ValidationErrorKind;
use jsonschema::{ValidationError, Validator};
use serde_json::Value;

use crate::ConfigError;
use crate::read::{Entry, FromEntry};
use compile::SchemaLocation;
pub(crate) use openapi::{Api, Body, Credentials, Kind, Operation, Parameter, Property};

/// A violation is stored with its task. Keys in it come from the document, and have no limit of their own.
const MAX_TEXT_CHARS: usize = 300;
/// To explain a failed `anyOf`, the validator keeps nearly a kilobyte for each value that does not fit.
const MAX_EXPLAINED_VALUES: usize = 50_000;

/// Read and compiled on first use, which most cold starts never reach.
#[derive(Debug)]
pub struct Schema {
    location: SchemaLocation,
    /// For the master's versions. `readOnly` and `writeOnly` make the two differ.
    of_master: OnceLock<Result<Validator, ConfigError>>,
    of_follower: OnceLock<Result<Validator, ConfigError>>,
}

/// What becomes of a task that does not fit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SchemaMode {
    /// It is not stored.
    #[default]
    Enforce,
    /// It is stored, and raises `invalid_task`.
    Warn,
}

/// The first place at which a task does not fit. It names keys of the task, but never a value.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{} breaks the schema's rule `{rule}`: {detail}", if path.is_empty() { "the task" } else { path })]
pub struct SchemaViolation {
    /// A JSON Pointer into the task.
    pub path: String,
    /// The schema's keyword, such as `required`.
    pub rule: String,
    pub detail: String,
}

impl Schema {
    pub fn verify(&self) -> Result<(), ConfigError> {
        [Role::Master, Role::Follower]
            .into_iter()
            .try_for_each(|author| self.validator(author).map(drop).map_err(Clone::clone))
    }

    /// Checks a task that `author` sends, in the form that it has on the wire.
    pub(crate) fn check(&self, author: Role, task: &Value) -> Result<(), SchemaViolation> {
        let unusable = |error: &ConfigError| SchemaViolation::of_whole(format!("the link's schema {}", error.problem));
        let validator = self.validator(author).map_err(unusable)?;
        if values_in(task) <= MAX_EXPLAINED_VALUES {
            return validator.validate(task).map_err(|error| SchemaViolation::new(&error));
        }
        let detail = format!("the place is not looked for in a task of more than {MAX_EXPLAINED_VALUES} values");
        if validator.is_valid(task) { Ok(()) } else { Err(SchemaViolation::of_whole(detail)) }
    }

    fn validator(&self, author: Role) -> Result<&Validator, &ConfigError> {
        let validator = if author == Role::Master { &self.of_master } else { &self.of_follower };
        validator.get_or_init(|| compile::compile(&self.location, author)).as_ref()
    }
}

impl SchemaViolation {
    fn of_whole(detail: String) -> Self {
        Self { path: String::new(), rule: "$ref".to_owned(), detail }
    }

    fn new(error: &ValidationError) -> Self {
        let path = match error.kind() {
            ValidationErrorKind::Required { property } => error.instance_path().join(property.as_str().unwrap_or("")),
            _ => error.instance_path().clone(),
        };
        let clip = |text: &str| text.chars().take(MAX_TEXT_CHARS).collect();
        let detail = error.masked_with("the value").to_string();
        Self { path: clip(path.as_str()), rule: error.kind().keyword().to_owned(), detail: clip(&detail) }
    }
}

impl FromEntry for Schema {
    fn from_entry(entry: &Entry) -> Result<Self, ConfigError> {
        let text = entry.text()?;
        let (file, fragment) = text.split_once('#').unwrap_or((text, ""));
        if file.is_empty() || file.contains("://") {
            let mend = r#"save the schema beside this file, and write "peer.yaml#/components/schemas/Task""#;
            return Err(entry.error("does not name a local file", mend));
        }
        let file = entry.dir().join(file);
        let location = SchemaLocation { place: entry.place.clone(), file, fragment: fragment.to_owned() };
        Ok(Self { location, of_master: OnceLock::new(), of_follower: OnceLock::new() })
    }
}

impl FromEntry for SchemaMode {
    fn from_entry(entry: &Entry) -> Result<Self, ConfigError> {
        entry.choice(&[("enforce", Self::Enforce), ("warn", Self::Warn)])
    }
}

fn values_in(value: &Value) -> usize {
    1 + match value {
        Value::Array(items) => items.iter().map(values_in).sum(),
        Value::Object(members) => members.values().map(values_in).sum(),
        _ => 0,
    }
}
