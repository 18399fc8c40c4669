//! The peer's three messages. Each has a router of its own, since on AWS each has a function of its own.

mod call;

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post, put};
use axum::{Json, Router};
use equitri_engine::{Connector, receive};

use crate::{Problem, Shared};
use call::PeerCall;

/// The link's settings say what follows its name, so the method alone tells the three messages apart.
const ROUTE: &str = "/equitri/{*rest}";

pub fn indication(connector: Arc<Connector>) -> Router {
    Router::new().route(ROUTE, post(on_indication)).with_state(connector)
}

pub fn fetch(connector: Arc<Connector>) -> Router {
    Router::new().route(ROUTE, get(on_fetch)).with_state(connector)
}

pub fn sync(connector: Arc<Connector>) -> Router {
    Router::new().route(ROUTE, put(on_sync)).with_state(connector)
}

async fn on_indication(State(connector): Shared, request: Request) -> Result<StatusCode, Problem> {
    let PeerCall { link, path, trace, body } = PeerCall::accept(&connector, request).await?;
    receive::indication(&connector, link, &link.read_indication(&path, &body)?, &trace).await?;
    Ok(StatusCode::ACCEPTED)
}

async fn on_fetch(State(connector): Shared, request: Request) -> Result<Response, Problem> {
    let PeerCall { link, path, trace, .. } = PeerCall::accept(&connector, request).await?;
    let task = receive::fetch(&connector, link, &link.read_fetch(&path)?, &trace).await?;
    Ok(Json(task.ok_or_else(Problem::unknown_task)?).into_response())
}

async fn on_sync(State(connector): Shared, request: Request) -> Result<StatusCode, Problem> {
    let PeerCall { link, path, trace, body } = PeerCall::accept(&connector, request).await?;
    let stored = receive::sync(&connector, link, &link.read_sync(&path, &body)?, &trace).await?;
    stored.map(|()| StatusCode::NO_CONTENT).ok_or_else(Problem::unknown_task)
}
