//! One request of a backend: a method and a path, or a table that has more.

use equitri_protocol::backend::Place;
use serde_json::Value;
use url::Url;

use crate::ConfigError;
use crate::delivery::{Pattern, SuccessWhen, Templates, check_header};
use crate::read::{Entry, Table};

const METHODS: [&str; 5] = ["GET", "POST", "PUT", "PATCH", "DELETE"];

#[derive(Debug)]
pub struct Request {
    /// Such as `read` or `files.add`. It is also the name of its body's template.
    name: String,
    pub method: &'static str,
    pub path: Pattern,
    body: Option<String>,
    headers: Vec<(String, Pattern)>,
    /// Where its answer has the record. Default: the whole answer.
    pub record: Place,
    pub success_when: Option<SuccessWhen>,
}

/// A request that is ready but for its credentials.
#[derive(Clone, Debug)]
pub struct Prepared {
    pub method: &'static str,
    pub url: Url,
    pub headers: Vec<(String, String)>,
    /// JSON, or empty.
    pub body: String,
}

impl Request {
    /// Whether its path, a header or its body has this name.
    pub fn uses(&self, name: &str) -> bool {
        let in_body = self.body.as_deref().is_some_and(|body| Templates::uses(body, name));
        in_body || self.path.has(name) || self.headers.iter().any(|(_, value)| value.has(name))
    }

    pub(super) fn has_body(&self) -> bool {
        self.body.is_some()
    }

    pub(super) fn prepare(&self, base: &Url, names: &Value, templates: &Templates) -> Result<Prepared, String> {
        let unfit = |error| format!("in the request {}, {error}", self.name);
        let body = match (&self.body, names.get("fields")) {
            (Some(_), _) => {
                let body = templates.render(&self.name, names.as_object().cloned().unwrap_or_default());
                body.map_err(|error| format!("the body of {} {error}", self.name))?
            }
            (None, fields) => fields.map(Value::to_string).unwrap_or_default(),
        };
        let header = |(name, value): &(String, Pattern)| Ok((name.clone(), value.text_from(names).map_err(unfit)?));
        Ok(Prepared {
            method: self.method,
            url: self.path.under(base).url_from(names).map_err(unfit)?,
            headers: self.headers.iter().map(header).collect::<Result<_, String>>()?,
            body,
        })
    }

    /// Also gives its table, which is empty if it is only a text.
    pub(super) fn read<'a>(
        name: &str,
        entry: &Entry<'a>,
        templates: &mut Templates,
    ) -> Result<(Self, Table<'a>), ConfigError> {
        let (line, table) = entry.text_or_table("request", r#""GET /orders/{reference}""#)?;
        let mend = r#"write a method and a path, as in "GET /orders/{reference}""#;
        let (method, path) = line.text()?.trim().split_once(' ').ok_or_else(|| line.error("has no method", mend))?;
        let method = METHODS.into_iter().find(|known| known.eq_ignore_ascii_case(method));
        let method = method.ok_or_else(|| line.error("has an unknown method", mend))?;
        if !path.trim().starts_with('/') || path.contains('#') {
            return Err(
                line.error("has no path under the backend's url", "begin the path with a slash, and write a # as %23")
            );
        }

        let names = Vec::from_iter(
            body_names(name).into_iter().filter(|name| !["fields", "variables", "columns", "content"].contains(name)),
        );
        let pattern = |entry: &Entry, text: &str| Pattern::with_names(entry, text, &names, templates.variables());
        let path = pattern(&line, path.trim())?;
        let mut headers = Vec::new();
        for (header, value) in table.get_with("headers", Entry::members)?.unwrap_or_default() {
            check_header(header, value.text()?).map_err(|problem| value.error(problem, "correct or remove it"))?;
            headers.push((header.to_owned(), pattern(&value, value.text()?)?));
        }
        let body = table.get_with("body", |entry| templates.add(name, entry))?;
        if method == "GET" && (body.is_some() || ["create", "update"].contains(&name) || name.contains(".add")) {
            return Err(line.error("is a GET, which has no body", "use POST, PUT or PATCH"));
        }
        let (record, success_when) = (table.get("record")?.unwrap_or_default(), table.get("success_when")?);
        Ok((Self { name: name.to_owned(), method, path, body, headers, record, success_when }, table))
    }

    /// Fails unless it has one of the names.
    pub(super) fn require(&self, names: &[&str], entry: &Entry, problem: &str) -> Result<(), ConfigError> {
        let is_default_body = self.body.is_none() && names == ["fields"];
        if is_default_body || names.iter().any(|name| self.uses(name)) {
            return Ok(());
        }
        let name = names[0];
        let place = if name == "fields" { String::new() } else { format!("{{{name}}} in its path, or ") };
        Err(entry.error(problem, format!("put {place}{{{{ {name} }}}} in its body")))
    }
}

/// The names that a request can use.
pub(super) fn body_names(request: &str) -> Vec<&'static str> {
    let own: &[&str] = match request.trim_end_matches(|c: char| c.is_ascii_digit() || "[]".contains(c)) {
        "create" => &["task", "fields"],
        "read" => &["reference", "columns"],
        "update" => &["reference", "version", "fields"],
        "find" => &["offset", "page", "cursor", "columns"],
        "comments.list" | "files.list" => &["reference", "offset", "page", "cursor"],
        "comments.add" => &["reference", "version", "fields", "text", "author", "isNote", "answer"],
        "files.add" => &["reference", "version", "name", "contentType", "size", "content", "answer"],
        "files.download" => &["reference", "id", "item"],
        _ => return vec!["variables", "since", "offset", "page", "cursor", "columns"],
    };
    [&["variables", "link", "orgId", "taskId", "key"], own].concat()
}
