//! One task, as it is loaded, decided about and stored.

mod events;
mod open;
mod read;
mod report;
mod stage;
mod upkeep;

pub(crate) use open::Decision;
pub use open::OpenTask;
