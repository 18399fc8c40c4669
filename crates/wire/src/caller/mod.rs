//! Who is calling: a backend with an API key, one of its webhooks, or a link's peer.

mod jwt;
mod webhook;

use std::net::IpAddr;

use axum::http::{HeaderMap, StatusCode};
use equitri_config::{Access, Config, Jwt, Link, SecretRef};
use equitri_protocol::Id;
use futures::future::join_all;
use ring::digest::{SHA256, digest};
use secrecy::ExposeSecret;
use subtle::ConstantTimeEq;

use crate::cache::Trust;
use crate::{Clock, Secrets};
use jwt::Issuers;

pub struct Auth {
    secrets: Secrets,
    issuers: Issuers,
}

/// A backend, known by its API key.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Caller {
    pub name: Id,
    pub access: Access,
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
    pub fn new(secrets: Secrets, clock: Clock) -> Self {
        Self { secrets, issuers: Issuers::new(clock) }
    }

    pub async fn backend(&self, config: &Config, headers: &HeaderMap) -> Result<Caller, AuthError> {
        let token = bearer(headers)?;
        let mut keys: Vec<_> = config.keys.iter().collect();
        // Should two keys share a secret, it gives the lesser access.
        keys.sort_by_key(|(_, key)| key.access);
        let secrets: Vec<_> = keys.iter().map(|(_, key)| &key.secret).collect();
        let (name, key) = keys[self.position(token, &secrets).await?];
        Ok(Caller { name: name.clone(), access: key.access })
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
            Some(settings) if jwt::is_jwt(token) => match self.issuers.verify(settings, token).await {
                Ok(()) => Ok(()),
                // A fixed token may be a JWT too.
                Err(refusal) => self.position(token, &tokens).await.map(drop).map_err(|_| refusal),
            },
            _ => self.position(token, &tokens).await.map(drop),
        }
    }

    /// Reads an issuer's keys, and counts those that can verify a token.
    pub async fn count_keys(&self, settings: &Jwt) -> Result<usize, String> {
        Ok(self.issuers.keys(settings, Trust::Doubted).await?.len())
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
    pub fn require(&self, access: Access) -> Result<(), AuthError> {
        if self.access < access {
            let Self { name, access: held } = self;
            return Err(AuthError::Forbidden(format!("this needs {access} access, and the key {name} has {held}")));
        }
        Ok(())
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

    fn unavailable(cause: impl std::fmt::Display) -> Self {
        tracing::error!(%cause, "a caller's token cannot be checked");
        Self::Unavailable
    }
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    Some(std::str::from_utf8(headers.get(name)?.as_bytes()).ok()?.trim())
}

fn bearer(headers: &HeaderMap) -> Result<&str, AuthError> {
    match header(headers, "authorization").and_then(|value| value.split_once(' ')) {
        Some((scheme, token)) if scheme.eq_ignore_ascii_case("bearer") => Ok(token.trim_start()),
        _ => Err(AuthError::Unauthenticated("the request needs the header `Authorization: Bearer` with a token")),
    }
}

/// Compares digests, so that the time taken does not depend on how much of a token is right.
fn same(secret: &str, token: &str) -> bool {
    digest(&SHA256, secret.as_bytes()).as_ref().ct_eq(digest(&SHA256, token.as_bytes()).as_ref()).into()
}
