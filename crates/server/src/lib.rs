//! Every function in one process. The handlers and the store are those that run on AWS; this crate only
//! stands in for the gateway, the queues, the schedule and CloudWatch.

mod backup;
mod connections;
mod entrance;
mod folder;
mod gateway;
mod health;
mod prometheus;
mod queues;
mod workers;

pub use backup::{Backup, back_up};
pub use entrance::{Entrance, ServerCertificate};
pub use folder::Folder;

use std::sync::Arc;
use std::time::Duration;

use equitri_config::Config;
use equitri_engine::metrics::Metrics;
use equitri_engine::work::schedule;
use equitri_engine::{Connector, Services, StoreError, deliver};
use equitri_protocol::Timestamp;
use equitri_store::files::FileStore;
use equitri_table::Table;
use equitri_wire::{Clock, Secrets};
use futures::future::BoxFuture;
use tokio::net::TcpListener;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use gateway::Gateway;
use queues::Queues;

/// What a connector in one process is made of.
pub struct Setup {
    pub config: Config,
    pub entrance: Entrance,
    pub table: Arc<dyn Table>,
    pub files: FileStore,
    /// Without one, nothing that has expired is removed.
    pub folder: Option<Folder>,
    pub secrets: Secrets,
    pub clock: Clock,
    /// Pauses each action's target before any work is done.
    pub pause_actions: bool,
}

/// A running connector. Dropping it stops it at once, as a crash does.
pub struct Server {
    connector: Arc<Connector>,
    queues: Arc<Queues>,
    stopping: CancellationToken,
    gateway: Gateway,
    workers: JoinSet<()>,
    timers: JoinSet<()>,
}

impl Setup {
    pub fn new(config: Config, listener: TcpListener, table: Arc<dyn Table>, clock: Clock) -> Self {
        let (entrance, secrets) = (Entrance::plain(listener), Secrets::new(clock.clone()));
        Self {
            config,
            entrance,
            table,
            files: FileStore::in_memory(),
            folder: None,
            secrets,
            clock,
            pause_actions: false,
        }
    }

    pub fn in_folder(config: Config, listener: TcpListener, folder: &Folder, clock: Clock) -> Result<Self, StoreError> {
        let setup = Self::new(config, listener, folder.table(), clock);
        Ok(Self { files: folder.files()?, folder: Some(folder.clone()), ..setup })
    }

    /// A future is compiled in the crate that polls or boxes it. So the box has the workers compiled here, and
    /// optimised, whatever the profile says of the caller.
    pub fn start(self) -> BoxFuture<'static, anyhow::Result<Server>> {
        Box::pin(self.run())
    }

    async fn run(self) -> anyhow::Result<Server> {
        let Self { config, entrance, table, files, folder, secrets, clock, pause_actions } = self;
        config.verify()?;
        let queues = Arc::new(Queues::new(clock.clone()));
        let services = Services::new(table.clone(), queues.clone(), clock.clone());
        let (files, console) = (Some(files), entrance.console());
        let services = Services { files, metrics: Metrics::in_memory(), secrets, console, ..services };
        let connector = Connector::new(config, services);
        for target in connector.config.deliveries.targets.values().filter(|it| pause_actions && it.action.is_some()) {
            deliver::target::pause(&connector, target.name.as_str(), "--pause-actions").await?;
            tracing::warn!(target = target.name.as_str(), "a target was paused, and waits until it is resumed");
        }

        let (stopping, mut workers, mut timers) = (CancellationToken::new(), JoinSet::new(), JoinSet::new());
        workers.spawn(workers::work(connector.clone(), queues.clone(), stopping.clone()));
        timers.spawn(workers::schedule(connector.clone()));
        if folder.is_some() {
            timers.spawn(workers::expire(table.clone(), clock));
        }
        let health = health::router(table, folder, stopping.clone());
        let gateway = Gateway::open(entrance, &connector, &queues, health, stopping.clone());
        Ok(Server { connector, queues, stopping, gateway, workers, timers })
    }
}

impl Server {
    /// Starts no more work, and returns when the calls in flight have ended and their outcomes are stored.
    pub async fn stop(mut self) {
        self.stopping.cancel();
        self.timers.shutdown().await;
        // Requests are taken until the workers have ended, since a peer may call us before it answers one of them.
        self.workers.join_next().await;
        self.gateway.close().await;
    }

    /// Returns only if a part has panicked, without which the rest must not go on looking healthy.
    pub async fn broken(&mut self) {
        tokio::select! {
            _ = self.workers.join_next() => {}
            _ = self.timers.join_next() => {}
            () = self.gateway.ended() => {}
        }
    }

    pub fn connector(&self) -> &Arc<Connector> {
        &self.connector
    }

    /// Returns once all that is due has been done.
    pub async fn idle(&self) {
        self.queues.idle().await;
    }

    /// Moves the clock on, stopping wherever work is due until that is done.
    pub async fn advance(&self, time: Duration) -> Result<(), StoreError> {
        let end = self.connector.clock.now() + time;
        while self.step(end).await? {}
        Ok(())
    }

    /// Does what is due, and skips to the next work or to `end`. `false` if it was there already.
    pub async fn step(&self, end: Timestamp) -> Result<bool, StoreError> {
        let clock = &self.connector.clock;
        let before = clock.now();
        schedule::wake_what_is_due(&self.connector).await?;
        self.idle().await;
        if before >= end {
            return Ok(false);
        }
        let stored = schedule::next_due(&self.connector, before + Duration::from_millis(1)).await?;
        let next = stored.into_iter().chain(self.queues.next_due()).fold(end, Timestamp::min);
        clock.skip(next.since(clock.now()));
        self.queues.look_again();
        Ok(true)
    }
}
