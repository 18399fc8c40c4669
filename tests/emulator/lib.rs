//! DynamoDB for the tests and the benchmark, played by dynoxide on a loopback port.

use std::time::Duration;

use aws_sdk_dynamodb::config::retry::RetryConfig;
use aws_sdk_dynamodb::config::timeout::TimeoutConfig;
use aws_sdk_dynamodb::config::{BehaviorVersion, Credentials, Region};
use aws_sdk_dynamodb::{Client, Config};
use equitri_table::dynamodb::DynamoDb;
use tokio::net::TcpListener;
use tokio::task::JoinSet;

pub const TABLE_NAME: &str = "equitri";
/// Generous, since the emulator shares its processor with everything else.
const CALL_TIMEOUT: Duration = Duration::from_secs(60);

/// It has one empty table, and is served until it is dropped.
pub struct Emulator {
    url: String,
    _server: JoinSet<()>,
}

impl Emulator {
    pub async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.expect("a port");
        let url = format!("http://{}", listener.local_addr().expect("an address"));
        let mut server = JoinSet::new();
        server.spawn(dynoxide::server::serve_on(listener, dynoxide::Database::memory().expect("a database")));
        assert_eq!(table_at(&url).create().await, Ok(true));
        Self { url, _server: server }
    }

    pub fn url(&self) -> &str {
        &self.url
    }
}

/// `url` is that of an [`Emulator`], or of something that stands before one.
pub fn table_at(url: &str) -> DynamoDb {
    DynamoDb::new(client_for(url), TABLE_NAME)
}

/// Everything is explicit, so that the SDK looks for no credentials and no account.
pub fn client_for(url: &str) -> Client {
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
