//! Answers with a file, so that no browser runs it.

use axum::body::Body;
use axum::http::header::{
    CACHE_CONTROL, CONTENT_DISPOSITION, CONTENT_LENGTH, CONTENT_SECURITY_POLICY, CONTENT_TYPE, X_CONTENT_TYPE_OPTIONS,
};
use axum::response::{IntoResponse, Redirect, Response};
use equitri_engine::files::Download;

use crate::Problem;

pub fn answer(download: Option<Download>) -> Result<Response, Problem> {
    let (content_type, disposition, size, bytes) = match download.ok_or_else(unknown)? {
        Download::Bytes { content_type, disposition, size, bytes } => (content_type, disposition, size, bytes),
        Download::Redirect(url) => {
            return Ok(([(CACHE_CONTROL, "no-store")], Redirect::temporary(url.as_str())).into_response());
        }
    };
    let headers = [
        (CONTENT_TYPE, content_type),
        (CONTENT_LENGTH, size.to_string()),
        (CONTENT_DISPOSITION, disposition),
        (CONTENT_SECURITY_POLICY, "default-src 'none'; sandbox".to_owned()),
        (X_CONTENT_TYPE_OPTIONS, "nosniff".to_owned()),
        (CACHE_CONTROL, "no-store".to_owned()),
    ];
    Ok((headers, Body::from_stream(bytes)).into_response())
}

pub fn unknown() -> Problem {
    Problem::not_found("unknown_attachment", "the task has no such file")
}
