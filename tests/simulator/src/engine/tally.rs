//! The figures of many runs.

use std::collections::BTreeMap;
use std::fmt;

use strum::VariantArray;

use super::record::{Occurrence, Run};

#[derive(Default)]
pub struct Tally {
    pub runs: u64,
    pub failed: u64,
    /// How many runs have met each.
    met: BTreeMap<Occurrence, u64>,
    calls: u64,
    wake_ups: u64,
}

impl Tally {
    pub fn add(&mut self, run: &Run) {
        self.runs += 1;
        self.failed += u64::from(!run.violations.is_empty());
        self.calls += u64::from(run.calls);
        self.wake_ups += u64::from(run.wake_ups);
        run.occurrences.keys().for_each(|occurrence| *self.met.entry(*occurrence).or_default() += 1);
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { runs, failed, met, calls, wake_ups } = self;
        writeln!(f, "{runs} runs, {failed} with a violation")?;
        writeln!(f, "A run has {} calls and {} wake-ups on average.", calls / runs.max(&1), wake_ups / runs.max(&1))?;
        Occurrence::VARIANTS.iter().try_for_each(|it| writeln!(f, "{:9} met {it:?}", met.get(it).unwrap_or(&0)))
    }
}
