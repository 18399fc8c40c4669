//! All the chance that can bear on what the engine does, so that a simulation can repeat a run.

use std::sync::{Mutex, PoisonError};

use equitri_protocol::Timestamp;
use fastrand::Rng;
use uuid::{Builder, Uuid};

/// By default it draws from the system.
#[derive(Default)]
pub struct Random(Option<Mutex<Rng>>);

impl Random {
    pub fn seeded(seed: u64) -> Self {
        Self(Some(Mutex::new(Rng::with_seed(seed))))
    }

    /// From 0 up to 1.
    pub(crate) fn fraction(&self) -> f64 {
        self.draw(Rng::f64).unwrap_or_else(fastrand::f64)
    }

    /// It fits a JSON number.
    pub(crate) fn stamp(&self) -> u64 {
        (self.fraction() * (1_u64 << 53) as f64) as u64
    }

    /// An id that sorts by the time at which it was made.
    pub(crate) fn id(&self, now: Timestamp) -> u128 {
        let seeded = |rng: &mut Rng| Builder::from_unix_timestamp_millis(now.millis(), &[(); 10].map(|()| rng.u8(..)));
        self.draw(seeded).map_or_else(Uuid::now_v7, Builder::into_uuid).as_u128()
    }

    fn draw<T>(&self, draw: impl FnOnce(&mut Rng) -> T) -> Option<T> {
        self.0.as_ref().map(|rng| draw(&mut rng.lock().unwrap_or_else(PoisonError::into_inner)))
    }
}
