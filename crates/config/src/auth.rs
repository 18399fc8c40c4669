//! How a peer proves itself to us, and we to it.

use std::collections::BTreeMap;
use std::net::IpAddr;

use ipnet::IpNet;
use url::Url;

use crate::read::{Entry, FromEntry, Table};
use crate::{CertificateFile, ConfigError, SecretRef, Tls};

/// What a peer's calls must show: one of the tokens or a JWT, from one of the addresses.
#[derive(Clone, Debug)]
pub struct Inbound {
    /// `accept_tokens`. Several allow rotation.
    pub tokens: Vec<SecretRef>,
    /// `accept_jwt`.
    pub jwt: Option<Jwt>,
    /// `accept_from`. Empty, the default, admits every address.
    pub addresses: Vec<IpNet>,
}

/// The JWTs that a link accepts.
#[derive(Clone, Debug)]
pub struct Jwt {
    pub issuer: String,
    pub audience: String,
    /// The claim that holds the audience. Default `aud`.
    pub audience_claim: String,
    /// The issuer's JSON Web Key Set.
    pub keys_url: Url,
    /// The link's `tls.ca`.
    pub ca: Option<CertificateFile>,
    /// Without it, any client to which the issuer gives this audience can act as the peer.
    pub subject: Option<String>,
}

/// What our calls to a peer show.
#[derive(Clone, Debug)]
pub enum Outbound {
    Token(SecretRef),
    OAuth2(Box<OAuth2>),
}

/// The client credentials grant.
#[derive(Clone, Debug)]
pub struct OAuth2 {
    pub token_url: Url,
    pub client_id: SecretRef,
    pub client_secret: SecretRef,
    pub client_auth: ClientAuth,
    pub scope: Option<String>,
    /// More fields for the request's form. It may have a `grant_type`, as some servers have their own name for it.
    pub parameters: BTreeMap<String, String>,
}

/// Where a request for a token carries the client's id and secret.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ClientAuth {
    #[default]
    Body,
    /// HTTP Basic, with each of the two form-encoded first (RFC 6749, section 2.3.1).
    Basic,
    /// HTTP Basic, for a server that does not undo that encoding.
    BasicUnencoded,
}

impl Inbound {
    pub(crate) fn read(link: &Table) -> Result<Self, ConfigError> {
        let tokens: Vec<_> = link.get("accept_tokens")?.unwrap_or_default();
        let ca = link.get::<Tls>("tls")?.and_then(|tls| tls.ca);
        let jwt = link.get("accept_jwt")?.map(|jwt| Jwt { ca, ..jwt });
        if tokens.is_empty() && jwt.is_none() {
            let mend = r#"add accept_tokens = ["env:NAME"], or accept_jwt"#;
            return Err(link.error("accept_tokens", "has no token, so the peer could never call us", mend));
        }
        let addresses: Option<Vec<_>> = link.get("accept_from")?;
        if addresses.as_ref().is_some_and(Vec::is_empty) {
            return Err(link.error("accept_from", "is empty", "list the peer's addresses, or remove it to admit all"));
        }
        Ok(Self { tokens, jwt, addresses: addresses.unwrap_or_default() })
    }

    /// An unknown address is admitted only where all are.
    pub fn admits(&self, address: Option<IpAddr>) -> bool {
        let listed = |address: IpAddr| self.addresses.iter().any(|range| range.contains(&address.to_canonical()));
        self.addresses.is_empty() || address.is_some_and(listed)
    }
}

impl FromEntry for IpNet {
    fn from_entry(entry: &Entry) -> Result<Self, ConfigError> {
        let text = entry.text()?.trim();
        text.parse()
            .or_else(|_| text.parse::<IpAddr>().map(Self::from))
            .map_err(|_| entry.error("is not an address or a range", r#"write it as "192.0.2.7" or "192.0.2.0/24""#))
    }
}

impl FromEntry for Jwt {
    fn from_entry(entry: &Entry) -> Result<Self, ConfigError> {
        let table = entry.table()?;
        table.get_with("keys_url", Entry::issuers_url)?;
        Ok(Self {
            issuer: table.require("issuer", r#""the iss of the peer's tokens""#)?,
            audience: table.require("audience", r#""the aud of the peer's tokens""#)?,
            audience_claim: table.get("audience_claim")?.unwrap_or_else(|| "aud".to_owned()),
            keys_url: table.require("keys_url", r#""https://issuer.example/.well-known/jwks.json""#)?,
            ca: None,
            subject: table.get("subject")?,
        })
    }
}

impl FromEntry for Outbound {
    fn from_entry(entry: &Entry) -> Result<Self, ConfigError> {
        let table = entry.table()?;
        match (table.get("token")?, table.get("oauth2")?) {
            (Some(token), None) => Ok(Self::Token(token)),
            (None, Some(oauth2)) => Ok(Self::OAuth2(Box::new(oauth2))),
            _ => Err(entry.error("must have either token or oauth2", r#"keep one, as in { token = "env:NAME" }"#)),
        }
    }
}

impl FromEntry for OAuth2 {
    fn from_entry(entry: &Entry) -> Result<Self, ConfigError> {
        let table = entry.table()?;
        // A client id is no secret, but it is often issued and kept together with one.
        let client_id: String = table.require("client_id", r#""the id that the peer gave you""#)?;
        let client_auth = table.get("client_auth")?.unwrap_or_default();
        let scope: Option<String> = table.get("scope")?;
        if scope.as_ref().is_some_and(|scope| !scope.chars().all(|c| c.is_ascii_graphic() || c == ' ')) {
            return Err(table.error("scope", "has a character that OAuth forbids", "retype it, with plain spaces"));
        }
        for (name, parameter) in table.get_with("parameters", Entry::members)?.unwrap_or_default() {
            let sent_already = match name {
                "client_secret" => true,
                "client_id" => client_auth == ClientAuth::Body,
                "scope" => scope.is_some(),
                _ => false,
            };
            if sent_already {
                return Err(parameter.error("is sent already", format!("remove it here, and keep the setting {name}")));
            }
        }
        Ok(Self {
            token_url: table.require("token_url", r#""https://peer.example/oauth/token""#)?,
            client_id: SecretRef::parse(&client_id).unwrap_or_else(|| SecretRef::Plain(client_id.into())),
            client_secret: table.require("client_secret", r#""env:NAME""#)?,
            client_auth,
            scope,
            parameters: table.get("parameters")?.unwrap_or_default(),
        })
    }
}

impl FromEntry for ClientAuth {
    fn from_entry(entry: &Entry) -> Result<Self, ConfigError> {
        entry.choice(&[("body", Self::Body), ("basic", Self::Basic), ("basic_unencoded", Self::BasicUnencoded)])
    }
}
