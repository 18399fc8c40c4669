//! The route that the backend's webhook calls.

use axum::Json;
use axum::extract::{Request, State};
use axum::http::header::{LOCATION, X_CONTENT_TYPE_OPTIONS};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use equitri_config::source::{TokenAt, Verification};
use equitri_engine::source;
use serde::Serialize;
use serde_json::{Map, Value};
use utoipa::ToSchema;

use super::known;
use crate::api::request::{InPath, header, json};
use crate::body::read_strangers_body;
use crate::{Origin, Problem, Shared, read_body};

const MAX_BODY_BYTES: usize = 1024 * 1024;
const MAX_FORM_FIELDS: usize = 10_000;
const MAX_ECHO_BYTES: usize = 1024;
const FORM: &str = "application/x-www-form-urlencoded";
/// A header with one of these in its name is not stored.
const CREDENTIALS: [&str; 7] = ["authorization", "cookie", "token", "secret", "password", "signature", "api-key"];

#[derive(Serialize, ToSchema)]
pub struct Receipt {
    id: String,
    /// The source has had a message with this one's `id`. It was not stored again, and `id` is that of the first.
    repeat: bool,
    /// For a source without a template: how many records the message has made due.
    #[serde(skip_serializing_if = "Option::is_none")]
    due: Option<usize>,
}

/// Hand over a message from the backend's own webhook
///
/// It needs no API key: the source's `verify` says how it proves itself. The body is up to 1 MiB.
#[utoipa::path(
    post, path = "/v1/sources/{name}", operation_id = "postMessage", params(("name" = String, Path)), security(()),
    request_body(content((Value = "application/json"), (Object = "application/x-www-form-urlencoded"))),
    responses(
        (status = 202, description = "It is stored", body = Receipt, headers(("Location" = String))),
        (status = 200, description = "The parameter that the source's `echo` names", body = String, content_type = "text/plain"),
    ),
)]
pub async fn receive(
    State(connector): Shared,
    InPath(name): InPath<String>,
    request: Request,
) -> Result<Response, Problem> {
    let (source, (head, body)) = (known(&connector, &name)?, request.into_parts());
    let refused = |error| Problem::caller_refused(&connector, error, "");
    let query = head.uri.query().unwrap_or_default();
    if let Some(token) = source.echo.as_ref().and_then(|name| to_echo(query, name)) {
        return Ok(([(X_CONTENT_TYPE_OPTIONS, "nosniff")], token).into_response());
    }
    let proof =
        connector.auth.webhook(&source.verify, &head.headers, query, connector.clock.now()).await.map_err(refused)?;
    let bytes = match proof {
        None => read_body(body, MAX_BODY_BYTES).await?,
        Some(signature) => {
            let bytes = read_strangers_body(body, MAX_BODY_BYTES).await?;
            connector.auth.signs(&signature, &bytes).await.map_err(refused)?;
            bytes
        }
    };

    let (mut body, headers) = (content(&head.headers, &bytes)?, harmless(&head.headers, &source.verify));
    if let Verification::Token { at: TokenAt::Body(place), .. } = &source.verify {
        place.set(&mut body, Value::Null);
    }
    let source::Receipt { id, is_repeat, due } = source::receive(&connector, source, body, headers).await?;
    let base = head.extensions.get::<Origin>().map_or("", |origin| &origin.base_path);
    let location = [(LOCATION, format!("{base}/v1/sources/{name}/messages/{id}"))];
    Ok((StatusCode::ACCEPTED, location, Json(Receipt { id: id.to_string(), repeat: is_repeat, due })).into_response())
}

/// The sender proves nothing with this request, and learns nothing from its answer.
fn to_echo(query: &str, name: &str) -> Option<String> {
    let (_, token) = url::form_urlencoded::parse(query.as_bytes()).find(|(given, _)| given == name)?;
    (token.len() <= MAX_ECHO_BYTES).then(|| token.into_owned())
}

fn content(headers: &HeaderMap, bytes: &[u8]) -> Result<Value, Problem> {
    let is_form = header(headers, "content-type").is_some_and(|it| it.to_ascii_lowercase().starts_with(FORM));
    // Many clients call any body a form unless they are told otherwise. No form begins with a brace.
    if !is_form || bytes.trim_ascii_start().starts_with(b"{") {
        return json(bytes);
    }
    let mut fields = Map::new();
    for (count, (name, value)) in url::form_urlencoded::parse(bytes).enumerate() {
        if count == MAX_FORM_FIELDS {
            return Err(Problem::bad_request(
                "invalid_body",
                format!("the form has more than {MAX_FORM_FIELDS} fields"),
            ));
        }
        if name.contains(char::REPLACEMENT_CHARACTER) || value.contains(char::REPLACEMENT_CHARACTER) {
            return Err(Problem::bad_request("invalid_body", "the form is not UTF-8"));
        }
        match fields.get_mut(&*name) {
            None => drop(fields.insert(name.into_owned(), value.into())),
            Some(Value::Array(values)) => values.push(value.into()),
            Some(first) => *first = vec![first.take(), value.into()].into(),
        }
    }
    Ok(fields.into())
}

fn harmless(headers: &HeaderMap, verify: &Verification) -> Value {
    let names = headers.keys().map(|name| name.as_str());
    let kept = names.filter(|name| *name != verify.header() && !CREDENTIALS.iter().any(|word| name.contains(word)));
    kept.map(|name| (name, header(headers, name))).collect()
}
