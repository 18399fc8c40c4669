//! Which task owns the key of an action, and which its reference. It owns a key for ever.

use equitri_protocol::delivery::{DeliveryId, DeliveryRecord, Witness};
use equitri_protocol::{TaskKey, digest};
use equitri_table::Key;
use serde::{Deserialize, Serialize};

use crate::error::StoreError;
use crate::keys;
use crate::record::{Record, Stored};
use crate::store::Store;

#[derive(Serialize, Deserialize)]
pub struct KeyOwnership {
    digest: String,
    task: TaskKey,
}

/// It counts for as long as its action has that reference.
#[derive(Serialize, Deserialize)]
pub struct ReferenceOwnership {
    digest: String,
    pub action: DeliveryId,
    pub witness: Witness,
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
        Ok(match () {
            () if owners.is_empty() => KeyOwner::Nobody(ownership(&action.target)),
            () if owners.iter().all(|owner| self.is_same_task(&action.task, &owner.task)) => KeyOwner::ThisTask,
            () => KeyOwner::AnotherTask,
        })
    }

    /// Who has last claimed a reference at the action's target: under its name, or else a blank for this action; and
    /// under its former names.
    pub async fn reference_ownerships(
        &self,
        action: &DeliveryRecord,
        reference: &str,
        witness: Witness,
    ) -> Result<(Stored<ReferenceOwnership>, Vec<Stored<ReferenceOwnership>>), StoreError> {
        let blank = |target: &str| ReferenceOwnership {
            digest: reference_digest(target, reference),
            action: action.id().clone(),
            witness,
        };
        let former = Vec::from_iter(self.names.targets.all_of(&action.target).skip(1).map(|name| blank(name).key()));
        futures::try_join!(self.get_or(blank(&action.target)), self.get_many(&former))
    }

    /// The actions that have last claimed a reference, under each name of a target.
    pub async fn owners_of(&self, target: &str, reference: &str) -> Result<Vec<DeliveryRecord>, StoreError> {
        let keys = self.names.targets.all_of(target).map(|name| reference_key(&reference_digest(name, reference)));
        let owners = self.get_many::<ReferenceOwnership>(&Vec::from_iter(keys)).await?;
        let actions = self.get_many(&Vec::from_iter(owners.iter().map(|owner| keys::delivery(&owner.action)))).await?;
        Ok(actions.into_iter().map(|action| action.value).collect())
    }

    /// It is written with the ownership, and a plain read could still show it without its reference.
    pub async fn owning_action(
        &self,
        owner: &ReferenceOwnership,
    ) -> Result<Option<Stored<DeliveryRecord>>, StoreError> {
        self.get_isolated(&keys::delivery(&owner.action)).await
    }
}

impl Record for ReferenceOwnership {
    fn key(&self) -> Key {
        reference_key(&self.digest)
    }
}

impl Record for KeyOwnership {
    fn key(&self) -> Key {
        Key::new(format!("key/{}", self.digest), "action")
    }
}

fn reference_digest(target: &str, reference: &str) -> String {
    digest(&format!("{target}/{reference}"))
}

fn reference_key(digest: &str) -> Key {
    Key::new(format!("reference/{digest}"), "action")
}
