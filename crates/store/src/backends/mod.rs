//! What keeps tasks and their records in backends in step.

mod pair;
mod poll;

pub use pair::{DueMark, PairBacklog, PairRecord};
pub use poll::PollRecord;
