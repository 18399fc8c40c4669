//! Our INDICATION.

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), equitri_aws::Error> {
    let connector = equitri_aws::start().await?;
    equitri_aws::work(async |key| equitri_engine::notify::handle(&connector, key).await).await
}
