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
use aws_sdk_dynamodb::{Client, Config};
use dynoxide::Database;
use equitri_store::Store;
use equitri_store::wakeup::Waker;
use equitri_wire::Clock;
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
        Store::create_table(&client(&url), NAME).await?;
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
