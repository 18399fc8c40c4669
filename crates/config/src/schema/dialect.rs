//! Tells which standard a schema file is written in.

use serde_json::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Dialect {
    /// Swagger 2.0 or OpenAPI 3.0, in which a `$ref` hides the keywords beside it.
    BeforeOpenApi31,
    OpenApi31,
    JsonSchema,
}

impl Dialect {
    pub fn of(document: &Value) -> Result<Self, &'static str> {
        // YAML reads an unquoted 3.0 as a number.
        let version = |key| document.get(key).map(|version| version.to_string().replace('"', ""));
        match (version("openapi"), version("swagger")) {
            (Some(version), _) if version.starts_with("3.0") => Ok(Self::BeforeOpenApi31),
            (Some(version), _) if version.starts_with("3.") => Ok(Self::OpenApi31),
            (None, Some(version)) if version.starts_with('2') => Ok(Self::BeforeOpenApi31),
            (None, None) if document.get("swaggerVersion").is_none() => Ok(Self::JsonSchema),
            _ => Err("is in a version of OpenAPI that is not supported"),
        }
    }
}
