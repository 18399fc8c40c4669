//! The first answer under an `Idempotency-Key`.

use equitri_protocol::Timestamp;
use equitri_table::Key;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::record::Record;

#[derive(Serialize, Deserialize)]
pub struct IdempotencyRecord<A> {
    /// The name of the caller, and a hash of the key.
    pub scoped: String,
    /// A hash of what the request meant.
    pub fingerprint: String,
    pub answer: A,
    pub expires: Timestamp,
}

impl<A> IdempotencyRecord<A> {
    pub fn key_of(scoped: &str) -> Key {
        Key::new(format!("idempotency/{scoped}"), "answer")
    }
}

impl<A: Serialize + DeserializeOwned + Send + Sync> Record for IdempotencyRecord<A> {
    fn key(&self) -> Key {
        Self::key_of(&self.scoped)
    }

    fn expires(&self) -> Option<Timestamp> {
        Some(self.expires)
    }
}
