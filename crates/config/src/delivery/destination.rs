//! Where a target's requests go.

use url::Url;

use super::pattern::Scope;
use super::{Fill, Pattern, PatternError};
use crate::read::Entry;
use crate::{ConfigError, SecretRef};

#[derive(Clone, Debug)]
pub enum Destination {
    Written(Pattern),
    /// The secret is the whole URL, as for a webhook whose address is its only credential.
    Secret(SecretRef),
}

impl Destination {
    pub(super) fn read(entry: &Entry, scope: Scope) -> Result<Self, ConfigError> {
        match SecretRef::parse(entry.text()?) {
            Some(secret) => Ok(Self::Secret(secret)),
            None => Pattern::url(entry, scope).map(Self::Written),
        }
    }

    pub fn pattern(&self) -> Option<&Pattern> {
        if let Self::Written(pattern) = self { Some(pattern) } else { None }
    }

    pub fn secret(&self) -> Option<&SecretRef> {
        if let Self::Secret(secret) = self { Some(secret) } else { None }
    }

    /// The URL as it may be shown and stored. For a secret that is its reference, such as `env:NAME`.
    pub fn shown_url(&self, fill: Fill) -> Result<Url, PatternError> {
        match self {
            Self::Written(pattern) => pattern.to_url(fill),
            Self::Secret(secret) => Ok(secret.to_string().parse()?),
        }
    }
}

/// Two secrets count as the same if they are kept in the same place.
impl PartialEq for Destination {
    fn eq(&self, other: &Self) -> bool {
        let place = |destination: &Self| destination.secret().map(SecretRef::to_string);
        self.pattern() == other.pattern() && place(self) == place(other)
    }
}
