//! The backend's API.

mod access;
mod console;
mod etag;
mod ledger;
mod links;
mod list;
mod openapi;
mod operations;
mod request;
mod tasks;
mod write;

use std::sync::Arc;

use axum::Router;
use axum::routing::{get, post};
use equitri_connector::Connector;

pub use openapi::description;

type Shared = axum::extract::State<Arc<Connector>>;

pub fn router(connector: Arc<Connector>) -> Router {
    let task = Router::new()
        .route("/", get(tasks::read::task).put(write::put).patch(write::patch))
        .route("/status", get(tasks::status::one))
        .route("/history", get(tasks::history::history))
        .route("/versions/{version}", get(tasks::read::version))
        .route("/remote", get(tasks::read::remote))
        .route("/operations", get(operations::of_task))
        .route("/refresh", post(tasks::commands::refresh))
        .route("/resend", post(tasks::commands::resend))
        .route("/release", post(tasks::commands::release))
        .route("/dismiss", post(tasks::commands::dismiss));
    Router::new()
        .route("/v1/tasks", get(tasks::status::list))
        .nest("/v1/tasks/{link}/{orgId}/{taskId}", task)
        .route("/v1/operations/{id}", get(operations::poll))
        .route("/v1/operations/{id}/cancel", post(operations::cancel))
        .route("/v1/links", get(links::list))
        .route("/v1/links/{name}/pause", post(links::pause))
        .route("/v1/links/{name}/resume", post(links::resume))
        .route("/v1/deliveries", get(ledger::deliveries::list))
        .route("/v1/deliveries/{id}", get(ledger::deliveries::one))
        .route("/v1/deliveries/{id}/retry", post(ledger::deliveries::retry))
        .route("/v1/deliveries/{id}/resolve", post(ledger::deliveries::resolve))
        .route("/v1/targets", get(ledger::targets::list))
        .route("/v1/targets/{name}/pause", post(ledger::targets::pause))
        .route("/v1/targets/{name}/resume", post(ledger::targets::resume))
        .route("/v1/targets/{name}/retry", post(ledger::targets::retry))
        .route("/v1/events", get(ledger::events::feed))
        .route("/v1/key", get(access::key))
        .route("/v1/openapi.json", get(openapi::serve))
        .with_state(connector)
        .merge(console::router())
}
