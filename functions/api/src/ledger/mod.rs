//! What goes to the backend: deliveries, their targets, and the feed of events.

pub mod deliveries;
pub mod events;
pub mod targets;
mod view;
