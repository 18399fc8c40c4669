//! A worker's right to a piece of work. Tasks, deliveries, files and jobs are all claimed with it.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::Timestamp;

/// It is stored in the same write as the claim, so it costs no call of its own. If its worker dies, another may take
/// the work once it has ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lease(Timestamp);

impl Lease {
    /// The time that a lease leaves for storing the outcome of its work.
    pub const MARGIN: Duration = Duration::from_secs(5);

    /// For work that is cut off after `longest`.
    pub fn new(longest: Duration, now: Timestamp) -> Self {
        Self(now + longest + Self::MARGIN)
    }

    pub fn end(self) -> Timestamp {
        self.0
    }

    pub fn holds(self, now: Timestamp) -> bool {
        now < self.0
    }
}
