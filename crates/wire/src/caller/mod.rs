//! Who is calling: a backend with an API key, a person with the company's token, a backend's webhook, or a link's peer.

mod company;
mod jwt;
mod refusal;
mod sign_in;
mod webhook;

use std::net::IpAddr;
use std::sync::Arc;

use axum::http::{HeaderMap, StatusCode};
use equitri_config::{Access, CertificateFile, Config, Grant, Link, Reach, SecretRef};
use futures::future::join_all;
use ring::digest::{SHA256, digest};
use secrecy::ExposeSecret;
use subtle::ConstantTimeEq;
use url::Url;

use crate::cache::Trust;
use crate::{Clock, Network, Secrets};
pub use company::Person;
use jwt::{Expected, Issuers};
pub use sign_in::{SignInCode, SignInStart};
pub use webhook::Signature;

pub struct Auth {
    secrets: Secrets,
    issuers: Issuers,
}

/// Somebody who has the access that a request needs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Caller {
    /// As the history shows it: a key's name, or `user:` and a person's.
    pub name: String,
    /// The most that it has on any link.
    pub access: Access,
    /// Where it has the access that the request needs.
    pub reach: Reach,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum AuthError {
    /// 401. The text is for the caller.
    #[error("{0}")]
    Unauthenticated(&'static str),
    /// 403. The text is for the caller.
    #[error("{0}")]
    Forbidden(String),
    /// 503: the token may be right, but we cannot tell. The cause has been logged, and is not for the caller.
    #[error("the token cannot be checked at the moment")]
    Unavailable,
}

const WRONG_TOKEN: AuthError = AuthError::Unauthenticated("the token is not one that is accepted here");

impl Auth {
    pub fn new(network: Arc<dyn Network>, secrets: Secrets, clock: Clock) -> Self {
        Self { secrets, issuers: Issuers::new(network, clock) }
    }

    pub async fn backend(&self, config: &Config, headers: &HeaderMap, needed: Access) -> Result<Caller, AuthError> {
        let token = bearer(headers)?;
        let by_key = async || {
            let mut keys: Vec<_> = config.keys.iter().collect();
            // Should two keys share a secret, it gives the lesser access.
            keys.sort_by_key(|(_, key)| (key.grant.access, key.grant.reach == Reach::Everything));
            let secrets: Vec<_> = keys.iter().map(|(_, key)| &key.secret).collect();
            let (name, key) = keys[self.position(token, &secrets).await?];
            Ok((name.to_string(), vec![&key.grant]))
        };
        let (name, grants) = match config.identity_provider.as_ref().filter(|_| jwt::is_jwt(token)) {
            Some(provider) => match self.company_caller(provider, token).await {
                Ok(person) => (person.name.clone(), person.grants(provider)),
                // A key may be a JWT too.
                Err(refusal) => by_key().await.map_err(|_: AuthError| refusal)?,
            },
            None => by_key().await?,
        };
        Caller::with(name, &grants, needed)
    }

    /// `source` is the address that the gateway or the socket reports, never one from a header.
    pub async fn peer(&self, link: &Link, headers: &HeaderMap, source: Option<IpAddr>) -> Result<(), AuthError> {
        // The address comes first, so that nobody else can try out tokens.
        if !link.accept.admits(source) {
            let address = source.map_or_else(|| "an unknown address".to_owned(), |address| address.to_string());
            return Err(AuthError::Forbidden(format!("this link accepts no calls from {address}")));
        }
        let token = match &link.wire.headers {
            names if names.token_is_bearer() => bearer(headers)?,
            names => header(headers, &names.token).ok_or(AuthError::Unauthenticated("the request has no token"))?,
        };
        let tokens: Vec<_> = link.accept.tokens.iter().collect();
        match &link.accept.jwt {
            Some(settings) if jwt::is_jwt(token) => match self.issuers.verify(&Expected::of(settings), token).await {
                Ok(_) => Ok(()),
                // A fixed token may be a JWT too.
                Err(refusal) => self.position(token, &tokens).await.map(drop).map_err(|_| refusal),
            },
            _ => self.position(token, &tokens).await.map(drop),
        }
    }

    /// Reads an issuer's keys, and counts those that can verify a token.
    pub async fn count_keys(&self, keys_url: &Url, ca: Option<&CertificateFile>) -> Result<usize, String> {
        Ok(self.issuers.keys(keys_url, ca, Trust::Doubted).await?.len())
    }

    /// Which of `secrets` is `token`. Before a refusal they are read anew, since one may have been rotated.
    async fn position(&self, token: &str, secrets: &[&SecretRef]) -> Result<usize, AuthError> {
        let mut unreadable = None;
        for trust in [Trust::Usual, Trust::Doubted] {
            let values = join_all(secrets.iter().map(|secret| self.secrets.resolve(secret, trust))).await;
            let equal = values.iter().map(|value| value.as_ref().is_ok_and(|value| same(value.expose_secret(), token)));
            // Collected first, so that every secret is compared whichever one fits.
            if let Some(position) = equal.collect::<Vec<_>>().into_iter().position(|equal| equal) {
                return Ok(position);
            }
            unreadable = values.into_iter().find_map(Result::err);
        }
        Err(unreadable.map_or(WRONG_TOKEN, AuthError::unavailable))
    }
}

impl Caller {
    fn with(name: String, grants: &[&Grant], needed: Access) -> Result<Self, AuthError> {
        let access = grants.iter().map(|grant| grant.access).fold(Access::Read, Access::max);
        let enough = grants.iter().filter(|grant| grant.access >= needed);
        match enough.map(|grant| grant.reach.clone()).reduce(Reach::with) {
            Some(reach) => Ok(Self { name, access, reach }),
            None => Err(AuthError::Forbidden(format!("this needs {needed} access, and {name} has {access}"))),
        }
    }
}

impl AuthError {
    pub fn status(&self) -> StatusCode {
        match self {
            Self::Unauthenticated(_) => StatusCode::UNAUTHORIZED,
            Self::Forbidden(_) => StatusCode::FORBIDDEN,
            Self::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
        }
    }

    /// Logs the cause.
    pub fn unavailable(cause: impl std::fmt::Display) -> Self {
        tracing::error!(%cause, "a caller's token cannot be checked");
        Self::Unavailable
    }
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    Some(std::str::from_utf8(headers.get(name)?.as_bytes()).ok()?.trim())
}

/// The token in `Authorization`.
pub fn bearer(headers: &HeaderMap) -> Result<&str, AuthError> {
    match header(headers, "authorization").and_then(|value| value.split_once(' ')) {
        Some((scheme, token)) if scheme.eq_ignore_ascii_case("bearer") => Ok(token.trim_start()),
        _ => Err(AuthError::Unauthenticated("the request needs the header `Authorization: Bearer` with a token")),
    }
}

/// Compares digests, so that the time taken does not depend on how much of a token is right.
fn same(secret: &str, token: &str) -> bool {
    digest(&SHA256, secret.as_bytes()).as_ref().ct_eq(digest(&SHA256, token.as_bytes()).as_ref()).into()
}
