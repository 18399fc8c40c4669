//! Whether the user's AWS account lets enough functions run at once.

use std::time::{Duration, SystemTime};

use anyhow::{Context, ensure};
use aws_config::SdkConfig;
use aws_credential_types::provider::ProvideCredentials;
use aws_sigv4::http_request::{SignableBody, SignableRequest, SigningSettings, sign};
use aws_sigv4::sign::v4::SigningParams;
use equitri_config::Config;
use equitri_wire::{Certificates, Network, Outgoing, aws_host};
use reqwest::Method;
use serde_json::Value;
use url::Url;

use super::{Diagnosis, Finding, secrets};
use crate::aws::sdk_config;

const TIMEOUT: Duration = Duration::from_secs(20);
/// What a stack's workers and its waiting requests can hold with the template's defaults.
const NEEDED_INSTANCES: u64 = 600;

/// Only for a configuration that shows that it is meant for AWS.
pub(super) async fn examine(config: &Config, network: &dyn Network) -> Option<Finding> {
    if config.deliveries.bus.is_none() && !secrets::uses_secrets_manager(config) {
        return None;
    }
    let sdk = sdk_config().await;
    let asked = tokio::time::timeout(TIMEOUT, free_concurrency(&sdk, network)).await;
    let diagnosis = match asked.context("no answer in time").and_then(|answer| answer) {
        Ok(instances) if instances >= NEEDED_INSTANCES => {
            Diagnosis::sound(format!("Lambda runs up to {instances} instances at once"))
        }
        Ok(instances) => Diagnosis::doubtful(
            format!(
                "Lambda runs only {instances} instances at once here, so a busy stack would refuse the peer's calls"
            ),
            "in Service Quotas, ask for 1,000 as Lambda's \"Concurrent executions\"",
        ),
        Err(cause) => Diagnosis::doubtful(
            format!("Lambda's concurrency cannot be told: {cause:#}"),
            "run this with the stack's region, and with credentials that allow lambda:GetAccountSettings",
        ),
    };
    Some(diagnosis.about("aws.concurrency"))
}

/// What other functions have not reserved. It is one call, which is not worth Lambda's SDK.
async fn free_concurrency(sdk: &SdkConfig, network: &dyn Network) -> anyhow::Result<u64> {
    let region = sdk.region().context("no region is set")?.as_ref();
    let endpoint = sdk.endpoint_url().map_or_else(|| format!("https://{}", aws_host("lambda", region)), str::to_owned);
    let url: Url = format!("{}/2016-08-19/account-settings", endpoint.trim_end_matches('/')).parse()?;

    let identity = sdk.credentials_provider().context("there are no credentials")?.provide_credentials().await?.into();
    let signer = SigningParams::builder().identity(&identity).region(region).name("lambda");
    let signer = signer.time(SystemTime::now()).settings(SigningSettings::default()).build()?;
    let unsigned = SignableRequest::new("GET", url.as_str(), std::iter::empty(), SignableBody::Bytes(&[]))?;
    let signed = sign(unsigned, &signer.into())?;
    let mut request = Outgoing::new(Method::GET, url, Certificates::default());
    for (name, value) in signed.output().headers() {
        ensure!(request.set_header(name, value), "the credentials cannot stand in a header");
    }

    let response = network.send(request).await?;
    ensure!(response.status().is_success(), "the answer was {}", response.status());
    let settings: Value = response.json().await?;
    settings["AccountLimit"]["UnreservedConcurrentExecutions"].as_u64().context("the answer has no limit")
}
