//! A task's JSON, kept whole.

use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

pub const MAX_DOCUMENT_BYTES: usize = 2 * 1024 * 1024;
pub const MAX_DOCUMENT_DEPTH: usize = 64;
/// Parsed, a value takes up to 500 bytes of memory, and two bytes of text are enough for one.
const MAX_DOCUMENT_VALUES: usize = 200_000;
/// Room for what a message puts around a document.
const ENVELOPE_VALUES: usize = 1000;

/// serde_json reads an object with such a key as something else than an object.
const RESERVED_KEY: &str = "\"$serde_json::private::";

/// A task without its count: a JSON object that never changes, and is cheap to clone.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Document(Arc<Value>);

#[derive(Debug, thiserror::Error)]
pub enum DocumentError {
    #[error("is larger than {MAX_DOCUMENT_BYTES} bytes")]
    TooLarge,
    #[error("is nested more than {MAX_DOCUMENT_DEPTH} levels deep")]
    TooDeep,
    #[error("holds more than {MAX_DOCUMENT_VALUES} values")]
    TooManyValues,
    #[error("is not UTF-8: {0}")]
    Encoding(#[from] std::str::Utf8Error),
    #[error("is not valid JSON: {0}")]
    Syntax(#[from] serde_json::Error),
    #[error("has a key that starts with {RESERVED_KEY}\", which is reserved")]
    ReservedKey,
    #[error("is not a JSON object")]
    NotAnObject,
}

/// Reads JSON from outside, within the limits on nesting and values. The caller has bounded its size.
pub fn parse_json(bytes: &[u8]) -> Result<Value, DocumentError> {
    let text = std::str::from_utf8(bytes)?.trim_start_matches('\u{feff}');
    if text.contains(RESERVED_KEY) {
        return Err(DocumentError::ReservedKey);
    }
    check_shape(text.as_bytes(), MAX_DOCUMENT_VALUES + ENVELOPE_VALUES)?;
    Ok(serde_json::from_str(text)?)
}

impl Document {
    /// Checks the limits on size, nesting and values.
    pub fn new(value: Value) -> Result<Self, DocumentError> {
        if !value.is_object() {
            return Err(DocumentError::NotAnObject);
        }
        check_limits(&value)?;
        Ok(Self::assembled(value))
    }

    pub(crate) fn check_limits(&self) -> Result<(), DocumentError> {
        check_limits(self.value())
    }

    /// For a base with pending writes on top, which together may pass the limit that each was within.
    pub(crate) fn assembled(mut value: Value) -> Self {
        shrink(&mut value);
        Self(Arc::new(value))
    }

    /// Whether both are clones of one document, which is quicker to tell than equality.
    pub fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    pub fn value(&self) -> &Value {
        &self.0
    }
}

impl<'de> Deserialize<'de> for Document {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Value::deserialize(deserializer).map(Self::assembled)
    }
}

fn check_limits(value: &Value) -> Result<(), DocumentError> {
    let text = serde_json::to_vec(value)?;
    if text.len() > MAX_DOCUMENT_BYTES {
        return Err(DocumentError::TooLarge);
    }
    check_shape(&text, MAX_DOCUMENT_VALUES)
}

/// Gives back the room that objects and arrays keep for growing. A rebase holds five versions of a task at once.
#[expect(clippy::drain_collect, reason = "the point is a new allocation of the exact size")]
fn shrink(value: &mut Value) {
    match value {
        Value::Array(elements) => {
            *elements = elements.drain(..).collect();
            elements.iter_mut().for_each(shrink);
        }
        Value::Object(members) => {
            *members = std::mem::take(members).into_iter().collect();
            members.values_mut().for_each(shrink);
        }
        _ => {}
    }
}

/// Counts levels and values in the text, so that what is refused is never built. Syntax is left to the parser.
fn check_shape(text: &[u8], max_values: usize) -> Result<(), DocumentError> {
    let (mut depth, mut values, mut just_opened) = (0_usize, 1, false);
    let mut bytes = text.iter();
    while let Some(&byte) = bytes.find(|byte| !byte.is_ascii_whitespace()) {
        let (opens, closes) = (matches!(byte, b'[' | b'{'), matches!(byte, b']' | b'}'));
        values += usize::from(byte == b',' || (just_opened && !closes));
        depth = (depth + usize::from(opens)).saturating_sub(closes.into());
        just_opened = opens;
        if depth > MAX_DOCUMENT_DEPTH {
            return Err(DocumentError::TooDeep);
        }
        if values > max_values {
            return Err(DocumentError::TooManyValues);
        }
        if byte == b'"' {
            while bytes.find(|byte| matches!(byte, b'"' | b'\\')) == Some(&b'\\') {
                bytes.next();
            }
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn values_are_counted_exactly_and_not_inside_strings() {
        for (text, values) in [
            ("{ }", 1),
            ("[[], {},\r\n[ ]]", 4),
            (r#"{"a": [1, [2]], "b": {"c": null}}"#, 7),
            (r#"["[,{", "\"[,", "\\", ","]"#, 5),
        ] {
            assert!(check_shape(text.as_bytes(), values).is_ok(), "{text}");
            assert!(matches!(check_shape(text.as_bytes(), values - 1), Err(DocumentError::TooManyValues)), "{text}");
        }
    }

    #[test]
    fn the_fullest_document_can_be_read_in_its_envelope() {
        let holding = |values: usize| json!({"data": vec![0; values - 2]});
        assert!(matches!(Document::new(holding(MAX_DOCUMENT_VALUES + 1)), Err(DocumentError::TooManyValues)));
        let mut sent = Document::new(holding(MAX_DOCUMENT_VALUES)).unwrap().value().clone();
        sent["header"] = json!({"updateCount": 1, "from": {"orgId": "ORG"}});
        assert_eq!(parse_json(sent.to_string().as_bytes()).unwrap(), sent);
    }

    #[test]
    fn a_byte_order_mark_is_skipped_and_a_null_character_is_kept() {
        assert_eq!(parse_json("\u{feff}{\"text\": \"\\u0000\"}".as_bytes()).unwrap(), json!({"text": "\0"}));
    }

    #[test]
    fn what_cannot_be_kept_is_refused_with_its_cause() {
        let nested = |levels| format!("{}1{}", r#"{"a":"#.repeat(levels), "}".repeat(levels)).into_bytes();
        let read = |bytes: &[u8]| parse_json(bytes).and_then(Document::new);
        assert!(read(&nested(MAX_DOCUMENT_DEPTH)).is_ok());
        for (bytes, cause) in [
            (br#"{"text": "cut \ud83d"}"#.to_vec(), "hex escape at line 1 column 21"),
            (b"{\"text\": \"\xff\"}".to_vec(), "is not UTF-8"),
            (b"[]".to_vec(), "is not a JSON object"),
            (br#"{"$serde_json::private::Number": "1"}"#.to_vec(), "reserved"),
            (nested(MAX_DOCUMENT_DEPTH + 1), "levels deep"),
            (nested(100_000), "levels deep"),
            (json!({"text": "x".repeat(MAX_DOCUMENT_BYTES)}).to_string().into_bytes(), "is larger than"),
        ] {
            let error = read(&bytes).unwrap_err().to_string();
            assert!(error.contains(cause), "{error}");
        }
    }
}
