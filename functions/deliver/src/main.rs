use equitri_connector::lambda;
use equitri_deliver::Deliverer;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), lambda::Error> {
    let (connector, sdk) = lambda::start_with_sdk().await?;
    lambda::verify(&connector)?;
    let bus = connector.config.deliveries.bus.as_ref().map(|_| aws_sdk_eventbridge::Client::new(&sdk));
    let deliverer = Deliverer::new(connector, bus);
    lambda::work(async |key| deliverer.handle(key).await).await
}
