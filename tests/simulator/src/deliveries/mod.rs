//! Deliveries under faults: the production state machine against a backend that counts its orders.
//!
//! Each task makes one order through an action, and then tells a second target of its updates.
//! Workers interleave at every read, write and call, stall and crash; events repeat; answers get
//! lost; requests run after their sender has given up. Then the faults heal, and the backend's own
//! records are checked.

mod backend;
mod table;
mod worker;

use std::time::Duration;

use equitri_protocol::delivery::{OnUnknown, Resolution, Rules, State};
use equitri_protocol::{Retry, RetryMode, Timestamp};
use fastrand::Rng;

use backend::Backend;
use table::{Table, Target};
use worker::Worker;

const TASKS: usize = 7;
const FAULTY_TICKS: u32 = 1500;
const HEALING_TICKS: u32 = 50_000;
const SETTLE: Duration = Duration::from_secs(60);

/// A rule to break on purpose, to show that the checks notice.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sabotage {
    /// Repeat an action as if it were a notice.
    RepeatBlindly,
    /// Believe "not found" at once.
    NoSettleTime,
    /// Take the target's keys to live for ever.
    NoKeyLifetime,
    /// Make an action for each event.
    NoKeys,
    /// Store a claim whatever another worker has stored.
    NoConditionOnClaim,
    /// Send a task's notices as they fall due.
    NoOrder,
    /// Wait for a delivery without telling it.
    NoSignUp,
}

/// Plays the run that `seed` stands for. The error says which promise was broken.
pub fn run(seed: u64) -> Result<(), String> {
    run_with(seed, None)
}

pub fn run_with(seed: u64, sabotage: Option<Sabotage>) -> Result<(), String> {
    let mut world = World::new(seed, sabotage);
    let mut workers = Vec::new();
    for _ in 0..FAULTY_TICKS {
        world.disturb(&mut workers);
        world.work(&mut workers);
    }
    world.backend.heal();
    world.pass(world.rules.lease());
    for _ in 0..HEALING_TICKS {
        world.work(&mut workers);
        if workers.is_empty() && !world.catch_up() {
            break;
        }
    }
    world.check().map_err(|broken| format!("deliveries, seed {seed}: {broken}"))
}

struct World {
    rng: Rng,
    now: Timestamp,
    rules: Rules,
    sabotage: Option<Sabotage>,
    table: Table,
    backend: Backend,
}

impl World {
    fn new(seed: u64, sabotage: Option<Sabotage>) -> Self {
        let mut rng = Rng::with_seed(seed);
        let key_lifetime = Duration::from_secs(rng.u64(200..900));
        let on_unknown = [OnUnknown::Lookup, OnUnknown::Retry { key_lifetime }, OnUnknown::Manual][rng.usize(..3)];
        let idempotent = matches!(on_unknown, OnUnknown::Retry { .. });
        let mut rules = Rules {
            retry: Retry { mode: RetryMode::Linear, interval: Duration::from_secs(rng.u64(1..60)), max: SETTLE * 10 },
            attempts: rng.u32(1..6),
            on_unknown,
            settle: SETTLE,
            lookup_first: rng.bool(),
            ..Rules::default()
        };
        match sabotage {
            Some(Sabotage::NoSettleTime) => rules.settle = Duration::ZERO,
            Some(Sabotage::NoKeyLifetime) if idempotent => {
                rules.on_unknown = OnUnknown::Retry { key_lifetime: Duration::MAX };
            }
            _ => {}
        }
        let mut backend = Backend::new(rng.fork(), idempotent.then_some(key_lifetime));
        if rules.lookup_first {
            backend.make_by_hand(rng.usize(..TASKS));
        }
        Self { rng, now: Timestamp::default(), rules, sabotage, table: Table::default(), backend }
    }

    /// Lets one worker take one step.
    fn work(&mut self, workers: &mut Vec<Worker>) {
        if workers.is_empty() {
            return;
        }
        let worker = workers.swap_remove(self.rng.usize(..workers.len()));
        workers.extend(worker.advance(self));
    }

