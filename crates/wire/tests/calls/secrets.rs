//! Secrets, through the real SDK client.

use std::time::Duration;

use aws_sdk_secretsmanager::config::retry::RetryConfig;
use aws_sdk_secretsmanager::config::{BehaviorVersion, Credentials, Region};
use aws_sdk_secretsmanager::{Client, Config};
use equitri_config::SecretRef;
use equitri_protocol::{Count, Trace};
use equitri_wire::{Clock, Internet, Peers, Secrets};
use futures::future::join_all;
use secrecy::ExposeSecret;
use serde_json::json;

use crate::server::{Server, reply};
use crate::{key, link};

/// A Secrets Manager with one secret.
pub struct Vault {
    pub server: Server,
    pub clock: Clock,
    pub secrets: Secrets,
}

impl Vault {
    pub async fn holding(value: &str) -> Self {
        let (server, clock) = (Server::answering(500, "").await, Clock::default());
        let config = Config::builder()
            .behavior_version(BehaviorVersion::latest())
            .endpoint_url(&server.url)
            .region(Region::new("local"))
            .credentials_provider(Credentials::new("test", "test", None, None, "test"))
            .retry_config(RetryConfig::disabled())
            .http_client(aws_smithy_http_client::Builder::new().build_http());
        let secrets = Secrets::new(clock.clone()).with_secrets_manager(|| Client::from_conf(config.build()));
        let vault = Self { server, clock, secrets };
        vault.put(value);
        vault
    }

    pub fn put(&self, value: &str) {
        self.server.answer(200, &json!({"SecretString": value}).to_string());
    }

    /// Leaves the old value in the cache, with most of its lifetime ahead.
    pub async fn rotate_after_a_read(&self, value: &str) {
        self.read().await.unwrap();
        self.put(value);
        self.clock.skip(Duration::from_secs(10));
    }

    async fn read(&self) -> Result<String, String> {
        read(&self.secrets, "secretsmanager:id").await
    }

    async fn read_after(&self, seconds: u64) -> Result<String, String> {
        self.clock.skip(Duration::from_secs(seconds));
        self.read().await
    }
}

async fn read(secrets: &Secrets, reference: &str) -> Result<String, String> {
    let value = secrets.get(&SecretRef::parse(reference).unwrap()).await;
    value.map(|value| value.expose_secret().to_owned()).map_err(|error| error.to_string())
}

#[tokio::test]
async fn other_secrets_build_no_client() {
    let secrets = Secrets::new(Clock::default()).with_secrets_manager(|| panic!("a client was built"));
    assert_eq!(read(&secrets, "plain:a:b").await.unwrap(), "a:b");
    assert_eq!(read(&secrets, "env:CARGO_PKG_NAME").await.unwrap(), env!("CARGO_PKG_NAME"));
    assert_eq!(read(&secrets, "env:EQUITRI_UNSET").await.unwrap_err(), "the secret env:EQUITRI_UNSET is not set");
    assert!(read(&Secrets::new(Clock::default()), "secretsmanager:id").await.unwrap_err().contains("env: or plain:"));
}

#[tokio::test]
async fn a_secret_is_read_once_in_five_minutes() {
    let vault = Vault::holding("old\n").await;
    assert_eq!(join_all((0..4).map(|_| vault.read())).await, vec![Ok("old".to_owned()); 4]);
    vault.put("new");
    assert_eq!(vault.read_after(280).await.unwrap(), "old");
    assert_eq!(vault.read_after(20).await.unwrap(), "new");
    assert_eq!(vault.server.requests().len(), 2);
}

#[tokio::test]
async fn a_secret_outlasts_an_outage_but_not_its_deletion() {
    let vault = Vault::holding("old").await;
    vault.read().await.unwrap();
    vault.server.answer(500, r#"{"__type":"InternalServiceError"}"#);
    assert_eq!([vault.read_after(3600).await.unwrap(), vault.read().await.unwrap()], ["old", "old"]);
    assert_eq!(vault.server.requests().len(), 2);

    vault.server.answer(400, r#"{"__type":"ResourceNotFoundException"}"#);
    assert_eq!(vault.read_after(10).await.unwrap_err(), "the secret secretsmanager:id does not exist");
    vault.put("new");
    assert_eq!(vault.read_after(1).await.unwrap(), "new");
}

#[tokio::test]
async fn the_fields_of_one_secret_share_a_read() {
    let vault = Vault::holding(r#"{"a":"1","b":"2","blank":" "}"#).await;
    let field = async |name| read(&vault.secrets, &format!("secretsmanager:id#{name}")).await;
    assert_eq!([field("a").await.unwrap(), field("b").await.unwrap()], ["1", "2"]);
    assert!(field("blank").await.unwrap_err().ends_with("is empty"));
    assert!(field("c").await.unwrap_err().ends_with("has no text in that field"));
    assert_eq!(vault.server.requests().len(), 1);
}

#[tokio::test]
async fn our_rotated_token_costs_no_attempt() {
    let takes_new = |token: Option<&str>| if token == Some("Bearer new") { 202 } else { 401 };
    let peer = Server::start(move |request| reply(takes_new(request.header("authorization")), "")).await;
    let (vault, link) = (Vault::holding("old").await, link(&peer.url, "auth.token = 'secretsmanager:id'"));
    vault.rotate_after_a_read("new").await;
    let peers = Peers::new(Internet::shared(), vault.secrets.clone(), vault.clock.clone());
    assert_eq!(peers.indicate(&link, &key(), Count::FIRST, &Trace::default()).await, Ok(()));
}
