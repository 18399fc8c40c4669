//! Requests from API Gateway.

use axum::Router;
use axum::http::StatusCode;
use equitri_http::{BodyMayBeAltered, Origin, Problem};
use lambda_http::aws_lambda_events::apigw::ApiGatewayV2httpRequest;
use lambda_http::request::LambdaRequest;
use lambda_http::{Adapter, Request};
use lambda_runtime::{Error, LambdaEvent, service_fn};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;
use tower::ServiceExt;

/// Escapes that are there stay as they are, so it does not matter whether the gateway has decoded the path.
const IN_PATH: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'%').remove(b'-').remove(b'.').remove(b'_').remove(b'~').remove(b':');
const IN_QUERY: &AsciiSet = &IN_PATH.remove(b'&').remove(b'=').remove(b'+');
/// For the path and the query together: more than any route needs, and less than a URI can hold once it is escaped.
const MAX_TARGET_BYTES: usize = 8 * 1024;

pub async fn serve(router: Router) -> Result<(), Error> {
    let router = equitri_http::complete(router);
    lambda_runtime::run(service_fn(|event| answer(router.clone(), event))).await
}

/// The function's answer to one event of an HTTP API. The router has been through [`equitri_http::complete`].
pub async fn answer(router: Router, event: LambdaEvent<ApiGatewayV2httpRequest>) -> Result<impl Serialize, Error> {
    let LambdaEvent { mut payload, context } = event;
    let target_bytes: usize = payload.raw_path.iter().chain(&payload.raw_query_string).map(String::len).sum();
    let router = if target_bytes <= MAX_TARGET_BYTES {
        router
    } else {
        (payload.raw_path, payload.raw_query_string) = (None, None);
        Router::new().fallback(too_long)
    };
    let origin = normalise(&mut payload);
    let has_replacement = payload.body.as_ref().is_some_and(|body| body.contains(char::REPLACEMENT_CHARACTER));
    let service = ServiceExt::<Request>::map_request(router, move |mut request: Request| {
        request.extensions_mut().insert(origin.clone());
        if has_replacement {
            request.extensions_mut().insert(BodyMayBeAltered);
        }
        request
    });
    Ok(Adapter::from(service).oneshot(LambdaEvent::new(LambdaRequest::ApiGatewayV2(payload), context)).await?)
}

async fn too_long() -> Problem {
    let detail = format!("the path and the query have more than {MAX_TARGET_BYTES} bytes");
    Problem::new(StatusCode::URI_TOO_LONG, "uri_too_long", detail)
}

/// lambda_http builds a URL from the event. It adds the stage, resolves dot segments, ends the path at
/// a decoded `#`, and panics on what it cannot parse. So it is given only what it leaves alone.
fn normalise(event: &mut ApiGatewayV2httpRequest) -> Origin {
    let (path, query) = (event.raw_path.take().unwrap_or_default(), event.raw_query_string.take().unwrap_or_default());
    let stage = event.request_context.stage.take().map(|stage| format!("/{stage}"));
    let base_path = stage.filter(|stage| path.starts_with(&format!("{stage}/"))).unwrap_or_default();
    let segments = path[base_path.len()..].split('/').skip(1).map(|segment| {
        match segment.to_ascii_lowercase().replace("%2e", ".").as_str() {
            // An id that no route accepts, in place of one that would lead to another task.
            "." | ".." => "/%252E".to_owned(),
            _ => format!("/{}", utf8_percent_encode(segment, IN_PATH)),
        }
    });
    event.raw_path = Some(segments.collect());
    event.raw_query_string = Some(utf8_percent_encode(&query, IN_QUERY).to_string());
    event.headers.remove("host");
    let host = event.request_context.domain_name.take();
    let address = event.request_context.http.source_ip.as_deref().and_then(|address| address.parse().ok());
    Origin { address, base_path, host, tls: false }
}
