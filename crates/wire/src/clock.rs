//! The one source of time, which tests and the demo can move.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, SystemTime};

use equitri_protocol::Timestamp;

/// The system's time, plus whatever has been skipped. Clones share what is skipped.
#[derive(Clone, Debug, Default)]
pub struct Clock {
    skipped_ms: Arc<AtomicU64>,
}

impl Clock {
    pub fn now(&self) -> Timestamp {
        let system = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        Timestamp::default() + system + Duration::from_millis(self.skipped_ms.load(Ordering::SeqCst))
    }

    /// Jumps ahead. Production never does.
    pub fn skip(&self, time: Duration) {
        self.skipped_ms.fetch_add((Timestamp::default() + time).millis(), Ordering::SeqCst);
    }
}
