//! The user's system: unreliable, and the only witness that the checks believe.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use equitri_protocol::Timestamp;
use equitri_protocol::delivery::{Body, CallResult, DeliveryId, Proof, Stakes, Verdict};
use fastrand::Rng;

use super::answers::{self, Answer};
use super::table::Target;
use super::{SETTLE, Sabotage, TASKS};

pub struct Backend {
    rng: Rng,
    sabotage: Option<Sabotage>,
    faulty: bool,
    down: bool,
    /// For how long a repeated key makes no second order, if at all.
    key_lifetime: Option<Duration>,
    tasks: [Records; TASKS],
    /// Orders that will still be made, although their sender has stopped waiting.
    late: BTreeMap<(Timestamp, Place), usize>,
    heard: BTreeSet<DeliveryId>,
    /// What an operator has skipped.
    excused: BTreeSet<DeliveryId>,
    broken: Option<String>,
}

/// A task, in one of the two systems that a target can lead to. Neither system knows what the other has made.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub task: usize,
    pub system: usize,
}

#[derive(Default)]
struct Records {
    /// When each order was made, and in which system. One that was made by hand is in both.
    orders: Vec<(Timestamp, Option<usize>)>,
    /// An operator has skipped an order, and no event has asked for one since.
    unwanted: bool,
    /// The updates that should arrive, in order, each with whether it may be skipped.
    updates: Vec<(DeliveryId, bool)>,
}

impl Backend {
    pub fn new(rng: Rng, key_lifetime: Option<Duration>, sabotage: Option<Sabotage>) -> Self {
        let (tasks, late, heard, excused) = Default::default();
        Self { rng, sabotage, faulty: true, down: false, key_lifetime, tasks, late, heard, excused, broken: None }
    }

    pub fn toggle_outage(&mut self) {
        self.down = !self.down;
    }

    pub fn heal(&mut self) {
        (self.faulty, self.down) = (false, false);
    }

    pub fn make_by_hand(&mut self, task: usize) {
        self.tasks[task].orders.push((Timestamp::default(), None));
    }

    pub fn expect(&mut self, task: usize, update: DeliveryId, asks_for_order: bool) {
        let records = &mut self.tasks[task];
        records.unwanted &= !asks_for_order;
        records.updates.push((update, records.unwanted));
    }

    /// An operator has skipped a delivery. With an order go the updates that waited for it.
    pub fn excuse(&mut self, task: usize, target: Target, id: &DeliveryId) {
        self.excused.insert(id.clone());
        self.tasks[task].unwanted |= target == Target::Orders;
        for (update, excused) in &mut self.tasks[task].updates {
            *excused |= target == Target::Orders || update == id;
        }
    }

    /// Gives the outcome that the sender sees, and when.
    pub fn send(
        &mut self,
        place: Place,
        target: Target,
        id: &DeliveryId,
        now: Timestamp,
        deadline: Timestamp,
    ) -> (CallResult, Timestamp) {
        if self.down {
            return (CallResult::new(Verdict::Unavailable, "no connection"), now);
        }
        let (answer, ends, acts, at_once) = match self.rng.u8(..12) {
            _ if !self.faulty => (answers::PLAIN_SUCCESS, now, true, true),
            0..2 => (self.pick(answers::FAILURES), now, false, true),
            2..5 => (self.pick(answers::RIDDLES), now, self.rng.bool(), false),
            5..7 => (answers::TIMEOUT, deadline, self.rng.bool(), false),
            _ => (self.pick(answers::SUCCESSES), now, true, true),
        };
        match target {
            Target::Updates if acts => self.hear(place.task, id),
            Target::Orders if acts && at_once => self.make(place, now),
            Target::Orders if acts => {
                let longest = (ends + SETTLE).since(now);
                *self.late.entry((now + longest.mul_f64(self.rng.f64()), place)).or_default() += 1;
            }
            _ => {}
        }
        let stakes = match (target, self.sabotage) {
            (_, Some(Sabotage::TrustAnyStatus)) => Stakes::Notice,
            (Target::Orders, _) => Stakes::Action,
            (Target::Updates, _) => Stakes::FollowUp,
        };
        (self.result(Proof::of_send(stakes, answer.0, &body(answer), None), answer, place.task), ends)
    }

    /// The answer is as of now, however long it takes to arrive.
    pub fn look_up(&mut self, place: Place, now: Timestamp, deadline: Timestamp) -> (CallResult, Timestamp) {
        let found = self.tasks[place.task].orders.iter().any(|(_, system)| system.is_none_or(|it| it == place.system));
        let answer = match (self.faulty, found) {
            (true, _) if self.down || self.rng.u8(..5) == 0 => self.pick(answers::NO_LOOKUP),
            (true, true) => self.pick(answers::FOUND),
            (true, false) => self.pick(answers::NOT_FOUND),
            (false, true) => answers::PLAIN_FOUND,
            (false, false) => answers::PLAIN_NOT_FOUND,
        };
        let ends = if self.faulty && self.rng.bool() { deadline } else { now };
        let body =
            if self.sabotage == Some(Sabotage::TrustAny404) && answer.0 == 404 { Body::Empty } else { body(answer) };
        let referenced = body.json().is_some_and(|json| json.get("id").is_some());
        (self.result(Proof::of_lookup(answer.0, &body, None, referenced), answer, place.task), ends)
    }

    pub fn run_late_requests(&mut self, now: Timestamp) {
        while let Some(entry) = self.late.first_entry().filter(|entry| entry.key().0 <= now) {
            let ((at, place), requests) = entry.remove_entry();
            (0..requests).for_each(|_| self.make(place, at));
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

    /// Each task that has asked for an order has one, unless an operator skipped it.
    pub fn check_none_missed(&self) -> Result<(), String> {
        let lacking = self.tasks.iter().position(|it| !it.updates.is_empty() && it.orders.is_empty() && !it.unwanted);
        lacking.map_or(Ok(()), |task| Err(format!("task {task} has no order")))
    }

    fn pick(&mut self, answers: &[Answer]) -> Answer {
        answers[self.rng.usize(..answers.len())]
    }

    fn result(&self, Proof { verdict, .. }: Proof, (status, _): Answer, task: usize) -> CallResult {
        let reference = self.find(task).filter(|_| verdict == Verdict::Done);
        CallResult { status: Some(status), reference, ..CallResult::new(verdict, "") }
    }

    fn make(&mut self, Place { task, system }: Place, at: Timestamp) {
        let orders = &mut self.tasks[task].orders;
        let remembers = |(made, place): &(Timestamp, Option<usize>)| {
            place.is_none_or(|it| it == system) && self.key_lifetime.is_some_and(|lifetime| at <= *made + lifetime)
        };
        if orders.iter().any(remembers) {
            return;
        }
        orders.push((at, Some(system)));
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

fn body((_, text): Answer) -> Body {
    if text == answers::CUT_OFF { Body::CutOff } else { Body::read(text.as_bytes()) }
}
