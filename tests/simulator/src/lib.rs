//! Deterministic simulations of the production protocol crate. A seed stands for a whole run.

pub mod deliveries;
pub mod sources;
pub mod sync;
