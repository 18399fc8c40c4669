//! The figures of many runs.

use std::collections::BTreeMap;
use std::fmt;

use super::{Kind, Run};

#[derive(Debug, Default)]
pub struct Tally {
    pub runs: u64,
    pub failed: u64,
    /// In how many runs an edit of either side was lost, and nobody was told.
    pub lost_in_silence: u64,
    /// The seeds of the runs with each kind of violation.
    pub seeds: BTreeMap<Kind, Vec<u64>>,
    pub writes: Writes,
    /// Those in the runs that had no faults.
    pub faultless_writes: Writes,
}

/// What became of the follower's writes.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Writes {
    pub all: u64,
    pub confirmed: u64,
    pub rejected: u64,
    pub cancelled: u64,
    /// Rejected or cancelled, yet the master took some of it.
    pub taken_after_all: u64,
    pub overruled: u64,
    /// Overruled, although the master had neither touched one of its fields nor closed the task.
    pub overruled_needlessly: u64,
    /// Overruled, yet the master took some of it afterwards.
    pub overruled_but_taken: u64,
    /// It was reported as failed, the master took a value of it unseen, and a later offer replaced that.
    pub replaced_after_failing: u64,
    /// It was to make a task that the master had already, and a value of the master was put down as an adjustment.
    pub yielded: u64,
}

impl Tally {
    pub fn add(&mut self, run: &Run) {
        self.runs += 1;
        self.failed += u64::from(!run.violations.is_empty());
        let is_loss = |kind| matches!(kind, Kind::FollowerEditLost | Kind::MasterEditLost);
        self.lost_in_silence += u64::from(run.violations.iter().any(|violation| is_loss(violation.kind)));
        for violation in &run.violations {
            let seeds = self.seeds.entry(violation.kind).or_default();
            if seeds.last() != Some(&run.seed) {
                seeds.push(run.seed);
            }
        }
        self.writes += run.writes;
        if run.faultless {
            self.faultless_writes += run.writes;
        }
    }
}

impl std::ops::AddAssign for Writes {
    fn add_assign(&mut self, other: Self) {
        self.all += other.all;
        self.confirmed += other.confirmed;
        self.rejected += other.rejected;
        self.cancelled += other.cancelled;
        self.taken_after_all += other.taken_after_all;
        self.overruled += other.overruled;
        self.overruled_needlessly += other.overruled_needlessly;
        self.overruled_but_taken += other.overruled_but_taken;
        self.replaced_after_failing += other.replaced_after_failing;
        self.yielded += other.yielded;
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let share = |part: u64, whole: u64| format!("{part} ({:.2}%)", 100.0 * part as f64 / whole.max(1) as f64);
        writeln!(f, "{} runs, {} with a violation", self.runs, share(self.failed, self.runs))?;
        writeln!(f, "  an edit lost in silence: {}", share(self.lost_in_silence, self.runs))?;
        for (kind, seeds) in &self.seeds {
            let first = &seeds[..seeds.len().min(8)];
            writeln!(f, "  {kind}: {}, first at the seeds {first:?}", share(seeds.len() as u64, self.runs))?;
        }
        for (writes, runs) in [(self.writes, "all runs"), (self.faultless_writes, "the runs without faults")] {
            writeln!(f, "{} writes of the follower in {runs}", writes.all)?;
            for (name, part) in [
                ("confirmed", writes.confirmed),
                ("rejected", writes.rejected),
                ("cancelled", writes.cancelled),
                ("rejected or cancelled, but the master took some of it", writes.taken_after_all),
                ("overruled", writes.overruled),
                ("overruled, but the master never touched its paths", writes.overruled_needlessly),
                ("overruled, but the master took some of it afterwards", writes.overruled_but_taken),
                ("reported as failed, taken unseen, and replaced by a later offer", writes.replaced_after_failing),
                ("a creation that met a task of the master, whose value stood as an adjustment", writes.yielded),
            ] {
                writeln!(f, "  {name}: {}", share(part, writes.all))?;
            }
        }
        Ok(())
    }
}
