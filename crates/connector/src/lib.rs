//! What the functions share: the store, the queues, peers and telemetry.

mod auth;
mod cache;
mod clock;
mod http;
pub mod ledger;
pub mod metrics;
mod peer;
mod secrets;
pub mod store;
pub mod wakeup;

pub use auth::{Auth, AuthError, Caller};
pub use clock::Clock;
pub use peer::{Fetched, PeerFailure, Peers, Trace};
pub use secrets::{SecretError, Secrets};
