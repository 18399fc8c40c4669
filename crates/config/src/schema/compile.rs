//! Turns a schema file, and the local files that it refers to, into a validator.

use std::error::Error;
use std::path::Path;

use jsonschema::{Draft, Retrieve, Uri, Validator};
use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};
use serde_json::{Value, json};
use url::Url;

use super::Schema;
use super::openapi::{self, Dialect};
use crate::ConfigError;
use crate::read::{suggest, text_file};

/// What a URL may hold as it is, but the stricter syntax of a `$ref` may not.
const NOT_IN_A_URI: &AsciiSet = &CONTROLS.add(b'{').add(b'}').add(b'[').add(b']').add(b'|').add(b'^');

pub(super) fn compile(schema: &Schema) -> Result<Validator, ConfigError> {
    let unreadable = |cause: String| {
        schema
            .place
            .error(format!("cannot be read: {cause}"), "keep the schema beside this file, as valid JSON or YAML")
    };
    let document = load(&schema.file).map_err(unreadable)?;
    let dialect =
        Dialect::of(&document).map_err(|problem| schema.place.error(problem, "convert it to OpenAPI 3.0 or 3.1"))?;
    check_fragment(schema, &document, dialect)?;

    let absolute = std::path::absolute(&schema.file).map_err(|error| unreadable(error.to_string()))?;
    let mut url = Url::from_file_path(absolute).map_err(|()| unreadable("its path is not usable".to_owned()))?;
    url.set_fragment(Some(schema.fragment.as_str()).filter(|fragment| !fragment.is_empty()));
    let reference = utf8_percent_encode(url.as_str(), NOT_IN_A_URI).to_string();
    let draft = match dialect {
        Dialect::OpenApi30 => Draft::Draft7,
        Dialect::OpenApi31 => Draft::Draft202012,
        Dialect::JsonSchema => Draft::Draft202012.detect(&document),
    };
    // Peers write times that their own `format: date-time` forbids, such as ones without a zone.
    let options = jsonschema::options().with_draft(draft).should_validate_formats(false);
    options.with_retriever(LocalFiles(dialect)).build(&json!({"$ref": reference})).map_err(|error| {
        let mend = "correct the schema; each $ref must lead into the same file, or to a file beside it";
        schema.place.error(format!("cannot be used: {error}"), mend)
    })
}

/// An OpenAPI file as a whole is a schema that accepts everything, so the fragment must pick one.
fn check_fragment(schema: &Schema, document: &Value, dialect: Dialect) -> Result<(), ConfigError> {
    let pointer = percent_decode_str(&schema.fragment).decode_utf8_lossy();
    let is_schema = document.pointer(&pointer).is_some_and(Value::is_object)
        && (dialect == Dialect::JsonSchema
            || pointer.starts_with("/components/schemas/")
            || pointer.contains("/schema/")
            || pointer.ends_with("/schema"));
    if is_schema {
        return Ok(());
    }
    let named = |place: &str| {
        let names = document.pointer(place).and_then(Value::as_object).into_iter().flat_map(|all| all.keys());
        names.map(|name| format!("#{place}/{name}")).collect::<Vec<_>>()
    };
    let known = ["/components/schemas", "/$defs", "/definitions"].map(named).concat();
    let mend = match known.iter().map(String::as_str).collect::<Vec<_>>() {
        known if known.is_empty() => {
            "after the file's name, write # and a JSON Pointer to the task's schema".to_owned()
        }
        known => format!("after the file's name, {}", suggest(&format!("#{pointer}"), &known)),
    };
    Err(schema.place.error("does not point at a schema in its file", mend))
}

fn load(path: &Path) -> Result<Value, String> {
    let read = || -> Result<Value, Box<dyn Error>> {
        let text = text_file(path)?;
        if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json")) {
            return Ok(serde_json::from_str(&text)?);
        }
        let mut yaml: serde_norway::Value = serde_norway::from_str(&text)?;
        yaml.apply_merge()?;
        Ok(serde_json::to_value(yaml)?)
    };
    read().map_err(|error| format!("{}: {error}", path.display()))
}

/// Resolves references to files, and refuses all others.
struct LocalFiles(Dialect);

impl Retrieve for LocalFiles {
    fn retrieve(&self, uri: &Uri<String>) -> Result<Value, Box<dyn Error + Send + Sync>> {
        let local = Url::parse(uri.as_str()).ok().filter(|url| url.scheme() == "file" && url.host().is_none());
        let path = local.and_then(|url| url.to_file_path().ok()).ok_or("a remote $ref is never fetched")?;
        let mut document = load(&path)?;
        if self.0 != Dialect::JsonSchema {
            openapi::translate(&mut document);
        }
        Ok(document)
    }
}
