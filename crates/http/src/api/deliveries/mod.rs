//! Listing deliveries, and what an operator does to one.

mod view;

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::http::header::ETAG;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use equitri_engine::Connector;
use equitri_engine::deliver::{self, DeliveryCommand, DeliveryFilter, DeliveryRefusal, Standing};
use equitri_protocol::Id;
use equitri_protocol::delivery::{
    self, DeliveryId, DeliveryRecord, InterventionError, Kind, MAX_REFERENCE_BYTES, Resolution,
};
use equitri_wire::Caller;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use view::{Delivery, Detail};

use crate::api::access::{Filtered, Operator, Reader};
use crate::api::list::{Direction, Limit, List, paging};
use crate::api::request::{InPath, InQuery, arguments, preconditions};
use crate::{Problem, Shared};

/// With these two, the largest page fits in the 6 MB of a function's answer.
const MAX_LISTED: usize = 200;
const IN_A_LIST: Detail = Detail { calls: 20, body_bytes: 4096 };
const IN_FULL: Detail = Detail { calls: usize::MAX, body_bytes: usize::MAX };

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
    /// With the next, it tells apart the tasks that have one `taskId`.
    #[param(value_type = Option<String>)]
    link: Option<Id>,
    #[param(value_type = Option<String>)]
    org_id: Option<Id>,
    /// 100 by default, and never more than 200.
    #[serde(default)]
    #[param(value_type = Option<u64>, format = "uint64", minimum = 1)]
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
    /// With `completed`: the target's name for the result. It must not be blank.
    reference: Option<String>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct RetryOptions {
    /// Build the request from the task as it is now. 409 if an earlier attempt may have had its effect.
    #[serde(default)]
    latest: bool,
}

#[derive(IntoParams)]
#[into_params(parameter_in = Header)]
#[expect(dead_code, reason = "it only describes the header")]
struct IfMatch {
    /// The delivery's `etag`. 412 if it has moved on since.
    #[param(rename = "If-Match")]
    if_match: Option<String>,
}

/// List deliveries
#[utoipa::path(
    get, path = "/v1/deliveries", operation_id = "listDeliveries", params(Filter),
    responses((status = 200, description = "By the time of their events, each with its latest 20 calls", body = List<Delivery>)),
)]
pub async fn list(
    Filtered(Reader(caller)): Filtered<Reader>,
    State(connector): Shared,
    InQuery(query): InQuery<Filter>,
) -> Result<Json<List<Delivery>>, Problem> {
    let Filter { kind, state, target, task_id, link, org_id, limit, cursor, order } = query;
    let filter = DeliveryFilter { kind, state, target, task_id, link, org_id };
    let paging = paging(order, cursor, limit.at_most(MAX_LISTED));
    let page = deliver::list(&connector, &filter, &caller.reach, &paging).await?;
    let (standing, erased) =
        futures::try_join!(Standing::load(&connector), deliver::erased_among(&connector, &page.items))?;
    Ok(Json(List::of(page, |record| Delivery::new(record, IN_A_LIST, &connector.config, &standing, &erased))))
}

/// Read a delivery, with every attempt
///
/// Its first call and its latest 199 are kept.
#[utoipa::path(
    get, path = "/v1/deliveries/{id}", operation_id = "getDelivery", params(("id" = String, Path)),
    responses((status = 200, description = "The delivery", body = Delivery)),
)]
pub async fn one(
    Filtered(Reader(caller)): Filtered<Reader>,
    State(connector): Shared,
    InPath(id): InPath<String>,
) -> Result<Response, Problem> {
    in_full(&connector, find(&connector, &caller, &parse(&id)?).await?, None).await
}

