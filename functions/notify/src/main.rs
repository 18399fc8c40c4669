//! Our INDICATION.

use equitri_engine::work::{NOTIFY, Queue};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), equitri_aws::Error> {
    let connector = equitri_aws::start().await?;
    equitri_aws::work(&connector, Queue::Notify, NOTIFY).await
}
