//! A source's template gives a merge patch. There null removes a field, so a missing value must not become null.

use equitri_protocol::parse_json;
use minijinja::value::{Rest, ValueKind};
use minijinja::{Environment, Error, State, Value, filters};
use serde_json::Value as Json;

use super::template::write_value;
use super::{Context, TemplateError, Templates, Translator, template_value};

/// Stands for a missing value until the patch has been parsed. Unicode keeps these characters for such use.
const MISSING: &str = "\u{fdd0}missing\u{fdd1}";

/// What a source's template has made of a message.
pub struct Patch {
    /// An object.
    pub value: Json,
    pub translator: Translator,
}

impl Templates {
    /// A member whose value is missing from the message is left out. So is a text with such a value in it.
    pub fn render_patch(&self, name: &str, context: &Context) -> Result<Patch, TemplateError> {
        let (mut environment, translator) = (self.environment(), self.translator.fresh());
        translator.add_to(&mut environment);
        keep_missing(&mut environment);
        environment.set_formatter(|output, _, value| write_value(output, value, marked));
        let text = self.expand_in(&environment, name, context)?;
        let mut value = parse_json(if text.trim().is_empty() { b"{}" } else { text.as_bytes() })?;
        if !value.is_object() {
            return Err(equitri_protocol::DocumentError::NotAnObject.into());
        }
        prune(&mut value);
        Ok(Patch { value, translator })
    }
}

/// Jinja's own filters would make an empty text or a zero of a missing value, and the text "none" of a null.
fn keep_missing(environment: &mut Environment) {
    for (name, filter) in [
        ("upper", Value::from_function(filters::upper)),
        ("lower", Value::from_function(filters::lower)),
        ("title", Value::from_function(filters::title)),
        ("capitalize", Value::from_function(filters::capitalize)),
        ("trim", Value::from_function(filters::trim)),
        ("replace", Value::from_function(filters::replace)),
        ("string", Value::from_function(filters::string)),
        ("int", Value::from_function(filters::int)),
        ("float", Value::from_function(filters::float)),
        ("bool", Value::from_function(filters::bool)),
        ("list", Value::from_function(filters::list)),
        ("join", Value::from_function(filters::join)),
    ] {
        environment.add_filter(name, move |state: &State, arguments: Rest<Value>| match arguments.first() {
            Some(value) if value.is_undefined() || value.is_none() => Ok(value.clone()),
            _ => filter.call(state, &arguments),
        });
    }
}

fn marked(value: &Value) -> Result<Json, Error> {
    match value.kind() {
        ValueKind::Undefined => Ok(MISSING.into()),
        _ if template_value::is_whole(value) => template_value::unwrap(value),
        ValueKind::Seq | ValueKind::Iterable => value.try_iter()?.map(|item| marked(&item)).collect(),
        ValueKind::Map => value.try_iter()?.map(|key| Ok((key.to_string(), marked(&value.get_item(&key)?)?))).collect(),
        _ => template_value::unwrap(value),
    }
}

/// Takes out what is missing. `false` if that leaves nothing of the value.
fn prune(value: &mut Json) -> bool {
    match value {
        Json::String(text) => !text.contains(MISSING),
        Json::Array(items) if !items.is_empty() => {
            items.retain_mut(prune);
            !items.is_empty()
        }
        Json::Object(members) if !members.is_empty() => {
            members.retain(|_, member| prune(member));
            !members.is_empty()
        }
        _ => true,
    }
}
