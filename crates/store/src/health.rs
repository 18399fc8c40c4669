//! The health of each peer and each target. It is written only when it changes, or under a rate limit.

use equitri_protocol::health::Health;
use equitri_table::Key;
use serde::{Deserialize, Serialize};

use crate::error::StoreError;
use crate::keys;
use crate::record::{Record, Stored};
use crate::store::Store;
use crate::work::{DuePartition, WakeUp, Work};

/// Whom we call, by name: a link's peer, or a target.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Callee {
    Link(String),
    Target(String),
}

#[derive(Serialize, Deserialize)]
pub struct HealthRecord {
    /// With the name under which it was first stored, so that a rename keeps a pause.
    #[serde(flatten)]
    pub callee: Callee,
    pub health: Health,
}

impl Store {
    pub async fn health(&self, callee: &Callee) -> Result<Stored<HealthRecord>, StoreError> {
        let found = self.health_records(callee).await?.into_iter().min_by_key(HealthRecord::rank);
        let callee = self.aliases(callee).into_iter().next().unwrap_or_else(|| callee.clone());
        Ok(found.unwrap_or(Stored::new(HealthRecord { callee, health: Health::default() })))
    }

    /// There is more than one only if it has run under a new name without `formerly`.
    pub async fn health_records(&self, callee: &Callee) -> Result<Vec<Stored<HealthRecord>>, StoreError> {
        self.get_many(&Vec::from_iter(self.aliases(callee).iter().map(Callee::key))).await
    }

    /// That of every link and every target of the configuration.
    pub async fn healths(&self) -> Result<Vec<(Callee, Health)>, StoreError> {
        let links = self.names.links.in_use.keys().cloned().map(Callee::Link);
        let callees = Vec::from_iter(links.chain(self.names.targets.in_use.keys().cloned().map(Callee::Target)));
        let keys = Vec::from_iter(callees.iter().flat_map(|callee| self.aliases(callee)).map(|alias| alias.key()));
        let stored = self.get_readable::<HealthRecord>(&keys).await?;
        let with_health = |callee| {
            let aliases = self.aliases(&callee);
            let found = stored.iter().filter(|it| aliases.contains(&it.callee)).min_by_key(|it| HealthRecord::rank(it));
            (callee, found.map(|record| record.health.clone()).unwrap_or_default())
        };
        Ok(callees.into_iter().map(with_health).collect())
    }

    /// The partitions of the `due` index whose work calls it. `has_files` is for a link.
    pub fn due_partitions(&self, callee: &Callee, has_files: bool) -> Vec<DuePartition> {
        let with_first_attempts = |partition: DuePartition| [partition.first_attempts(), partition];
        match callee {
            Callee::Link(name) => Vec::from_iter(self.names.links.ids_of(name).iter().flat_map(|link| {
                let others = [DuePartition::indications(link)].into_iter();
                let others = others.chain(has_files.then(|| DuePartition::files(link)));
                with_first_attempts(DuePartition::fetches(link)).into_iter().chain(others)
            })),
            Callee::Target(name) => {
                self.names.targets.all_of(name).map(DuePartition::deliveries).flat_map(with_first_attempts).collect()
            }
        }
    }

    /// It under each of its names, the one in use first.
    fn aliases(&self, callee: &Callee) -> Vec<Callee> {
        match callee {
            Callee::Link(name) => self.names.links.all_of(name).map(|name| Callee::Link(name.to_owned())).collect(),
            Callee::Target(name) => {
                self.names.targets.all_of(name).map(|name| Callee::Target(name.to_owned())).collect()
            }
        }
    }
}

impl HealthRecord {
    /// Of the records under several names, the first with the lowest rank counts. So no pause, adoption or hold is
    /// hidden.
    fn rank(record: &Stored<Self>) -> [bool; 2] {
        [!record.health.is_stopped(), record.health.is_open()]
    }
}

impl Callee {
    fn key(&self) -> Key {
        match self {
            Self::Link(name) => keys::link_health(name),
            Self::Target(name) => keys::target_health(name),
        }
    }
}

impl Record for HealthRecord {
    fn key(&self) -> Key {
        self.callee.key()
    }

    fn due(&self) -> Option<WakeUp> {
        let Callee::Target(name) = &self.callee else { return None };
        Some(DuePartition::probes().wake_up(Work::Probe(name.clone()), self.health.next_probe()?))
    }
}
