//! The entries by which a task is found: one for its status, and one for each value of its link's `index`.

use std::collections::BTreeMap;

use equitri_protocol::indexed::{STATUS, plain};
use equitri_protocol::{Id, TaskKey, TaskRecord, Timestamp, digest};
use equitri_table::{Index, Key, Partition, Place};
use serde::{Deserialize, Serialize};

use crate::commit::Commit;
use crate::error::StoreError;
use crate::keys::TaskItem;
use crate::record::Record;

/// Asks for the tasks that have this value under any of these names.
#[derive(Clone, Debug)]
pub struct ValueFilter {
    pub names: Vec<String>,
    pub value: String,
}

/// It is a row of its own, since a row has only one place in each of the table's indexes.
#[derive(Serialize, Deserialize)]
struct ValueEntry {
    task: TaskKey,
    name: String,
    value: String,
    since: Timestamp,
}

impl Commit {
    /// Sets the values by which a task that this commit puts is found.
    pub fn index(&mut self, task: &mut TaskRecord, values: BTreeMap<String, String>) -> Result<(), StoreError> {
        let before = task.indexed.replace(values.clone()).unwrap_or_default();
        for name in before.keys().filter(|name| !values.contains_key(*name)) {
            self.force_delete(TaskItem::IndexedValue(name.clone()).of(&task.key));
        }
        for (name, value) in values.into_iter().filter(|(name, value)| before.get(name) != Some(value)) {
            self.force_put(&ValueEntry { task: task.key.clone(), name, value, since: task.task.summary().changed_at })?;
        }
        Ok(())
    }
}

impl ValueFilter {
    /// The partitions of the `list` index that have its entries under one name of a link.
    pub(super) fn partitions(&self, link: &Id) -> Vec<Partition> {
        self.names.iter().map(|name| partition(link, name, &self.value)).collect()
    }

    pub(super) fn admits(&self, task: &TaskRecord) -> bool {
        let mut values = task.indexed.iter().flatten().filter(|(name, _)| self.names.contains(name));
        values.any(|(_, value)| plain(value) == plain(&self.value))
    }
}

impl Record for ValueEntry {
    fn key(&self) -> Key {
        TaskItem::IndexedValue(self.name.clone()).of(&self.task)
    }

    fn listed(&self) -> Option<Place> {
        Some(partition(&self.task.link, &self.name, &self.value).at(self.since))
    }
}

fn partition(link: &Id, name: &str, value: &str) -> Partition {
    let key = format!("index/{link}/{name}/{}", digest(&plain(value)));
    if name == STATUS { Index::List.busy(key) } else { Index::List.quiet(key) }
}
