//! The operations in an OpenAPI or Swagger file, in one form for every version.

use std::path::Path;

use equitri_protocol::Role;
use jsonschema::{Draft, Validator};
use serde_json::Value;
use url::Url;

use super::body::{self, Body};
use super::family::Families;
use super::files::{Files, Node};
use crate::schema::dialect::Dialect;
use crate::schema::file;

const MAX_OPERATIONS: usize = 1000;
const MAX_REFERENCES_IN_A_ROW: usize = 16;

pub(crate) struct Api {
    /// Its base addresses, which may be only paths.
    pub servers: Vec<String>,
    pub credentials: Option<Credentials>,
    /// Those with the methods of the three messages.
    pub operations: Vec<Operation>,
    families: std::cell::RefCell<Families>,
}

pub(crate) enum Credentials {
    /// OAuth 2.0 client credentials, with the address of the token endpoint.
    Client(String),
    /// A key in the header of this name.
    Header(String),
}

pub(crate) struct Operation {
    /// In capitals.
    pub method: &'static str,
    pub path: String,
    pub parameters: Vec<Parameter>,
    /// The request's, or for a GET the answer's.
    pub body: Body,
}

pub(crate) struct Parameter {
    pub name: String,
    /// `path`, `header` or `query`.
    pub location: String,
    pub is_required: bool,
    /// The only values that it may have, if the file lists them.
    pub choices: Vec<String>,
    /// A value that the file gives for it.
    pub suggestion: Option<String>,
}

impl Api {
    /// The error completes a sentence about the file.
    pub fn load(path: &Path) -> Result<Self, String> {
        let document = file::load(path).map_err(|cause| format!("cannot be read: {cause}"))?;
        let dialect = Dialect::of(&document)?;
        if dialect == Dialect::JsonSchema {
            return Err("is not an OpenAPI or Swagger file".to_owned());
        }
        let url = std::path::absolute(path).ok().and_then(|path| Url::from_file_path(path).ok());
        let (servers, credentials) = (servers(&document), credentials(&document));
        let mut families = Families::new(Files::new(url.ok_or("has a path that is not usable")?, document, dialect));

        let mut operations = Vec::new();
        for (path, item) in families.files.root().member("paths").iter().flat_map(Node::members) {
            let item = follow(&mut families, item)?;
            for method in ["POST", "GET", "PUT"] {
                if let Some(operation) = item.member(&method.to_ascii_lowercase()) {
                    operations.push(Operation::read(&mut families, method, &path, &item, &operation)?);
                }
            }
            if operations.len() > MAX_OPERATIONS {
                return Err(format!("has more than {MAX_OPERATIONS} operations"));
            }
        }
        Ok(Self { servers, credentials, operations, families: families.into() })
    }

    /// For this body as `author` sends it. `None` if the file gives it no schema.
    pub fn validator(&self, body: &Body, author: Role) -> Result<Option<Validator>, String> {
        let Some(schema) = body.schema.clone() else { return Ok(None) };
        let translated = super::translate_schema(&mut self.families.borrow_mut(), schema, author)?;
        let options = jsonschema::options().with_draft(Draft::Draft202012).should_validate_formats(false);
        options.build(&translated).map(Some).map_err(|error| error.to_string())
    }
}

impl Operation {
    fn read(
        families: &mut Families,
        method: &'static str,
        path: &str,
        item: &Node,
        operation: &Node,
    ) -> Result<Self, String> {
        let listed = [operation, item].into_iter().filter_map(|it| it.member("parameters")).flat_map(|it| it.items());
        let listed = listed.map(|parameter| follow(families, parameter)).collect::<Result<Vec<_>, _>>()?;
        let mut parameters: Vec<Parameter> = Vec::new();
        for node in &listed {
            let parameter = Parameter::read(families, node);
            // An operation's own parameter replaces that of its path.
            if !parameters.iter().any(|known| known.name == parameter.name && known.location == parameter.location) {
                parameters.push(parameter);
            }
        }
        let holder = match method {
            "GET" => operation.member("responses").and_then(|responses| {
                ["200", "2XX", "2xx", "default"].iter().find_map(|status| responses.member(status))
            }),
            _ => operation.member("requestBody").or_else(|| listed.into_iter().find(|it| it.value()["in"] == "body")),
        };
        let schema = holder.map(|holder| follow(families, holder)).transpose()?.and_then(|holder| json_schema(&holder));
        Ok(Self { method, path: path.to_owned(), parameters, body: Body::read(families, schema) })
    }

    pub fn required(&self, location: &str) -> impl Iterator<Item = &Parameter> {
        self.parameters.iter().filter(move |parameter| parameter.is_required && parameter.location == location)
    }
}

impl Parameter {
    fn read(families: &mut Families, node: &Node) -> Self {
        let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        // Swagger 2.0 has a parameter's keywords on the parameter itself.
        let mut schemas = vec![node.clone()];
        schemas.extend(node.member("schema").iter().flat_map(|schema| families.lineage(schema).to_vec()));
        Self {
            name: text(&node.value()["name"]),
            location: text(&node.value()["in"]),
            is_required: node.is_marked("required"),
            choices: body::choices(&schemas).iter().map(text).collect(),
            suggestion: body::suggestion(&schemas).as_ref().map(text),
        }
    }
}

/// A path, a parameter, a request or an answer can each be a `$ref`.
fn follow(families: &mut Families, mut node: Node) -> Result<Node, String> {
    for _ in 0..MAX_REFERENCES_IN_A_ROW {
        let Some(reference) = node.value()["$ref"].as_str() else { return Ok(node) };
        node = families.files.resolve(&node, reference).map_err(|cause| format!("cannot be used: {cause}"))?;
    }
    Err("cannot be used: a $ref leads in a circle".to_owned())
}

fn json_schema(holder: &Node) -> Option<Node> {
    let Some(content) = holder.member("content") else { return holder.member("schema") };
    let other = || content.members().find(|(kind, _)| kind.contains("json") || kind == "*/*").map(|(_, media)| media);
    content.member("application/json").or_else(other)?.member("schema")
}

fn servers(document: &Value) -> Vec<String> {
    if let Some(servers) = document["servers"].as_array() {
        let with_defaults = |server: &Value| {
            let variables = server["variables"].as_object().into_iter().flatten().take(16);
            let defaults = variables.filter_map(|(name, it)| Some((format!("{{{name}}}"), it["default"].as_str()?)));
            Some(defaults.fold(server["url"].as_str()?.to_owned(), |url, (name, value)| url.replacen(&name, value, 1)))
        };
        return servers.iter().filter_map(with_defaults).collect();
    }
    let host = document["host"].as_str().map(|host| format!("https://{host}")).unwrap_or_default();
    vec![host + document["basePath"].as_str().unwrap_or_default()]
}

fn credentials(document: &Value) -> Option<Credentials> {
    let schemes =
        document.pointer("/components/securitySchemes").or(document.get("securityDefinitions"))?.as_object()?;
    let client = schemes.values().find_map(|scheme| {
        let flow = if scheme["flow"] == "application" { scheme } else { &scheme["flows"]["clientCredentials"] };
        Some(Credentials::Client(flow["tokenUrl"].as_str()?.to_owned()))
    });
    let takes_bearer = schemes.values().any(|scheme| scheme["type"] == "http");
    let key = schemes.values().find(|scheme| !takes_bearer && scheme["type"] == "apiKey" && scheme["in"] == "header");
    client.or_else(|| Some(Credentials::Header(key?["name"].as_str()?.to_owned())))
}