/// Start a delivery afresh
///
/// An unknown outcome is still settled before anything is sent. 409 if it has finished, is in progress, or has to
/// be resolved. Needs `operate`.
#[utoipa::path(
    post, path = "/v1/deliveries/{id}/retry", operation_id = "retryDelivery", params(("id" = String, Path), IfMatch),
    request_body = Option<RetryOptions>,
    responses((status = 200, description = "The delivery", body = Delivery)),
)]
pub async fn retry(
    Filtered(Operator(caller)): Filtered<Operator>,
    State(connector): Shared,
    InPath(id): InPath<String>,
    headers: HeaderMap,
    body: Body,
) -> Result<Response, Problem> {
    let (id, RetryOptions { latest }) = (parse(&id)?, arguments(body).await?);
    let command = if latest { DeliveryCommand::RetryLatest } else { DeliveryCommand::Retry };
    carry_out(&connector, &id, &command, &headers, &caller).await
}

/// Record what became of a delivery
///
/// 409 if it has finished or is in progress, except to supply or correct the reference of a completed action;
/// and 409 if another task holds the reference. Needs `operate`.
#[utoipa::path(
    post, path = "/v1/deliveries/{id}/resolve", operation_id = "resolveDelivery", params(("id" = String, Path), IfMatch),
    request_body = Finding,
    responses((status = 200, description = "The delivery", body = Delivery)),
)]
pub async fn resolve(
    Filtered(Operator(caller)): Filtered<Operator>,
    State(connector): Shared,
    InPath(id): InPath<String>,
    headers: HeaderMap,
    body: Body,
) -> Result<Response, Problem> {
    let (id, resolution) = (parse(&id)?, arguments::<Finding>(body).await?.resolution()?);
    carry_out(&connector, &id, &DeliveryCommand::Resolve(resolution), &headers, &caller).await
}

/// Send a finished delivery again
///
/// It carries the task as it is now. That is safe for a notice, and for an action that was skipped and has surely not
/// had its effect; else 409. Needs `operate`.
#[utoipa::path(
    post, path = "/v1/deliveries/{id}/send-again", operation_id = "sendDeliveryAgain", params(("id" = String, Path), IfMatch),
    responses((status = 200, description = "The delivery", body = Delivery)),
)]
pub async fn send_again(
    Filtered(Operator(caller)): Filtered<Operator>,
    State(connector): Shared,
    InPath(id): InPath<String>,
    headers: HeaderMap,
) -> Result<Response, Problem> {
    carry_out(&connector, &parse(&id)?, &DeliveryCommand::SendAgain, &headers, &caller).await
}

#[derive(Serialize, ToSchema)]
pub struct Withdrawn {
    effect: &'static str,
}

/// Withdraw an order that was adopted for a task which does not exist
///
/// The delivery is deleted, so that the right task can have its reference. 409 for any other. Needs `operate`.
#[utoipa::path(
    post, path = "/v1/deliveries/{id}/withdraw", operation_id = "withdrawDelivery", params(("id" = String, Path)),
    responses((status = 200, description = "It is gone", body = Withdrawn)),
)]
pub async fn withdraw(
    Filtered(Operator(caller)): Filtered<Operator>,
    State(connector): Shared,
    InPath(id): InPath<String>,
) -> Result<Json<Withdrawn>, Problem> {
    let record = find(&connector, &caller, &parse(&id)?).await?;
    deliver::withdraw(&connector, record.id(), caller.name.as_str()).await?;
    Ok(Json(Withdrawn { effect: deliver::WITHDRAWAL }))
}

/// A reference as a person has typed it.
pub fn typed_reference(text: &str) -> Result<String, Problem> {
    let invalid = |detail: String| Err(Problem::bad_request("invalid_body", detail));
    match text.trim() {
        "" => invalid("the reference is empty: give one, or leave it out".to_owned()),
        text if text.len() > MAX_REFERENCE_BYTES => {
            invalid(format!("the reference is longer than {MAX_REFERENCE_BYTES} bytes"))
        }
        text => Ok(text.to_owned()),
    }
}

