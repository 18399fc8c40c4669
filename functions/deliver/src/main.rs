//! Callbacks, notices, actions and bus events; the sources' messages; jobs and upkeep.

use equitri_engine::work::{DELIVER, Queue};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), equitri_aws::Error> {
    let connector = equitri_aws::start_with_bus().await?;
    equitri_aws::work(&connector, Queue::Deliver, DELIVER).await
}
