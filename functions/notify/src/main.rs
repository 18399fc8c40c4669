use equitri_connector::lambda;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), lambda::Error> {
    let connector = lambda::start().await?;
    lambda::work(async |key| equitri_notify::handle(&connector, key).await).await
}
