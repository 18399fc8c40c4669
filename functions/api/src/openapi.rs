//! The API's description, generated from its handlers and types.

use axum::Json;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};
use utoipa::openapi::{ContentBuilder, Ref, ResponseBuilder};
use utoipa::{Modify, OpenApi, ToSchema};

use crate::ledger::{deliveries, events, targets};
use crate::tasks::{commands, history, read, status};
use crate::{access, links, operations, write};

#[derive(OpenApi)]
#[openapi(
    info(
        title = "equitri",
        description = "Read and write the tasks that the connector keeps in step with its peers. \
                       Every object may gain fields, and every list of values may grow.",
    ),
    paths(
        status::list,
        read::task,
        write::put,
        write::patch,
        status::one,
        history::history,
        read::version,
        read::remote,
        operations::of_task,
        commands::refresh,
        commands::resend,
        commands::release,
        commands::dismiss,
        operations::poll,
        operations::cancel,
        links::list,
        links::pause,
        links::resume,
        deliveries::list,
        deliveries::one,
        deliveries::retry,
        deliveries::resolve,
        targets::list,
        targets::pause,
        targets::resume,
        targets::retry,
        events::feed,
        access::key,
    ),
    components(schemas(Problem)),
    security(("key" = [])),
    modifiers(&Everywhere),
)]
struct Api;

/// An error, as RFC 9457 describes.
#[derive(ToSchema)]
#[expect(dead_code, reason = "it only describes what `web::Problem` sends")]
struct Problem {
    r#type: String,
    title: String,
    status: u16,
    /// Names the cause for programs, and never changes.
    code: String,
    /// Says it for people.
    detail: String,
}

/// What holds for every route.
struct Everywhere;

pub fn description() -> utoipa::openapi::OpenApi {
    Api::openapi()
}

pub async fn serve() -> Json<utoipa::openapi::OpenApi> {
    Json(description())
}

impl Modify for Everywhere {
    fn modify(&self, api: &mut utoipa::openapi::OpenApi) {
        let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
        api.components.get_or_insert_default().add_security_scheme("key", bearer);
        let problem = ContentBuilder::new().schema(Some(Ref::from_schema_name("Problem"))).build();
        let failure =
            ResponseBuilder::new().description("An error").content("application/problem+json", problem).build();
        for (path, item) in &mut api.paths.paths {
            let resource = path.split('/').nth(2).map(|resource| vec![resource.to_owned()]);
            for operation in [&mut item.get, &mut item.put, &mut item.patch, &mut item.post].into_iter().flatten() {
                operation.responses.responses.insert("default".to_owned(), failure.clone().into());
                operation.tags.clone_from(&resource);
            }
        }
    }
}
