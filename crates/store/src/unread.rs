//! The messages that each link could not read. One record by its key, which the peer's three functions may write.

use equitri_protocol::Id;
use equitri_protocol::health::UnreadMessages;
use equitri_table::Key;
use serde::{Deserialize, Serialize};

use crate::error::StoreError;
use crate::keys;
use crate::record::{Record, Stored};
use crate::store::Store;

#[derive(Serialize, Deserialize)]
pub struct UnreadRecord {
    link: Id,
    #[serde(default)]
    pub messages: UnreadMessages,
}

impl Store {
    pub async fn unread_messages(&self, link: &Id) -> Result<Stored<UnreadRecord>, StoreError> {
        self.get_or(UnreadRecord { link: link.clone(), messages: UnreadMessages::default() }).await
    }
}

impl Record for UnreadRecord {
    fn key(&self) -> Key {
        keys::unread_messages(self.link.as_str())
    }
}
