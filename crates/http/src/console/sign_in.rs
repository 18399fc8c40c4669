//! The calls with which the console signs in at the company's issuer, and out. They are the console's own, and no API.

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::http::header::CACHE_CONTROL;
use axum::http::{HeaderMap, StatusCode};
use axum::response::IntoResponse;
use equitri_config::{Config, ConsoleClient, IdentityProvider, MAX_MESSAGE_BYTES};
use equitri_engine::sessions;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::api::arguments;
use crate::body::read_strangers_body;
use crate::{Problem, Shared};

pub async fn begin(State(connector): Shared, body: Body) -> Result<Json<Value>, Problem> {
    let url = connector.auth.begin_sign_in(client(&connector.config)?, &strangers_arguments(body).await?).await;
    let url = url.map_err(|cause| {
        tracing::error!(cause, "a sign-in cannot begin");
        Problem::new(StatusCode::SERVICE_UNAVAILABLE, "auth_unavailable", "the company's sign-in cannot be reached")
    })?;
    Ok(Json(json!({"url": url})))
}

pub async fn finish(State(connector): Shared, body: Body) -> Result<impl IntoResponse, Problem> {
    let client = client(&connector.config)?;
    let refused = |error| Problem::caller_refused(&connector, error, "");
    let person = connector.auth.finish_sign_in(client, &strangers_arguments(body).await?).await.map_err(refused)?;
    let token = sessions::begin(&connector, client, person).await.map_err(refused)?;
    Ok(([(CACHE_CONTROL, "no-store")], Json(json!({"token": token}))))
}

pub async fn end(State(connector): Shared, headers: HeaderMap) -> Result<Json<Value>, Problem> {
    client(&connector.config)?;
    sessions::end(&connector, &headers).await?;
    Ok(Json(json!({})))
}

pub fn client(config: &Config) -> Result<(&IdentityProvider, &ConsoleClient), Problem> {
    let found = config.identity_provider.as_ref().and_then(|provider| Some((provider, provider.console.as_ref()?)));
    found.ok_or_else(|| Problem::not_found("not_found", "the configuration has no api.jwt.console"))
}

async fn strangers_arguments<T: DeserializeOwned>(body: Body) -> Result<T, Problem> {
    arguments(read_strangers_body(body, MAX_MESSAGE_BYTES).await?.into()).await
}
