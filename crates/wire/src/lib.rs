//! Calls that leave the connector, and the secrets that prove who is at each end of a call.
//!
//! Nothing here stores or decides. A call comes back as what happened, for the engine to act on.

pub mod alert;
pub mod backend;
mod body;
mod cache;
mod caller;
mod cause;
mod clock;
pub mod download;
mod guard;
pub mod multipart;
mod network;
mod peer;
mod secrets;
pub mod target;
mod tls;

pub use caller::{Auth, AuthError, Caller, SignInCode, SignInStart, Signature};
pub use clock::Clock;
pub use guard::Guard;
pub use network::{Connection, Internet, Network, NoAnswer, Obstacle, Outgoing};
pub use peer::{FetchAnswer, Keeper, PeerFailure, Peers, reference_to};
pub use secrets::{SecretError, Secrets};
pub use tls::Certificates;
