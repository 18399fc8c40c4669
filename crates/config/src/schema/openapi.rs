//! Says in JSON Schema what OpenAPI 3.0 says in keywords of its own.

use serde_json::{Map, Value, json};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Dialect {
    OpenApi30,
    OpenApi31,
    JsonSchema,
}

impl Dialect {
    pub fn of(document: &Value) -> Result<Self, &'static str> {
        // YAML reads an unquoted 3.0 as a number.
        match document.get("openapi").map(|version| version.to_string().replace('"', "")) {
            Some(version) if version.starts_with("3.0") => Ok(Self::OpenApi30),
            Some(version) if version.starts_with("3.") => Ok(Self::OpenApi31),
            None if document.get("swagger").is_none() => Ok(Self::JsonSchema),
            _ => Err("is in a version of OpenAPI that is not supported"),
        }
    }
}

/// Rewrites every schema in `value`, in place, so that references still find them. Files that were
/// moved to 3.1 often keep the old keywords, so those are rewritten too.
pub(super) fn translate(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(translate),
        Value::Object(schema) => {
            for (keyword, inner) in schema.iter_mut() {
                match (keyword.as_str(), inner) {
                    ("enum" | "const" | "example" | "examples", _) => {}
                    // The keys of these are names, even one that is spelled like a keyword.
                    ("properties" | "schemas", Value::Object(named)) => named.values_mut().for_each(translate),
                    (_, inner) => translate(inner),
                }
            }
            exclusive_bound(schema, "exclusiveMinimum", "minimum");
            exclusive_bound(schema, "exclusiveMaximum", "maximum");
            if schema.get("nullable") == Some(&Value::Bool(true)) {
                allow_null(schema);
            }
        }
        _ => {}
    }
}

fn exclusive_bound(schema: &mut Map<String, Value>, exclusive: &str, bound: &str) {
    if let Some(&Value::Bool(is_exclusive)) = schema.get(exclusive) {
        schema.shift_remove(exclusive);
        if is_exclusive && let Some(limit) = schema.shift_remove(bound) {
            schema.insert(exclusive.to_owned(), limit);
        }
    }
}

/// Takes `nullable` as its authors mean it: null is valid, whatever the other keywords say.
fn allow_null(schema: &mut Map<String, Value>) {
    let can_refuse_null = ["$ref", "type", "enum", "const", "allOf", "anyOf", "oneOf", "not", "if", "then", "else"];
    let others: Map<_, _> = can_refuse_null.iter().filter_map(|keyword| schema.shift_remove_entry(*keyword)).collect();
    // Unlike `anyOf`, this reports a violation at its own path and rule.
    schema.insert("if".to_owned(), json!({"type": "null"}));
    schema.insert("else".to_owned(), others.into());
}
