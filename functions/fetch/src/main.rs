use equitri_connector::lambda;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), lambda::Error> {
    lambda::serve(equitri_fetch::router(lambda::start().await?)).await
}
