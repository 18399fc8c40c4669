//! Whether a message to a source is the backend's.

use std::borrow::Cow;

use axum::http::HeaderMap;
use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use equitri_config::SecretRef;
use equitri_config::delivery::signing_key;
use equitri_config::source::{Hmac, HmacAlgorithm, SignatureEncoding, TokenAt, Verification};
use equitri_protocol::backend::{Place, TimeFormat};
use equitri_protocol::{Timestamp, parse_json};
use futures::future::join_all;
use percent_encoding::percent_decode_str;
use ring::hmac;
use secrecy::ExposeSecret;

use super::{Auth, AuthError, bearer, header, same};
use crate::cache::Trust;
use crate::target::sign;

/// How far a signed time may be from ours, so that a request which someone has recorded is soon of no use.
const TOLERANCE_SECONDS: u64 = 300;
const UNSIGNED: AuthError = AuthError::Unauthenticated("the request lacks the header that this source is verified by");
const NO_TOKEN: AuthError =
    AuthError::Unauthenticated("the request lacks the credentials that this source is verified by");
const WRONG_SIGNATURE: AuthError = AuthError::Unauthenticated("the signature does not fit the body");

/// What the head of a request claims, and only its body can prove.
pub struct Signature<'a>(Scheme<'a>);

enum Scheme<'a> {
    Hmac { settings: &'a Hmac, signature: Vec<u8>, time: &'a str },
    TokenInBody { secrets: &'a [SecretRef], at: &'a Place },
    StandardWebhooks { secrets: &'a [SecretRef], id: &'a str, time: &'a str, signatures: &'a str },
}

impl Auth {
    /// Checks all that the head of a request can prove, so that most strangers are refused before their body is read.
    /// Gives the signature, if that is left for [`Self::signs`].
    pub async fn webhook<'a>(
        &self,
        verify: &'a Verification,
        headers: &'a HeaderMap,
        query: &str,
        now: Timestamp,
    ) -> Result<Option<Signature<'a>>, AuthError> {
        let proof = || header(headers, verify.header()).ok_or(UNSIGNED);
        let scheme = match verify {
            Verification::Token { secrets, at } => {
                let token = match at {
                    TokenAt::Bearer => bearer(headers)?.into(),
                    TokenAt::Header(_) => proof()?.into(),
                    TokenAt::Query(name) => parameter(query, name).ok_or(NO_TOKEN)?,
                    TokenAt::Body(at) => return Ok(Some(Signature(Scheme::TokenInBody { secrets, at }))),
                };
                return self.position(&token, &Vec::from_iter(secrets)).await.map(|_| None);
            }
            Verification::Basic { username, passwords } => {
                let (name, password) = basic(proof()?).ok_or(NO_TOKEN)?;
                self.position(&password, &Vec::from_iter(passwords)).await?;
                return if same(username, &name) { Ok(None) } else { Err(NO_TOKEN) };
            }
            Verification::Hmac(settings) => {
                let time = settings.timestamp.as_ref().map(|name| recent(header(headers, name).ok_or(UNSIGNED)?, now));
                let signature = decode(settings, proof()?).ok_or(WRONG_SIGNATURE)?;
                Scheme::Hmac { settings, signature, time: time.transpose()?.unwrap_or_default() }
            }
            Verification::StandardWebhooks(secrets) => {
                let (id, time) =
                    header(headers, "webhook-id").zip(header(headers, "webhook-timestamp")).ok_or(UNSIGNED)?;
                Scheme::StandardWebhooks { secrets, id, time: recent(time, now)?, signatures: proof()? }
            }
        };
        Ok(Some(Signature(scheme)))
    }

    pub async fn signs(&self, signature: &Signature<'_>, body: &[u8]) -> Result<(), AuthError> {
        match &signature.0 {
            Scheme::TokenInBody { secrets, at } => {
                let token = parse_json(body).ok().and_then(|body| at.text(&body)).ok_or(NO_TOKEN)?;
                self.position(&token, &Vec::from_iter(*secrets)).await.map(drop)
            }
            Scheme::Hmac { settings, signature, time } => {
                let signed = settings.signed(time, body);
                let algorithm = match settings.algorithm {
                    HmacAlgorithm::Sha1 => hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY,
                    HmacAlgorithm::Sha256 => hmac::HMAC_SHA256,
                    HmacAlgorithm::Sha512 => hmac::HMAC_SHA512,
                };
                let signs = |secret: &str| {
                    hmac::verify(&hmac::Key::new(algorithm, secret.as_bytes()), &signed, signature).is_ok()
                };
                self.any_signs(&settings.secrets, signs).await
            }
            Scheme::StandardWebhooks { secrets, id, time, signatures } => {
                let signs = |secret: &str| {
                    let expected = signing_key(secret).map(|key| sign(&[key], id, time, body));
                    expected.is_some_and(|expected| signatures.split(' ').any(|signature| same(&expected, signature)))
                };
                self.any_signs(secrets, signs).await
            }
        }
    }

    /// Before a refusal the secrets are read anew, since one may have been rotated.
    async fn any_signs(&self, secrets: &[SecretRef], signs: impl Fn(&str) -> bool) -> Result<(), AuthError> {
        let mut unreadable = None;
        for trust in [Trust::Usual, Trust::Doubted] {
            let values = join_all(secrets.iter().map(|secret| self.secrets.resolve(secret, trust))).await;
            if values.iter().flatten().any(|secret| signs(secret.expose_secret())) {
                return Ok(());
            }
            unreadable = values.into_iter().find_map(Result::err);
        }
        Err(unreadable.map_or(WRONG_SIGNATURE, AuthError::unavailable))
    }
}

/// A signed time in ISO 8601, or in seconds or milliseconds since 1970.
fn recent(time: &str, now: Timestamp) -> Result<&str, AuthError> {
    let is_recent = TimeFormat::default()
        .stamp(&time.into())
        .is_some_and(|it| it.seconds().abs_diff(now.seconds()) <= TOLERANCE_SECONDS);
    is_recent
        .then_some(time)
        .ok_or(AuthError::Unauthenticated("the signed timestamp is more than five minutes from our time"))
}

fn parameter<'a>(query: &'a str, name: &str) -> Option<Cow<'a, str>> {
    // A plus sign in a token that has been pasted into a URL is no space.
    let value = query.split('&').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='))?;
    percent_decode_str(value).decode_utf8().ok()
}

fn basic(header: &str) -> Option<(String, String)> {
    let (_, encoded) = header.split_once(' ').filter(|(scheme, _)| scheme.eq_ignore_ascii_case("basic"))?;
    let pair = String::from_utf8(STANDARD_NO_PAD.decode(encoded.trim().trim_end_matches('=')).ok()?).ok()?;
    pair.split_once(':').map(|(name, password)| (name.to_owned(), password.to_owned()))
}

fn decode(settings: &Hmac, header: &str) -> Option<Vec<u8>> {
    let text = header.strip_prefix(&settings.prefix)?.trim();
    match settings.encoding {
        SignatureEncoding::Hex => hex::decode(text).ok(),
        SignatureEncoding::Base64 => {
            STANDARD_NO_PAD.decode(text.trim_end_matches('=').replace('-', "+").replace('_', "/")).ok()
        }
    }
}
