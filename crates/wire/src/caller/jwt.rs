//! Checks a peer's JWT against its issuer's public keys.

use std::sync::Arc;
use std::time::Duration;

use equitri_config::Jwt;
use equitri_protocol::parse_json;
use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::jwk::{Jwk, PublicKeyUse};
use jsonwebtoken::{AlgorithmFamily, DecodingKey, Validation};
use reqwest::Method;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::{AuthError, WRONG_TOKEN};
use crate::Clock;
use crate::cache::{Cache, ReadFailure, Trust};
use crate::client::{Http, describe, read_body};

const READ_TIMEOUT: Duration = Duration::from_secs(3);
const MAX_KEY_SET_BYTES: usize = 256 * 1024;
const CLOCK_SKEW_SECONDS: u64 = 60;

pub(super) struct Issuers {
    http: Http,
    keys: Cache<Arc<[Key]>>,
}

/// A public key for signatures.
pub(super) struct Key {
    id: Option<String>,
    key: DecodingKey,
}

pub(super) fn is_jwt(token: &str) -> bool {
    token.split('.').count() == 3
}

impl Issuers {
    pub fn new(clock: Clock) -> Self {
        Self { http: Http::default(), keys: Cache::new(clock) }
    }

    pub async fn verify(&self, settings: &Jwt, token: &str) -> Result<(), AuthError> {
        let header = jsonwebtoken::decode_header(token).map_err(|_| WRONG_TOKEN)?;
        // With a shared-secret algorithm, anyone who has the public key could sign.
        if header.alg.family() == AlgorithmFamily::Hmac {
            return Err(AuthError::Unauthenticated("the JWT must be signed with a private key"));
        }
        let mut validation = Validation::new(header.alg);
        validation.set_issuer(&[&settings.issuer]);
        validation.set_audience(&[&settings.audience]);
        validation.set_required_spec_claims(&["exp", "iss", "aud"]);
        validation.required_spec_claims.extend(settings.subject.as_ref().map(|_| "sub".to_owned()));
        validation.sub.clone_from(&settings.subject);
        validation.validate_nbf = true;
        validation.leeway = CLOCK_SKEW_SECONDS;

        for trust in [Trust::Usual, Trust::Doubted] {
            let keys = self.keys(settings, trust).await.map_err(AuthError::unavailable)?;
            let fits =
                |key: &&Key| key.key.family() == header.alg.family() && (header.kid.is_none() || key.id == header.kid);
            for Key { key, .. } in keys.iter().filter(fits) {
                match jsonwebtoken::decode::<IgnoredAny>(token, key, &validation) {
                    Ok(_) => return Ok(()),
                    Err(error) => claim_refusal(error.kind()).map_or(Ok(()), Err)?,
                }
            }
        }
        Err(AuthError::Unauthenticated("the JWT is not signed by a key of the issuer"))
    }

    pub async fn keys(&self, settings: &Jwt, trust: Trust) -> Result<Arc<[Key]>, String> {
        let read = async {
            let keys = self.read(settings).await;
            keys.map_err(|cause| {
                ReadFailure::Outage(format!("the keys of {} cannot be read: {cause}", settings.issuer))
            })
        };
        Box::pin(self.keys.get(settings.keys_url.as_str(), trust, read)).await
    }

    async fn read(&self, settings: &Jwt) -> Result<Arc<[Key]>, String> {
        let request = self.http.request(Method::GET, settings.keys_url.clone())?;
        let response = request.timeout(READ_TIMEOUT).send().await.map_err(describe)?;
        if !response.status().is_success() {
            return Err(format!("the answer was {}", response.status()));
        }
        let body = read_body(response, MAX_KEY_SET_BYTES).await?.ok_or("the answer is too large")?;
        match parse_json(&body).map_err(|error| format!("the answer {error}"))?.get("keys") {
            Some(Value::Array(keys)) => Ok(keys.iter().filter_map(Key::from_jwk).collect()),
            _ => Err("the answer is not a JSON Web Key Set".to_owned()),
        }
    }
}

impl Key {
    /// A set may hold keys of other kinds and for other uses, which must not spoil the rest.
    fn from_jwk(jwk: &Value) -> Option<Self> {
        let jwk: Jwk = serde_json::from_value(jwk.clone()).ok()?;
        let key = DecodingKey::from_jwk(&jwk).ok()?;
        let signs = jwk.common.public_key_use.is_none_or(|purpose| purpose == PublicKeyUse::Signature);
        (signs && key.family() != AlgorithmFamily::Hmac).then_some(Self { id: jwk.common.key_id, key })
    }
}

/// `None` if the signature is at fault, which another key may mend.
fn claim_refusal(error: &ErrorKind) -> Option<AuthError> {
    Some(AuthError::Unauthenticated(match error {
        ErrorKind::ExpiredSignature => "the JWT has expired",
        ErrorKind::ImmatureSignature => "the JWT is not valid yet",
        ErrorKind::InvalidIssuer => "the JWT is from another issuer",
        ErrorKind::InvalidAudience => "the JWT is for another audience",
        ErrorKind::InvalidSubject => "the JWT is about another subject",
        ErrorKind::MissingRequiredClaim(_) => "the JWT lacks one of exp, iss, aud and sub",
        _ => return None,
    }))
}
