//! Which task owns the key of an action. It does so for ever.

use equitri_protocol::delivery::DeliveryRecord;
use equitri_protocol::{TaskKey, digest};
use equitri_table::Key;
use serde::{Deserialize, Serialize};

use crate::error::StoreError;
use crate::record::Record;
use crate::store::Store;

#[derive(Serialize, Deserialize)]
pub struct KeyOwnership {
    digest: String,
    task: TaskKey,
}

pub enum KeyOwner {
    /// The commit that inserts this gives the key to the action's task.
    Nobody(KeyOwnership),
    ThisTask,
    AnotherTask,
}

impl Store {
    /// Who owns a key at the action's target. Tests have keys of their own.
    pub async fn key_owner(&self, action: &DeliveryRecord, key: &str) -> Result<KeyOwner, StoreError> {
        let ownership = |target: &str| KeyOwnership {
            digest: digest(&format!("{target}/{}/{key}", action.event.is_test())),
            task: action.task.clone(),
        };
        let keys = Vec::from_iter(self.names.targets.all_of(&action.target).map(|target| ownership(target).key()));
        let owners = self.get_many::<KeyOwnership>(&keys).await?;
        let links = self.names.links.ids_of(action.task.link.as_str());
        let is_this_task = |owner: &TaskKey| links.iter().any(|link| action.task.on(link) == *owner);
        Ok(match () {
            () if owners.is_empty() => KeyOwner::Nobody(ownership(&action.target)),
            () if owners.iter().all(|owner| is_this_task(&owner.task)) => KeyOwner::ThisTask,
            () => KeyOwner::AnotherTask,
        })
    }
}

impl Record for KeyOwnership {
    fn key(&self) -> Key {
        Key::new(format!("key/{}", self.digest), "action")
    }
}
