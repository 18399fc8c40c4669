//! Calls that leave the connector, and the secrets that prove who is at each end of a call.
//!
//! Nothing here stores or decides. A call comes back as what happened, for the engine to act on.

mod cache;
mod caller;
mod client;
mod clock;
mod peer;
mod secrets;
pub mod target;

pub use caller::{Auth, AuthError, Caller};
pub use clock::Clock;
pub use peer::{FetchAnswer, PeerFailure, Peers};
pub use secrets::{SecretError, Secrets};
