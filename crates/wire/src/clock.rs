//! The one source of time, which tests, the demo and the simulation can move.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, SystemTime};

use equitri_protocol::Timestamp;

/// By default the system's time, plus whatever has been skipped. Clones share what is skipped.
#[derive(Clone)]
pub struct Clock {
    source: Arc<dyn Fn() -> Timestamp + Send + Sync>,
    skipped_ms: Arc<AtomicU64>,
}

impl Clock {
    /// One that asks `source` in place of the system.
    pub fn reading(source: impl Fn() -> Timestamp + Send + Sync + 'static) -> Self {
        Self { source: Arc::new(source), skipped_ms: Arc::default() }
    }

    pub fn now(&self) -> Timestamp {
        (self.source)() + Duration::from_millis(self.skipped_ms.load(Ordering::SeqCst))
    }

    /// Jumps ahead. Production never does.
    pub fn skip(&self, time: Duration) {
        self.skipped_ms.fetch_add((Timestamp::default() + time).millis(), Ordering::SeqCst);
    }
}

impl Default for Clock {
    fn default() -> Self {
        Self::reading(|| Timestamp::default() + SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default())
    }
}
