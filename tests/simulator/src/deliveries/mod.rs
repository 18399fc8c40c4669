//! Deliveries under faults: the production state machine against a backend that counts its orders.
//!
//! Each task makes one order through an action, and then tells a second target of its updates.
//! Workers interleave at every read, write and call, stall and crash; events repeat; answers get
//! lost or mislead; requests run after their sender has given up; a transaction shows by halves;
//! the clock jumps; a user renames, moves and rekeys the target. Then the faults heal, and the
//! backend's own records are checked.

mod answers;
mod backend;
mod fan_out;
mod setup;
mod table;
mod worker;

use std::rc::Rc;
use std::time::Duration;

use equitri_protocol::delivery::{OnUnknown, Resolution, Rules, State};
use equitri_protocol::{Retry, RetryMode, Timestamp};
use fastrand::Rng;
use serde_json::json;

use backend::Backend;
use setup::{Renamed, Setup};
use table::{Event, Table, Target, WakeUp};
use worker::Worker;

const TASKS: usize = 7;
const FAULTY_TICKS: u32 = 1500;
const HEALING_TICKS: u32 = 50_000;
const SETTLE: Duration = Duration::from_secs(60);
const HOUR: Duration = Duration::from_secs(3600);
/// The rules allow for one jump ahead while an outcome is being settled.
const BETWEEN_JUMPS: Duration = Duration::from_secs(600);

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
    /// Judge an action's answer by its status alone.
    TrustAnyStatus,
    /// Believe a 404 that a proxy gave.
    TrustAny404,
    /// Believe a lookup at a new address.
    NoAddress,
    /// Send an action without looking for another that was made under an old name.
    NoRivals,
    /// Send actions although a name has gone.
    NoBlock,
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
    if world.setup.is_renamed() {
        world.setup = Rc::new(world.setup.renamed(true));
    }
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
    true_time: Timestamp,
    /// How far the connector's clock has jumped ahead, and back.
    jumped: (Duration, Duration),
    last_jump: Timestamp,
    /// The longest that the clock may go back: as much as the key's lifetime leaves room for.
    setback: Duration,
    setup: Rc<Setup>,
    renamed: Renamed,
    /// Whether each event asks for the order, or only a task's first.
    orders_on_update: bool,
    /// How many events each task has had.
    events: [u32; TASKS],
    rules: Rules,
    sabotage: Option<Sabotage>,
    table: Table,
    backend: Backend,
}

impl World {
    fn new(seed: u64, sabotage: Option<Sabotage>) -> Self {
        let mut rng = Rng::with_seed(seed);
        let key_lifetime = if rng.u8(..4) == 0 { 3 * HOUR } else { Duration::from_secs(rng.u64(200..900)) };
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
        let mut backend = Backend::new(rng.fork(), idempotent.then_some(key_lifetime), sabotage);
        if rules.lookup_first {
            backend.make_by_hand(rng.usize(..TASKS));
        }
        Self {
            true_time: Timestamp::default() + 2 * HOUR,
            jumped: (Duration::ZERO, Duration::ZERO),
            last_jump: Timestamp::default(),
            setback: if idempotent { HOUR.min(key_lifetime / 2 - rules.lease() - SETTLE) } else { HOUR },
            setup: Rc::new(Setup::first()),
            renamed: if rng.bool() { Renamed::Link } else { Renamed::Target },
            orders_on_update: rng.bool(),
            events: [0; TASKS],
            table: Table::default(),
            rng,
            rules,
            sabotage,
            backend,
        }
    }

