//! All that goes to the backend: events, deliveries and the keys of actions.

mod delivery;
mod event;
mod list;
mod ownership;

pub use delivery::TaskDeliveries;
pub(crate) use event::unread_events;
pub use list::{DeliveryFilter, TargetBacklog};
pub use ownership::{KeyOwner, KeyOwnership};
