//! The protocol's three messages.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Message {
    Indication,
    Fetch,
    Sync,
}

impl Message {
    pub const ALL: [Self; 3] = [Self::Indication, Self::Fetch, Self::Sync];

    pub fn method(self) -> &'static str {
        match self {
            Self::Indication => "POST",
            Self::Fetch => "GET",
            Self::Sync => "PUT",
        }
    }

    /// Its key under `wire.paths`.
    pub(crate) fn path_key(self) -> &'static str {
        match self {
            Self::Indication => "indication",
            Self::Fetch => "fetch",
            Self::Sync => "sync",
        }
    }

    /// The key under `wire` that lays out its body. For a FETCH, that is the body of the answer.
    pub(crate) fn body_key(self) -> &'static str {
        if self == Self::Fetch { "task" } else { self.path_key() }
    }
}

impl fmt::Display for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Indication => "INDICATION",
            Self::Fetch => "FETCH",
            Self::Sync => "SYNC",
        })
    }
}
