//! `[templates]` and `[variables]`: JSON bodies of the user's own design.

use std::collections::BTreeMap;
use std::io::{self, Write};

use equitri_protocol::backend::WordMap;
use minijinja::{AutoEscape, Environment, ErrorKind, Output, UndefinedBehavior};
use regex_lite::Regex;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use super::{Translator, one_of, template_value};
use crate::read::{Entry, Table, suggest};
use crate::{ConfigError, Place};

/// Enough instructions for a loop over the largest task.
const FUEL: u64 = 2_000_000;
const MAX_BODY_BYTES: usize = 2 * equitri_protocol::MAX_DOCUMENT_BYTES;
/// Stands around each value until we know whether it fell inside quotes. JSON holds no raw NUL.
const MARK: char = '\0';

/// The names that a source's template and expressions can use.
pub(crate) const MESSAGE_NAMES: &[&str] = &["body", "headers", "variables"];

/// The names that a delivery's template can use.
pub(super) const NAMES: &[&str] = &[
    "id",
    "type",
    "timestamp",
    "variables",
    "link",
    "orgId",
    "taskId",
    "test",
    "task",
    "taskType",
    "updateCount",
    "status",
    "previousStatus",
    "changed",
    "operationId",
    "state",
    "text",
    "error",
    "reason",
    "clarification",
    "differences",
    "adjustments",
    "code",
    "message",
    "attachment",
    "key",
    "item",
    "reference",
];

#[derive(Debug)]
pub struct Templates {
    sources: BTreeMap<String, (String, Place)>,
    variables: Map<String, Value>,
    pub(super) translator: Translator,
}

/// What the names in an expression or a template stand for.
#[derive(Clone)]
pub struct Context(pub(super) minijinja::Value);

