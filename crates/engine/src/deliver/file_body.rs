//! The body of a delivery that carries a file. Like any body, it is the same for every attempt.

use equitri_config::delivery::FileBody;
use equitri_protocol::delivery::DeliveryRecord;
use equitri_store::StoreError;
use equitri_wire::multipart::{FilePart, Multipart};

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
    let part = FilePart { field, name: &added.name, content_type: &added.content_type, file: &added.file };
    let Some(form) = Multipart::new(if has_fields { &request.body } else { b"" }, &part) else {
        return Ok(Err("its template must give an object, whose members are the form's fields".to_owned()));
    };
    let body = [form.before.as_bytes(), &bytes, form.after.as_bytes()].concat().into();
    Ok(Ok(Request { body, content_type: form.content_type, ..request }))
}
