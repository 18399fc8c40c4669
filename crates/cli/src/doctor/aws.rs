//! The user's AWS account, and whether the bus is in it.

use std::time::Duration;

use aws_config::SdkConfig;
use aws_config::environment::{EnvironmentVariableCredentialsProvider, EnvironmentVariableRegionProvider};
use aws_config::meta::credentials::CredentialsProviderChain;
use aws_config::meta::region::RegionProviderChain;
use aws_config::profile::{ProfileFileCredentialsProvider, ProfileFileRegionProvider};
use aws_config::provider_config::ProviderConfig;
use aws_smithy_http_client::tls::Provider;
use aws_smithy_http_client::tls::rustls_provider::CryptoMode;
use equitri_config::Config;
use equitri_wire::target::bus;

use super::{Diagnosis, Finding};

const TIMEOUT: Duration = Duration::from_secs(20);

/// Takes the region and the credentials from the environment or the user's profile.
pub(super) async fn sdk_config() -> SdkConfig {
    let https = aws_smithy_http_client::Builder::new().tls_provider(Provider::Rustls(CryptoMode::Ring)).build_https();
    let region = RegionProviderChain::first_try(EnvironmentVariableRegionProvider::new());
    let region = region.or_else(ProfileFileRegionProvider::new()).region().await;
    let provider = ProviderConfig::without_region().with_region(region.clone()).with_http_client(https.clone());
    let credentials = CredentialsProviderChain::first_try("environment", EnvironmentVariableCredentialsProvider::new())
        .or_else("profile", ProfileFileCredentialsProvider::builder().configure(&provider).build());
    aws_config::from_env().http_client(https).region(region).credentials_provider(credentials).load().await
}

pub(super) async fn examine_bus(config: &Config) -> Option<Finding> {
    let name = &config.deliveries.bus.as_ref()?.name;
    let exists = tokio::time::timeout(TIMEOUT, bus::exists(&bus::Client::new(&sdk_config().await), name)).await;
    let diagnosis = match exists.unwrap_or_else(|_| Err("no answer in time".to_owned())) {
        Ok(true) => Diagnosis::sound("the bus exists"),
        Ok(false) => Diagnosis::failed(
            "there is no such bus in this account and region, and EventBridge would drop its events in silence",
            "create the bus, or correct its name",
        ),
        Err(cause) => Diagnosis::doubtful(
            format!("whether the bus exists cannot be told: {cause}"),
            "run this with the stack's region, and with credentials that allow events:DescribeEventBus",
        ),
    };
    Some(diagnosis.about("bus.name"))
}
