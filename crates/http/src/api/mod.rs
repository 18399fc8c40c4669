//! The backend's API. A route is declared once, on its handler, and that is also its entry in the OpenAPI file.

mod access;
mod alerts;
mod attachments;
mod backends;
mod deliveries;
mod events;
mod health;
mod jobs;
mod links;
mod list;
mod losses;
mod openapi;
mod operations;
mod outlook;
mod request;
mod sources;
mod targets;
mod tasks;
mod write;

use std::sync::Arc;

use axum::routing::get;
use axum::{Json, Router};
use equitri_engine::Connector;
use utoipa::openapi::OpenApi;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

pub use access::{Filtered, Reader};
pub(crate) use request::{InPath, arguments};

use crate::console;

/// With the console, which is served by the same function.
pub fn router(connector: Arc<Connector>) -> Router {
    let api = Router::from(routes()).route("/v1/openapi.json", get(async || Json(description())));
    api.merge(console::router()).with_state(connector)
}

pub fn description() -> OpenApi {
    openapi::complete(routes().into_openapi())
}

fn routes() -> OpenApiRouter<Arc<Connector>> {
    OpenApiRouter::default()
        .routes(routes!(tasks::list::list))
        .routes(routes!(tasks::read::task, write::put, write::patch, tasks::erase::erase))
        .routes(routes!(tasks::status::one))
        .routes(routes!(write::comment))
        .routes(routes!(tasks::history::history))
        .routes(routes!(tasks::read::version))
        .routes(routes!(tasks::read::remote))
        .routes(routes!(operations::of_task))
        .routes(routes!(attachments::read::list))
        .routes(routes!(attachments::read::download, attachments::write::attach))
        .routes(routes!(attachments::write::upload))
        .routes(routes!(attachments::read::retry))
        .routes(routes!(tasks::commands::refresh))
        .routes(routes!(tasks::commands::resend))
        .routes(routes!(tasks::commands::release))
        .routes(routes!(tasks::commands::dismiss))
        .routes(routes!(losses::list))
        .routes(routes!(losses::groups))
        .routes(routes!(losses::mend::mend))
        .routes(routes!(operations::poll))
        .routes(routes!(operations::cancel))
        .routes(routes!(links::list))
        .routes(routes!(links::pause))
        .routes(routes!(links::resume))
        .routes(routes!(deliveries::list))
        .routes(routes!(deliveries::one))
        .routes(routes!(deliveries::retry))
        .routes(routes!(deliveries::resolve))
        .routes(routes!(deliveries::send_again))
        .routes(routes!(deliveries::withdraw))
        .routes(routes!(backends::list))
        .routes(routes!(backends::pause))
        .routes(routes!(backends::resume))
        .routes(routes!(backends::trial))
        .routes(routes!(backends::new_tasks::take))
        .routes(routes!(backends::records::differing))
        .routes(routes!(backends::records::of_task))
        .routes(routes!(backends::records::resolve))
        .routes(routes!(targets::list))
        .routes(routes!(targets::pause))
        .routes(routes!(targets::resume))
        .routes(routes!(targets::retry))
        .routes(routes!(targets::resolve))
        .routes(routes!(jobs::adopt))
        .routes(routes!(jobs::backfill))
        .routes(routes!(jobs::list))
        .routes(routes!(jobs::one))
        .routes(routes!(jobs::cancel))
        .routes(routes!(jobs::run))
        .routes(routes!(jobs::failures))
        .routes(routes!(sources::list))
        .routes(routes!(sources::webhook::receive))
        .routes(routes!(sources::messages::list))
        .routes(routes!(sources::messages::one))
        .routes(routes!(sources::messages::retry))
        .routes(routes!(sources::messages::ignore))
        .routes(routes!(sources::retry))
        .routes(routes!(health::show))
        .routes(routes!(health::settle))
        .routes(routes!(alerts::test))
        .routes(routes!(events::feed))
        .routes(routes!(access::key))
}
