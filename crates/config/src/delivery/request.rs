//! The headers and signing secrets of a delivery's request.

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use secrecy::ExposeSecret;

use crate::read::{Entry, Table, is_header_name};
use crate::{ConfigError, SecretRef};

/// Headers that HTTP, the signature or an action's key depend on.
const RESERVED: [&str; 12] = [
    "connection",
    "content-length",
    "expect",
    "host",
    "idempotency-key",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
    "webhook-id",
    "webhook-signature",
    "webhook-timestamp",
];

/// Says what is wrong with a header that a user wants sent, without quoting it.
pub fn check_header(name: &str, value: &str) -> Result<(), &'static str> {
    match () {
        () if !is_header_name(name) => Err("is not a header name"),
        () if RESERVED.iter().any(|it| it.eq_ignore_ascii_case(name)) => Err("is a header that the connector sets"),
        () if value.contains(char::is_control) => Err("has a line break or another control character in its value"),
        () => Ok(()),
    }
}

/// The key in a Standard Webhooks secret: `whsec_` and base64.
pub fn signing_key(secret: &str) -> Option<Vec<u8>> {
    let padding = GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent);
    let key =
        GeneralPurpose::new(&base64::alphabet::STANDARD, padding).decode(secret.trim().trim_start_matches("whsec_"));
    key.ok().filter(|key| !key.is_empty())
}

/// A value is a secret if it has a secret's scheme, and otherwise stands for itself.
pub(super) fn headers(section: &Table) -> Result<Vec<(String, SecretRef)>, ConfigError> {
    let header = |(name, entry): (&str, Entry)| {
        let value = entry.read::<String>()?;
        check_header(name, &value).map_err(|problem| entry.error(problem, "correct or remove it"))?;
        Ok((name.to_owned(), SecretRef::parse(&value).unwrap_or_else(|| SecretRef::Plain(value.into()))))
    };
    section.get_with("headers", Entry::members)?.unwrap_or_default().into_iter().map(header).collect()
}

pub(super) fn signing_secrets(section: &Table) -> Result<Vec<SecretRef>, ConfigError> {
    section.get_with("secrets", Entry::items)?.iter().flatten().map(signing_secret).collect()
}

pub(crate) fn signing_secret(entry: &Entry) -> Result<SecretRef, ConfigError> {
    match entry.read()? {
        SecretRef::Plain(value) if signing_key(value.expose_secret()).is_none() => {
            Err(entry.error("is not a signing secret", "write whsec_ and then the output of: openssl rand -base64 32"))
        }
        secret => Ok(secret),
    }
}
