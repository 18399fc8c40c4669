//! Values that are read from a service, change rarely, and must outlast its outages.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use equitri_protocol::Timestamp;

use crate::Clock;

const LIFETIME: Duration = Duration::from_secs(5 * 60);
/// The least time between two reads of a value that we hold. Anyone can raise a doubt by sending a
/// wrong token, and each read costs money.
const REREAD_GAP: Duration = Duration::from_secs(10);
/// The least time between two attempts to read a value that we lack.
const FAILURE_GAP: Duration = Duration::from_secs(1);

pub(crate) struct Cache<T> {
    clock: Clock,
    slots: Slots<Option<Slot<T>>>,
}

/// How far a caller trusts what the cache holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Trust {
    Usual,
    /// It has just failed to fit, so it may have been rotated.
    Doubted,
}

/// Why a value could not be read.
pub(crate) enum ReadFailure {
    /// The service failed. What we held stays in use.
    Outage(String),
    /// The service says that there is no such value. What we held is revoked.
    Gone(String),
}

/// A lock for each name, so that callers share one read and other names never wait for it.
pub(crate) struct Slots<T>(Mutex<HashMap<String, Arc<tokio::sync::Mutex<T>>>>);

struct Slot<T> {
    value: Result<T, String>,
    tried: Timestamp,
    expires: Timestamp,
}

impl<T: Clone> Cache<T> {
    pub fn new(clock: Clock) -> Self {
        Self { clock, slots: Slots::default() }
    }

    /// Awaits `read` only if the value is due to be read.
    pub async fn get(
        &self,
        name: &str,
        trust: Trust,
        read: impl Future<Output = Result<T, ReadFailure>>,
    ) -> Result<T, String> {
        let mut slot = self.slots.lock(name).await;
        if let Some(slot) = slot.as_mut() {
            let now = self.clock.now();
            let gap = if slot.value.is_ok() { REREAD_GAP } else { FAILURE_GAP };
            if now < slot.tried + gap || (trust == Trust::Usual && now < slot.expires) {
                return slot.value.clone();
            }
            // A read that is cancelled counts too, or a service that hangs would hold up every caller.
            slot.tried = now;
        }
        let outcome = read.await;
        let now = self.clock.now();
        let (value, expires) = match (outcome, slot.take()) {
            (Ok(value), _) => (Ok(value), now + LIFETIME),
            (Err(ReadFailure::Outage(cause)), Some(Slot { value: Ok(stale), expires, .. })) => {
                tracing::warn!(name, cause, "keeping the last value that could be read");
                (Ok(stale), expires)
            }
            (Err(ReadFailure::Outage(cause) | ReadFailure::Gone(cause)), _) => (Err(cause), now),
        };
        slot.insert(Slot { value, tried: now, expires }).value.clone()
    }
}

impl<T: Default> Slots<T> {
    /// Names come from the configuration, so their number is bounded.
    pub async fn lock(&self, name: &str) -> tokio::sync::OwnedMutexGuard<T> {
        let slot = self.0.lock().unwrap_or_else(PoisonError::into_inner).entry(name.to_owned()).or_default().clone();
        slot.lock_owned().await
    }
}

impl<T> Default for Slots<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}
