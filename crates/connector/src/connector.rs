//! Everything that a handler works with.

use std::sync::Arc;

use equitri_config::{Config, Link};

use crate::ledger::Ledger;
use crate::metrics::Metrics;
use crate::store::Store;
use crate::{Auth, Clock, Peers, Secrets};

pub struct Connector {
    pub config: Arc<Config>,
    pub store: Store,
    pub clock: Clock,
    pub metrics: Metrics,
    pub secrets: Secrets,
    pub auth: Auth,
    pub peers: Peers,
}

impl Connector {
    pub fn new(config: Config, store: Store, clock: Clock, metrics: Metrics, secrets: Secrets) -> Arc<Self> {
        let (auth, peers) = (Auth::new(secrets.clone(), clock.clone()), Peers::new(secrets.clone(), clock.clone()));
        Arc::new(Self { config: Arc::new(config), store, clock, metrics, secrets, auth, peers })
    }

    pub fn link(&self, name: &str) -> Option<&Link> {
        self.config.links.get(name)
    }

    pub fn ledger(&self) -> Ledger {
        Ledger::new(self.store.clone(), self.config.clone(), self.clock.clone())
    }
}
