//! Turns a schema file, and the local files that it refers to, into a validator.

use std::error::Error;
use std::path::PathBuf;

use equitri_protocol::Role;
use jsonschema::{Draft, Retrieve, Uri, Validator};
use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};
use serde_json::{Value, json};
use url::Url;

use super::dialect::Dialect;
use super::{file, openapi};
use crate::read::suggest;
use crate::{ConfigError, Place};

/// What a URL may hold as it is, but the stricter syntax of a `$ref` may not.
const NOT_IN_A_URI: &AsciiSet = &CONTROLS.add(b'{').add(b'}').add(b'[').add(b']').add(b'|').add(b'^');

/// The file that a `schema` setting names, and the part of it.
#[derive(Debug)]
pub(super) struct SchemaLocation {
    pub place: Place,
    pub file: PathBuf,
    /// What follows the `#`.
    pub fragment: String,
}

/// The validator for the tasks that `author` sends.
pub(super) fn compile(schema: &SchemaLocation, author: Role) -> Result<Validator, ConfigError> {
    let unreadable = |cause: String| {
        schema
            .place
            .error(format!("cannot be read: {cause}"), "keep the schema beside this file, as valid JSON or YAML")
    };
    let document = file::load(&schema.file).map_err(unreadable)?;
    let dialect =
        Dialect::of(&document).map_err(|problem| schema.place.error(problem, "convert it to OpenAPI 3.0 or 3.1"))?;
    let pointer = percent_decode_str(&schema.fragment).decode_utf8_lossy();
    check_pointer(schema, &pointer, &document, dialect)?;

    let absolute = std::path::absolute(&schema.file).map_err(|error| unreadable(error.to_string()))?;
    let mut url = Url::from_file_path(absolute).map_err(|()| unreadable("its path is not usable".to_owned()))?;
    let unusable = |cause: String| {
        let mend = "correct the schema; each $ref must lead into the same file, or to a file beside it";
        schema.place.error(format!("cannot be used: {cause}"), mend)
    };
    let (draft, root) = if dialect == Dialect::JsonSchema {
        url.set_fragment(Some(schema.fragment.as_str()).filter(|fragment| !fragment.is_empty()));
        let reference = utf8_percent_encode(url.as_str(), NOT_IN_A_URI).to_string();
        (Draft::Draft202012.detect(&document), json!({"$ref": reference}))
    } else {
        (Draft::Draft202012, openapi::translate(url, document, dialect, &pointer, author).map_err(unusable)?)
    };
    // Peers write times that their own `format: date-time` forbids, such as ones without a zone.
    let options = jsonschema::options().with_draft(draft).should_validate_formats(false);
    options.with_retriever(LocalFiles).build(&root).map_err(|error| match error.instance_path().as_str() {
        "" => unusable(error.to_string()),
        place => unusable(format!("at {}, {error}", place.trim_start_matches("/$defs/"))),
    })
}

/// An OpenAPI file as a whole is a schema that accepts everything, so the fragment must pick one.
fn check_pointer(
    schema: &SchemaLocation,
    pointer: &str,
    document: &Value,
    dialect: Dialect,
) -> Result<(), ConfigError> {
    let is_schema = document.pointer(pointer).is_some_and(Value::is_object)
        && (dialect == Dialect::JsonSchema
            || pointer.starts_with("/components/schemas/")
            || pointer.starts_with("/definitions/")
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

struct LocalFiles;

impl Retrieve for LocalFiles {
    fn retrieve(&self, uri: &Uri<String>) -> Result<Value, Box<dyn Error + Send + Sync>> {
        Ok(file::load_local(&Url::parse(uri.as_str())?)?)
    }
}
