//! How the connector itself stands: a restore of its table, work that keeps failing, and its alerts.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use equitri_config::Reach;
use equitri_engine::work::{self, Work};
use equitri_engine::{Connector, restore};
use equitri_protocol::Timestamp;
use serde::Serialize;
use utoipa::ToSchema;

use crate::api::access::{Filtered, Operator, Reader};
use crate::api::alerts::Alert;
use crate::api::outlook::OfferedCommand;
use crate::{Problem, Shared};

pub(super) const UNSETTLED: &str = "The table was restored from a backup, and knows of no order that was made after \
    that. So an order is made only after a lookup or a person's word. Refresh each task that has come or changed since \
    the backup, resolve the actions that are unknown, and then settle the restore.";
const SETTLED: &str = "Orders are made as usual again.";
const SETTLING: &str = "Each action that still waits for a person's word is sent, and so are later ones, with no \
    lookup. If one of them was made after the backup, it is made a second time.";

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Health {
    /// The table's latest restore from a backup. Null if it has had none.
    restore: Option<Restore>,
    /// Background work that has failed in the connector itself, up to 1,000 pieces. The log says why.
    failing_work: Vec<FailingWork>,
    /// The channels through which the desk is told. A key that is limited to some links sees none.
    alerts: Vec<Alert>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Restore {
    /// `unsettled`, which needs a person; or `settled`.
    state: &'static str,
    /// What that means, and what to do.
    message: &'static str,
    #[schema(format = DateTime)]
    noticed_at: String,
    /// When the backup was made. Only a folder's says so.
    #[schema(format = DateTime)]
    backup_at: Option<String>,
    #[schema(format = DateTime)]
    settled_at: Option<String>,
    settled_by: Option<String>,
    /// `settle`, while it is unsettled.
    commands: Vec<OfferedCommand>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct FailingWork {
    /// The key of its record in the table, as the log has it.
    record: String,
    /// `LINK/ORG/ID`, if that key names a task.
    task: Option<String>,
    #[schema(format = DateTime)]
    next_try_at: String,
}

/// Show how the connector itself stands
///
/// Links, targets and sources have lists of their own. A key that is limited to some links sees only the failing work
/// of their tasks.
#[utoipa::path(
    get, path = "/v1/health", operation_id = "getHealth",
    responses((status = 200, description = "Its health", body = Health)),
)]
pub async fn show(
    Filtered(Reader(caller)): Filtered<Reader>,
    State(connector): Shared,
) -> Result<Json<Health>, Problem> {
    view(&connector, &caller.reach).await.map(Json)
}

/// Declare a restore settled
///
/// It is a person's word that every order which was made after the backup is on record again. The actions that waited
/// for it are sent. 409 if the table has not been restored. Needs `operate`.
#[utoipa::path(
    post, path = "/v1/restore/settle", operation_id = "settleRestore",
    responses((status = 200, description = "The connector's health", body = Health)),
)]
pub async fn settle(Operator(caller): Operator, State(connector): Shared) -> Result<Json<Health>, Problem> {
    restore::settle(&connector, caller.name.as_str()).await?;
    let health = view(&connector, &caller.reach).await?;
    let refusal =
        || Problem::new(StatusCode::CONFLICT, "not_restored", "the table has not been restored from a backup");
    health.restore.is_some().then_some(Json(health)).ok_or_else(refusal)
}

/// What a link's health says of the failing work of its tasks.
pub(super) fn failing_on(connector: &Connector, link: &str, failing: &[(Work, Timestamp)]) -> Option<String> {
    let is_its = |work: &&Work| work.task().is_some_and(|task| connector.config.link_name(&task.link).as_str() == link);
    let work = failing.iter().map(|(work, _)| work).find(is_its)?;
    Some(format!("The work for the record {} keeps failing in the connector itself. The log says why.", work.key()))
}

async fn view(connector: &Connector, reach: &Reach) -> Result<Health, Problem> {
    let (provenance, failing) = futures::try_join!(restore::provenance(connector), work::failing(connector))?;
    let restore = provenance.restore.map(|restore| {
        let is_settled = restore.settled.is_some();
        Restore {
            state: if is_settled { "settled" } else { "unsettled" },
            message: if is_settled { SETTLED } else { UNSETTLED },
            noticed_at: restore.noticed.to_string(),
            backup_at: restore.backup.map(|time| time.to_string()),
            settled_at: restore.settled.as_ref().map(|settlement| settlement.at.to_string()),
            settled_by: restore.settled.map(|settlement| settlement.actor),
            commands: OfferedCommand::among([("settle", (!is_settled).then(|| SETTLING.to_owned()))]),
        }
    });
    let shown = failing.into_iter().filter_map(|(work, next_try)| {
        let task = work.task().map(|task| connector.config.shown(&task));
        let is_within = task.as_ref().map_or(*reach == Reach::Everything, |task| reach.includes(task.link.as_str()));
        let task = task.map(|task| task.to_string());
        is_within.then(|| FailingWork { record: work.key().to_string(), task, next_try_at: next_try.to_string() })
    });
    let failing_work = shown.collect();
    let alerts = if *reach == Reach::Everything { Alert::all(connector).await? } else { Vec::new() };
    Ok(Health { restore, failing_work, alerts })
}
