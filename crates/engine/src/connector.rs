//! Everything that a handler works with.

use std::sync::Arc;

use equitri_config::{Config, Link};
use equitri_store::Store;
use equitri_store::deliveries::DeliveryStore;
use equitri_wire::target::TargetCredentials;
use equitri_wire::{Auth, Clock, Peers, Secrets};

use crate::metrics::Metrics;

pub struct Connector {
    pub config: Arc<Config>,
    pub store: Store,
    pub clock: Clock,
    pub metrics: Metrics,
    pub secrets: Secrets,
    pub auth: Auth,
    pub peers: Peers,
    pub target_credentials: TargetCredentials,
}

impl Connector {
    pub fn new(config: Config, store: Store, clock: Clock, metrics: Metrics, secrets: Secrets) -> Arc<Self> {
        let (auth, peers) = (Auth::new(secrets.clone(), clock.clone()), Peers::new(secrets.clone(), clock.clone()));
        let target_credentials = TargetCredentials::new(secrets.clone(), clock.clone());
        Arc::new(Self { config: Arc::new(config), store, clock, metrics, secrets, auth, peers, target_credentials })
    }

    /// The link that has this name, or had it.
    pub fn link(&self, name: &str) -> Option<&Link> {
        self.config.link(name)
    }

    pub fn deliveries(&self) -> DeliveryStore {
        DeliveryStore::new(self.store.clone(), self.config.clone(), self.clock.clone())
    }
}