    /// What the connector takes for the time.
    fn clock(&self) -> Timestamp {
        Timestamp::default() + (self.true_time + self.jumped.0).since(Timestamp::default() + self.jumped.1)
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
            0..2 => self.emit(workers),
            2..20 if workers.len() < 4 => {
                let due = self.table.due(self.clock());
                let copies = self.rng.usize(1..3);
                workers.extend(
                    self.rng.choice(due).into_iter().flat_map(|work| vec![Worker::new(work, &self.setup); copies]),
                );
            }
            20..22 => {
                let woken = self.rng.choice(self.table.ids());
                workers.extend(woken.map(|id| Worker::new(WakeUp::Deliver(id), &self.setup)));
            }
            22..24 => workers.pop().into_iter().for_each(|worker| worker.crash(self)),
            24..26 => self.operate(),
            26..38 => self.pass(moment),
            38 => self.pass(stall),
            39 if self.rng.u8(..4) == 0 => self.backend.toggle_outage(),
            40 if self.rng.u8(..4) == 0 => self.reconfigure(),
            41 if self.rng.u8(..3) == 0 => self.jump(),
            _ => {}
        }
    }

    /// One more event of a task. Its line's id comes in either Unicode form.
    fn emit(&mut self, workers: &mut Vec<Worker>) {
        let (task, id) = (self.rng.usize(..TASKS), if self.rng.bool() { "\u{e9}" } else { "e\u{301}" });
        self.events[task] += 1;
        let (number, line) = (self.events[task], json!({"id": id, "code": 7}));
        let event = Event { task, number, asks_for_order: number == 1 || self.orders_on_update, line };
        self.backend.expect(task, fan_out::update_id(&event), event.asks_for_order);
        self.table.events[task].push_back(Rc::new(event));
        workers.push(Worker::new(WakeUp::FanOut(task), &self.setup));
    }

    fn reconfigure(&mut self) {
        self.setup = Rc::new(match self.rng.u8(..4) {
            0 => self.setup.moved(),
            1 => self.setup.with_other_key(),
            _ => self.setup.renamed(self.rng.bool()),
        });
    }

    fn jump(&mut self) {
        if self.rng.u8(..4) == 0 {
            self.jumped.1 = self.setback;
        } else if self.true_time > self.last_jump + BETWEEN_JUMPS {
            self.jumped.0 += if self.rng.bool() { 3 * SETTLE } else { HOUR.mul_f64(self.rng.f64()) };
            self.last_jump = self.true_time;
        }
    }

    /// An operator retries or skips whatever comes to hand, but never guesses an outcome.
    fn operate(&mut self) {
        let Some(id) = self.rng.choice(self.table.ids()) else { return };
        let (rules, now, skip) = (self.rules, self.clock(), self.rng.u8(..5) == 0);
        let latest = self.rng.u8(..4) == 0;
        let (task, target) = self.table.subject(&id);
        let skipped = self.table.change(&id, |delivery| {
            if skip && delivery.state() != State::Unknown {
                return delivery.resolve(Resolution::Skipped, "operator", now).is_ok();
            }
            if latest { delivery.retry_latest("operator", now) } else { delivery.retry(&rules, "operator", now) }.ok();
            false
        });
        if skipped {
            self.backend.excuse(task, target, &id);
        }
    }

    /// With no worker busy: does what is due, or what a person must, or waits. False when all is quiet.
    fn catch_up(&mut self) -> bool {
        if let Some(work) = self.rng.choice(self.table.due(self.clock())) {
            let mut worker = Some(Worker::new(work, &self.setup));
            while let Some(busy) = worker {
                worker = busy.advance(self);
            }
            return true;
        }
        if let Some(next) = self.table.next_due() {
            self.pass(next.since(self.clock()));
            return true;
        }
        // A careful person lets the dust settle before looking in the target.
        self.pass(self.rules.lease() + SETTLE);
        let (rules, now, stuck) = (self.rules, self.clock(), self.table.reported());
        for id in &stuck {
            let (found, looks) = (self.backend.find(self.table.subject(id).0), self.rng.bool());
            self.table.change(id, |delivery| {
                let truth = found.map_or(Resolution::Pending, |it| Resolution::Completed { reference: Some(it) });
                // No retry settles an action whose target has moved.
                let retries = !(looks && delivery.state() == State::Unknown);
                (retries && delivery.retry(&rules, "operator", now).is_ok())
                    || delivery.resolve(truth, "operator", now).is_ok()
            });
        }
        !stuck.is_empty()
    }

    fn pass(&mut self, time: Duration) {
        self.true_time = self.true_time + time;
        self.backend.run_late_requests(self.true_time);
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
                // It yielded to another, and the backend checks that the task has its one order.
                (State::Skipped, Target::Orders) if delivery.is_on_record() => true,
                (State::Skipped, _) => self.backend.is_excused(task, &id),
                _ => false,
            };
            if !kept {
                return Err(format!("task {task} is left with a delivery that is wrongly {:?}", delivery.state()));
            }
        }
        self.backend.check_none_missed()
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
            (Sabotage::TrustAnyStatus, "2 orders"),
            (Sabotage::TrustAnyStatus, "before its order"),
            (Sabotage::TrustAny404, "2 orders"),
            (Sabotage::NoAddress, "2 orders"),
            (Sabotage::NoRivals, "2 orders"),
            (Sabotage::NoBlock, "2 orders"),
        ] {
            let caught = |seed| run_with(seed, Some(sabotage)).is_err_and(|broken| broken.contains(symptom));
            assert!((0..1000).any(caught), "{sabotage:?} went unnoticed");
        }
    }
}
