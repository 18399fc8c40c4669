//! Everything that goes to the backend: callbacks, notices, actions and bus events.

mod adopt;
mod attempt;
mod backfill;
mod bus;
mod call;
mod commands;
mod create;
mod effects;
mod fan_out;
mod file_body;
mod probe;
mod recipient;
mod reference;
mod report;
mod request;
mod shadow;
mod standing;
pub mod target;
mod withdraw;

pub(crate) use adopt::{ExistingOrder, adopt, adopt_for_new_task, give_keys};
pub(crate) use attempt::attempt;
pub(crate) use backfill::backfill;
pub use commands::{DeliveryCommand, DeliveryRefusal, command};
pub use effects::{Prospects, prospects};
pub use equitri_store::deliveries::DeliveryFilter;
pub(crate) use fan_out::fan_out;
pub(crate) use probe::probe;
pub(crate) use recipient::wanted_key;
pub(crate) use report::restate_losses;
pub use shadow::SentRequest;
pub use standing::{Standing, Wait, erased_among, find, list};
pub(crate) use withdraw::stray_order;
pub use withdraw::{WITHDRAWAL, withdraw};
