//! Keeps each task in step with its record in each backend.
//!
//! A change of the task, a webhook, a poll and a reread all do one thing: they make the pair due. One worker then
//! reads the record, and lets the protocol decide. The create is an action, and so is in [`deliver`](crate::deliver).

mod claim;
mod editor;
mod members;
pub mod new_task;
mod open;
mod poll;
pub mod records;
mod run;
mod standing;

use equitri_config::backend::Backend;
use equitri_config::delivery::Target;
use equitri_wire::backend::trial;
use serde_json::Value;

pub(crate) use claim::reconcile;
pub(crate) use poll::{poll, survey};
pub use standing::{BackendStanding, standing};

use crate::backend_client::client;
use crate::connector::Connector;

/// See [`trial::round_trip`].
pub async fn round_trip(connector: &Connector, declared: (&Target, &Backend), given: &Value) -> Vec<trial::Finding> {
    let task = trial::made_up_task(&connector.config, declared.0, connector.new_id());
    trial::round_trip(client(connector, declared, declared.1.test_url.as_ref().map(|_| &task)), &task, given).await
}
