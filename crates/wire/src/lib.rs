//! Calls that leave the connector, and the secrets that prove who is at each end of a call.
//!
//! Nothing here stores or decides. A call comes back as what happened, for the engine to act on.

pub mod alert;
pub mod backend;
mod body;
mod cache;
mod caller;
mod cause;
mod clients;
mod clock;
pub mod download;
mod guard;
mod internet;
pub mod multipart;
mod network;
mod partition;
mod peer;
mod secrets;
pub mod target;
mod tls;

pub use caller::{Auth, AuthError, Caller, Person, SignInCode, SignInStart, Signature, bearer};
pub use clock::Clock;
pub use guard::Guard;
pub use internet::Internet;
pub use network::{Connection, Network, NoAnswer, Obstacle, Outgoing};
pub use partition::aws_host;
pub use peer::{FetchAnswer, Keeper, PeerFailure, Peers, reference_to};
pub use secrets::{SecretError, Secrets};
pub use tls::Certificates;
