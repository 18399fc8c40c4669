//! `[api.keys.NAME]`: who may call the backend API.

use std::fmt;

use crate::read::{Entry, FromEntry};
use crate::{ConfigError, SecretRef};

#[derive(Clone, Debug)]
pub struct ApiKey {
    pub secret: SecretRef,
    pub access: Access,
}

/// Each level includes those below it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    Read,
    Write,
    Operate,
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

impl FromEntry for ApiKey {
    fn from_entry(entry: &Entry) -> Result<Self, ConfigError> {
        let table = entry.table(&["secret", "access"])?;
        Ok(Self {
            secret: table.require("secret", r#""env:NAME""#)?,
            access: table.require("access", r#""read", "write" or "operate""#)?,
        })
    }
}
