//! The body of a target's answer, sorted by what it can tell.

use serde_json::{Map, Value};

use crate::parse_json;

/// How far into a body we look for the tags of a page.
const SNIFFED_CHARS: usize = 1024;
const PAGE_TAGS: [&str; 10] =
    ["<!doctype html", "<html", "<head>", "<body", "<meta", "<script", "<form", "<div", "<h1", "<p>"];
/// What web frameworks and automation services answer by default.
const ACKNOWLEDGEMENTS: [&str; 5] = ["ok", "created", "accepted", "success", "done"];

/// Members that report an error unless they are empty. All names here are in lower case, without punctuation.
const ERROR_MEMBERS: [&str; 9] =
    ["error", "errors", "odataerror", "errorcode", "errormessage", "errormessages", "haserrors", "fault", "exception"];
/// Members that report an error by being false.
const SUCCESS_MEMBERS: [&str; 4] = ["success", "issuccess", "succeeded", "ok"];
/// Members that report an error by one of [`ERROR_WORDS`], or by an HTTP status from 400.
const STATUS_MEMBERS: [&str; 3] = ["status", "statuscode", "result"];
const ERROR_WORDS: [&str; 4] = ["error", "fail", "failed", "failure"];

/// The content decides, since `Content-Type` is often a framework's default.
#[derive(Clone, Debug, PartialEq)]
pub enum Body {
    Empty,
    Json(Value),
    /// HTML, as sign-on services, proxies and maintenance pages send it under any status.
    Page(String),
    /// Anything else, XML included.
    Text(String),
    /// It broke off, or is longer than we read.
    CutOff,
}

impl Body {
    pub fn read(bytes: &[u8]) -> Self {
        if let Ok(json) = parse_json(bytes) {
            return Self::Json(json);
        }
        let text = String::from_utf8_lossy(bytes).trim_start_matches('\u{feff}').trim().to_owned();
        let start: String = text.chars().take(SNIFFED_CHARS).collect::<String>().to_lowercase();
        match text {
            text if text.is_empty() => Self::Empty,
            text if PAGE_TAGS.iter().any(|tag| start.contains(tag)) => Self::Page(text),
            text => Self::Text(text),
        }
    }

    pub fn json(&self) -> Option<&Value> {
        if let Self::Json(json) = self { Some(json) } else { None }
    }

    /// Whether it says that something failed, in one of the ways of REST, OData, GraphQL, JSON-RPC and SOAP services.
    pub fn reports_error(&self) -> bool {
        match self {
            Self::Json(Value::Bool(succeeded)) => !succeeded,
            Self::Json(Value::Array(results)) => results.iter().filter_map(Value::as_object).any(has_error),
            Self::Json(Value::Object(members)) => has_error(members),
            Self::Text(text) => text.contains(":Fault>") || text.contains("<Fault>"),
            _ => false,
        }
    }

    pub(super) fn is_acknowledgement(&self) -> bool {
        matches!(self, Self::Text(text) if is_one_of(text.trim_end_matches(['.', '!']), &ACKNOWLEDGEMENTS))
    }
}

/// Whether a value stands for "none": of errors, or of results.
pub(super) fn is_nothing(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::Bool(flag) => !flag,
        Value::Number(count) => count.as_f64() == Some(0.0),
        Value::String(text) => text.is_empty() || text == "0",
        Value::Array(elements) => elements.is_empty(),
        Value::Object(members) => members.is_empty(),
    }
}

pub(super) fn marks_error(name: &str, value: &Value) -> bool {
    let name: String = name.chars().filter(char::is_ascii_alphanumeric).collect();
    let failed_status = match value {
        Value::String(word) => is_one_of(word, &ERROR_WORDS),
        other => other.as_u64().is_some_and(|status| (400..600).contains(&status)),
    };
    // GraphQL reports a mutation that it refuses beside the mutation's result.
    let refused = |result: &Value| result.get("userErrors").is_some_and(|errors| !is_nothing(errors));
    (is_one_of(&name, &ERROR_MEMBERS) && !is_nothing(value))
        || (is_one_of(&name, &SUCCESS_MEMBERS) && (*value == false || *value == "false"))
        || (is_one_of(&name, &STATUS_MEMBERS) && failed_status)
        || (name == "data" && value.as_object().is_some_and(|results| results.values().any(refused)))
}

fn has_error(members: &Map<String, Value>) -> bool {
    members.iter().any(|(name, value)| marks_error(name, value))
}

fn is_one_of(text: &str, words: &[&str]) -> bool {
    words.iter().any(|word| word.eq_ignore_ascii_case(text))
}
