//! Turns the configuration's references to secrets into their values.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use aws_sdk_secretsmanager::Client;
use aws_sdk_secretsmanager::error::ProvideErrorMetadata;
use equitri_config::SecretRef;
use equitri_protocol::parse_json;
use secrecy::{ExposeSecret, SecretString};

use crate::Clock;
use crate::cache::{Cache, ReadFailure, Trust};
use crate::cause::root_cause;

const READ_TIMEOUT: Duration = Duration::from_secs(3);

type LazyClient = LazyLock<Client, Box<dyn FnOnce() -> Client + Send>>;

/// Values from Secrets Manager are kept for five minutes, and for longer while it fails. Clones share them.
#[derive(Clone)]
pub struct Secrets {
    client: Option<Arc<LazyClient>>,
    cache: Arc<Cache<SecretString>>,
}

/// It names the secret, and holds nothing of its value.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the secret {reference} {cause}")]
pub struct SecretError {
    pub reference: String,
    pub cause: String,
}

impl Secrets {
    /// Reads all but `secretsmanager:` secrets.
    pub fn new(clock: Clock) -> Self {
        Self { client: None, cache: Arc::new(Cache::new(clock)) }
    }

    /// `client` is called when the first `secretsmanager:` secret is needed, if ever.
    pub fn with_secrets_manager(self, client: impl FnOnce() -> Client + Send + 'static) -> Self {
        Self { client: Some(Arc::new(LazyLock::new(Box::new(client)))), ..self }
    }

    /// The value is never empty, and has no white space at its ends.
    pub async fn get(&self, reference: &SecretRef) -> Result<SecretString, SecretError> {
        self.resolve(reference, Trust::Usual).await
    }

    /// For a secret that was just refused: reads it anew, unless that was done in the last seconds.
    pub async fn reread(&self, reference: &SecretRef) -> Result<SecretString, SecretError> {
        self.resolve(reference, Trust::Doubted).await
    }

    pub(crate) async fn resolve(&self, reference: &SecretRef, trust: Trust) -> Result<SecretString, SecretError> {
        let value = match reference {
            SecretRef::Plain(value) => Ok(value.clone()),
            SecretRef::Env(name) => std::env::var(name).map(Into::into).map_err(|_| "is not set".to_owned()),
            SecretRef::File(path) => match tokio::fs::read_to_string(path).await {
                Ok(text) => Ok(text.trim_start_matches('\u{feff}').into()),
                Err(error) => Err(format!("cannot be read: {error}")),
            },
            SecretRef::SecretsManager { id, field } => {
                // Boxed, since the SDK's future is large and few callers reach it.
                let whole = Box::pin(self.cache.get(id, trust, self.read(id))).await;
                whole.and_then(|whole| field.as_ref().map_or(Ok(whole.clone()), |field| field_of(&whole, field)))
            }
        };
        let trimmed = value.and_then(|value| match value.expose_secret().trim() {
            "" => Err("is empty".to_owned()),
            value => Ok(value.into()),
        });
        trimmed.map_err(|cause| SecretError { reference: reference.to_string(), cause })
    }

    async fn read(&self, id: &str) -> Result<SecretString, ReadFailure> {
        let client = self.client.as_ref().ok_or_else(|| {
            ReadFailure::Gone("is in Secrets Manager, which is not used here: give it as env: or plain:".to_owned())
        })?;
        let answer = tokio::time::timeout(READ_TIMEOUT, client.get_secret_value().secret_id(id).send()).await;
        match answer
            .map_err(|_| ReadFailure::Outage("cannot be read: Secrets Manager did not answer in time".to_owned()))?
        {
            Ok(secret) => {
                secret.secret_string.map(Into::into).ok_or_else(|| ReadFailure::Gone("is not text".to_owned()))
            }
            Err(error) => Err(match error.code() {
                Some("ResourceNotFoundException") => ReadFailure::Gone("does not exist".to_owned()),
                Some("InvalidRequestException") => ReadFailure::Gone("is marked for deletion".to_owned()),
                Some(code) => ReadFailure::Outage(format!("cannot be read: {code}")),
                None => ReadFailure::Outage(format!("cannot be read: {}", root_cause(&error))),
            }),
        }
    }
}

fn field_of(secret: &SecretString, field: &str) -> Result<SecretString, String> {
    let json = parse_json(secret.expose_secret().as_bytes()).map_err(|_| "is not JSON".to_owned())?;
    json[field].as_str().map(Into::into).ok_or_else(|| "has no text in that field".to_owned())
}
