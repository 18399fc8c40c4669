//! What keeps the connector from calling a link's peer, and so holds up each of its tasks.

use equitri_config::Link;
use equitri_engine::{Connector, StoreError, sync};
use equitri_protocol::Timestamp;

#[derive(Clone, Copy)]
pub enum Obstacle {
    Paused,
    /// The peer's `Retry-After` ends at this time.
    AskedToWait(Timestamp),
    LinkGone,
}

impl Obstacle {
    pub async fn of(connector: &Connector, link: &Link) -> Result<Option<Self>, StoreError> {
        let health = sync::link::health(connector, link).await?;
        let asked_to_wait = health.asked_to_wait(connector.clock.now()).map(Self::AskedToWait);
        Ok(health.is_paused().then_some(Self::Paused).or(asked_to_wait))
    }

    pub fn code(self) -> &'static str {
        match self {
            Self::Paused => "link_paused",
            Self::AskedToWait(_) => "peer_busy",
            Self::LinkGone => "link_gone",
        }
    }

    pub fn sentence(self) -> &'static str {
        match self {
            Self::Paused => "The link is paused, so the peer is not called until it is resumed.",
            Self::AskedToWait(_) => "The peer has asked us to wait, so it is not called until that wait is over.",
            Self::LinkGone => "The link has left the configuration, so nothing goes on until it is under `formerly`.",
        }
    }

    /// When a call that is due at that time can be made, if that is known.
    pub fn put_off(self, due: Timestamp) -> Option<Timestamp> {
        match self {
            Self::Paused | Self::LinkGone => None,
            Self::AskedToWait(until) => Some(due.max(until)),
        }
    }
}

/// The effect of a command that leads to a call, with whatever is in the way of that call.
pub fn with_obstacle(effect: &str, obstacle: Option<Obstacle>) -> String {
    obstacle.map_or_else(|| effect.to_owned(), |obstacle| format!("{effect} {}", obstacle.sentence()))
}
