//! A file's name and type in headers. Both are the sender's text.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

/// `Content-Disposition` as RFC 6266 has it: a plain name for any client, and the whole one for those that read it.
pub fn disposition(name: &str) -> String {
    let name: String = name.chars().map(|c| if c.is_control() || "/\\".contains(c) { '_' } else { c }).collect();
    let plain: String =
        name.chars().map(|c| if c.is_ascii_alphanumeric() || " -._()".contains(c) { c } else { '_' }).collect();
    if plain == name {
        return format!("attachment; filename=\"{plain}\"");
    }
    format!("attachment; filename=\"{plain}\"; filename*=UTF-8''{}", utf8_percent_encode(&name, ESCAPED))
}

/// The type under which a file is served: its own, unless a browser could run that as a page or a script.
pub(super) fn inert_type(content_type: &str) -> &str {
    let is_document = ["application/vnd.openxmlformats-officedocument.", "application/vnd.ms-"]
        .iter()
        .any(|family| content_type.starts_with(family))
        || ["application/pdf", "application/msword", "application/zip", "text/plain", "text/csv"]
            .contains(&content_type);
    let is_media = ["image/", "video/", "audio/"].iter().any(|kind| content_type.starts_with(kind));
    if (is_document || is_media) && !content_type.contains('+') { content_type } else { "application/octet-stream" }
}