    fn disturb(&mut self, workers: &mut Vec<Worker>) {
        let (moment, stall) = (Duration::from_millis(self.rng.u64(..4000)), Duration::from_secs(self.rng.u64(..200)));
        match self.rng.u8(..100) {
            0..3 => {
                let task = self.rng.usize(..TASKS);
                self.backend.expect(task, self.table.fan_out(task, self.sabotage, self.now));
            }
            3..20 if workers.len() < 4 => {
                let due = self.table.due(self.now);
                let copies = self.rng.usize(1..3);
                workers.extend(self.rng.choice(due).into_iter().flat_map(|work| vec![Worker::new(work); copies]));
            }
            20..22 => workers.extend(self.rng.choice(self.table.ids()).map(Worker::woken_for)),
            22..24 => drop(workers.pop()),
            24..26 => self.operate(),
            26..38 => self.pass(moment),
            38 => self.pass(stall),
            39 if self.rng.u8(..4) == 0 => self.backend.toggle_outage(),
            _ => {}
        }
    }

    /// An operator retries or skips whatever comes to hand, but never guesses an outcome.
    fn operate(&mut self) {
        let Some(id) = self.rng.choice(self.table.ids()) else { return };
        let (rules, now, skip) = (self.rules, self.now, self.rng.u8(..5) == 0);
        let (task, target) = self.table.subject(&id);
        let skipped = self.table.change(&id, |delivery| {
            if skip && delivery.state() != State::Unknown {
                return delivery.resolve(Resolution::Skipped, "operator", now).is_ok();
            }
            delivery.retry(&rules, "operator", now).ok();
            false
        });
        if skipped {
            self.backend.excuse(task, target, &id);
        }
    }

    /// With no worker busy: does what is due, or what a person must, or waits. False when all is quiet.
    fn catch_up(&mut self) -> bool {
        if let Some(work) = self.rng.choice(self.table.due(self.now)) {
            let mut worker = Some(Worker::new(work));
            while let Some(busy) = worker {
                worker = busy.advance(self);
            }
            return true;
        }
        if let Some(next) = self.table.next_due() {
            self.pass(next.since(self.now));
            return true;
        }
        // A careful person lets the dust settle before looking in the target.
        self.pass(self.rules.lease() + SETTLE);
        let (rules, now, stuck) = (self.rules, self.now, self.table.reported());
        for id in &stuck {
            let found = self.backend.find(self.table.subject(id).0);
            self.table.change(id, |delivery| {
                let truth = found.map_or(Resolution::Pending, |it| Resolution::Completed { reference: Some(it) });
                let retried = delivery.retry(&rules, "operator", now);
                retried.or_else(|_| delivery.resolve(truth, "operator", now)).is_ok()
            });
        }
        !stuck.is_empty()
    }

    fn pass(&mut self, time: Duration) {
        self.now = self.now + time;
        self.backend.run_late_requests(self.now);
    }

    fn check(&self) -> Result<(), String> {
        self.backend.check()?;
        for id in self.table.ids() {
            let ((task, target), delivery) = (self.table.subject(&id), self.table.read(&id).delivery);
            let kept = match (delivery.state(), target) {
                (State::Completed, Target::Orders) => {
                    delivery.reference().is_some() && delivery.reference() == self.backend.find(task).as_deref()
                }
                (State::Completed, Target::Updates) => self.backend.has_heard(&id),
                (State::Skipped, _) => self.backend.is_excused(task, &id),
                _ => false,
            };
            if !kept {
                return Err(format!("task {task} is left with a delivery that is wrongly {:?}", delivery.state()));
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_order_is_doubled_or_lost_and_updates_keep_their_order() {
        assert_eq!((0..1000).try_for_each(run), Ok(()));
    }

    #[test]
    fn the_checks_catch_each_broken_rule() {
        for (sabotage, symptom) in [
            (Sabotage::RepeatBlindly, "2 orders"),
            (Sabotage::NoSettleTime, "2 orders"),
            (Sabotage::NoKeyLifetime, "2 orders"),
            (Sabotage::NoKeys, "2 orders"),
            (Sabotage::NoConditionOnClaim, "2 orders"),
            (Sabotage::NoOrder, "overtook"),
            (Sabotage::NoSignUp, "wrongly Pending"),
        ] {
            let caught = |seed| run_with(seed, Some(sabotage)).is_err_and(|broken| broken.contains(symptom));
            assert!((0..300).any(caught), "{sabotage:?} went unnoticed");
        }
    }
}
