//! Errors as RFC 9457 problem documents.

use std::fmt::Display;

use axum::http::header::{CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use equitri_config::WireError;
use equitri_engine::metrics::Metric;
use equitri_engine::{Connector, StoreError};
use equitri_wire::AuthError;
use serde_json::json;

use crate::error_codes::ERROR_CODES;

#[derive(Debug)]
pub struct Problem {
    pub status: StatusCode,
    /// Never changes: programs depend on it.
    pub code: &'static str,
    pub detail: String,
    /// For a file: each row that is at fault.
    pub rows: Vec<FaultyRow>,
}

#[derive(Debug, serde::Serialize, utoipa::ToSchema)]
pub struct FaultyRow {
    /// As a spreadsheet numbers it.
    pub row: usize,
    /// It goes on from the row's name.
    pub problem: String,
}

impl Problem {
    pub fn new(status: StatusCode, code: &'static str, detail: impl Display) -> Self {
        debug_assert!(
            ERROR_CODES.iter().any(|known| (known.status, known.code) == (status.as_u16(), code)),
            "{status} {code} is not in error_codes.rs"
        );
        Self { status, code, detail: detail.to_string(), rows: Vec::new() }
    }

    pub fn bad_request(code: &'static str, detail: impl Display) -> Self {
        Self::new(StatusCode::BAD_REQUEST, code, detail)
    }

    pub fn not_found(code: &'static str, detail: impl Display) -> Self {
        Self::new(StatusCode::NOT_FOUND, code, detail)
    }

    pub fn unprocessable(code: &'static str, detail: impl Display) -> Self {
        Self::new(StatusCode::UNPROCESSABLE_ENTITY, code, detail)
    }

    pub fn too_large(limit: usize) -> Self {
        Self::new(StatusCode::PAYLOAD_TOO_LARGE, "too_large", format!("the body is larger than {limit} bytes"))
    }

    /// Also counts and logs the refusal. `link` is empty for the backend's API.
    pub(crate) fn caller_refused(connector: &Connector, error: AuthError, link: &str) -> Self {
        if error != AuthError::Unavailable {
            tracing::warn!(link, %error, "a caller was refused");
            connector.metrics.count(Metric::CallerRefused, link);
        }
        error.into()
    }

    pub fn unknown_link() -> Self {
        Self::not_found("unknown_link", "the configuration has no link of that name")
    }

    pub fn unknown_target() -> Self {
        Self::not_found("unknown_target", "the configuration has no target of that name")
    }

    pub fn task_erased() -> Self {
        Self::new(StatusCode::GONE, "task_erased", "the task has been erased: only a refresh brings it back")
    }

    pub fn unknown_task() -> Self {
        Self::not_found("unknown_task", "there is no such task")
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let Self { status, code, detail, rows } = self;
        let title = status.canonical_reason();
        let mut body =
            json!({"type": "about:blank", "title": title, "status": status.as_u16(), "code": code, "detail": detail});
        if !rows.is_empty() {
            body["rows"] = json!(rows);
        }
        let mut response = (status, [(CONTENT_TYPE, "application/problem+json")], body.to_string()).into_response();
        let advice = match status {
            StatusCode::UNAUTHORIZED => Some((WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"))),
            StatusCode::SERVICE_UNAVAILABLE => Some((RETRY_AFTER, HeaderValue::from_static("1"))),
            _ => None,
        };
        response.headers_mut().extend(advice);
        response
    }
}

/// The cause goes to the log, and not to the caller.
impl From<StoreError> for Problem {
    fn from(error: StoreError) -> Self {
        let problem = match error {
            StoreError::ForeignCursor => {
                return Self::bad_request("invalid_cursor", "the cursor is not one that this list gave");
            }
            StoreError::Unreadable { .. } | StoreError::Unwritable(_) => {
                Self::new(StatusCode::INTERNAL_SERVER_ERROR, "internal", "a stored item is faulty: the log says which")
            }
            StoreError::Conflict | StoreError::Contended | StoreError::Table(_) | StoreError::Files(_) => {
                Self::new(StatusCode::SERVICE_UNAVAILABLE, "store_unavailable", "the store is busy or down: try again")
            }
        };
        tracing::error!(%error, "a request failed in the store");
        problem
    }
}

impl From<AuthError> for Problem {
    fn from(error: AuthError) -> Self {
        let code = match error {
            AuthError::Unauthenticated(_) => "unauthenticated",
            AuthError::Forbidden(_) => "forbidden",
            AuthError::Unavailable => "auth_unavailable",
        };
        Self::new(error.status(), code, error)
    }
}

impl From<WireError> for Problem {
    fn from(error: WireError) -> Self {
        match error {
            WireError::NoSuchPath => Self::not_found("not_found", error),
            WireError::TooLarge { limit } => Self::too_large(limit),
            WireError::Invalid { .. } | WireError::OtherLayout(_) => Self::bad_request("invalid_message", error),
        }
    }
}
