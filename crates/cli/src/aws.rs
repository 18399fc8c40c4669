//! The user's AWS account.

use std::time::{Duration, SystemTime};

use aws_config::SdkConfig;
use aws_config::environment::{EnvironmentVariableCredentialsProvider, EnvironmentVariableRegionProvider};
use aws_config::meta::credentials::CredentialsProviderChain;
use aws_config::meta::region::RegionProviderChain;
use aws_config::profile::{ProfileFileCredentialsProvider, ProfileFileRegionProvider};
use aws_config::provider_config::ProviderConfig;
use aws_credential_types::Credentials;
use aws_credential_types::provider::{ProvideCredentials, future};
use aws_smithy_http_client::tls::Provider;
use aws_smithy_http_client::tls::rustls_provider::CryptoMode;
use tokio::sync::{Mutex, OnceCell};

/// Credentials that expire sooner than this are renewed.
const RENEWAL_MARGIN: Duration = Duration::from_secs(5 * 60);

/// Keeps credentials for all of the program's clients. A profile's `credential_process` may ask the user for a code
/// each time that it runs.
#[derive(Debug)]
struct KeptCredentials {
    source: CredentialsProviderChain,
    kept: Mutex<Option<Credentials>>,
}

/// Takes the region and the credentials from the environment or the user's profile, which may use single sign-on or
/// `credential_process`.
pub async fn sdk_config() -> SdkConfig {
    static CONFIG: OnceCell<SdkConfig> = OnceCell::const_new();
    CONFIG.get_or_init(load).await.clone()
}

async fn load() -> SdkConfig {
    let https = aws_smithy_http_client::Builder::new().tls_provider(Provider::Rustls(CryptoMode::Ring)).build_https();
    let region = RegionProviderChain::first_try(EnvironmentVariableRegionProvider::new());
    let region = region.or_else(ProfileFileRegionProvider::new()).region().await;
    let provider = ProviderConfig::without_region().with_region(region.clone()).with_http_client(https.clone());
    let source = CredentialsProviderChain::first_try("environment", EnvironmentVariableCredentialsProvider::new())
        .or_else("profile", ProfileFileCredentialsProvider::builder().configure(&provider).build());
    let credentials = KeptCredentials { source, kept: Mutex::default() };
    // They are got before the first call, whose timeout leaves a person no time. That call reports a failure.
    credentials.provide_credentials().await.ok();
    aws_config::from_env().http_client(https).region(region).credentials_provider(credentials).load().await
}

impl ProvideCredentials for KeptCredentials {
    fn provide_credentials<'a>(&'a self) -> future::ProvideCredentials<'a>
    where
        Self: 'a,
    {
        future::ProvideCredentials::new(async {
            let mut kept = self.kept.lock().await;
            let lasts = |it: &Credentials| it.expiry().is_none_or(|end| end > SystemTime::now() + RENEWAL_MARGIN);
            match kept.clone().filter(lasts) {
                Some(credentials) => Ok(credentials),
                None => Ok(kept.insert(self.source.provide_credentials().await?).clone()),
            }
        })
    }
}
