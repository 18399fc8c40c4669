//! What the API's description says beside its routes: the title, the key, and the error that any route can give.

use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};
use utoipa::openapi::{ContentBuilder, Ref, ResponseBuilder};
use utoipa::{OpenApi, ToSchema};

#[derive(OpenApi)]
#[openapi(
    info(
        title = "equitri",
        description = "Read and write the tasks that the connector keeps in step with its peers. \
                       Every object may gain fields, and every list of values may grow.",
    ),
    components(schemas(Problem, crate::problem::FaultyRow)),
    security(("key" = [])),
)]
struct Api;

/// An error, as RFC 9457 describes.
#[derive(ToSchema)]
#[expect(dead_code, reason = "it only describes what `crate::Problem` sends")]
struct Problem {
    r#type: String,
    title: String,
    status: u16,
    /// Names the cause for programs, and never changes.
    code: String,
    /// Says it for people.
    detail: String,
    /// For a file: the first 1,000 rows that are at fault.
    rows: Option<Vec<crate::problem::FaultyRow>>,
}

pub fn complete(routes: utoipa::openapi::OpenApi) -> utoipa::openapi::OpenApi {
    let mut api = Api::openapi().merge_from(routes);
    let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    api.components.get_or_insert_default().add_security_scheme("key", bearer);
    let problem = ContentBuilder::new().schema(Some(Ref::from_schema_name("Problem"))).build();
    let failure = ResponseBuilder::new().description("An error").content("application/problem+json", problem).build();
    for (path, item) in &mut api.paths.paths {
        let resource = path.split('/').nth(2).map(|resource| vec![resource.to_owned()]);
        for operation in
            [&mut item.get, &mut item.put, &mut item.patch, &mut item.post, &mut item.delete].into_iter().flatten()
        {
            operation.responses.responses.insert("default".to_owned(), failure.clone().into());
            operation.tags.clone_from(&resource);
        }
    }
    api
}
