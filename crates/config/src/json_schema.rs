//! The JSON Schema of the configuration file, by which an editor completes and checks it.

use serde_json::{Map, Value, json};

use crate::backend::profile;
use crate::settings::{Absent, FILE, Kind, Setting};

/// It is in draft 7, which editors know best. It checks each value alone, and [`crate::Config`] also how they combine.
pub fn json_schema() -> Value {
    let mut schema = json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "The configuration of the Equitri connector",
    });
    extend(&mut schema, of_kind(&FILE, false));
    schema
}

/// Where a profile may lie beneath a table, it can supply any key, so the schema requires none.
fn of_kind(kind: &'static Kind, may_have_profile: bool) -> Value {
    let inner = |kind| of_kind(kind, may_have_profile);
    let text_like = |pattern| json!({"type": "string", "pattern": pattern});
    match kind {
        Kind::Text | Kind::TextOrSecret | Kind::Url | Kind::File | Kind::Expression | Kind::Template => {
            json!({"type": "string"})
        }
        Kind::Flag => json!({"type": "boolean"}),
        Kind::Off => json!({"type": "boolean", "enum": [false]}),
        Kind::Scalar => json!({"type": ["string", "number", "boolean"]}),
        Kind::Any => json!({}),
        Kind::Integer(least, most) => json!({"type": "integer", "minimum": least, "maximum": most}),
        Kind::Duration(..) => text_like("^ *[0-9]+ *[smhd] *$"),
        Kind::Size(_) => text_like("^ *[0-9.]+ *[A-Za-z]* *$"),
        Kind::Choice(words) => json!({"type": "string", "enum": words}),
        Kind::Secret => text_like("^(env|file|secretsmanager|plain):."),
        Kind::Place => text_like("^(/|$)"),
        Kind::Request => text_like("^ *[A-Za-z]+ +/"),
        Kind::Profile => {
            json!({"type": "string", "examples": Vec::from_iter(profile::BUILT_IN.iter().map(|it| it.name))})
        }
        Kind::Words => json!({
            "type": "object",
            "properties": {"to_peer": inner(&Kind::Either(&[Kind::Map("WORD", &Kind::Scalar), Kind::Scalar]))},
            "additionalProperties": inner(&Kind::Scalar),
        }),
        Kind::List(item) => json!({"type": "array", "items": inner(item)}),
        Kind::Map(_, member) => json!({"type": "object", "additionalProperties": inner(member)}),
        Kind::Table(_) => of_table(kind, may_have_profile || kind.settings().any(|it| it.kind == Kind::Profile)),
        Kind::Either(forms) => json!({"anyOf": Vec::from_iter(forms.iter().map(inner))}),
    }
}

fn of_table(table: &'static Kind, may_have_profile: bool) -> Value {
    let properties = Map::from_iter(table.settings().map(|it| (it.key.to_owned(), of_setting(it, may_have_profile))));
    let mut schema = json!({"type": "object", "properties": properties, "additionalProperties": false});
    let required = Vec::from_iter(table.settings().filter(|it| it.absent == Absent::Required).map(|it| it.key));
    if !may_have_profile && !required.is_empty() {
        schema["required"] = required.into();
    }
    schema
}

/// What no keyword can say is added to the description.
fn of_setting(setting: &'static Setting, may_have_profile: bool) -> Value {
    let range = match setting.kind {
        Kind::Duration(shortest, longest) => Some(format!("From `{shortest}` to `{longest}`.")),
        Kind::Size(megabytes) => Some(format!("Up to `{megabytes}MB`.")),
        _ => None,
    };
    let absent = match setting.absent {
        Absent::Required if may_have_profile => Some("Required, unless the profile has it.".to_owned()),
        Absent::Unset(words) if !["none", "as below"].contains(&words) => Some(format!("Default: {words}.")),
        _ => None,
    };
    let paragraphs = Vec::from_iter([Some(setting.description()), range, absent].into_iter().flatten());
    let mut schema = json!({"description": paragraphs.join("\n\n")});
    extend(&mut schema, of_kind(&setting.kind, may_have_profile));
    if let Some(default) = setting.default_value() {
        schema["default"] = default;
    }
    schema
}

fn extend(schema: &mut Value, keywords: Value) {
    if let (Value::Object(schema), Value::Object(keywords)) = (schema, keywords) {
        schema.extend(keywords);
    }
}
