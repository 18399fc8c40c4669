//! The keys of actions. They never expire.

use equitri_protocol::TaskKey;
use equitri_protocol::delivery::DeliveryId;
use serde::{Deserialize, Serialize};

use super::{DeliveryStore, digest};
use crate::{Commit, Key, Record, Revision, StoreError};

/// A key as one task has it at one target.
pub struct KeySlot {
    /// What the target is told.
    pub key: String,
    /// The latest action that was made for it.
    pub action: Option<DeliveryId>,
    digest: String,
    read: Option<Revision>,
}

#[derive(Serialize, Deserialize)]
struct Registration {
    digest: String,
    task: TaskKey,
    action: DeliveryId,
}

impl DeliveryStore {
    /// Two tasks can spell the same key, as `a-b` with `c` and `a` with `b-c` do, or one id on two
    /// links. A target would take them for one, so all but the first get a suffix of their own.
    pub async fn key_slot(
        &self,
        target: &str,
        task: &TaskKey,
        test: bool,
        wanted: &str,
    ) -> Result<KeySlot, StoreError> {
        let mut key = wanted.to_owned();
        loop {
            let slot = digest(&format!("{target}/{test}/{key}"));
            match self.store.get::<Registration>(&key_of(&slot)).await? {
                Some(other) if other.task != *task => key = format!("{key}~{}", &digest(&task.to_string())[..8]),
                ours => {
                    let (action, read) = ours.map(|ours| (ours.value.action, ours.revision)).unzip();
                    return Ok(KeySlot { key, action, digest: slot, read });
                }
            }
        }
    }
}

impl KeySlot {
    /// Gives the key to an action that the same commit makes.
    pub fn take(&self, commit: &mut Commit, task: &TaskKey, action: &DeliveryId) -> Result<(), StoreError> {
        let registration = Registration { digest: self.digest.clone(), task: task.clone(), action: action.clone() };
        commit.put(&registration, self.read.as_ref()).map(drop)
    }
}

impl Record for Registration {
    fn key(&self) -> Key {
        key_of(&self.digest)
    }
}

fn key_of(digest: &str) -> Key {
    Key::new(format!("key/{digest}"), "action")
}
