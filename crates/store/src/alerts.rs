//! What each channel of alerts has been told.

use equitri_protocol::Id;
use equitri_protocol::alerts::Told;
use equitri_table::Key;
use serde::{Deserialize, Serialize};

use crate::error::StoreError;
use crate::keys;
use crate::record::{Record, Stored};
use crate::store::Store;

/// It has no due time, since the schedule wakes each channel on every run.
#[derive(Serialize, Deserialize)]
pub struct AlertRecord {
    name: String,
    pub told: Told,
}

impl Store {
    pub async fn alert(&self, name: &Id) -> Result<Stored<AlertRecord>, StoreError> {
        self.get_or(AlertRecord { name: name.to_string(), told: Told::default() }).await
    }
}

impl Record for AlertRecord {
    fn key(&self) -> Key {
        keys::alert(&self.name)
    }
}
