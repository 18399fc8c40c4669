//! The people and programs around the connector. They reach it only through its API.

mod api;
pub mod auditor;
pub mod backend;
pub mod commands;
pub mod desk;
mod differences;
pub mod dispatcher;
mod feed;
pub mod jobs;
pub mod planner;

pub use api::{Call, get, list};
pub use auditor::Audit;
pub use feed::Feed;
