use equitri_connector::lambda;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), lambda::Error> {
    let connector = lambda::start().await?;
    lambda::verify(&connector)?;
    lambda::serve(equitri_api::router(connector)).await
}
