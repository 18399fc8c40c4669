//! The peer's INDICATION: a task can be fetched.

use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::routing::post;
use equitri_connector::Connector;
use equitri_connector::tasks::OpenTask;
use equitri_connector::web::{PEER_ROUTE, PeerCall, Problem};

pub fn router(connector: Arc<Connector>) -> Router {
    Router::new().route(PEER_ROUTE, post(indication)).with_state(connector)
}

/// Answers once it is stored. The FETCH is the merge function's work.
async fn indication(State(connector): State<Arc<Connector>>, request: Request) -> Result<StatusCode, Problem> {
    let PeerCall { link, path, trace, body } = PeerCall::accept(&connector, request).await?;
    let message = link.read_indication(&path, &body)?;
    let mut task = OpenTask::load(&connector, link, &message.key).await?;
    task.update(|decider| decider.indication(message.count, &trace)).await?;
    Ok(StatusCode::ACCEPTED)
}
