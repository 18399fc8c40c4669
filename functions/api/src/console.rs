//! The operator's console. Its files are public and hold no data: the page calls the API with a key like any backend.

use std::sync::LazyLock;

use axum::Router;
use axum::http::header::{
    CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, REFERRER_POLICY, X_CONTENT_TYPE_OPTIONS,
};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::get;
use equitri_connector::web::Problem;
use ring::digest::{Context, SHA256};

use crate::request::InPath;

/// Trusted Types make the browser refuse any string that a script would have it read as markup.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
                      base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
                      require-trusted-types-for 'script'; trusted-types 'none'";

macro_rules! embed {
    ($($name:literal,)*) => { &[$(($name, include_str!(concat!("../console/", $name))),)*] };
}

const PAGE: &str = include_str!("../console/index.html");
const FILES: &[(&str, &str)] = embed![
    "address.js",
    "api.js",
    "icon.svg",
    "json.js",
    "main.js",
    "pages/deliveries.js",
    "pages/delivery.js",
    "pages/overview.js",
    "pages/sign-in.js",
    "pages/task.js",
    "pages/tasks.js",
    "parts/command.js",
    "parts/deliveries.js",
    "parts/dom.js",
    "parts/filters.js",
    "parts/health.js",
    "parts/pages.js",
    "parts/region.js",
    "parts/time.js",
    "parts/widgets.js",
    "session.js",
    "style/page.css",
    "style/parts.css",
    "style/task.css",
    "task/attention.js",
    "task/commands.js",
    "task/conversation.js",
    "task/deliveries.js",
    "task/difference.js",
    "task/operations.js",
    "task/sequence.js",
    "task/versions.js",
];

/// It is in the address of every file. So a browser can keep them, which spares the function a call for each, and
/// never mixes those of two releases.
static FINGERPRINT: LazyLock<String> = LazyLock::new(|| {
    let mut digest = Context::new(&SHA256);
    FILES.iter().for_each(|(_, text)| digest.update(text.as_bytes()));
    hex::encode(&digest.finish().as_ref()[..8])
});

pub fn router() -> Router {
    Router::new()
        .route("/console", get(page))
        // The page's addresses are relative, and would not resolve from here.
        .route("/console/", get(Redirect::temporary("../console")))
        .route("/console/{fingerprint}/{*name}", get(file))
}

async fn page() -> Response {
    serve("text/html; charset=utf-8", "no-cache", PAGE.replace("FINGERPRINT", &FINGERPRINT))
}

async fn file(InPath((fingerprint, name)): InPath<(String, String)>) -> Result<Response, Problem> {
    let found = FILES.iter().find(|(known, _)| *known == name && fingerprint == *FINGERPRINT);
    let (_, text) = found.ok_or_else(|| Problem::not_found("not_found", "this release's console has no such file"))?;
    let content_type = match name.rsplit('.').next() {
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/javascript; charset=utf-8",
    };
    Ok(serve(content_type, "max-age=31536000, immutable", *text))
}

fn serve(content_type: &'static str, caching: &'static str, body: impl IntoResponse) -> Response {
    let headers = [
        (CONTENT_TYPE, content_type),
        (CACHE_CONTROL, caching),
        (CONTENT_SECURITY_POLICY, POLICY),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (REFERRER_POLICY, "no-referrer"),
    ];
    (headers, body).into_response()
}