impl Finding {
    fn resolution(self) -> Result<Resolution, Problem> {
        let invalid = |detail: &str| Err(Problem::bad_request("invalid_body", detail));
        match (self.state, self.reference.as_deref().map(typed_reference).transpose()?) {
            (delivery::State::Completed, reference) => Ok(Resolution::Completed { reference }),
            (_, Some(_)) => invalid("only the state completed takes a reference"),
            (delivery::State::Pending, None) => Ok(Resolution::Pending),
            (delivery::State::Skipped, None) => Ok(Resolution::Skipped),
            _ => invalid("the state must be completed, pending or skipped"),
        }
    }
}

async fn carry_out(
    connector: &Connector,
    id: &DeliveryId,
    command: &DeliveryCommand,
    headers: &HeaderMap,
    caller: &Caller,
) -> Result<Response, Problem> {
    find(connector, caller, id).await?;
    let preconditions = preconditions(headers);
    match deliver::command(connector, id, command, |etag| preconditions.expects(etag), caller.name.as_str()).await {
        Ok((record, effect)) => in_full(connector, record, Some(effect)).await,
        Err(DeliveryRefusal::ReferenceTaken(holder)) if caller.reach.includes(holder.link.as_str()) => {
            let problem = Problem::from(DeliveryRefusal::ReferenceTaken(holder.clone()));
            Err(Problem { detail: format!("{}: {}", problem.detail, connector.config.shown(&holder)), ..problem })
        }
        // A shell takes the quotation marks away.
        Err(DeliveryRefusal::MovedOn) if preconditions.if_match.as_ref().is_some_and(|etag| !etag.contains('"')) => {
            let detail = "an ETag matches only with its quotation marks: send it exactly as you got it";
            Err(Problem::new(StatusCode::PRECONDITION_FAILED, "precondition_failed", detail))
        }
        Err(refusal) => Err(refusal.into()),
    }
}

async fn find(connector: &Connector, caller: &Caller, id: &DeliveryId) -> Result<DeliveryRecord, Problem> {
    deliver::find(connector, id, &caller.reach).await?.ok_or_else(unknown)
}

async fn in_full(connector: &Connector, record: DeliveryRecord, effect: Option<String>) -> Result<Response, Problem> {
    let (standing, prospects) = futures::try_join!(Standing::load(connector), deliver::prospects(connector, &record))?;
    let etag = record.delivery.etag();
    let erased = deliver::erased_among(connector, std::slice::from_ref(&record)).await?;
    let view = Delivery::new(record, IN_FULL, &connector.config, &standing, &erased).with(prospects, effect);
    Ok(([(ETAG, etag)], Json(view)).into_response())
}

impl From<DeliveryRefusal> for Problem {
    fn from(refusal: DeliveryRefusal) -> Self {
        let detail = format!("the delivery stays as it is, since {refusal}");
        let code = match refusal {
            DeliveryRefusal::Missing => return unknown(),
            DeliveryRefusal::Store(error) => return error.into(),
            DeliveryRefusal::MovedOn => {
                return Self::new(StatusCode::PRECONDITION_FAILED, "precondition_failed", detail);
            }
            DeliveryRefusal::ReferenceTaken(_) => "reference_taken",
            DeliveryRefusal::CannotRebuild(_) => "cannot_rebuild",
            DeliveryRefusal::Intervention(InterventionError::Finished) => "delivery_finished",
            DeliveryRefusal::Intervention(InterventionError::InProgress) => "delivery_in_progress",
            DeliveryRefusal::Intervention(InterventionError::Unsettled) => "outcome_unknown",
            DeliveryRefusal::Intervention(InterventionError::MayHaveActed) => "may_have_acted",
            DeliveryRefusal::Intervention(InterventionError::NotAgain(_)) => "command_not_offered",
        };
        Self::new(StatusCode::CONFLICT, code, detail)
    }
}

fn parse(id: &str) -> Result<DeliveryId, Problem> {
    DeliveryId::parse(id).ok_or_else(unknown)
}

fn unknown() -> Problem {
    Problem::not_found("unknown_delivery", "there is no such delivery, or its record has expired")
}
