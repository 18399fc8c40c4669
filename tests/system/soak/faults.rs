//! Which calls meet a fault, and what that does to one.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use crate::harness::Reply;

const STORM_RATE: f64 = 0.8;

/// What can happen to a call to the peer or to the target.
#[derive(Clone, Copy, Debug)]
pub enum Mishap {
    Drops,
    ActsAndDrops,
    Hangs,
    ActsAndHangs,
    Fails,
    ActsAndFails,
}

/// Clones share their state.
#[derive(Clone)]
pub struct Faults<F>(Arc<Mutex<State<F>>>);

struct State<F> {
    random: fastrand::Rng,
    rate: f64,
    storm_until: Instant,
    /// With each, how often it has struck. They take turns and first strike at once, so that a short run meets each.
    kinds: Vec<(F, usize)>,
    calls: usize,
}

impl Mishap {
    pub const ALL: [Self; 6] =
        [Self::ActsAndDrops, Self::Drops, Self::ActsAndHangs, Self::Hangs, Self::ActsAndFails, Self::Fails];

    /// Answers a call whose effect is `act`.
    pub async fn befall(mishap: Option<Self>, act: impl Future<Output = Reply>) -> Reply {
        let Some(mishap) = mishap else { return act.await };
        if matches!(mishap, Self::ActsAndDrops | Self::ActsAndHangs | Self::ActsAndFails) {
            act.await;
        }
        match mishap {
            Self::Drops | Self::ActsAndDrops => Reply::reset(),
            Self::Hangs | Self::ActsAndHangs => std::future::pending().await,
            Self::Fails => Reply::status(503),
            Self::ActsAndFails => Reply::status(500),
        }
    }
}

impl<F: Copy + Debug> Faults<F> {
    pub fn new(random: fastrand::Rng, rate: f64, kinds: &[F]) -> Self {
        let kinds = kinds.iter().map(|kind| (*kind, 0)).collect();
        Self(Arc::new(Mutex::new(State { random, rate, storm_until: Instant::now(), kinds, calls: 0 })))
    }

    /// The fault for one call, among those that can happen to it.
    pub fn draw(&self, fits: impl Fn(F) -> bool) -> Option<F> {
        let state = &mut *self.0.lock().unwrap();
        state.calls += 1;
        let rate = if Instant::now() < state.storm_until { STORM_RATE } else { state.rate };
        let (kind, count) = state.kinds.iter_mut().filter(|(kind, _)| fits(*kind)).min_by_key(|(_, count)| *count)?;
        let strikes = state.random.f64() < rate || (*count == 0 && rate > 0.0);
        *count += usize::from(strikes);
        strikes.then_some(*kind)
    }

    /// For a while, most calls fail: too many for any client's own retries to hide.
    pub fn storm(&self, lasting: Duration) {
        self.0.lock().unwrap().storm_until = Instant::now() + lasting;
    }

    pub fn heal(&self) {
        let mut state = self.0.lock().unwrap();
        (state.rate, state.storm_until) = (0.0, Instant::now());
    }

    /// The number of calls, and of each fault.
    pub fn tally(&self) -> BTreeMap<String, usize> {
        let state = self.0.lock().unwrap();
        let faults = state.kinds.iter().map(|(kind, count)| (format!("{kind:?}"), *count));
        faults.chain([("calls".to_owned(), state.calls)]).collect()
    }
}
