//! Who may do what. A handler names the access that it needs by its first argument.
//!
//! A caller that is limited to some links passes only where the route's `{link}` is one of them, or where the handler
//! asks for [`Filtered`]. So a new route that gives links no thought refuses such a caller.

use std::sync::Arc;

use axum::Json;
use axum::extract::{FromRequestParts, RawPathParams, State};
use axum::http::request::Parts;
use equitri_config::{Access, Reach};
use equitri_engine::{Connector, sessions};
use equitri_wire::{AuthError, Caller};
use serde::Serialize;
use utoipa::ToSchema;

use crate::{Problem, Shared};

/// The handler itself leaves out what is beyond the caller's `reach`, and answers as if that did not exist.
pub struct Filtered<T>(pub T);

macro_rules! needs {
    ($name:ident, $access:expr) => {
        pub struct $name(pub Caller);

        impl FromRequestParts<Arc<Connector>> for Filtered<$name> {
            type Rejection = Problem;

            async fn from_request_parts(request: &mut Parts, connector: &Arc<Connector>) -> Result<Self, Problem> {
                identify(request, connector, $access).await.map($name).map(Self)
            }
        }

        impl FromRequestParts<Arc<Connector>> for $name {
            type Rejection = Problem;

            async fn from_request_parts(request: &mut Parts, connector: &Arc<Connector>) -> Result<Self, Problem> {
                let caller = identify(request, connector, $access).await?;
                check_reach(&caller, request, connector).await.map(|()| Self(caller))
            }
        }
    };
}

needs!(Reader, Access::Read);
needs!(Writer, Access::Write);
needs!(Operator, Access::Operate);

async fn identify(request: &Parts, connector: &Connector, needed: Access) -> Result<Caller, Problem> {
    let caller = sessions::identify(connector, &request.headers, needed).await;
    caller.map_err(|error| Problem::caller_refused(connector, error, ""))
}

async fn check_reach(caller: &Caller, request: &mut Parts, connector: &Connector) -> Result<(), Problem> {
    if caller.reach == Reach::Everything {
        return Ok(());
    }
    let parameters = RawPathParams::from_request_parts(request, &()).await.ok();
    match parameters.iter().flatten().find(|(name, _)| *name == "link") {
        Some((_, link)) if caller.reach.includes(link) => Ok(()),
        Some(_) => Err(Problem::unknown_link()),
        None => {
            let refusal =
                AuthError::Forbidden(format!("this concerns every link, and {} is limited to some", caller.name));
            Err(Problem::caller_refused(connector, refusal, ""))
        }
    }
}

#[derive(Serialize, ToSchema)]
pub struct ApiKey {
    /// A key's name; or `user:` and the name in a company's token.
    name: String,
    /// `read`, `write` or `operate`. Each includes those before it.
    access: &'static str,
    /// The links that it sees, if it does not see all.
    #[serde(skip_serializing_if = "Option::is_none")]
    links: Option<Vec<String>>,
}

/// Show the name and access of the caller's own key
#[utoipa::path(get, path = "/v1/key", operation_id = "getKey", responses((status = 200, description = "The key", body = ApiKey)))]
pub async fn key(Filtered(Reader(caller)): Filtered<Reader>, State(connector): Shared) -> Json<ApiKey> {
    let in_use = connector.config.link_names.in_use.keys().filter(|link| caller.reach.includes(link));
    let links = (caller.reach != Reach::Everything).then(|| in_use.cloned().collect());
    Json(ApiKey { name: caller.name, access: caller.access.as_str(), links })
}
