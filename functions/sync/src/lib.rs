//! The peer's SYNC: it has processed a version of ours, or refuses it.

use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::routing::put;
use equitri_connector::Connector;
use equitri_connector::tasks::OpenTask;
use equitri_connector::web::{PEER_ROUTE, PeerCall, Problem};

pub fn router(connector: Arc<Connector>) -> Router {
    Router::new().route(PEER_ROUTE, put(sync)).with_state(connector)
}

/// Answers once it is stored. The read-back is the merge function's work.
async fn sync(State(connector): State<Arc<Connector>>, request: Request) -> Result<StatusCode, Problem> {
    let PeerCall { link, path, trace, body } = PeerCall::accept(&connector, request).await?;
    let message = link.read_sync(&path, &body)?;
    let mut task = OpenTask::load(&connector, link, &message.key).await?;
    if !task.is_stored() {
        return Err(Problem::unknown_task());
    }
    task.update(|decider| decider.sync(message.count, message.refusal.clone(), &trace)).await?;
    Ok(StatusCode::NO_CONTENT)
}
