//! A target's `url` that is kept as a secret.

use std::borrow::Cow;

use equitri_config::{NetworkSettings, SecretRef};
use equitri_protocol::delivery::CallResult;
use secrecy::ExposeSecret;
use url::Url;

use super::not_yet;
use crate::Secrets;

/// It must pass the same checks as a URL in the file. A secret is mended without a deployment, so a call waits for that.
pub async fn secret_url(secret: &SecretRef, secrets: &Secrets, network: &NetworkSettings) -> Result<Url, CallResult> {
    let value = secrets.get(secret).await.map_err(not_yet)?;
    network
        .callable_url(value.expose_secret())
        .map_err(|unfit| not_yet(format!("the secret {secret} {}", unfit.problem)))
}

/// The pieces of such a URL that an answer might repeat, as they are written or decoded.
pub fn pieces_of(url: &Url) -> impl Iterator<Item = Cow<'_, str>> {
    let written = url.path().split('/').chain(url.query().unwrap_or_default().split(['&', '='])).chain(url.domain());
    written.map(Cow::from).chain(url.query_pairs().map(|(_, value)| value))
}
