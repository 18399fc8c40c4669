//! The Lambda adapters: they build the connector from a function's environment, and hand it the events of the
//! gateway, the queues and the schedule.

mod first_delivery;
mod gateway;
mod queue;
mod schedule;
mod waker;

pub use lambda_runtime::Error;

pub use gateway::{answer, serve};
pub use queue::{work, work_batch};
pub use schedule::run_schedule;

use std::sync::Arc;
use std::time::Duration;

use aws_config::SdkConfig;
use aws_config::environment::{EnvironmentVariableCredentialsProvider, EnvironmentVariableRegionProvider};
use aws_config::timeout::TimeoutConfig;
use aws_smithy_http_client::tls::Provider;
use aws_smithy_http_client::tls::rustls_provider::CryptoMode;
use equitri_config::Config;
use equitri_engine::metrics::Metrics;
use equitri_engine::{Bus, Connector, Services, logs};
use equitri_store::files::{BucketAccess, FileStore};
use equitri_table::dynamodb::DynamoDb;
use equitri_wire::target::bus;
use equitri_wire::{Clock, Secrets};

use waker::SqsWaker;

/// The SDK has no timeouts of its own. A pooled connection that died while the function was frozen costs one attempt.
const ATTEMPT_TIMEOUT: Duration = Duration::from_secs(3);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(1);
const CALL_TIMEOUT: Duration = Duration::from_secs(8);

/// Builds the connector from the function's environment.
pub async fn start() -> Result<Arc<Connector>, Error> {
    let (config, services, _) = prepare().await?;
    Ok(Connector::new(config, services))
}

/// As [`start`], for a function that reads or writes files. The others do not link that code.
pub async fn start_with_files() -> Result<Arc<Connector>, Error> {
    let (config, services, _) = prepare().await?;
    Ok(Connector::new(config, Services { files: bucket()?, ..services }))
}

/// As [`start_with_files`], for a function that uses schemas or templates: it does not start if one of them is wrong.
pub async fn start_verified() -> Result<Arc<Connector>, Error> {
    verified(start_with_files().await?)
}

/// As [`start_verified`], with a client for the bus if the configuration has one.
pub async fn start_with_bus() -> Result<Arc<Connector>, Error> {
    let (config, services, sdk) = prepare().await?;
    let client = config.deliveries.bus.as_ref().map(|_| bus::Client::new(&sdk));
    let bus = client.map(|client| Bus { client, deployed: variable("EQUITRI_BUS").ok() });
    verified(Connector::new(config, Services { files: bucket()?, bus, ..services }))
}

/// What every function needs.
async fn prepare() -> Result<(Config, Services, SdkConfig), Error> {
    logs::start();
    let config = Config::load(variable("EQUITRI_CONFIG")?).map_err(|error| error.to_string())?;
    let (sdk, clock) = (sdk_config().await, Clock::default());
    let waker = Arc::new(SqsWaker::new(aws_sdk_sqs::Client::new(&sdk), clock.clone()));
    let table = Arc::new(DynamoDb::new(aws_sdk_dynamodb::Client::new(&sdk), variable("EQUITRI_TABLE")?));
    let for_secrets = sdk.clone();
    let secrets =
        Secrets::new(clock.clone()).with_secrets_manager(move || aws_sdk_secretsmanager::Client::new(&for_secrets));
    let metrics = Metrics::for_stack(variable("EQUITRI_STACK")?);
    let console = variable("EQUITRI_CONSOLE").ok().and_then(|url| url.parse().ok());
    Ok((config, Services { metrics, secrets, console, ..Services::new(table, waker, clock) }, sdk))
}

fn bucket() -> Result<Option<FileStore>, Error> {
    // A deployment by other means than our template may have no bucket, as long as no link has files.
    let Ok(name) = variable("EQUITRI_BUCKET") else { return Ok(None) };
    let access = BucketAccess {
        name,
        region: variable("AWS_REGION")?,
        endpoint: variable("AWS_ENDPOINT_URL_S3").or_else(|_| variable("AWS_ENDPOINT_URL")).ok(),
        key_id: variable("AWS_ACCESS_KEY_ID")?,
        secret: variable("AWS_SECRET_ACCESS_KEY")?,
        token: variable("AWS_SESSION_TOKEN").ok().filter(|token| !token.is_empty()),
    };
    Ok(Some(FileStore::in_bucket(access)?))
}

fn verified(connector: Arc<Connector>) -> Result<Arc<Connector>, Error> {
    connector.config.verify().map_err(|error| error.to_string())?;
    Ok(connector)
}

/// Lambda puts the region and the credentials in the environment, so nothing else is searched for them.
async fn sdk_config() -> SdkConfig {
    let https = aws_smithy_http_client::Builder::new().tls_provider(Provider::Rustls(CryptoMode::Ring)).build_https();
    let timeouts = TimeoutConfig::builder().connect_timeout(CONNECT_TIMEOUT).operation_attempt_timeout(ATTEMPT_TIMEOUT);
    aws_config::from_env()
        .http_client(https)
        .region(EnvironmentVariableRegionProvider::new())
        .credentials_provider(EnvironmentVariableCredentialsProvider::new())
        .timeout_config(timeouts.operation_timeout(CALL_TIMEOUT).build())
        .load()
        .await
}

fn variable(name: &str) -> Result<String, Error> {
    std::env::var(name).map_err(|_| format!("the environment variable {name} is not set").into())
}
