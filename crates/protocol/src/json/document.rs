//! A task's JSON, kept whole.

use std::fmt;
use std::sync::{Arc, Mutex, OnceLock, PoisonError, Weak};

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};

use super::compact::{self, compact_copy};

pub const MAX_DOCUMENT_BYTES: usize = 2 * 1024 * 1024;
pub const MAX_DOCUMENT_DEPTH: usize = 64;
/// Parsed, a value takes over 200 bytes of memory, and two bytes of text are enough for one.
const MAX_DOCUMENT_VALUES: usize = 200_000;
/// Room for what a message puts around a document.
const ENVELOPE_VALUES: usize = 1000;
/// A document of up to this size is parsed once, and stays so.
const SMALL_DOCUMENT_BYTES: usize = 32 * 1024;

/// serde_json reads an object with such a key as something else than an object.
const RESERVED_KEY: &str = "\"$serde_json::private::";

/// A task without its count: a JSON object that never changes, and is cheap to clone.
///
/// Parsed, a task takes up to forty times the memory of its text. So a large one is kept as text, and is parsed only
/// while it is in use. Its clones share one parsed form, which lasts as long as any of them holds it.
pub struct Document {
    content: Arc<Content>,
    /// Set by [`Self::value`]. A clone starts without it.
    held: OnceLock<Arc<Value>>,
}

struct Content {
    text: Box<RawValue>,
    parsed: Parsed,
}

enum Parsed {
    /// From its first use on. One that is only passed on is never parsed.
    Kept(OnceLock<Arc<Value>>),
    WhileHeld(Mutex<Weak<Value>>),
}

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
    Ok(compact::parse(text)?)
}

impl Document {
    /// Checks the limits on size, nesting and values.
    pub fn new(value: Value) -> Result<Self, DocumentError> {
        if !value.is_object() {
            return Err(DocumentError::NotAnObject);
        }
        let document = Self::assembled(value);
        document.check_limits().map(|()| document)
    }

    pub(crate) fn check_limits(&self) -> Result<(), DocumentError> {
        if self.text().len() > MAX_DOCUMENT_BYTES {
            return Err(DocumentError::TooLarge);
        }
        check_shape(self.text().as_bytes(), MAX_DOCUMENT_VALUES)
    }

    /// For a base with pending writes on top, which together may pass the limit that each was within.
    pub(crate) fn assembled(value: Value) -> Self {
        let text = to_raw_value(&value).expect("every value can be written as JSON");
        Self::of(text, Some(value))
    }

    fn of(text: Box<RawValue>, value: Option<Value>) -> Self {
        let parsed = match text.get().len() <= SMALL_DOCUMENT_BYTES || has_reserved_key(&text) {
            true => Parsed::Kept(value.map_or_else(OnceLock::new, |value| Arc::new(value).into())),
            false => Parsed::WhileHeld(Mutex::default()),
        };
        Self { content: Arc::new(Content { text, parsed }), held: OnceLock::new() }
    }

    /// Whether both are the same to the letter, which takes no parsing to tell.
    pub fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.content, &other.content) || self.text() == other.text()
    }

    /// As JSON without white space.
    pub fn text(&self) -> &str {
        self.content.text.get()
    }

    /// The parsed form, which this clone holds from now on.
    pub fn value(&self) -> &Value {
        self.held.get_or_init(|| self.parsed())
    }

    /// The parsed form for a short use: only the caller holds it.
    pub fn parsed(&self) -> Arc<Value> {
        match &self.content.parsed {
            Parsed::Kept(kept) => kept.get_or_init(|| self.to_value().into()).clone(),
            Parsed::WhileHeld(shared) => {
                let mut shared = shared.lock().unwrap_or_else(PoisonError::into_inner);
                let value = shared.upgrade().unwrap_or_else(|| self.to_value().into());
                *shared = Arc::downgrade(&value);
                value
            }
        }
    }

    /// A parsed form that the caller may change.
    pub fn to_value(&self) -> Value {
        let kept = if let Parsed::Kept(kept) = &self.content.parsed { kept.get() } else { None };
        kept.map_or_else(
            || compact::parse(self.text()).expect("the text was written from a value"),
            |it| compact_copy(it),
        )
    }
}

/// Such a text may not read back, which must not first show in the middle of a decision.
fn has_reserved_key(text: &RawValue) -> bool {
    text.get().contains(RESERVED_KEY)
}

impl Clone for Document {
    fn clone(&self) -> Self {
        Self { content: self.content.clone(), held: OnceLock::new() }
    }
}

impl PartialEq for Document {
    fn eq(&self, other: &Self) -> bool {
        self.is(other) || self.parsed() == other.parsed()
    }
}

impl fmt::Debug for Document {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.text())
    }
}

impl Serialize for Document {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.content.text.serialize(serializer)
    }
}

/// Only for what [`Serialize`] has written. JSON from outside goes through [`parse_json`].
impl<'de> Deserialize<'de> for Document {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = Box::<RawValue>::deserialize(deserializer)?;
        let value =
            has_reserved_key(&text).then(|| compact::parse(text.get())).transpose().map_err(D::Error::custom)?;
        Ok(Self::of(text, value))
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
    fn a_large_document_is_parsed_only_while_a_clone_holds_it() {
        let large = Document::new(json!({"text": "x".repeat(SMALL_DOCUMENT_BYTES)})).unwrap();
        let holder = large.clone();
        assert!(std::ptr::eq(holder.value(), &*large.parsed()));
        let (parsed, idle) = (Arc::downgrade(&large.parsed()), holder.clone());
        drop(holder);
        assert!(parsed.upgrade().is_none());
        assert_eq!(idle.value().to_string(), large.text());

        let small = Document::new(json!({})).unwrap();
        let parsed = Arc::downgrade(&small.parsed());
        assert!(parsed.upgrade().is_some());
    }

    #[test]
    fn a_large_text_that_cannot_be_parsed_is_an_error_when_it_is_read() {
        let padding = "x".repeat(SMALL_DOCUMENT_BYTES);
        let reserved = Document::new(json!({"a": {"$serde_json::private::Number": "x"}, "text": padding})).unwrap();
        assert_eq!(reserved.value()["text"], padding);
        for text in [reserved.text(), &format!(r#"{{"text": "{padding}""#)] {
            assert!(serde_json::from_str::<Document>(text).is_err());
        }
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
