//! Whether a message to a source is the backend's.

use axum::http::HeaderMap;
use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use equitri_config::SecretRef;
use equitri_config::delivery::signing_key;
use equitri_config::source::{Hmac, HmacAlgorithm, SignatureEncoding, Verification};
use equitri_protocol::Timestamp;
use futures::future::join_all;
use ring::hmac;
use secrecy::ExposeSecret;

use super::{Auth, AuthError, bearer, header, same};
use crate::cache::Trust;
use crate::target::sign;

/// How far a signed time may be from ours, so that a request which someone has recorded is soon of no use.
const TOLERANCE_SECONDS: u64 = 300;
const UNSIGNED: AuthError = AuthError::Unauthenticated("the request lacks the header that this source is verified by");
const WRONG_SIGNATURE: AuthError = AuthError::Unauthenticated("the signature does not fit the body");

/// What the head of a request claims, and only its body can prove.
pub struct Signature<'a>(Scheme<'a>);

enum Scheme<'a> {
    Hmac { settings: &'a Hmac, signature: Vec<u8> },
    StandardWebhooks { secrets: &'a [SecretRef], id: &'a str, time: &'a str, signatures: &'a str },
}

impl Auth {
    /// Checks all that the head of a request can prove, so that most strangers are refused before their body is read.
    /// Gives the signature, if that is left for [`Self::signs`].
    pub async fn webhook<'a>(
        &self,
        verify: &'a Verification,
        headers: &'a HeaderMap,
        now: Timestamp,
    ) -> Result<Option<Signature<'a>>, AuthError> {
        let proof = || header(headers, verify.header()).ok_or(UNSIGNED);
        let scheme = match verify {
            Verification::Token { secrets, header } => {
                let token = if header.is_some() { proof()? } else { bearer(headers)? };
                return self.position(token, &Vec::from_iter(secrets)).await.map(|_| None);
            }
            Verification::Hmac(settings) => {
                Scheme::Hmac { settings, signature: decode(settings, proof()?).ok_or(WRONG_SIGNATURE)? }
            }
            Verification::StandardWebhooks(secrets) => {
                let (id, time) =
                    header(headers, "webhook-id").zip(header(headers, "webhook-timestamp")).ok_or(UNSIGNED)?;
                if !time.parse().is_ok_and(|seconds: u64| seconds.abs_diff(now.seconds()) <= TOLERANCE_SECONDS) {
                    return Err(AuthError::Unauthenticated(
                        "webhook-timestamp is more than five minutes from our time",
                    ));
                }
                Scheme::StandardWebhooks { secrets, id, time, signatures: proof()? }
            }
        };
        Ok(Some(Signature(scheme)))
    }

    pub async fn signs(&self, signature: &Signature<'_>, body: &[u8]) -> Result<(), AuthError> {
        match &signature.0 {
            Scheme::Hmac { settings, signature } => {
                let algorithm = match settings.algorithm {
                    HmacAlgorithm::Sha1 => hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY,
                    HmacAlgorithm::Sha256 => hmac::HMAC_SHA256,
                    HmacAlgorithm::Sha512 => hmac::HMAC_SHA512,
                };
                let signs =
                    |secret: &str| hmac::verify(&hmac::Key::new(algorithm, secret.as_bytes()), body, signature).is_ok();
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

fn decode(settings: &Hmac, header: &str) -> Option<Vec<u8>> {
    let text = header.strip_prefix(&settings.prefix)?.trim();
    match settings.encoding {
        SignatureEncoding::Hex => hex::decode(text).ok(),
        SignatureEncoding::Base64 => {
            STANDARD_NO_PAD.decode(text.trim_end_matches('=').replace('-', "+").replace('_', "/")).ok()
        }
    }
}
