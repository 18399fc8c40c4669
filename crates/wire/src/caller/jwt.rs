//! Checks a peer's JWT against its issuer's public keys.

use std::sync::Arc;
use std::time::Duration;

use equitri_config::Jwt;
use equitri_protocol::{Timestamp, parse_json};
use jsonwebtoken::jwk::{Jwk, PublicKeyUse};
use jsonwebtoken::{AlgorithmFamily, DecodingKey, Validation};
use reqwest::Method;
use serde_json::Value;

use super::{AuthError, WRONG_TOKEN};
use crate::Clock;
use crate::cache::{Cache, ReadFailure, Trust};
use crate::client::{Http, describe, read_body};

const READ_TIMEOUT: Duration = Duration::from_secs(3);
const MAX_KEY_SET_BYTES: usize = 256 * 1024;
const CLOCK_SKEW_SECONDS: f64 = 60.0;

pub(super) struct Issuers {
    http: Http,
    clock: Clock,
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
        Self { http: Http::default(), keys: Cache::new(clock.clone()), clock }
    }

    pub async fn verify(&self, settings: &Jwt, token: &str) -> Result<(), AuthError> {
        let header = jsonwebtoken::decode_header(token).map_err(|_| WRONG_TOKEN)?;
        // With a shared-secret algorithm, anyone who has the public key could sign.
        if header.alg.family() == AlgorithmFamily::Hmac {
            return Err(AuthError::Unauthenticated("the JWT must be signed with a private key"));
        }
        // The library checks only the signature. With our `serde_json` features it cannot read a time with a fraction.
        let mut validation = Validation::new(header.alg);
        validation.required_spec_claims.clear();
        (validation.validate_exp, validation.validate_aud) = (false, false);

        for trust in [Trust::Usual, Trust::Doubted] {
            let keys = self.keys(settings, trust).await.map_err(AuthError::unavailable)?;
            let fits =
                |key: &&Key| key.key.family() == header.alg.family() && (header.kid.is_none() || key.id == header.kid);
            for Key { key, .. } in keys.iter().filter(fits) {
                if let Ok(signed) = jsonwebtoken::decode::<Value>(token, key, &validation) {
                    return check_claims(settings, &signed.claims, self.clock.now())
                        .map_err(AuthError::Unauthenticated);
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

/// RFC 7519, section 4.1.
fn check_claims(settings: &Jwt, claims: &Value, now: Timestamp) -> Result<(), &'static str> {
    let holds = |name: &str, wanted: &str, missing, other| match &claims[name] {
        Value::Null => Err(missing),
        Value::Array(values) if values.iter().any(|value| value == wanted) => Ok(()),
        value if value == wanted => Ok(()),
        _ => Err(other),
    };
    holds("iss", &settings.issuer, "the JWT lacks iss", "the JWT is from another issuer")?;
    let no_audience = "the JWT lacks the claim that audience_claim names, which is aud by default";
    holds(&settings.audience_claim, &settings.audience, no_audience, "the JWT is for another audience")?;
    if let Some(subject) = &settings.subject {
        holds("sub", subject, "the JWT lacks sub", "the JWT is about another subject")?;
    }

    let time = |name: &str| match &claims[name] {
        Value::Null => Ok(None),
        seconds => seconds.as_f64().map(Some).ok_or("the JWT's exp or nbf is not a number"),
    };
    let now = now.seconds() as f64;
    if time("exp")?.ok_or("the JWT lacks exp")? < now - CLOCK_SKEW_SECONDS {
        return Err("the JWT has expired");
    }
    if time("nbf")?.is_some_and(|start| start > now + CLOCK_SKEW_SECONDS) {
        return Err("the JWT is not valid yet");
    }
    Ok(())
}
