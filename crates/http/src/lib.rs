//! The routes: the peer's, the backend's and the console's.
//!
//! A handler reads the request, calls the engine, and writes the answer.

pub mod api;
mod body;
mod console;
pub mod error_codes;
mod file;
pub mod peer;
mod problem;

use std::net::IpAddr;

use axum::Router;
use axum::extract::{MatchedPath, Request};
use axum::http::StatusCode;
use axum::middleware::{self, Next};
use axum::response::Response;
use equitri_engine::logs;
use tracing::Instrument;

pub use body::read_body;
pub use problem::Problem;

type Shared = axum::extract::State<std::sync::Arc<equitri_engine::Connector>>;

/// What the gateway knows of a request. It is among the request's extensions.
#[derive(Clone, Debug, Default)]
pub struct Origin {
    /// The caller's address, never from a header.
    pub address: Option<IpAddr>,
    /// What the caller puts before our paths: a named stage, or nothing.
    pub base_path: String,
    /// The host that was called, where the request no longer has that header.
    pub host: Option<String>,
    /// The request came to this very process over TLS.
    pub tls: bool,
}

/// Among the extensions of a request whose body the gateway has read as UTF-8. Where a byte was not, the body now has
/// U+FFFD in its place.
#[derive(Clone, Copy, Debug)]
pub struct BodyMayBeAltered;

/// Gives each request its span, and answers what no route takes with a problem document.
pub fn complete(router: Router) -> Router {
    let not_found = async || Problem::new(StatusCode::NOT_FOUND, "not_found", "there is nothing at this path");
    let not_allowed = async || {
        Problem::new(StatusCode::METHOD_NOT_ALLOWED, "method_not_allowed", "this path does not take that method")
    };
    router.fallback(not_found).method_not_allowed_fallback(not_allowed).layer(middleware::from_fn(in_span))
}

async fn in_span(request: Request, next: Next) -> Response {
    let route = request.extensions().get::<MatchedPath>().map(MatchedPath::as_str);
    let span = logs::request_span(request.method().as_str(), route);
    next.run(request).instrument(span).await
}
