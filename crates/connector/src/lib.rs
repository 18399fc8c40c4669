//! What the functions share: the store, the queues, peers and telemetry.

mod auth;
pub mod backlog;
mod cache;
mod clock;
mod connector;
mod http;
pub mod lambda;
pub mod ledger;
pub mod links;
pub mod logs;
pub mod metrics;
mod peer;
mod secrets;
pub mod store;
pub mod tasks;
pub mod wakeup;
pub mod web;

pub use auth::{Auth, AuthError, Caller};
pub use clock::Clock;
pub use connector::Connector;
pub use peer::{Fetched, PeerFailure, Peers};
pub use secrets::{SecretError, Secrets};
