//! The peer's FETCH: our offer, or else the base.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};
use equitri_connector::Connector;
use equitri_connector::tasks::OpenTask;
use equitri_connector::web::{PEER_ROUTE, PeerCall, Problem};
use equitri_protocol::Served;

pub fn router(connector: Arc<Connector>) -> Router {
    Router::new().route(PEER_ROUTE, get(fetch)).with_state(connector)
}

async fn fetch(State(connector): State<Arc<Connector>>, request: Request) -> Result<Response, Problem> {
    let PeerCall { link, path, trace, .. } = PeerCall::accept(&connector, request).await?;
    let key = link.read_fetch(&path)?;
    let mut task = OpenTask::load(&connector, link, &key).await?;
    let served = match task.update(|decider| decider.serve(&trace)).await? {
        Some(Served::Offer(count)) => task.record().offer.as_ref().zip(Some(count)),
        Some(Served::Base(count)) => task.record().base.as_ref().zip(Some(count)),
        None => None,
    };
    let (reference, count) = served.ok_or_else(Problem::unknown_task)?;
    let document = connector.store.document(&key, reference).await?;
    Ok(Json(link.task_body(&key, &document, count, connector.clock.now())).into_response())
}
