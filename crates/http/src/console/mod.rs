//! The operator's console. Its files are public and hold no data: the page calls the API with a key like any backend.

mod sign_in;

use std::sync::{Arc, LazyLock};

use axum::Router;
use axum::extract::State;
use axum::http::header::{
    CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, REFERRER_POLICY, X_CONTENT_TYPE_OPTIONS,
};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use equitri_engine::{Connector, files};
use ring::digest::{Context, SHA256};

use crate::api::InPath;
use crate::{Problem, Shared};

/// Trusted Types make the browser refuse any string that a script would have it read as markup.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; \
                      base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
                      require-trusted-types-for 'script'; trusted-types 'none'; connect-src 'self'";

const PAGE: &str = include_str!("../../console/index.html");
/// Each with its name and its type. `build.rs` makes the first two.
const FILES: [(&str, &str, &str); 3] = [
    ("console.js", "text/javascript; charset=utf-8", include_str!(concat!(env!("OUT_DIR"), "/console.js"))),
    ("console.css", "text/css; charset=utf-8", include_str!(concat!(env!("OUT_DIR"), "/console.css"))),
    ("icon.svg", "image/svg+xml", include_str!("../../console/icon.svg")),
];

/// It is in the address of every file. So a browser can keep them, which spares the function a call for each, and
/// never mixes those of two releases.
static FINGERPRINT: LazyLock<String> = LazyLock::new(|| {
    let mut digest = Context::new(&SHA256);
    FILES.iter().for_each(|(_, _, text)| digest.update(text.as_bytes()));
    hex::encode(&digest.finish().as_ref()[..8])
});

pub fn router() -> Router<Arc<Connector>> {
    Router::new()
        .route("/console", get(page))
        // The page's addresses are relative, and would not resolve from here.
        .route("/console/", get(Redirect::temporary("../console")))
        .route("/console/{fingerprint}/{*name}", get(file))
        .route("/console/begin-sign-in", post(sign_in::begin))
        .route("/console/finish-sign-in", post(sign_in::finish))
        .route("/console/sign-out", post(sign_in::end))
}

async fn page(State(connector): Shared) -> Response {
    let by_company = sign_in::client(&connector.config).is_ok().to_string();
    let page = PAGE.replace("FINGERPRINT", &FINGERPRINT).replace("BY_COMPANY", &by_company);
    // The page sends large files to the bucket, and gets them from there.
    let bucket = files::bucket_origin(&connector);
    let policy = Vec::from_iter([POLICY].into_iter().chain(bucket.as_deref())).join(" ");
    ([(CONTENT_SECURITY_POLICY, policy)], serve("text/html; charset=utf-8", "no-cache", page)).into_response()
}

async fn file(InPath((fingerprint, name)): InPath<(String, String)>) -> Result<Response, Problem> {
    let found = FILES.into_iter().find(|(known, ..)| *known == name && fingerprint == *FINGERPRINT);
    let missing = || Problem::not_found("not_found", "this release's console has no such file");
    let (_, content_type, text) = found.ok_or_else(missing)?;
    Ok(serve(content_type, "max-age=31536000, immutable", text))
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
