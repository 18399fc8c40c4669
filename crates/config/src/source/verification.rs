//! A source's `verify`: how a message proves that it is the backend's.

use equitri_protocol::backend::Place;

use crate::delivery::signing_secret;
use crate::read::is_header_name;
use crate::read::{Entry, FromEntry, Table};
use crate::{ConfigError, SecretRef};

const BODY: &str = "{body}";
const TIMESTAMP: &str = "{timestamp}";

/// Any of several secrets will do, which allows rotation.
#[derive(Debug)]
pub enum Verification {
    Token { secrets: Vec<SecretRef>, at: TokenAt },
    Basic { username: String, passwords: Vec<SecretRef> },
    Hmac(Hmac),
    StandardWebhooks(Vec<SecretRef>),
}

#[derive(Debug)]
pub enum TokenAt {
    Bearer,
    /// The header's whole value.
    Header(String),
    /// A parameter of the URL.
    Query(String),
    Body(Place),
}

/// A signature of the body.
#[derive(Debug)]
pub struct Hmac {
    pub secrets: Vec<SecretRef>,
    pub header: String,
    pub algorithm: HmacAlgorithm,
    pub encoding: SignatureEncoding,
    /// What stands before the signature, such as `sha256=`.
    pub prefix: String,
    /// The header with the time that is signed too.
    pub timestamp: Option<String>,
    /// What is signed before the body, and after it.
    around: (String, String),
}

#[derive(Clone, Copy, Debug)]
pub enum HmacAlgorithm {
    Sha1,
    Sha256,
    Sha512,
}

#[derive(Clone, Copy, Debug)]
pub enum SignatureEncoding {
    Hex,
    Base64,
}

impl Verification {
    pub fn secrets(&self) -> &[SecretRef] {
        match self {
            Self::Token { secrets, .. } | Self::Hmac(Hmac { secrets, .. }) | Self::StandardWebhooks(secrets) => secrets,
            Self::Basic { passwords, .. } => passwords,
        }
    }

    /// The header that carries the proof, if one does.
    pub fn header(&self) -> &str {
        match self {
            Self::Token { at: TokenAt::Header(header), .. } | Self::Hmac(Hmac { header, .. }) => header,
            Self::Token { .. } | Self::Basic { .. } => "authorization",
            Self::StandardWebhooks(_) => "webhook-signature",
        }
    }
}

impl Hmac {
    pub fn signed(&self, timestamp: &str, body: &[u8]) -> Vec<u8> {
        let [before, after] = [&self.around.0, &self.around.1].map(|text| text.replace(TIMESTAMP, timestamp));
        [before.as_bytes(), body, after.as_bytes()].concat()
    }
}

impl FromEntry for Verification {
    fn from_entry(entry: &Entry) -> Result<Self, ConfigError> {
        let table = entry.table()?;
        let token = table.get_with("token", |entry| secrets(entry, Entry::read))?;
        let signing = table.get_with("standard_webhooks", |entry| secrets(entry, signing_secret))?;
        let places = [
            header(&table, "header")?.map(TokenAt::Header),
            table.get("query")?.map(TokenAt::Query),
            table.get("body")?.map(TokenAt::Body),
        ];
        let mut places = places.into_iter().flatten();
        let (at, is_twice) = (places.next(), places.next().is_some());
        match (token, at, table.get_with("basic", basic)?, table.get("hmac")?, signing) {
            _ if is_twice => Err(entry.error("has the token in two places", "keep one of header, query and body")),
            (Some(secrets), at, None, None, None) => Ok(Self::Token { secrets, at: at.unwrap_or(TokenAt::Bearer) }),
            (None, None, Some(basic), None, None) => Ok(basic),
            (None, None, None, Some(hmac), None) => Ok(Self::Hmac(hmac)),
            (None, None, None, None, Some(secrets)) => Ok(Self::StandardWebhooks(secrets)),
            _ => Err(entry
                .error("must have one of token, basic, hmac and standard_webhooks", r#"write { token = "env:NAME" }"#)),
        }
    }
}

impl FromEntry for Hmac {
    fn from_entry(entry: &Entry) -> Result<Self, ConfigError> {
        use {HmacAlgorithm::*, SignatureEncoding::*};
        let table = entry.table()?;
        let missing = |key, example| table.error(key, "is missing", format!("add {key} = {example}"));
        let algorithm =
            table.get_with("algorithm", |it| it.choice(&[("sha256", Sha256), ("sha1", Sha1), ("sha512", Sha512)]));
        let encoding = table.get_with("encoding", |it| it.choice(&[("hex", Hex), ("base64", Base64)]));
        let secrets = table.get_with("secret", |entry| secrets(entry, Entry::read))?;

        let timestamp = header(&table, "timestamp")?;
        let signed = table.get_with("signed", Entry::text)?.unwrap_or(if timestamp.is_some() {
            "{timestamp}{body}"
        } else {
            BODY
        });
        let around = signed.split_once(BODY).filter(|_| signed.contains(TIMESTAMP) == timestamp.is_some());
        let (before, after) = around.ok_or_else(|| {
            let mend = r#"write it as "{timestamp}.{body}", and name the time's header under `timestamp`"#;
            table.error("signed", "must have {body}, and {timestamp} just if that is set", mend)
        })?;
        Ok(Self {
            secrets: secrets.ok_or_else(|| missing("secret", r#""env:NAME""#))?,
            header: header(&table, "header")?.ok_or_else(|| missing("header", r#""X-Signature""#))?,
            algorithm: algorithm?.unwrap_or(Sha256),
            encoding: encoding?.unwrap_or(Hex),
            prefix: table.get_with("prefix", Entry::text)?.unwrap_or_default().to_owned(),
            timestamp,
            around: (before.to_owned(), after.to_owned()),
        })
    }
}

fn basic(entry: &Entry) -> Result<Verification, ConfigError> {
    let table = entry.table()?;
    let passwords = table.get_with("password", |entry| secrets(entry, Entry::read))?;
    Ok(Verification::Basic {
        username: table.require("username", r#""the name that the sender gives""#)?,
        passwords: passwords.ok_or_else(|| table.error("password", "is missing", r#"add password = "env:NAME""#))?,
    })
}

/// One secret, or a list of them.
fn secrets<'a>(
    entry: &Entry<'a>,
    read: fn(&Entry<'a>) -> Result<SecretRef, ConfigError>,
) -> Result<Vec<SecretRef>, ConfigError> {
    match entry.items() {
        Ok(items) if items.is_empty() => Err(entry.error("is empty, so no message would be taken", "list a secret")),
        Ok(items) => items.iter().map(read).collect(),
        Err(_) => Ok(vec![read(entry)?]),
    }
}

fn header(table: &Table, key: &str) -> Result<Option<String>, ConfigError> {
    table.get_with(key, |entry| match entry.text()? {
        name if is_header_name(name) => Ok(name.to_ascii_lowercase()),
        _ => Err(entry.error("is not a header name", "write the name alone, without a colon")),
    })
}
