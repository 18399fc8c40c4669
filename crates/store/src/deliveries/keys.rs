//! The keys of actions. Each belongs to one task, for ever.

use equitri_protocol::TaskKey;
use serde::{Deserialize, Serialize};

use super::{DeliveryRecord, DeliveryStore, digest};
use crate::{Commit, Key, Record, StoreError};

/// A key that a task can use at a target.
pub struct KeySlot {
    /// What the target is told.
    pub key: String,
    /// What makes it the task's, unless it is already.
    registration: Option<Registration>,
}

#[derive(Serialize, Deserialize)]
struct Registration {
    digest: String,
    task: TaskKey,
}

impl DeliveryStore {
    /// Two tasks can spell the same key, as `a-b` with `c` and `a` with `b-c` do, or one id on two links; and so can
    /// two lines of a task. A target would take them for one, so all but the first get a suffix.
    ///
    /// `others` are the task's other actions at the target.
    pub async fn key_slot(
        &self,
        action: &DeliveryRecord,
        wanted: &str,
        others: &[DeliveryRecord],
    ) -> Result<KeySlot, StoreError> {
        let (target, task, test) = (&action.target, &action.task, action.event.is_test());
        let holders = others.iter().filter(|other| other.delivery.holds_key() && other.event.is_test() == test);
        let in_use: Vec<_> = holders.filter_map(|holder| holder.key.as_deref()).collect();
        let mut key = wanted.to_owned();
        loop {
            let slot = |name: &str| digest(&format!("{name}/{test}/{key}"));
            let slots: Vec<_> = self.config.deliveries.names.all_of(target).map(|name| key_of(&slot(name))).collect();
            let owners = self.store.get_many::<Registration>(&slots).await?;
            let is_ours = |owner: &TaskKey| self.config.shown(owner) == self.config.shown(task);
            if owners.iter().all(|owner| is_ours(&owner.task)) && !in_use.contains(&key.as_str()) {
                let registration = owners.is_empty().then(|| Registration { digest: slot(target), task: task.clone() });
                return Ok(KeySlot { key, registration });
            }
            key = format!("{key}~{}", &digest(&task.to_string())[..8]);
        }
    }
}

impl KeySlot {
    /// Gives the key to the task, for an action that the same commit makes.
    pub fn take(&self, commit: &mut Commit) -> Result<(), StoreError> {
        self.registration.iter().try_for_each(|registration| commit.put(registration, None).map(drop))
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
