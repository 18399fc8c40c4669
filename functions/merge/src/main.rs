//! Our FETCH and our SYNC.

use equitri_engine::work::{MERGE, Queue};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), equitri_aws::Error> {
    let connector = equitri_aws::start_verified().await?;
    equitri_aws::work(&connector, Queue::Merge, MERGE).await
}
