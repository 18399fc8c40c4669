//! What the functions that answer HTTP have in common.

mod peer_call;
mod problem;

use std::net::IpAddr;

use axum::Router;
use axum::body::{Body, Bytes};
use axum::http::StatusCode;

pub use peer_call::{PEER_ROUTE, PeerCall};
pub use problem::Problem;

/// What the gateway knows of a request. It is among the request's extensions.
#[derive(Clone, Debug, Default)]
pub struct Origin {
    /// The caller's address, never from a header.
    pub address: Option<IpAddr>,
    /// What the caller puts before our paths: a named stage, or nothing.
    pub base_path: String,
}

/// Answers what no route takes with a problem document.
pub fn with_fallbacks(router: Router) -> Router {
    let not_found = async || Problem::new(StatusCode::NOT_FOUND, "not_found", "there is nothing at this path");
    let not_allowed = async || {
        Problem::new(StatusCode::METHOD_NOT_ALLOWED, "method_not_allowed", "this path does not take that method")
    };
    router.fallback(not_found).method_not_allowed_fallback(not_allowed)
}

/// Reads no more than `limit` bytes.
pub async fn read_body(body: Body, limit: usize) -> Result<Bytes, Problem> {
    axum::body::to_bytes(body, limit).await.map_err(|error| match error.into_inner() {
        error if error.is::<http_body_util::LengthLimitError>() => Problem::too_large(limit),
        _ => Problem::bad_request("invalid_body", "the body was cut off"),
    })
}
