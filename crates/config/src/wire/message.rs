//! The protocol's three messages.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Message {
    Indication,
    Fetch,
    Sync,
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
