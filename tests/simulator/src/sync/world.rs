//! Two parties on a virtual clock: one step at a time, with the checks looking on.

use std::collections::BTreeMap;
use std::fmt::{Arguments, Write as _};

use serde_json::Value;

use super::checks::Checks;
use super::network::Network;
use super::party::{Answer, Call, Command, HOUR, MINUTE, Millis, Party, Request, SECOND, Side, TIMEOUT, Woken, Write};
use super::task::{outline, touched};

/// No run that settles comes near this.
const MAX_STEPS: u32 = 20_000;

pub struct World {
    pub now: Millis,
    pub network: Network,
    pub checks: Checks,
    /// One line for each step, if it is wanted.
    pub trace: Option<String>,
    /// How many requests have been sent.
    pub requests: u32,
    parties: [Box<dyn Party>; 2],
    /// By time, and then by the order in which they were planned.
    steps: BTreeMap<(Millis, u32), (Side, Step)>,
    planned: u32,
    wake_up: [Option<(Millis, u32)>; 2],
}

enum Step {
    Wake,
    /// With the call that waits for the answer, and its deadline, unless nobody waits.
    Receive(Request, Option<(Call, Millis)>),
    Return(Call, Answer),
    Store(Call, Answer),
}

impl World {
    pub fn new(parties: [Box<dyn Party>; 2], network: Network, checks: Checks, trace: Option<String>) -> Self {
        let steps = BTreeMap::new();
        Self { now: 0, network, checks, trace, requests: 0, parties, steps, planned: 0, wake_up: [None; 2] }
    }

    pub fn party(&self, side: Side) -> &dyn Party {
        &*self.parties[side as usize]
    }

    /// Takes the next step, or goes to `limit` and gives `false` if none comes before it.
    pub fn step(&mut self, limit: Millis) -> bool {
        let next = self.steps.first_entry().filter(|next| next.key().0 <= limit && self.planned < MAX_STEPS);
        let Some(((at, _), (side, step))) = next.map(|next| next.remove_entry()) else {
            self.now = self.now.max(limit);
            return false;
        };
        self.now = at;
        match step {
            Step::Wake => self.wake(side),
            Step::Receive(request, waiting) => self.receive(side, request, waiting),
            Step::Return(call, answer) => self.take_answer(side, call, answer),
            Step::Store(call, answer) => self.store_answer(side, call, answer),
        }
        true
    }

    pub fn is_exhausted(&self) -> bool {
        self.planned >= MAX_STEPS
    }

    pub fn write(&mut self, side: Side, task: Value, depends_on: Option<usize>, test: bool) {
        let write = Write { number: self.checks.edits.writes(), task, depends_on, test };
        let party = &mut self.parties[side as usize];
        let touched = touched(party.task().unwrap_or(&Value::Null), &write.task);
        if party.task() != Some(&write.task) && party.write(self.now, &write) {
            self.checks.edits.written(side, &write, touched, &**party);
            if self.trace.is_some() {
                let after = depends_on.map(|earlier| format!(", depending on write {earlier}")).unwrap_or_default();
                self.note(side, format_args!("write {}: {}{after}", write.number, outline(&write.task)));
            }
            self.stored(side);
        }
    }

    /// Whether the command applied.
    pub fn operate(&mut self, side: Side, command: Command) -> bool {
        let applied = self.parties[side as usize].operate(self.now, command);
        if applied {
            self.note(side, format_args!("an operator commands {command:?}"));
            self.checks.wire[side as usize].commanded(self.now, command);
            self.stored(side);
        }
        applied
    }

    /// Takes the master back to a backup, provided that nothing is under way: a restore means hours of downtime.
    pub fn restore_master(&mut self, versions_back: usize) -> bool {
        let [follower, master] = &mut self.parties;
        let quiet = self.steps.values().all(|(_, step)| matches!(step, Step::Wake))
            && follower.unfinished().is_none()
            && (master.due(), master.count()) == (None, follower.count());
        let lost = master.task().cloned().unwrap_or_default();
        if !quiet || !master.restore(self.now, versions_back) {
            return false;
        }
        self.checks.edits.restored(&lost, &**master);
        let count = master.count();
        self.note(Side::Master, format_args!("is restored to version {count}"));
        self.stored(Side::Master);
        true
    }

