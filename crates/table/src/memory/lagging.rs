//! A map whose changes show only after a while.

use std::collections::BTreeMap;

use tokio::time::Instant;

#[derive(Clone)]
pub struct Lagging<K, V> {
    pub shown: BTreeMap<K, V>,
    /// When each change will show, and the new value. `None` is a removal.
    pending: BTreeMap<K, (Instant, Option<V>)>,
}

impl<K: Ord, V> Lagging<K, V> {
    /// It replaces a change to the same key that has not shown yet.
    pub fn set(&mut self, key: K, value: Option<V>, shows_at: Instant) {
        self.pending.insert(key, (shows_at, value));
    }

    pub fn changes_at(&self, key: &K) -> Option<Instant> {
        self.pending.get(key).map(|(shows_at, _)| *shows_at)
    }

    pub fn catch_up(&mut self, now: Instant) {
        for (key, (_, value)) in self.pending.extract_if(.., |_, (shows_at, _)| *shows_at <= now) {
            match value {
                Some(value) => self.shown.insert(key, value),
                None => self.shown.remove(&key),
            };
        }
    }
}

impl<K, V> Default for Lagging<K, V> {
    fn default() -> Self {
        Self { shown: BTreeMap::new(), pending: BTreeMap::new() }
    }
}