#[derive(Debug, thiserror::Error)]
pub enum TemplateError {
    #[error("is not in the configuration")]
    Unknown,
    #[error("fails: {0}")]
    Render(#[from] minijinja::Error),
    #[error("gives more than {MAX_BODY_BYTES} bytes")]
    TooLarge,
    #[error("does not give JSON: {0}")]
    NotJson(#[from] serde_json::Error),
    #[error("gives a patch that {0}")]
    NotAPatch(#[from] equitri_protocol::DocumentError),
}

impl Templates {
    pub fn names(&self) -> Vec<&str> {
        self.sources.keys().map(String::as_str).collect()
    }

    /// A value stays a JSON value, or becomes part of the text where the template has quotes around it.
    pub fn render(&self, name: &str, values: Map<String, Value>) -> Result<String, TemplateError> {
        let body = self.expand(name, values)?;
        serde_json::from_str::<&RawValue>(&body)?;
        Ok(body)
    }

    /// `names` says for each template which names it may use.
    pub(crate) fn verify(&self, names: impl Fn(&str) -> Vec<&'static str>) -> Result<(), ConfigError> {
        self.sources.iter().try_for_each(|(name, (source, place))| self.verify_one(name, source, place, &names(name)))
    }

    /// These values, and the `variables`.
    pub fn context(&self, mut values: Map<String, Value>) -> Context {
        values.insert("variables".to_owned(), self.variables.clone().into());
        Context(template_value::wrap(values.into()))
    }

    /// One without templates, and with the section's `variables` beside ours: for the bodies of a backend's requests.
    pub(crate) fn with_variables(&self, section: &Table) -> Result<Self, ConfigError> {
        let mut variables = self.variables.clone();
        variables.extend(read_variables(section)?);
        Ok(Self { sources: BTreeMap::new(), variables, translator: self.translator.clone() })
    }

    /// Gives the template's text.
    pub(crate) fn add(&mut self, name: &str, entry: &Entry) -> Result<String, ConfigError> {
        self.sources.insert(name.to_owned(), (entry.read()?, entry.place.clone()));
        entry.read()
    }

    /// Whether a template's text has this name between braces. It compiles nothing.
    pub(crate) fn uses(source: &str, name: &str) -> bool {
        let code = source.split("{{").skip(1).filter_map(|rest| rest.split("}}").next());
        let blocks = source.split("{%").skip(1).filter_map(|rest| rest.split("%}").next());
        code.chain(blocks)
            .flat_map(|code| code.split(|c: char| !c.is_alphanumeric() && c != '_'))
            .any(|word| word == name)
    }

    pub(crate) fn variables(&self) -> &Map<String, Value> {
        &self.variables
    }

    pub(crate) fn map_named(&self, entry: &Entry) -> Result<WordMap, ConfigError> {
        let name = one_of(entry, &self.translator.map_names(), "maps")?;
        Ok(self.translator.map(&name).cloned().unwrap_or_default())
    }

    pub(super) fn environment<'a>(&self) -> Environment<'a> {
        let mut environment = environment();
        self.translator.fresh().add_to(&mut environment);
        environment
    }

    /// All that the template's output depends on, apart from the event.
    pub(crate) fn describe(&self, name: Option<&str>) -> Option<(String, Map<String, Value>)> {
        let (source, _) = self.sources.get(name?)?;
        let used = self.variables.clone().into_iter().filter(|(variable, _)| source.contains(variable));
        Some((source.clone(), used.collect()))
    }

    pub(super) fn read(root: &Table) -> Result<Self, ConfigError> {
        let sources = root.named("templates", |_, entry| Ok((entry.read()?, entry.place.clone())))?;
        Ok(Self {
            sources: sources.into_iter().map(|(name, source)| (name.to_string(), source)).collect(),
            variables: read_variables(root)?,
            translator: Translator::new(root.named("maps", |_, entry| entry.read())?),
        })
    }

    fn expand(&self, name: &str, values: Map<String, Value>) -> Result<String, TemplateError> {
        self.expand_in(&self.environment(), name, &self.context(values))
    }

    pub(super) fn expand_in<'a>(
        &'a self,
        environment: &Environment<'a>,
        name: &'a str,
        context: &Context,
    ) -> Result<String, TemplateError> {
        let (source, _) = self.sources.get(name).ok_or(TemplateError::Unknown)?;
        let mut output = Bounded(Vec::new());
        let template = environment.template_from_named_str(name, source)?;
        match template.render_captured_to(&context.0, &mut output) {
            Err(error) if error.kind() == ErrorKind::WriteFailure => Err(TemplateError::TooLarge),
            Err(error) => Err(error.into()),
            Ok(_) => Ok(place_values(&String::from_utf8_lossy(&output.0))),
        }
    }

    fn verify_one(&self, name: &str, source: &str, place: &Place, names: &[&str]) -> Result<(), ConfigError> {
        let broken = |error: TemplateError| place.error(error, "correct the template: it is Jinja that gives JSON");
        let environment = self.environment();
        let template = environment.template_from_named_str(name, source).map_err(|error| broken(error.into()))?;
        let variables: Vec<_> = self.variables.keys().map(String::as_str).collect();
        for path in template.undeclared_variables(true).iter().collect::<std::collections::BTreeSet<_>>() {
            match path.split('.').collect::<Vec<_>>()[..] {
                ["variables", variable, ..] if !variables.contains(&variable) => {
                    return Err(place.error(format!("uses the unknown `{path}`"), "add it under `variables`"));
                }
                [root, ..] if !names.contains(&root) && environment.globals().all(|(global, _)| global != root) => {
                    return Err(place.error(format!("uses the unknown `{root}`"), suggest(root, names)));
                }
                _ => {}
            }
        }
        let tags = Regex::new(r"(?s)\{#.*?#\}|(\{\{.*?\}\}|\{%.*?%\})");
        for code in tags.iter().flat_map(|tags| tags.captures_iter(source)).filter_map(|tag| tag.get(1)) {
            let checked = self.translator.check(code.as_str(), &environment);
            checked.map_err(|cause| place.error(format!("fails: {cause}"), "correct the filter, or add its map"))?;
        }
        // A trial with an empty task. A template may rightly fail on that, or give nothing for it.
        use ErrorKind::{OutOfFuel, UnknownFilter, UnknownFunction, UnknownTest};
        match self.render(name, Map::from_iter([("task".to_owned(), json!({}))])) {
            Err(TemplateError::Render(error))
                if !matches!(error.kind(), UnknownFilter | UnknownTest | UnknownFunction | OutOfFuel) => {}
            Err(TemplateError::NotJson(_)) if self.expand(name, Map::new()).is_ok_and(|it| it.trim().is_empty()) => {}
            result => drop(result.map_err(broken)?),
        }
        Ok(())
    }
}

fn read_variables(section: &Table) -> Result<Map<String, Value>, ConfigError> {
    let variable = |(name, entry): (&str, Entry)| Ok((name.to_owned(), entry.scalar()?));
    section.get_with("variables", Entry::members)?.unwrap_or_default().into_iter().map(variable).collect()
}

pub(super) fn environment<'a>() -> Environment<'a> {
    let mut environment = Environment::new();
    environment.set_fuel(Some(FUEL));
    environment.set_undefined_behavior(UndefinedBehavior::Chainable);
    environment.set_auto_escape_callback(|_| AutoEscape::Json);
    // Every value is written as JSON anyway, and none may pass for the template's own text.
    for filter in ["tojson", "safe", "escape", "e"] {
        environment.add_filter(filter, |value: minijinja::Value| value);
    }
    environment.set_formatter(|output, _, value| write_value(output, value, template_value::unwrap));
    environment
}

pub(super) fn write_value(
    output: &mut Output,
    value: &minijinja::Value,
    as_json: fn(&minijinja::Value) -> Result<Value, minijinja::Error>,
) -> Result<(), minijinja::Error> {
    Ok(match value.as_str().filter(|_| value.is_safe()) {
        Some(block) => output.write_str(block),
        None => write!(output, "{MARK}{}{MARK}", as_json(value)?),
    }?)
}

/// Takes the marks away, and turns each value that stands within quotes into text.
fn place_values(marked: &str) -> String {
    let (mut body, mut quoted, mut escaped) = (String::new(), false, false);
    for (index, piece) in marked.split(MARK).enumerate() {
        if index % 2 == 0 {
            for byte in piece.bytes() {
                quoted ^= byte == b'"' && !escaped;
                escaped = byte == b'\\' && !escaped;
            }
            body += piece;
        } else if !quoted {
            body += piece;
        } else if piece != "null" {
            let text = if piece.starts_with('"') { piece.to_owned() } else { json!(piece).to_string() };
            body += text.get(1..text.len() - 1).unwrap_or_default();
        }
    }
    body
}

struct Bounded(Vec<u8>);

impl Write for Bounded {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.0.len() + bytes.len() > MAX_BODY_BYTES {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
