//! Listing deliveries, and what an operator does to one.

mod view;

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::http::StatusCode;
use equitri_protocol::Id;
use equitri_protocol::delivery::{self, DeliveryId, InterventionError, MAX_REFERENCE_BYTES, Resolution};
use equitri_store::deliveries::{DeliveryFilter, DeliveryRecord, Kind};
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};
use view::Delivery;

use crate::api::access::{Operator, Reader};
use crate::api::list::{Direction, Limit, List, invalid_cursor};
use crate::api::request::{InPath, InQuery, arguments};
use crate::{Problem, Shared};

/// With these two, the largest page fits in the 6 MB of a function's answer.
const MAX_LISTED: usize = 200;
const CALLS_IN_A_LIST: usize = 20;
const ALL_CALLS: usize = usize::MAX;

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
#[into_params(parameter_in = Query)]
pub struct Filter {
    /// `action`, `notice`, `callback` or `bus`.
    #[param(value_type = Option<String>)]
    kind: Option<Kind>,
    /// As a delivery's `state`.
    #[param(value_type = Option<String>)]
    state: Option<delivery::State>,
    /// A target's name, `callbacks` or `bus`.
    #[param(value_type = Option<String>)]
    target: Option<Id>,
    /// The list is then by task and target, and by time within each.
    #[param(value_type = Option<String>)]
    task_id: Option<Id>,
    /// 100 by default, and never more than 200.
    #[serde(default)]
    #[param(value_type = Option<u32>, minimum = 1)]
    limit: Limit,
    /// The `next` of the page before.
    cursor: Option<String>,
    /// Which come first.
    #[serde(default)]
    #[param(inline)]
    order: Direction,
}

/// What a person found in the target.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Finding {
    /// `completed`; `pending` (it did not happen, so send it); or `skipped` (never send it).
    #[schema(value_type = String)]
    state: delivery::State,
    /// With `completed`: the target's name for the result.
    reference: Option<String>,
}

/// List deliveries
#[utoipa::path(
    get, path = "/v1/deliveries", operation_id = "listDeliveries", params(Filter),
    responses((status = 200, description = "By the time of their events, each with its latest 20 calls", body = List<Delivery>)),
)]
pub async fn list(
    _: Reader,
    State(connector): Shared,
    InQuery(query): InQuery<Filter>,
) -> Result<Json<List<Delivery>>, Problem> {
    let filter = DeliveryFilter {
        kind: query.kind,
        state: query.state,
        target: query.target,
        task_id: query.task_id,
        order: query.order.into(),
    };
    let cursor = query.cursor.filter(|text| !text.is_empty()).map(|text| filter.cursor(&text));
    let cursor = cursor.transpose().map_err(|_| invalid_cursor())?;
    let (records, next) = connector.deliveries().list(&filter, cursor, query.limit.get().min(MAX_LISTED)).await?;
    Ok(Json(List::new(records.into_iter().map(|record| Delivery::new(record, CALLS_IN_A_LIST)), next)))
}

/// Read a delivery, with every attempt
///
/// Its first call and its latest 199 are kept.
#[utoipa::path(
    get, path = "/v1/deliveries/{id}", operation_id = "getDelivery", params(("id" = String, Path)),
    responses((status = 200, description = "The delivery", body = Delivery)),
)]
pub async fn one(_: Reader, State(connector): Shared, InPath(id): InPath<String>) -> Result<Json<Delivery>, Problem> {
    let stored = connector.deliveries().delivery(&parse(&id)?).await?.ok_or_else(unknown)?;
    Ok(Json(Delivery::new(stored.value, ALL_CALLS)))
}

/// Start a delivery afresh
///
/// An unknown outcome is still settled before anything is sent. 409 if it has finished, is in progress, or has to
/// be resolved. Needs `operate`.
#[utoipa::path(
    post, path = "/v1/deliveries/{id}/retry", operation_id = "retryDelivery", params(("id" = String, Path)),
    responses((status = 200, description = "The delivery", body = Delivery)),
)]
pub async fn retry(
    Operator(caller): Operator,
    State(connector): Shared,
    InPath(id): InPath<String>,
) -> Result<Json<Delivery>, Problem> {
    answer(connector.deliveries().retry(&parse(&id)?, caller.name.as_str()).await?)
}

/// Record what became of a delivery
///
/// 409 if it has finished or is in progress, except to supply a reference that a completed one lacks. Needs `operate`.
#[utoipa::path(
    post, path = "/v1/deliveries/{id}/resolve", operation_id = "resolveDelivery", params(("id" = String, Path)),
    request_body = Finding,
    responses((status = 200, description = "The delivery", body = Delivery)),
)]
pub async fn resolve(
    Operator(caller): Operator,
    State(connector): Shared,
    InPath(id): InPath<String>,
    body: Body,
) -> Result<Json<Delivery>, Problem> {
    let (id, resolution) = (parse(&id)?, arguments::<Finding>(body).await?.resolution()?);
    let resolve =
        |record: &mut DeliveryRecord, now| record.delivery.resolve(resolution.clone(), caller.name.as_str(), now);
    answer(connector.deliveries().change(&id, resolve).await?)
}

impl Finding {
    fn resolution(self) -> Result<Resolution, Problem> {
        let invalid = |detail: &str| Err(Problem::bad_request("invalid_body", detail));
        match (self.state, self.reference.as_deref().map(str::trim).filter(|text| !text.is_empty())) {
            (_, Some(text)) if text.len() > MAX_REFERENCE_BYTES => {
                invalid(&format!("the reference is longer than {MAX_REFERENCE_BYTES} bytes"))
            }
            (delivery::State::Completed, text) => Ok(Resolution::Completed { reference: text.map(str::to_owned) }),
            (_, Some(_)) => invalid("only the state completed takes a reference"),
            (delivery::State::Pending, None) => Ok(Resolution::Pending),
            (delivery::State::Skipped, None) => Ok(Resolution::Skipped),
            _ => invalid("the state must be completed, pending or skipped"),
        }
    }
}

fn answer(changed: Option<(DeliveryRecord, Result<(), InterventionError>)>) -> Result<Json<Delivery>, Problem> {
    let (record, result) = changed.ok_or_else(unknown)?;
    result.map_err(|refusal| {
        let code = match refusal {
            InterventionError::Finished => "delivery_finished",
            InterventionError::InProgress => "delivery_in_progress",
            InterventionError::Unsettled => "outcome_unknown",
        };
        Problem::new(StatusCode::CONFLICT, code, format!("the delivery stays as it is, since {refusal}"))
    })?;
    Ok(Json(Delivery::new(record, ALL_CALLS)))
}

fn parse(id: &str) -> Result<DeliveryId, Problem> {
    DeliveryId::parse(id).ok_or_else(unknown)
}

fn unknown() -> Problem {
    Problem::not_found("unknown_delivery", "there is no such delivery, or its record has expired")
}
