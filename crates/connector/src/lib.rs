//! What the functions share: the store, the queues, peers and telemetry.

mod clock;
pub mod metrics;

pub use clock::Clock;
