//! DynamoDB, played by an embedded dynoxide on a loopback port.

use std::fs::{self, File};
use std::net::Ipv4Addr;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use aws_sdk_dynamodb::config::retry::RetryConfig;
use aws_sdk_dynamodb::config::timeout::TimeoutConfig;
use aws_sdk_dynamodb::config::{BehaviorVersion, Credentials, Region};
use aws_sdk_dynamodb::error::BuildError;
use aws_sdk_dynamodb::types::{AttributeDefinition, BillingMode, GlobalSecondaryIndex, KeySchemaElement, KeyType};
use aws_sdk_dynamodb::types::{Projection, ProjectionType, ScalarAttributeType};
use aws_sdk_dynamodb::{Client, Config};
use dynoxide::Database;
use equitri_connector::Clock;
use equitri_connector::store::{Index, Store};
use equitri_connector::wakeup::Waker;
use tokio::net::TcpListener;
use tokio::task::JoinSet;

const NAME: &str = "equitri";
/// Generous, since the table shares its processor with everything else.
const CALL_TIMEOUT: Duration = Duration::from_secs(60);

/// It is served until this is dropped.
pub struct Table {
    url: String,
    _server: JoinSet<()>,
    _lock: Option<File>,
}

impl Table {
    /// The table kept in `dir`, which is made if need be.
    pub async fn open(dir: &Path) -> anyhow::Result<Self> {
        let cannot = || format!("cannot keep data in {}", dir.display());
        fs::create_dir_all(dir).with_context(cannot)?;
        let lock = File::create(dir.join("lock")).with_context(cannot)?;
        lock.try_lock().with_context(|| format!("another process is using {}", dir.display()))?;
        let file = dir.join("table.sqlite");
        let file = file.to_str().context("its path is not UTF-8").with_context(cannot)?;
        Self::serve(Database::new(file).with_context(cannot)?, Some(lock)).await
    }

    pub async fn in_memory() -> anyhow::Result<Self> {
        Self::serve(Database::memory()?, None).await
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    async fn serve(database: Database, lock: Option<File>) -> anyhow::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let url = format!("http://{}", listener.local_addr()?);
        let mut server = JoinSet::new();
        server.spawn(dynoxide::server::serve_on(listener, database));
        create(&client(&url)).await?;
        Ok(Self { url, _server: server, _lock: lock })
    }
}

/// `url` is that of a [`Table`], or of something that stands before one.
pub fn store(url: &str, clock: Clock, waker: Arc<dyn Waker>) -> Store {
    Store::new(client(url), NAME.to_owned(), clock, waker)
}

/// Everything is explicit, so that the SDK looks for no credentials and no account.
fn client(url: &str) -> Client {
    let config = Config::builder()
        .behavior_version(BehaviorVersion::latest())
        .endpoint_url(url)
        .region(Region::new("local"))
        .credentials_provider(Credentials::new("local", "local", None, None, "local"))
        .http_client(aws_smithy_http_client::Builder::new().build_http())
        .retry_config(RetryConfig::standard())
        .timeout_config(TimeoutConfig::builder().connect_timeout(CALL_TIMEOUT).operation_timeout(CALL_TIMEOUT).build());
    Client::from_conf(config.build())
}

async fn create(client: &Client) -> anyhow::Result<()> {
    let mut request = client.create_table().table_name(NAME).billing_mode(BillingMode::PayPerRequest);
    let indexes = Index::ALL.map(|index| (Some(index), index.attributes()));
    for (index, (pk, sk)) in [(None, ("pk".to_owned(), "sk".to_owned()))].into_iter().chain(indexes) {
        request = request.attribute_definitions(text(&pk)?).attribute_definitions(text(&sk)?);
        let keys = Some(vec![key(&pk, KeyType::Hash)?, key(&sk, KeyType::Range)?]);
        request = match index {
            None => request.set_key_schema(keys),
            Some(index) => {
                let keys_only = Projection::builder().projection_type(ProjectionType::KeysOnly).build();
                let index = GlobalSecondaryIndex::builder().index_name(index.name()).projection(keys_only);
                request.global_secondary_indexes(index.set_key_schema(keys).build()?)
            }
        };
    }
    match request.send().await {
        Err(error) if error.as_service_error().is_some_and(|error| error.is_resource_in_use_exception()) => Ok(()),
        result => Ok(result.map(drop)?),
    }
}

fn text(name: &str) -> Result<AttributeDefinition, BuildError> {
    AttributeDefinition::builder().attribute_name(name).attribute_type(ScalarAttributeType::S).build()
}

fn key(name: &str, kind: KeyType) -> Result<KeySchemaElement, BuildError> {
    KeySchemaElement::builder().attribute_name(name).key_type(kind).build()
}