    pub fn note(&mut self, side: Side, line: Arguments) {
        let Some(trace) = &mut self.trace else { return };
        let (hours, minutes, seconds) = (self.now / HOUR, self.now % HOUR / MINUTE, self.now % MINUTE / SECOND);
        writeln!(trace, "{hours:3}:{minutes:02}:{seconds:02}.{:03} {side:8} {line}", self.now % SECOND).ok();
    }

    /// Ends the run.
    pub fn check(&mut self) {
        let [follower, master] = &self.parties;
        self.checks.finish(self.now, [&**follower, &**master]);
    }

    fn wake(&mut self, side: Side) {
        self.wake_up[side as usize] = None;
        match self.parties[side as usize].wake(self.now) {
            Woken::Idle => {
                let delay = self.network.schedule();
                return self.plan_wake_up(side, delay);
            }
            Woken::Decided => {}
            Woken::Calls(call) => self.send(side, call),
        }
        self.stored(side);
    }

    fn send(&mut self, side: Side, call: Call) {
        let (request, deadline) = (call.request, self.now + TIMEOUT);
        if self.network.crashes() {
            return self.note(side, format_args!("crashes before it sends {request}"));
        }
        self.requests += 1;
        self.checks.wire[side as usize].sent(self.now, call);
        let transit = self.network.request(self.now, side.peer());
        self.note(side, format_args!("sends {request}{}", if transit.is_none() { ", which is lost" } else { "" }));
        let in_time = transit.is_some_and(|transit| transit < TIMEOUT);
        if !in_time {
            self.plan(deadline, side, Step::Return(call, Answer::Failed));
        }
        let Some(arrival) = transit.map(|transit| self.now + transit) else { return };
        self.plan(arrival, side.peer(), Step::Receive(request, in_time.then_some((call, deadline))));
        if let Some(later) = self.network.repeat() {
            self.plan(arrival + later, side.peer(), Step::Receive(request, None));
        }
    }

    fn receive(&mut self, side: Side, request: Request, waiting: Option<(Call, Millis)>) {
        self.checks.received(side, request);
        let answer = self.parties[side as usize].receive(self.now, request);
        let late = if waiting.is_none() { ", late or repeated" } else { "" };
        match request {
            Request::Fetch => self.note(side, format_args!("gets FETCH{late}, and shows {answer}")),
            _ => self.note(side, format_args!("gets {request}{late}")),
        }
        if let Some((call, deadline)) = waiting {
            let arriving = self.network.answer(side, answer).map(|(transit, answer)| (self.now + transit, answer));
            let (at, answer) = arriving.filter(|(at, _)| *at < deadline).unwrap_or((deadline, Answer::Failed));
            self.plan(at, side.peer(), Step::Return(call, answer));
        }
        self.stored(side);
    }

    fn take_answer(&mut self, side: Side, call: Call, answer: Answer) {
        self.checks.wire[side as usize].returned(self.now, call, &answer);
        if self.network.crashes() {
            return self.note(side, format_args!("crashes after its {}", call.request));
        }
        let at = self.now + self.network.processing();
        self.plan(at, side, Step::Store(call, answer));
    }

    fn store_answer(&mut self, side: Side, call: Call, answer: Answer) {
        if call.request == Request::Fetch {
            self.note(side, format_args!("reads the answer to its FETCH: {answer}"));
        }
        let next = self.parties[side as usize].answered(self.now, call, answer);
        self.stored(side);
        if let Some(call) = next {
            self.send(side, call);
        }
    }

    /// What follows each write to a party's store.
    fn stored(&mut self, side: Side) {
        let reports = self.parties[side as usize].reports();
        reports.iter().flatten().for_each(|report| self.note(side, format_args!("reports: {report}")));
        let [follower, master] = &self.parties;
        for violation in self.checks.observe(side, [&**follower, &**master], reports).to_vec() {
            self.note(side, format_args!("VIOLATION: {violation}"));
        }
        let delay = self.network.wake_up();
        self.plan_wake_up(side, delay);
    }

    fn plan_wake_up(&mut self, side: Side, delay: Millis) {
        let Some(at) = self.party(side).due().map(|due| due.max(self.now) + delay) else { return };
        let planned = self.wake_up[side as usize];
        if planned.is_none_or(|(planned, _)| at < planned) {
            planned.and_then(|key| self.steps.remove(&key));
            self.wake_up[side as usize] = Some(self.plan(at, side, Step::Wake));
        }
    }

    fn plan(&mut self, at: Millis, side: Side, step: Step) -> (Millis, u32) {
        self.planned += 1;
        self.steps.insert((at, self.planned), (side, step));
        (at, self.planned)
    }
}
