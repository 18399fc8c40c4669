//! The peer's INDICATION.

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), equitri_aws::Error> {
    equitri_aws::serve(equitri_http::peer::indication(equitri_aws::start().await?)).await
}
