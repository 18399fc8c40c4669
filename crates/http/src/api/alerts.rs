//! The channels through which the desk is told.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use equitri_engine::desk::alerts;
use equitri_engine::{Connector, StoreError};
use serde::Serialize;
use utoipa::ToSchema;

use crate::api::access::Operator;
use crate::api::request::InPath;
use crate::{Problem, Shared};

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Alert {
    name: String,
    /// `slack`, `teams` or `mail`.
    format: &'static str,
    /// `ok`; or `failing`, if its latest message did not get through. That is tried again until it does.
    health: &'static str,
    #[schema(format = DateTime)]
    last_sent_at: Option<String>,
    #[schema(format = DateTime)]
    failing_since: Option<String>,
    failure: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct AlertTest {
    effect: &'static str,
}

/// Send a test message through a channel of alerts
///
/// 502 if it does not get through. Needs `operate`.
#[utoipa::path(
    post, path = "/v1/alerts/{name}/test", operation_id = "testAlert", params(("name" = String, Path)),
    responses((status = 200, description = "It was taken", body = AlertTest)),
)]
pub async fn test(
    _: Operator,
    State(connector): Shared,
    InPath(name): InPath<String>,
) -> Result<Json<AlertTest>, Problem> {
    let unknown = || Problem::not_found("unknown_alert", "the configuration has no alert of that name");
    let sent = alerts::send_test(&connector, connector.config.alerts.get(name.as_str()).ok_or_else(unknown)?).await?;
    sent.map_err(|cause| {
        Problem::new(StatusCode::BAD_GATEWAY, "alert_failed", format!("the message did not get through: {cause}"))
    })?;
    Ok(Json(AlertTest { effect: "The test message was taken. Look whether it has arrived." }))
}

impl Alert {
    pub async fn all(connector: &Connector) -> Result<Vec<Self>, StoreError> {
        let view = |(alert, told): (&equitri_config::alerts::Alert, equitri_protocol::alerts::Told)| Self {
            name: alert.name.to_string(),
            format: alert.format(),
            health: if told.failure.is_some() { "failing" } else { "ok" },
            last_sent_at: told.last_sent.map(|at| at.to_string()),
            failing_since: told.failure.as_ref().map(|(since, _)| since.to_string()),
            failure: told.failure.map(|(_, cause)| cause),
        };
        Ok(alerts::standing(connector).await?.into_iter().map(view).collect())
    }
}
