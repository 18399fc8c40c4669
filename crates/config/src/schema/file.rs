//! Reads a schema file, as JSON or YAML.

use std::error::Error;
use std::path::Path;

use serde_json::Value;
use url::Url;

use crate::read::text_file;

pub(super) fn load(path: &Path) -> Result<Value, String> {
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

/// Reads the file that a `$ref` names, and refuses any other address.
pub(super) fn load_local(url: &Url) -> Result<Value, String> {
    let local = Some(url).filter(|url| url.scheme() == "file" && url.host().is_none());
    load(&local.and_then(|url| url.to_file_path().ok()).ok_or("a remote $ref is never fetched")?)
}
