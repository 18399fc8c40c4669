//! How fast a new table on DynamoDB may be written to.

use std::collections::HashMap;
use std::time::Duration;

use equitri_table::Row;
use tokio::time::Instant;

/// A new on-demand table takes about 4,000 write units a second, and one partition key 1,000. These leave some room.
const TABLE_UNITS_A_SECOND: f64 = 3600.0;
const KEY_UNITS_A_SECOND: f64 = 900.0;
const UNIT_BYTES: usize = 1024;

/// Failures this close together have one cause, and halve the pace once.
const ONE_CAUSE: Duration = Duration::from_secs(1);
const LEAST_SHARE: f64 = 0.01;
const SHARE_REGAINED_A_SECOND: f64 = 0.02;

pub struct Pace {
    /// When the table has room for the next write.
    table_free_at: Instant,
    /// The same for each key of the table or of an index that has no room now.
    key_free_at: HashMap<String, Instant>,
    /// When the pace was last cut, and to what share of the full pace.
    last_cut: Option<(Instant, f64)>,
}

impl Pace {
    pub fn new() -> Self {
        Self { table_free_at: Instant::now(), key_free_at: HashMap::new(), last_cut: None }
    }

    /// Books room for a row, and returns when it may be written.
    pub fn book(&mut self, row: &Row) -> Instant {
        let now = Instant::now();
        let share = self.share();
        let time_for = |units: usize, full_rate: f64| Duration::from_secs_f64(units as f64 / (full_rate * share));
        // A row costs a unit for each KB under its own key, and one more under its key in each index.
        let entries = row.places.iter().map(|place| (&place.partition.name, 1));
        let costs = Vec::from_iter(entries.chain([(&row.key.pk, row.size().div_ceil(UNIT_BYTES))]));

        self.key_free_at.retain(|_, free_at| *free_at > now);
        let keys_free_at = costs.iter().filter_map(|(key, _)| self.key_free_at.get(*key).copied());
        let start = keys_free_at.fold(self.table_free_at.max(now), Instant::max);
        self.table_free_at = start + time_for(costs.iter().map(|(_, units)| units).sum(), TABLE_UNITS_A_SECOND);
        for (key, units) in costs {
            self.key_free_at.insert(key.clone(), start + time_for(units, KEY_UNITS_A_SECOND));
        }
        start
    }

    pub fn is_full(&self) -> bool {
        self.share() >= 1.0
    }

    pub fn slow_down(&mut self) {
        if self.last_cut.is_none_or(|(at, _)| at.elapsed() >= ONE_CAUSE) {
            self.last_cut = Some((Instant::now(), (self.share() / 2.0).max(LEAST_SHARE)));
        }
    }

    fn share(&self) -> f64 {
        self.last_cut.map_or(1.0, |(at, share)| (share + at.elapsed().as_secs_f64() * SHARE_REGAINED_A_SECOND).min(1.0))
    }
}
