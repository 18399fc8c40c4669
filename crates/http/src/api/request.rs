//! The parts of a request, each read into its type or refused with a problem document.

use std::str::FromStr;

use axum::body::Body;
use axum::extract::{FromRequestParts, Path, Query};
use axum::http::HeaderMap;
use axum::http::request::Parts;
use equitri_config::{Link, MAX_MESSAGE_BYTES};
use equitri_engine::write::Preconditions;
use equitri_engine::{Connector, OpenTask};
use equitri_protocol::{DocumentError, Id, MAX_DOCUMENT_BYTES, TaskKey, parse_json};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use utoipa::IntoParams;

use crate::{Problem, read_body};

/// What stands for the placeholders of the route.
pub struct InPath<T>(pub T);

pub struct InQuery<T>(pub T);

#[derive(Deserialize, IntoParams)]
#[serde(rename_all = "camelCase")]
#[into_params(parameter_in = Path)]
pub struct TaskPath {
    /// The name of a link in the configuration.
    link: String,
    org_id: String,
    /// Like `orgId`: 1 to 128 characters, without `/`, `\`, `%`, `?`, `#` or control characters.
    task_id: String,
}

impl<T: DeserializeOwned + Send, S: Sync + Send> FromRequestParts<S> for InPath<T> {
    type Rejection = Problem;

    async fn from_request_parts(request: &mut Parts, state: &S) -> Result<Self, Problem> {
        let path = Path::from_request_parts(request, state).await;
        path.map(|Path(path)| Self(path)).map_err(|error| Problem::bad_request("invalid_id", error.body_text()))
    }
}

impl<T: DeserializeOwned, S: Sync> FromRequestParts<S> for InQuery<T> {
    type Rejection = Problem;

    async fn from_request_parts(request: &mut Parts, _: &S) -> Result<Self, Problem> {
        let query = Query::try_from_uri(&request.uri);
        query
            .map(|Query(query)| Self(query))
            .map_err(|error| Problem::bad_request("invalid_query", in_plain_words(&error.body_text())))
    }
}

/// Serde's account of a value that does not fit, as an operator would put it.
pub fn in_plain_words(error: &str) -> String {
    const WORDS: [(&str, &str); 8] = [
        ("Failed to deserialize query string: ", ""),
        ("unknown variant", "there is no value"),
        ("unknown field", "there is nothing called"),
        ("missing field", "it needs"),
        (", expected", ". It takes"),
        ("invalid digit found in string", "it takes a whole number"),
        ("invalid value: integer `0`. It takes a nonzero usize", "it takes a number from 1"),
        ("provided string was not", "it takes"),
    ];
    WORDS.iter().fold(error.to_owned(), |text, (theirs, ours)| text.replacen(theirs, ours, 1))
}

impl TaskPath {
    pub fn resolve<'a>(&self, connector: &'a Connector) -> Result<(&'a Link, TaskKey), Problem> {
        let link = connector.link(&self.link).ok_or_else(Problem::unknown_link)?;
        Ok((link, TaskKey { link: link.name.clone(), ..self.key()? }))
    }

    /// As it is written, whether the configuration has that link or not.
    pub fn key(&self) -> Result<TaskKey, Problem> {
        let id = |name, text| Id::from_str(text).map_err(|e| Problem::bad_request("invalid_id", format!("{name} {e}")));
        Ok(TaskKey {
            link: id("link", &self.link)?,
            org_id: id("orgId", &self.org_id)?,
            task_id: id("taskId", &self.task_id)?,
        })
    }

    /// The task, whether it is stored or not.
    pub async fn open<'a>(&self, connector: &'a Connector) -> Result<OpenTask<'a>, Problem> {
        let (link, key) = self.resolve(connector)?;
        Ok(OpenTask::load(connector, link, &key).await?)
    }

    pub async fn find<'a>(&self, connector: &'a Connector) -> Result<OpenTask<'a>, Problem> {
        Some(self.open(connector).await?).filter(OpenTask::is_stored).ok_or_else(Problem::unknown_task)
    }
}

/// For a request for a task's content.
pub fn unerased(task: OpenTask) -> Result<OpenTask, Problem> {
    if task.record().task.erased_at().is_some() { Err(Problem::task_erased()) } else { Ok(task) }
}

/// All the values of a header, joined with commas as the gateway joins them.
pub fn header(headers: &HeaderMap, name: &str) -> Option<String> {
    let values: Vec<_> = headers.get_all(name).iter().map(|value| String::from_utf8_lossy(value.as_bytes())).collect();
    (!values.is_empty()).then(|| values.join(",").trim().to_owned())
}

pub fn preconditions(headers: &HeaderMap) -> Preconditions {
    let given = |name| header(headers, name).filter(|value| !value.is_empty());
    Preconditions { if_match: given("if-match"), if_none_match: given("if-none-match") }
}

pub fn json(bytes: &[u8]) -> Result<Value, Problem> {
    parse_json(bytes).map_err(|error| {
        let detail = format!("the body {error}");
        match error {
            DocumentError::TooManyValues => Problem { detail, ..Problem::too_large(MAX_DOCUMENT_BYTES) },
            _ => Problem::bad_request("invalid_json", detail),
        }
    })
}

/// The small body of a command. An empty one, or `null`, is an empty object.
pub async fn arguments<T: DeserializeOwned>(body: Body) -> Result<T, Problem> {
    let bytes = read_body(body, MAX_MESSAGE_BYTES).await?;
    let value = match json(if bytes.trim_ascii().is_empty() { b"null" } else { &bytes })? {
        Value::Null => Value::Object(Map::new()),
        object @ Value::Object(_) => object,
        // Serde would take an array for the fields in their order.
        _ => return Err(Problem::bad_request("invalid_body", "the body must be a JSON object")),
    };
    serde_json::from_value(value).map_err(|error| {
        Problem::bad_request("invalid_body", format!("the body: {}", in_plain_words(&error.to_string())))
    })
}
