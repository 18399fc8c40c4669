//! Calls to the backend: its targets, its callbacks and its bus.

mod answer;
pub mod bus;
mod credentials;
mod exchange;
mod headers;
mod secret_url;
mod signature;
pub mod trial;

pub use answer::excerpt;
pub use credentials::TargetCredentials;
pub use exchange::{Answer, Exchange, MAX_OTHER_BYTES, MAX_RESULT_BYTES, not_sent, not_yet};
pub use headers::{header_map, signing_keys, target_headers};
pub use secret_url::{pieces_of, secret_url};
pub use signature::sign;
