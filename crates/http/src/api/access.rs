//! API keys. A handler names the access that it needs by its first argument.

use std::sync::Arc;

use axum::Json;
use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use equitri_config::Access;
use equitri_engine::Connector;
use equitri_wire::Caller;
use serde::Serialize;
use utoipa::ToSchema;

use crate::Problem;

macro_rules! needs {
    ($name:ident, $access:expr) => {
        pub struct $name(pub Caller);

        impl FromRequestParts<Arc<Connector>> for $name {
            type Rejection = Problem;

            async fn from_request_parts(request: &mut Parts, connector: &Arc<Connector>) -> Result<Self, Problem> {
                let caller = connector.auth.backend(&connector.config, &request.headers).await;
                let allowed = caller.and_then(|caller| caller.require($access).map(|()| caller));
                allowed.map(Self).map_err(|error| Problem::caller_refused(connector, error, ""))
            }
        }
    };
}

needs!(Reader, Access::Read);
needs!(Writer, Access::Write);
needs!(Operator, Access::Operate);

#[derive(Serialize, ToSchema)]
pub struct ApiKey {
    name: String,
    /// `read`, `write` or `operate`. Each includes those before it.
    access: &'static str,
}

/// Show the name and access of the caller's own key
#[utoipa::path(get, path = "/v1/key", operation_id = "getKey", responses((status = 200, description = "The key", body = ApiKey)))]
pub async fn key(Reader(caller): Reader) -> Json<ApiKey> {
    Json(ApiKey { name: caller.name.to_string(), access: caller.access.as_str() })
}
