use equitri_connector::lambda;
use lambda_runtime::{LambdaEvent, service_fn};
use serde::de::IgnoredAny;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), lambda::Error> {
    let connector = lambda::start().await?;
    let run = |_: LambdaEvent<IgnoredAny>| async { equitri_retry::handle(&connector).await.map_err(|e| e.to_string()) };
    lambda_runtime::run(service_fn(run)).await
}
