//! The backend's API, and the console.

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), equitri_aws::Error> {
    equitri_aws::serve(equitri_http::api::router(equitri_aws::start_verified().await?)).await
}
