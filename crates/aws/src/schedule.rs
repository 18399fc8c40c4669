//! The event that EventBridge sends each minute.

use equitri_engine::Connector;
use equitri_engine::work::schedule;
use lambda_runtime::{Error, LambdaEvent, service_fn};
use serde::de::IgnoredAny;

pub async fn run_schedule(connector: &Connector) -> Result<(), Error> {
    let run = |_: LambdaEvent<IgnoredAny>| async { schedule::run(connector).await.map_err(|e| e.to_string()) };
    lambda_runtime::run(service_fn(run)).await
}
