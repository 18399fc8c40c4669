//! The user's system: unreliable, and the only witness that the checks believe.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use equitri_protocol::Timestamp;
use equitri_protocol::delivery::{CallResult, DeliveryId, Verdict};
use fastrand::Rng;

use super::table::Target;
use super::{SETTLE, TASKS};

pub struct Backend {
    rng: Rng,
    faulty: bool,
    down: bool,
    /// For how long a repeated key makes no second order, if at all.
    key_lifetime: Option<Duration>,
    tasks: [Records; TASKS],
    /// Orders that will still be made, although their sender has stopped waiting.
    late: BTreeMap<(Timestamp, usize), usize>,
    heard: BTreeSet<DeliveryId>,
    /// What an operator has skipped.
    excused: BTreeSet<DeliveryId>,
    broken: Option<String>,
}

#[derive(Default)]
struct Records {
    /// When each order was made.
    orders: Vec<Timestamp>,
    /// The updates that should arrive, in order, each with whether it may be skipped.
    updates: Vec<(DeliveryId, bool)>,
}

impl Backend {
    pub fn new(rng: Rng, key_lifetime: Option<Duration>) -> Self {
        let (tasks, late, heard, excused) = Default::default();
        Self { rng, faulty: true, down: false, key_lifetime, tasks, late, heard, excused, broken: None }
    }

    pub fn toggle_outage(&mut self) {
        self.down = !self.down;
    }

    pub fn heal(&mut self) {
        (self.faulty, self.down) = (false, false);
    }

    pub fn make_by_hand(&mut self, task: usize) {
        self.make(task, Timestamp::default());
    }

    pub fn expect(&mut self, task: usize, update: DeliveryId) {
        self.tasks[task].updates.push((update, false));
    }

    /// An operator has skipped a delivery. With an order go the updates that waited for it.
    pub fn excuse(&mut self, task: usize, target: Target, id: &DeliveryId) {
        self.excused.insert(id.clone());
        for (update, excused) in &mut self.tasks[task].updates {
            *excused |= target == Target::Orders || update == id;
        }
    }

    /// Gives the outcome that the sender sees, and when.
    pub fn send(
        &mut self,
        task: usize,
        target: Target,
        id: &DeliveryId,
        now: Timestamp,
        deadline: Timestamp,
    ) -> (CallResult, Timestamp) {
        if self.down {
            return (CallResult::new(Verdict::Unavailable, "no connection"), now);
        }
        let (status, ends) = match self.rng.u8(..12) {
            _ if !self.faulty => (201, now),
            0 => (401, now),
            1 => (429, now),
            2..4 => (500, now),
            4..7 => (504, deadline),
            _ => (201, now),
        };
        let acts = status == 201 || (status >= 500 && self.rng.bool());
        match target {
            Target::Updates if acts => self.hear(task, id),
            Target::Orders if status == 201 => self.make(task, now),
            Target::Orders if acts => {
                let longest = (ends + SETTLE).since(now);
                *self.late.entry((now + longest.mul_f64(self.rng.f64()), task)).or_default() += 1;
            }
            _ => {}
        }
        (self.answer(Verdict::of_send(status), status, task), ends)
    }

    /// The answer is as of now, however long it takes to arrive.
    pub fn look_up(&mut self, task: usize, now: Timestamp, deadline: Timestamp) -> (CallResult, Timestamp) {
        let status = match self.find(task) {
            _ if self.down || (self.faulty && self.rng.u8(..5) == 0) => 503,
            Some(_) => 200,
            None => 404,
        };
        let ends = if self.faulty && self.rng.bool() { deadline } else { now };
        (self.answer(Verdict::of_lookup(status, Some(true)), status, task), ends)
    }

    pub fn run_late_requests(&mut self, now: Timestamp) {
        while let Some(entry) = self.late.first_entry().filter(|entry| entry.key().0 <= now) {
            let ((at, task), requests) = entry.remove_entry();
            (0..requests).for_each(|_| self.make(task, at));
        }
    }

    pub fn find(&self, task: usize) -> Option<String> {
        (!self.tasks[task].orders.is_empty()).then(|| format!("WO-{task}"))
    }

    pub fn has_heard(&self, update: &DeliveryId) -> bool {
        self.heard.contains(update)
    }

    pub fn is_excused(&self, task: usize, id: &DeliveryId) -> bool {
        self.excused.contains(id) || self.tasks[task].updates.contains(&(id.clone(), true))
    }

    pub fn check(&self) -> Result<(), String> {
        self.broken.clone().map_or(Ok(()), Err)
    }

    fn answer(&self, verdict: Verdict, status: u16, task: usize) -> CallResult {
        let reference = self.find(task).filter(|_| verdict == Verdict::Done);
        CallResult { status: Some(status), reference, ..CallResult::new(verdict, "") }
    }

    fn make(&mut self, task: usize, at: Timestamp) {
        let orders = &mut self.tasks[task].orders;
        if orders.last().zip(self.key_lifetime).is_some_and(|(made, lifetime)| at <= *made + lifetime) {
            return;
        }
        orders.push(at);
        if orders.len() > 1 {
            self.broken.get_or_insert(format!("task {task} has 2 orders"));
        }
    }

    fn hear(&mut self, task: usize, id: &DeliveryId) {
        let mut earlier = self.tasks[task].updates.iter().take_while(|(update, _)| update != id);
        if earlier.any(|(update, excused)| !excused && !self.heard.contains(update)) {
            self.broken.get_or_insert(format!("an update of task {task} overtook an earlier one"));
        }
        if self.find(task).is_none() {
            self.broken.get_or_insert(format!("an update of task {task} came before its order"));
        }
        self.heard.insert(id.clone());
    }
}
