//! The token that our calls carry: a fixed one, or one from OAuth 2.0 client credentials.

use std::time::Duration;

use equitri_config::{Link, OAuth2, Outbound};
use equitri_protocol::{Timestamp, parse_json};
use reqwest::{Method, StatusCode};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;

use super::PeerFailure;
use crate::cache::{Slots, Trust};
use crate::client::{Http, describe, read_body};
use crate::{Clock, Secrets};

const MAX_ANSWER_BYTES: usize = 64 * 1024;
/// For a token that does not say. Too long a guess costs one 401.
const ASSUMED_LIFETIME: Duration = Duration::from_secs(5 * 60);
/// A token is renewed this long before it expires, or half-way if it is short-lived.
const RENEWAL_MARGIN: Duration = Duration::from_secs(30);
/// The only text that is repeated from a token endpoint's error (RFC 6749, section 5.2).
const ERROR_CODES: [&str; 6] = [
    "invalid_request",
    "invalid_client",
    "invalid_grant",
    "unauthorized_client",
    "unsupported_grant_type",
    "invalid_scope",
];

pub(super) struct Credentials {
    http: Http,
    secrets: Secrets,
    clock: Clock,
    /// By link.
    grants: Slots<Option<Grant>>,
}

struct Grant {
    token: SecretString,
    renew: Timestamp,
}

impl Credentials {
    pub fn new(http: Http, secrets: Secrets, clock: Clock) -> Self {
        Self { http, secrets, clock, grants: Slots::default() }
    }

    pub async fn token(&self, link: &Link) -> Result<SecretString, PeerFailure> {
        match &link.auth {
            Outbound::Token(secret) => Ok(self.secrets.get(secret).await?),
            Outbound::OAuth2(settings) => self.granted(link, settings, None).await,
        }
    }

    /// A token to try in place of one that the peer refused, if there is one.
    pub async fn replace(&self, link: &Link, refused: &SecretString) -> Result<Option<SecretString>, PeerFailure> {
        match &link.auth {
            Outbound::Token(secret) => Ok(self.secrets.reread(secret).await.ok().filter(|new| !same(new, refused))),
            Outbound::OAuth2(settings) => self.granted(link, settings, Some(refused)).await.map(Some),
        }
    }

    /// Calls that need a new token at the same time share one request for it.
    async fn granted(
        &self,
        link: &Link,
        settings: &OAuth2,
        refused: Option<&SecretString>,
    ) -> Result<SecretString, PeerFailure> {
        let mut held = self.grants.lock(link.name.as_str()).await;
        held.take_if(|grant| grant.renew <= self.clock.now() || refused.is_some_and(|token| same(token, &grant.token)));
        match &*held {
            Some(grant) => Ok(grant.token.clone()),
            None => Ok(held.insert(self.new_grant(settings).await?).token.clone()),
        }
    }

    async fn new_grant(&self, settings: &OAuth2) -> Result<Grant, PeerFailure> {
        let client = self.client(settings, Trust::Usual).await?;
        match self.request(settings, &client).await {
            Err(failure) if failure.credentials_refused => match self.client(settings, Trust::Doubted).await {
                Ok(new) if !same(&new[0], &client[0]) || !same(&new[1], &client[1]) => {
                    self.request(settings, &new).await
                }
                _ => Err(failure),
            },
            outcome => outcome,
        }
    }

    /// The client's id and secret.
    async fn client(&self, settings: &OAuth2, trust: Trust) -> Result<[SecretString; 2], PeerFailure> {
        let id = self.secrets.resolve(&settings.client_id, trust).await?;
        Ok([id, self.secrets.resolve(&settings.client_secret, trust).await?])
    }

    async fn request(&self, settings: &OAuth2, [id, secret]: &[SecretString; 2]) -> Result<Grant, PeerFailure> {
        let mut form = vec![
            ("grant_type", "client_credentials"),
            ("client_id", id.expose_secret()),
            ("client_secret", secret.expose_secret()),
        ];
        form.extend(settings.scope.as_deref().map(|scope| ("scope", scope)));
        let at_endpoint = |cause| format!("at the token endpoint, {cause}");
        let asked = self.clock.now();
        let request = self.http.request(Method::POST, settings.token_url.clone())?.form(&form);
        let response = request.send().await.map_err(describe).map_err(at_endpoint)?;

        let (status, mut failure) = (response.status(), PeerFailure::answered("the token endpoint", &response, asked));
        let body = read_body(response, MAX_ANSWER_BYTES).await.map_err(at_endpoint)?;
        let answer = body.and_then(|body| parse_json(&body).ok()).unwrap_or_default();
        if status.is_success() {
            return Ok(Grant::read(&answer, asked).map_err(|cause| at_endpoint(cause.to_owned()))?);
        }
        failure.credentials_refused |= status == StatusCode::BAD_REQUEST;
        if let Some(code) = ERROR_CODES.iter().find(|code| answer["error"] == **code) {
            failure.cause = format!("{} ({code})", failure.cause);
        }
        Err(failure)
    }
}

impl Grant {
    fn read(answer: &Value, asked: Timestamp) -> Result<Self, &'static str> {
        let token = answer["access_token"].as_str().filter(|token| !token.is_empty());
        let token = token.ok_or("the answer has no access_token")?;
        if answer["token_type"].as_str().is_some_and(|kind| !kind.is_empty() && !kind.eq_ignore_ascii_case("bearer")) {
            return Err("the answer's token_type is not Bearer");
        }
        let seconds = match &answer["expires_in"] {
            Value::String(text) => text.trim().parse().ok(),
            number => number.as_f64(),
        };
        let lifetime =
            seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()).unwrap_or(ASSUMED_LIFETIME);
        Ok(Self { token: token.into(), renew: asked + (lifetime - RENEWAL_MARGIN.min(lifetime / 2)) })
    }
}

/// Both are our own, so the time that this takes tells nobody anything.
fn same(a: &SecretString, b: &SecretString) -> bool {
    a.expose_secret() == b.expose_secret()
}
