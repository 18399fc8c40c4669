//! Deterministic simulations of the production code. A seed stands for a whole run.

pub mod engine;
pub mod sync;
