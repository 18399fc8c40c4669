//! The peer's three messages. Each has a router of its own, since on AWS each has a function of its own.

mod call;

use std::sync::Arc;

use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::http::header::{CONTENT_LENGTH, CONTENT_TYPE};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{get, post, put};
use axum::{Json, Router};
use equitri_config::{Link, Message};
use equitri_engine::files::{FetchReply, download_for_peer};
use equitri_engine::sync::receive;
use equitri_engine::{Connector, OpenTask};

use crate::{Problem, Shared, file};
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
    let call = PeerCall::accept(&connector, request).await?;
    let message = call.read(&connector, Message::Indication, Link::read_indication).await?;
    receive::indication(&connector, call.link, &message, &call.trace).await?;
    Ok(StatusCode::ACCEPTED)
}

async fn on_fetch(State(connector): Shared, request: Request) -> Result<Response, Problem> {
    let our_url = call::address_of(&request);
    let call = PeerCall::accept(&connector, request).await?;
    let link = call.link;
    // In the mode `url`, the peer downloads our files with the token of a FETCH.
    if let Some((key, wanted)) = link.read_file_path(&call.path) {
        return file::answer(download_for_peer(&OpenTask::load(&connector, link, &key).await?, &wanted).await?);
    }
    let key = call.read(&connector, Message::Fetch, |link, path, _| link.read_fetch(path)).await?;
    let reply = receive::fetch(&connector, link, &key, &call.trace, &our_url).await?;
    match reply.ok_or_else(Problem::unknown_task)? {
        FetchReply::Json(task) => Ok(Json(task).into_response()),
        FetchReply::Stream { size, json } => {
            let headers = [(CONTENT_TYPE, "application/json".to_owned()), (CONTENT_LENGTH, size.to_string())];
            Ok((headers, Body::from_stream(json)).into_response())
        }
        FetchReply::Redirect(url) => Ok(Redirect::temporary(url.as_str()).into_response()),
        FetchReply::Unservable(cause) => {
            tracing::error!(cause, "a FETCH cannot be answered");
            Err(Problem::new(StatusCode::INTERNAL_SERVER_ERROR, "cannot_be_served", cause))
        }
    }
}

async fn on_sync(State(connector): Shared, request: Request) -> Result<StatusCode, Problem> {
    let call = PeerCall::accept(&connector, request).await?;
    let message = call.read(&connector, Message::Sync, Link::read_sync).await?;
    let stored = receive::sync(&connector, call.link, &message, &call.trace).await?;
    stored.map(|()| StatusCode::NO_CONTENT).ok_or_else(Problem::unknown_task)
}
