//! The schedule, which wakes the workers for all that is due.

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), equitri_aws::Error> {
    let connector = equitri_aws::start().await?;
    equitri_aws::run_schedule(&connector).await
}
