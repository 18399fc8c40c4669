//! How a backend's pairs and its poll stand. Its creates are a [target's](crate::deliver::target::standing).

use equitri_protocol::Timestamp;
use equitri_protocol::backend::Poll;
use equitri_protocol::health::Health;
use equitri_store::StoreError;
use equitri_store::backends::PollRecord;

use crate::connector::Connector;
use crate::gate::Gate;

pub struct BackendStanding {
    pub health: Health,
    /// Pairs that are due, or will go on by themselves. Like the next, they are counted up to 1,000.
    pub waiting: usize,
    pub differing: usize,
    pub poll: Poll,
    /// A record that is made from then on can start a task.
    pub new_tasks_since: Option<Timestamp>,
}

pub async fn standing(connector: &Connector, backend: &str) -> Result<BackendStanding, StoreError> {
    let (backlog, record) =
        futures::try_join!(connector.store.pair_backlog(backend), connector.store.poll_of(backend))?;
    let health = Gate::of_target(connector, backend).await?.record.value.health;
    let PollRecord { poll, new_tasks_since, .. } = record.value;
    Ok(BackendStanding { health, waiting: backlog.waiting, differing: backlog.differing, poll, new_tasks_since })
}
