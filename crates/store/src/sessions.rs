//! The people who are signed in to the console with their company's account.

use equitri_protocol::Timestamp;
use equitri_table::Key;
use equitri_wire::Person;
use serde::{Deserialize, Serialize};

use crate::keys;
use crate::record::Record;

#[derive(Serialize, Deserialize)]
pub struct Session {
    /// Of the session's token. The token itself is not stored, so a copy of the table signs nobody in.
    pub digest: String,
    /// The issuer that vouched for the person. A role of the same name means something else at another.
    pub issuer: String,
    pub person: Person,
    pub ends: Timestamp,
}

impl Record for Session {
    fn key(&self) -> Key {
        keys::session(&self.digest)
    }

    fn expires(&self) -> Option<Timestamp> {
        Some(self.ends)
    }
}
