//! The keywords that decide what is valid, and their older or mistaken spellings.

use std::collections::HashSet;

use serde_json::{Map, Value};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Holds {
    Reference,
    /// One schema, or a list of them.
    Schemas,
    NamedSchemas,
    Data,
}

/// `format` is not among them. OpenAPI makes it a hint, and peers write times that their own `date-time` forbids.
const KEYWORDS: [(Holds, &str); 4] = [
    (Holds::Reference, "$ref $dynamicRef"),
    (
        Holds::Schemas,
        "allOf anyOf oneOf not if then else items prefixItems additionalItems contains unevaluatedItems \
         additionalProperties propertyNames unevaluatedProperties",
    ),
    (Holds::NamedSchemas, "properties patternProperties dependentSchemas dependencies"),
    (
        Holds::Data,
        "type enum const multipleOf minimum maximum exclusiveMinimum exclusiveMaximum minLength maxLength pattern \
         minItems maxItems uniqueItems minContains maxContains minProperties maxProperties required dependentRequired",
    ),
];

/// `None` for a keyword that only describes, and for one that was left empty.
pub(super) fn find(keyword: &str, value: &Value) -> Option<(&'static str, Holds)> {
    let listed =
        |(holds, words): &(Holds, &'static str)| Some((words.split(' ').find(|word| *word == keyword)?, *holds));
    let empty = value.is_null() || value.as_array().is_some_and(Vec::is_empty);
    // An empty `$ref` is kept so that it is reported: YAML takes an unquoted # for the start of a comment.
    KEYWORDS.iter().find_map(listed).filter(|_| !empty || matches!(keyword, "const" | "$ref"))
}

/// Respells one schema's own keywords. Files that were moved to a later version often keep the old spellings, so
/// each is taken in every version.
pub(super) fn modernize(schema: &mut Map<String, Value>) {
    exclusive_bound(schema, "exclusiveMinimum", "minimum");
    exclusive_bound(schema, "exclusiveMaximum", "maximum");
    tuple(schema);
    required(schema);
    unquoted_words(schema);
    if let Some(Value::String(pattern)) = schema.get_mut("pattern") {
        *pattern = escape_plain_hyphens(pattern);
    }
    // Swagger 2.0's type for content of any kind.
    if schema.get("type").is_some_and(|kind| kind == "file") {
        schema.shift_remove("type");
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

/// Before 2020, a list under `items` gave the schema of each position.
fn tuple(schema: &mut Map<String, Value>) {
    let rest = schema.shift_remove("additionalItems");
    if schema.get("items").is_some_and(Value::is_array) {
        let positions = schema.insert("items".to_owned(), rest.unwrap_or(true.into()));
        schema.insert("prefixItems".to_owned(), positions.unwrap_or_default());
    }
}

fn required(schema: &mut Map<String, Value>) {
    match schema.get_mut("required") {
        // On a property this is a habit from parameters, and means nothing in any version.
        Some(Value::Bool(_)) => drop(schema.shift_remove("required")),
        Some(Value::Array(names)) => {
            let mut seen = HashSet::new();
            names.iter_mut().for_each(quote);
            names.retain(|name| seen.insert(name.to_string()));
        }
        _ => {}
    }
}

/// YAML reads `type: [string, null]`, and `enum: [1, true]` for a string, otherwise than their authors mean them.
fn unquoted_words(schema: &mut Map<String, Value>) {
    if let Some(Value::Array(kinds)) = schema.get_mut("type") {
        kinds.iter_mut().filter(|kind| kind.is_null()).for_each(|kind| *kind = "null".into());
    }
    if schema.get("type").is_some_and(|kind| kind == "string")
        && let Some(Value::Array(values)) = schema.get_mut("enum")
    {
        values.iter_mut().for_each(quote);
    }
}

/// Java and JavaScript take the hyphen in `[\w-.]` for itself, since a class of characters cannot bound a range. The
/// validator refuses it unless it is escaped, and outside brackets the escape changes nothing.
fn escape_plain_hyphens(pattern: &str) -> String {
    let is_class = |text: &str| [r"\w", r"\d", r"\s"].iter().any(|class| text.starts_with(class));
    let (mut escaped, mut after_class) = (String::new(), false);
    let mut characters = pattern.char_indices();
    while let Some((at, character)) = characters.next() {
        if character == '-' && (after_class || is_class(&pattern[at + 1..])) {
            escaped.push('\\');
        }
        escaped.push(character);
        if character == '\\' {
            escaped.extend(characters.next().map(|(_, next)| next));
        }
        after_class = is_class(&pattern[at..]);
    }
    escaped
}

fn quote(value: &mut Value) {
    if value.is_number() || value.is_boolean() {
        *value = value.to_string().into();
    }
}
