//! What is kept about a backend as a whole.

use equitri_protocol::Timestamp;
use equitri_protocol::backend::Poll;
use equitri_table::Key;
use serde::{Deserialize, Serialize};

use crate::error::StoreError;
use crate::keys;
use crate::record::{Record, Stored};
use crate::store::Store;
use crate::work::{DuePartition, WakeUp, Work};

#[derive(Serialize, Deserialize)]
pub struct PollRecord {
    /// The name that the backend had when this was first stored.
    pub backend: String,
    /// A digest of the settings under which all its records were last made due.
    pub declaration: String,
    pub poll: Poll,
    /// When the connector first ran with this backend.
    #[serde(default)]
    pub first_run: Option<Timestamp>,
    /// A record that is older than this starts no task by itself.
    #[serde(default)]
    pub new_tasks_since: Option<Timestamp>,
}

impl Store {
    /// Under whichever of the backend's names it is stored. A blank one if it is not.
    pub async fn poll_of(&self, backend: &str) -> Result<Stored<PollRecord>, StoreError> {
        let stored = self.get_many(&Vec::from_iter(self.names.targets.all_of(backend).map(keys::poll))).await?;
        let blank = || PollRecord {
            backend: backend.to_owned(),
            declaration: String::new(),
            poll: Poll::default(),
            first_run: None,
            new_tasks_since: None,
        };
        Ok(stored.into_iter().next().unwrap_or_else(|| Stored::new(blank())))
    }
}

impl Record for PollRecord {
    fn key(&self) -> Key {
        keys::poll(&self.backend)
    }

    fn due(&self) -> Option<WakeUp> {
        Some(DuePartition::probes().wake_up(Work::Poll(self.backend.clone()), self.poll.due?))
    }
}
