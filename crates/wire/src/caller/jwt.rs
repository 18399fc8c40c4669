//! Checks a JWT against its issuer's public keys.

use std::sync::Arc;
use std::time::Duration;

use equitri_config::{CertificateFile, IdentityProvider, Jwt, is_loopback};
use equitri_protocol::{Timestamp, parse_json};
use jsonwebtoken::jwk::{Jwk, PublicKeyUse};
use jsonwebtoken::{AlgorithmFamily, DecodingKey, Validation};
use reqwest::{Method, StatusCode};
use serde_json::Value;
use url::Url;

use super::refusal::log_claims;
use super::{AuthError, WRONG_TOKEN};
use crate::body::read_body;
use crate::cache::{Cache, ReadFailure, Trust};
use crate::{Certificates, Clock, Network, Outgoing};

const READ_TIMEOUT: Duration = Duration::from_secs(3);
const MAX_DOCUMENT_BYTES: usize = 256 * 1024;
const CLOCK_SKEW_SECONDS: f64 = 60.0;

pub(super) struct Issuers {
    network: Arc<dyn Network>,
    clock: Clock,
    keys: Cache<Arc<[Key]>>,
    configurations: Cache<Arc<Value>>,
}

/// What a token must show.
pub(super) struct Expected<'a> {
    pub keys_url: &'a Url,
    pub ca: Option<&'a CertificateFile>,
    /// One of these will do, as will one of the audiences.
    pub issuers: Vec<&'a str>,
    pub audiences: Vec<Audience<'a>>,
    pub subject: Option<&'a str>,
}

/// Whom a token must be for.
pub(super) enum Audience<'a> {
    /// This claim holds this value.
    Claim { name: &'a str, value: &'a str },
    /// It was issued to the client with this id, and is for that client. Some issuers add a client's id to the `aud`
    /// of other applications' tokens, so that alone proves nothing.
    Client(&'a str),
    /// For a token that the issuer has just handed to us itself.
    Anyone,
}

/// A public key for signatures.
pub(super) struct Key {
    id: Option<String>,
    key: DecodingKey,
}

pub(super) fn is_jwt(token: &str) -> bool {
    token.split('.').count() == 3
}

impl<'a> Expected<'a> {
    pub fn of(settings: &'a Jwt) -> Self {
        Self {
            keys_url: &settings.keys_url,
            ca: settings.ca.as_ref(),
            issuers: vec![&settings.issuer],
            audiences: vec![Audience::Claim { name: &settings.audience_claim, value: &settings.audience }],
            subject: settings.subject.as_deref(),
        }
    }
}

impl Issuers {
    pub fn new(network: Arc<dyn Network>, clock: Clock) -> Self {
        Self { network, keys: Cache::new(clock.clone()), configurations: Cache::new(clock.clone()), clock }
    }

