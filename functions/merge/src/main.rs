//! Our FETCH and our SYNC.

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), equitri_aws::Error> {
    let connector = equitri_aws::start_verified().await?;
    equitri_aws::work(async |key| equitri_engine::merge::handle(&connector, key).await).await
}
