//! A form with one file, by RFC 7578. reqwest would draw another boundary for each attempt.

use equitri_protocol::files::FileRef;
use serde_json::{Map, Value};

/// All of the body but the file's bytes.
pub struct Multipart {
    pub content_type: String,
    pub before: String,
    pub after: String,
}

/// The form's part for the file.
pub struct FilePart<'a> {
    pub field: &'a str,
    pub name: &'a str,
    pub content_type: &'a str,
    pub file: &'a FileRef,
}

impl Multipart {
    /// `fields` is a JSON object with the form's other fields, or empty. `None` if it is neither.
    pub fn new(fields: &[u8], part: &FilePart) -> Option<Self> {
        // It is a hash of the file and the fields, so neither can hold it.
        let boundary = crate::reference_to(&[part.file.sha256().as_bytes(), fields].concat()).sha256();
        let fields: Map<String, Value> =
            if fields.is_empty() { Map::new() } else { serde_json::from_slice(fields).ok()? };
        let head = |name: &str| format!("--{boundary}\r\nContent-Disposition: form-data; name=\"{}\"", quotable(name));
        let mut before = String::new();
        for (name, value) in fields.iter().filter(|(_, value)| !value.is_null()) {
            let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
            before += &format!("{}\r\n\r\n{text}\r\n", head(name));
        }
        let name = quotable(part.name).replace('/', "_");
        before += &format!("{}; filename=\"{name}\"\r\nContent-Type: {}\r\n\r\n", head(part.field), part.content_type);
        let content_type = format!("multipart/form-data; boundary={boundary}");
        Some(Self { content_type, before, after: format!("\r\n--{boundary}--\r\n") })
    }
}

/// A quote is escaped as browsers do it. Parsers disagree on a backslash.
fn quotable(name: &str) -> String {
    name.replace(|c: char| c.is_control() || c == '\\', "_").replace('"', "%22")
}