    /// Gives the token's claims.
    pub async fn verify(&self, expected: &Expected<'_>, token: &str) -> Result<Value, AuthError> {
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
            let keys = self.keys(expected.keys_url, expected.ca, trust).await.map_err(AuthError::unavailable)?;
            let fits =
                |key: &&Key| key.key.family() == header.alg.family() && (header.kid.is_none() || key.id == header.kid);
            for Key { key, .. } in keys.iter().filter(fits) {
                if let Ok(signed) = jsonwebtoken::decode::<Value>(token, key, &validation) {
                    check_claims(expected, &signed.claims, self.clock.now())
                        .inspect_err(|problem| log_claims(problem, &signed.claims, &[]))
                        .map_err(AuthError::Unauthenticated)?;
                    return Ok(signed.claims);
                }
            }
        }
        Err(AuthError::Unauthenticated("the JWT is not signed by a key of the issuer"))
    }

    pub async fn keys(&self, url: &Url, ca: Option<&CertificateFile>, trust: Trust) -> Result<Arc<[Key]>, String> {
        let read = async {
            let keys = self.read(url, ca).await.and_then(|set| match set.get("keys") {
                Some(Value::Array(keys)) => Ok(keys.iter().filter_map(Key::from_jwk).collect()),
                _ => Err("the answer is not a JSON Web Key Set".to_owned()),
            });
            let host = url.host_str().unwrap_or_default();
            keys.map_err(|cause| ReadFailure::Outage(format!("the issuer's keys at {host} cannot be read: {cause}")))
        };
        Box::pin(self.keys.get(url.as_str(), trust, read)).await
    }

    /// One of the addresses in the issuer's OpenID configuration, such as `jwks_uri`.
    pub async fn endpoint(&self, provider: &IdentityProvider, name: &str) -> Result<Url, String> {
        let issuer = provider.issuer.as_str();
        let read = async {
            let url = Url::parse(&format!("{}/.well-known/openid-configuration", issuer.trim_end_matches('/')));
            let found = match url {
                Ok(url) => self.read(&url, provider.ca.as_ref()).await,
                Err(error) => Err(error.to_string()),
            };
            let found = found.and_then(|found| match &found["issuer"] {
                named if named == issuer => Ok(Arc::new(found)),
                named => Err(format!("it calls the issuer {named}, and the setting must be spelled the same")),
            });
            found.map_err(|cause| {
                ReadFailure::Outage(format!("the OpenID configuration of {issuer} is of no use: {cause}"))
            })
        };
        let configuration = Box::pin(self.configurations.get(issuer, Trust::Usual, read)).await?;
        let url = configuration[name].as_str().and_then(|url| Url::parse(url).ok());
        url.filter(|url| url.scheme() == "https" || (url.scheme() == "http" && is_loopback(url)))
            .ok_or_else(|| format!("the OpenID configuration of {issuer} has no HTTPS address as its {name}"))
    }

    /// Gives the answer's status, and its body unless that is too large.
    pub async fn call(&self, request: Outgoing, timeout: Duration) -> Result<(StatusCode, Option<Vec<u8>>), String> {
        let call = async {
            let response = self.network.send(request).await?;
            Ok((response.status(), read_body(response, MAX_DOCUMENT_BYTES).await?))
        };
        tokio::time::timeout(timeout, call).await.map_err(|_| format!("no answer within {} s", timeout.as_secs()))?
    }

    async fn read(&self, url: &Url, ca: Option<&CertificateFile>) -> Result<Value, String> {
        let request = Outgoing::new(Method::GET, url.clone(), Certificates::trusting(ca)?);
        let (status, body) = self.call(request, READ_TIMEOUT).await?;
        if !status.is_success() {
            return Err(format!("the answer was {status}"));
        }
        let body = body.ok_or("the answer is too large")?;
        parse_json(&body).map_err(|error| format!("the answer {error}"))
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
fn check_claims(expected: &Expected, claims: &Value, now: Timestamp) -> Result<(), &'static str> {
    let holds = |name: &str, wanted: &str, missing, other| match &claims[name] {
        Value::Null => Err(missing),
        Value::Array(values) if values.iter().any(|value| value == wanted) => Ok(()),
        value if value == wanted => Ok(()),
        _ => Err(other),
    };
    let is_from = |issuer: &&str| holds("iss", issuer, "the JWT lacks iss", "the JWT is from another issuer");
    expected.issuers.iter().map(is_from).reduce(Result::or).unwrap_or(Err("the JWT is from another issuer"))?;
    let no_audience = "the JWT lacks the claim that audience_claim names, which is aud by default";
    let mut fit = Err(no_audience);
    for audience in &expected.audiences {
        fit = fit.or_else(|earlier| match *audience {
            Audience::Claim { name, value } => holds(name, value, no_audience, "the JWT is for another audience"),
            Audience::Client(id) => {
                holds("aud", id, earlier, "the JWT is for another audience")?;
                if is_issued_to(claims, id) { Ok(()) } else { Err("the JWT was issued to another application") }
            }
            Audience::Anyone => Ok(()),
        });
    }
    fit?;
    if let Some(subject) = expected.subject {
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

/// OpenID Connect names the client in `azp`, and leaves that out only if the client is the one audience. Access tokens
/// name it in `client_id` (RFC 9068), `cid` (Okta) or `appid` (Entra).
fn is_issued_to(claims: &Value, client_id: &str) -> bool {
    match ["azp", "client_id", "cid", "appid"].into_iter().find_map(|name| claims.get(name)) {
        Some(client) => client == client_id,
        None => claims["aud"].as_array().is_none_or(|audiences| audiences.len() == 1),
    }
}
