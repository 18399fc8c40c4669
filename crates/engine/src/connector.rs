//! Everything that a handler works with.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};

use equitri_config::{Config, Link};
use equitri_protocol::restore::Provenance;
use equitri_store::files::FileStore;
use equitri_store::work::WakeUp;
use equitri_store::{Store, StoreError};
use equitri_table::Table;
use equitri_wire::target::{TargetCredentials, bus};
use equitri_wire::{Auth, Clock, Internet, Network, Peers, Secrets};
use reqwest::Url;
use tokio::sync::Semaphore;
use tokio::time::Instant;

use crate::metrics::Metrics;
use crate::random::Random;

pub(crate) const ROOM_FOR_FILES: u32 = 64_000_000;

pub struct Connector {
    pub config: Config,
    pub clock: Clock,
    pub metrics: Metrics,
    pub auth: Auth,
    pub(crate) store: Store,
    pub(crate) waker: Arc<dyn Waker>,
    pub(crate) network: Arc<dyn Network>,
    pub(crate) random: Random,
    pub(crate) secrets: Secrets,
    pub(crate) peers: Peers,
    pub(crate) target_credentials: TargetCredentials,
    pub(crate) bus: Option<Bus>,
    pub(crate) console: Option<Url>,
    pub(crate) has_noted_names: AtomicBool,
    /// When this instance last asked the table for its identity, and what it found stored.
    pub(crate) last_look: Mutex<Option<(Instant, Provenance)>>,
    /// A permit for each byte of memory that files take on their way to or from a backend.
    pub(crate) room_for_files: Semaphore,
    files: Option<FileStore>,
}

/// All that differs between AWS, one process and a test.
pub struct Services {
    pub table: Arc<dyn Table>,
    pub waker: Arc<dyn Waker>,
    pub clock: Clock,
    /// A simulation's own. Without it, calls go to the internet as `[network]` says.
    pub network: Option<Arc<dyn Network>>,
    pub random: Random,
    /// A function that never touches a file goes without, and so links none of that code.
    pub files: Option<FileStore>,
    pub metrics: Metrics,
    pub secrets: Secrets,
    /// Without it, deliveries to the bus are skipped.
    pub bus: Option<Bus>,
    /// Where people open the console, if that is known. An alert links to it.
    pub console: Option<Url>,
}

pub struct Bus {
    pub client: bus::Client,
    /// The one bus that the deployment has checked, if it says. No other gets an event: one that does not exist would
    /// swallow it.
    pub deployed: Option<String>,
}

/// The queues that carry wake-ups to the workers.
#[async_trait::async_trait]
pub trait Waker: Send + Sync {
    /// Logs what it cannot send, and goes on: the schedule finds that work.
    async fn send(&self, wake_ups: Vec<WakeUp>);

    /// Whether a worker that waits for one peer is one fewer for the others.
    fn partitions_share_workers(&self) -> bool {
        false
    }
}

impl Services {
    pub fn new(table: Arc<dyn Table>, waker: Arc<dyn Waker>, clock: Clock) -> Self {
        let secrets = Secrets::new(clock.clone());
        let (network, random, files, metrics, bus, console) = Default::default();
        Self { table, waker, clock, network, random, files, metrics, secrets, bus, console }
    }
}

impl Connector {
    pub fn new(config: Config, services: Services) -> Arc<Self> {
        let Services { table, waker, clock, network, random, files, metrics, secrets, bus, console } = services;
        let network = network.unwrap_or_else(|| Internet::with(&config.network, &secrets));
        Arc::new(Self {
            store: Store::new(table, config.names(), clock.clone()),
            auth: Auth::new(network.clone(), secrets.clone(), clock.clone()),
            peers: Peers::new(network.clone(), secrets.clone(), clock.clone()),
            target_credentials: TargetCredentials::new(network.clone(), secrets.clone(), clock.clone()),
            config,
            clock,
            metrics,
            waker,
            network,
            random,
            secrets,
            bus,
            console,
            has_noted_names: AtomicBool::default(),
            last_look: Mutex::default(),
            room_for_files: Semaphore::new(ROOM_FOR_FILES as usize),
            files,
        })
    }

    /// The link that has this name, or had it.
    pub fn link(&self, name: &str) -> Option<&Link> {
        self.config.link(name)
    }

    /// For an operation, a job or a message.
    pub(crate) fn new_id(&self) -> u128 {
        self.random.id(self.clock.now())
    }

    pub(crate) fn files(&self) -> Result<&FileStore, StoreError> {
        self.files.as_ref().ok_or_else(|| StoreError::Files("this function has no bucket".to_owned()))
    }
}
