//! In place of API Gateway.

use std::net::SocketAddr;
use std::sync::Arc;

use axum::extract::{ConnectInfo, Request};
use axum::middleware::{self, Next};
use axum::response::Response;
use axum::routing::get;
use equitri_engine::Connector;
use equitri_http::{Origin, Problem, read_body};
use tokio::net::TcpListener;

const MAX_REQUEST_BYTES: usize = 10 * 1024 * 1024;

pub async fn serve(listener: TcpListener, connector: Arc<Connector>) {
    let router = equitri_http::api::router(connector.clone())
        .merge(equitri_http::peer::indication(connector.clone()))
        .merge(equitri_http::peer::fetch(connector.clone()))
        .merge(equitri_http::peer::sync(connector))
        .route("/healthz", get("ok\n"));
    let router = equitri_http::complete(router).layer(middleware::from_fn(receive));
    // It never ends: an error in accepting a connection is waited out.
    axum::serve(listener, router.into_make_service_with_connect_info::<SocketAddr>()).await.ok();
}

/// Like the gateway, it takes the whole request first, so a caller who is refused sees the answer and not a reset.
/// A function also runs to its end when its caller has gone.
async fn receive(
    ConnectInfo(caller): ConnectInfo<SocketAddr>,
    request: Request,
    next: Next,
) -> Result<Response, Problem> {
    let (mut head, body) = request.into_parts();
    head.extensions.insert(Origin { address: Some(caller.ip().to_canonical()), base_path: String::new() });
    let request = Request::from_parts(head, read_body(body, MAX_REQUEST_BYTES).await?.into());
    let failed = |_| Problem::new(axum::http::StatusCode::INTERNAL_SERVER_ERROR, "internal", "the function failed");
    tokio::spawn(next.run(request)).await.map_err(failed)
}
