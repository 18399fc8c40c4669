//! `[api]`: who may call the backend's API, and what each may do on which links.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::time::Duration;

use equitri_protocol::delivery::Naming;
use equitri_protocol::{Id, Pointer};
use serde_json::Value;
use url::Url;

use crate::delivery::one_of;
use crate::read::{DAY, Entry, FromEntry, MINUTE, Table};
use crate::{CertificateFile, ConfigError, SecretRef};

const WORKING_DAY: Duration = Duration::from_secs(10 * 3600);

#[derive(Clone, Debug)]
pub struct ApiKey {
    pub secret: SecretRef,
    pub grant: Grant,
}

/// What a key, or a role in a company's token, allows.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Grant {
    pub access: Access,
    pub reach: Reach,
}

/// Each level includes those below it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    Read,
    Write,
    Operate,
}

/// The links whose tasks a caller sees.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Reach {
    /// Also what belongs to no one link, such as targets and sources.
    #[default]
    Everything,
    /// With the names that they have had.
    Links(BTreeSet<String>),
}

/// `[api.jwt]`: the company's own issuer of tokens.
#[derive(Clone, Debug)]
pub struct IdentityProvider {
    pub issuer: String,
    /// Further values of `iss` under which it signs with the same keys.
    pub other_issuers: Vec<String>,
    pub audience: String,
    pub audience_claim: String,
    /// Without it, the issuer's OpenID configuration says where its keys are.
    pub keys_url: Option<Url>,
    /// For an issuer with a private certificate.
    pub ca: Option<CertificateFile>,
    /// What the history shows. A token that lacks it is shown by its `sub`.
    pub name_claim: ClaimPlace,
    pub roles_claim: ClaimPlace,
    /// By a value of that claim.
    pub roles: BTreeMap<String, Grant>,
    pub console: Option<ConsoleClient>,
}

/// A claim's name, or a JSON Pointer to one that is nested.
#[derive(Clone, Debug)]
pub struct ClaimPlace(Pointer);

/// `[api.jwt.console]`: the console as the issuer's OpenID Connect client.
#[derive(Clone, Debug)]
pub struct ConsoleClient {
    pub client_id: String,
    pub client_secret: Option<SecretRef>,
    pub scope: String,
    /// How long a sign-in lasts.
    pub session: Duration,
}

impl Access {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Read => "read",
            Self::Write => "write",
            Self::Operate => "operate",
        }
    }
}

impl fmt::Display for Access {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl FromEntry for Access {
    fn from_entry(entry: &Entry) -> Result<Self, ConfigError> {
        entry.choice(&[Self::Read, Self::Write, Self::Operate].map(|access| (access.as_str(), access)))
    }
}

impl Reach {
    pub fn includes(&self, link: &str) -> bool {
        match self {
            Self::Everything => true,
            Self::Links(links) => links.contains(link),
        }
    }

    pub fn with(self, other: Self) -> Self {
        match (self, other) {
            (Self::Links(one), Self::Links(other)) => Self::Links(&one | &other),
            _ => Self::Everything,
        }
    }
}

impl ApiKey {
    pub(crate) fn read(entry: &Entry, links: &Naming) -> Result<Self, ConfigError> {
        let table = entry.table()?;
        Ok(Self { secret: table.require("secret", r#""env:NAME""#)?, grant: Grant::read(&table, links)? })
    }
}

impl Grant {
    fn read(table: &Table, links: &Naming) -> Result<Self, ConfigError> {
        let reach = table.get_with("links", |entry| {
            let (items, known) = (entry.items()?, Vec::from_iter(links.all()));
            if items.is_empty() {
                return Err(entry.error("is empty", "list the links, or remove it to allow all"));
            }
            let named = items.iter().map(|item| one_of(item, &known, "links")).collect::<Result<Vec<_>, _>>()?;
            Ok(Reach::Links(named.iter().flat_map(|name| links.all_of(name)).map(str::to_owned).collect()))
        })?;
        Ok(Self {
            access: table.require("access", r#""read", "write" or "operate""#)?,
            reach: reach.unwrap_or_default(),
        })
    }
}

impl IdentityProvider {
    fn read(entry: &Entry, links: &Naming) -> Result<Self, ConfigError> {
        let table = entry.table()?;
        let (keys_url, console) =
            (table.get_with("keys_url", Entry::issuers_url)?, table.get::<ConsoleClient>("console")?);
        let issuer = table.require("issuer", r#""the iss of the company's tokens""#)?;
        // Its OpenID configuration is read from there.
        if keys_url.is_none() || console.is_some() {
            table.get_with("issuer", Entry::issuers_url)?;
        }
        let mut roles = BTreeMap::new();
        for (role, entry) in table.get_with("roles", Entry::members)?.unwrap_or_default() {
            roles.insert(role.to_owned(), Grant::read(&entry.table()?, links)?);
        }
        if roles.is_empty() {
            let mend = r#"add roles = { planners = { access = "operate" } }"#;
            return Err(table.error("roles", "has no role, so no token would give access", mend));
        }
        let claim = |key, default| Ok(table.get(key)?.unwrap_or_else(|| ClaimPlace(Pointer::new([default]))));
        Ok(Self {
            issuer,
            other_issuers: table.get("other_issuers")?.unwrap_or_default(),
            audience: table.require("audience", r#""the aud of the tokens that are meant for the connector""#)?,
            audience_claim: table.get("audience_claim")?.unwrap_or_else(|| "aud".to_owned()),
            keys_url,
            ca: table.get("ca")?,
            name_claim: claim("name_claim", "email")?,
            roles_claim: claim("roles_claim", "roles")?,
            roles,
            console,
        })
    }
}

impl ClaimPlace {
    pub fn get<'a>(&self, claims: &'a Value) -> Option<&'a Value> {
        self.0.get(claims)
    }
}

impl fmt::Display for ClaimPlace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.keys().join("."))
    }
}

impl FromEntry for ClaimPlace {
    fn from_entry(entry: &Entry) -> Result<Self, ConfigError> {
        let name: String = entry.read()?;
        Ok(Self(if name.starts_with('/') { entry.read()? } else { Pointer::new([name]) }))
    }
}

impl FromEntry for ConsoleClient {
    fn from_entry(entry: &Entry) -> Result<Self, ConfigError> {
        let table = entry.table()?;
        let scope = table.get("scope")?.unwrap_or_else(|| "openid profile email".to_owned());
        if !scope.split(' ').any(|word| word == "openid") {
            return Err(table.error("scope", "lacks openid, so the issuer would give no ID token", "add that word"));
        }
        Ok(Self {
            client_id: table.require("client_id", r#""the id that the issuer gave the console""#)?,
            client_secret: table.get("client_secret")?,
            scope,
            session: table.duration("session", 5 * MINUTE..=7 * DAY)?.unwrap_or(WORKING_DAY),
        })
    }
}

/// The keys by their names, and the company's issuer.
pub(crate) fn read(
    root: &Table,
    links: &Naming,
) -> Result<(BTreeMap<Id, ApiKey>, Option<IdentityProvider>), ConfigError> {
    let api = root.table("api")?;
    let keys = api.named("keys", |_, entry| ApiKey::read(entry, links))?;
    Ok((keys, api.get_with("jwt", |entry| IdentityProvider::read(entry, links))?))
}
