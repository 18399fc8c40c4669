//! Every function in one process. The handlers and the store are those that run on AWS; this crate only
//! stands in for the gateway, the queues and the schedule.

mod gateway;
mod queues;
mod table;
mod workers;

pub use table::{Table, store};

use std::sync::Arc;
use std::time::Duration;

use equitri_config::Config;
use equitri_engine::Connector;
use equitri_engine::metrics::Metrics;
use equitri_protocol::Timestamp;
use equitri_store::{Index, IndexRange, StoreError};
use equitri_wire::{Clock, Secrets};
use tokio::net::TcpListener;
use tokio::task::JoinSet;

use queues::Queues;

/// A running connector. Dropping it stops it.
pub struct Server {
    connector: Arc<Connector>,
    queues: Arc<Queues>,
    _running: JoinSet<()>,
}

impl Server {
    /// `table_url` is that of a [`Table`], or of something that stands before one.
    pub async fn start(config: Config, listener: TcpListener, table_url: &str, clock: Clock) -> anyhow::Result<Self> {
        config.verify()?;
        let queues = Arc::new(Queues::new(clock.clone()));
        let store = store(table_url, clock.clone(), queues.clone());
        let connector = Connector::new(config, store, clock.clone(), Metrics::default(), Secrets::new(clock));
        let mut running = JoinSet::new();
        running.spawn(gateway::serve(listener, connector.clone()));
        running.spawn(workers::work(connector.clone(), queues.clone()));
        running.spawn(workers::schedule(connector.clone()));
        Ok(Self { connector, queues, _running: running })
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
        let (clock, store) = (&self.connector.clock, &self.connector.store);
        let before = clock.now();
        equitri_engine::schedule::wake_what_is_due(&self.connector).await?;
        self.idle().await;
        if before >= end {
            return Ok(false);
        }
        let shares = equitri_engine::schedule::shares(&self.connector).await?;
        let partitions: Vec<_> = shares.iter().map(|(partition, _)| partition.to_string()).collect();
        let ahead = IndexRange { from: Some(before + Duration::from_millis(1)), ..IndexRange::default() };
        let stored = store.entries(Index::Due, &partitions, &ahead, 1).await?.pop().map(|entry| entry.position.at);
        let next = stored.into_iter().chain(self.queues.next_due()).fold(end, Timestamp::min);
        clock.skip(next.since(clock.now()));
        self.queues.look_again();
        Ok(true)
    }
}
