//! The body of a delivery that carries a file. Like any body, it is the same for every attempt.

use bytes::Bytes;
use equitri_config::delivery::FileBody;
use equitri_protocol::delivery::DeliveryRecord;
use equitri_protocol::files::AddedFile;
use equitri_store::StoreError;
use serde_json::{Map, Value};

use super::request::Request;
use crate::connector::Connector;
use crate::files::disposition;

/// Puts the record's file in the request. `has_fields` says that its body is a template's, with a form's fields.
pub(super) async fn with_file(
    connector: &Connector,
    request: Request,
    record: &DeliveryRecord,
    form: &FileBody,
    has_fields: bool,
) -> Result<Result<Request, String>, StoreError> {
    let Some(added) = record.event.file() else { return Ok(Err("its event is not about a file".to_owned())) };
    let Some(bytes) = connector.files()?.get(&record.task, &added.file).await? else {
        return Ok(Err("its file is not in our store".to_owned()));
    };
    let FileBody::Multipart { field } = form else {
        let (content_type, disposition) = (added.content_type.clone(), Some(disposition(&added.name)));
        return Ok(Ok(Request { body: bytes, content_type, disposition, ..request }));
    };
    let Ok(fields) = (if has_fields { serde_json::from_slice(&request.body) } else { Ok(Map::new()) }) else {
        return Ok(Err("its template must give an object, whose members are the form's fields".to_owned()));
    };
    // It is a hash of the file and the fields, so neither can hold it.
    let boundary = equitri_wire::reference_to(&[added.file.sha256().as_bytes(), &request.body].concat()).sha256();
    let (body, content_type) = (multipart(&boundary, &fields, field, added, &bytes), "multipart/form-data; boundary=");
    Ok(Ok(Request { body, content_type: format!("{content_type}{boundary}"), ..request }))
}

/// RFC 7578. reqwest would draw another boundary for each attempt.
fn multipart(boundary: &str, fields: &Map<String, Value>, field: &str, file: &AddedFile, bytes: &[u8]) -> Bytes {
    let part = |name: &str| format!("--{boundary}\r\nContent-Disposition: form-data; name=\"{}\"", quotable(name));
    let mut head = String::new();
    for (name, value) in fields.iter().filter(|(_, value)| !value.is_null()) {
        let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        head += &format!("{}\r\n\r\n{text}\r\n", part(name));
    }
    let name = quotable(&file.name).replace('/', "_");
    head += &format!("{}; filename=\"{name}\"\r\nContent-Type: {}\r\n\r\n", part(field), file.content_type);
    [head.as_bytes(), bytes, format!("\r\n--{boundary}--\r\n").as_bytes()].concat().into()
}

/// A quote is escaped as browsers do it. Parsers disagree on a backslash.
fn quotable(name: &str) -> String {
    name.replace(|c: char| c.is_control() || c == '\\', "_").replace('"', "%22")
}
