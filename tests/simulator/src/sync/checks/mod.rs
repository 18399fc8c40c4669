//! The judges of a run. They see what backends and the wire can see, and call no production code.

mod edits;
mod members;
mod wire;

use std::fmt;

use edits::Edits;
use wire::Wire;

use super::Writes;
use super::habits::Habits;
use super::party::{Millis, Party, Report, Request, Side};
use super::task::outline;

#[derive(Clone, Debug, PartialEq)]
pub struct Violation {
    pub kind: Kind,
    pub detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    FollowerEditLost,
    MasterEditLost,
    Doubled,
    CopiesDiffer,
    Unfinished,
    WrongReport,
    Wire,
}

pub struct Checks {
    pub edits: Edits,
    pub wire: [Wire; 2],
    /// A literal party is part of the test bench: it promises no reports, and its messages are not judged.
    judged: [bool; 2],
    violations: Vec<Violation>,
}

impl Checks {
    pub fn new(parties: &mut [Box<dyn Party>; 2], habits: Habits) -> Self {
        let judged = parties.each_mut().map(|party| party.reports().is_some());
        let edits = Edits::new(parties[Side::Master as usize].task(), habits);
        Self { edits, wire: Default::default(), judged, violations: Vec::new() }
    }

    pub fn received(&mut self, side: Side, request: Request) {
        self.wire[side as usize].received(request);
        if side == Side::Follower && matches!(request, Request::Sync { refused: true, .. }) {
            self.edits.refusal_arrived();
        }
    }

    /// After each write to a party's store. It gives the violations that have come to light since the last.
    pub fn observe(&mut self, side: Side, parties: [&dyn Party; 2], reports: Option<Vec<Report>>) -> &[Violation] {
        let known = self.violations.len();
        self.edits.observe(side, parties, reports.as_deref());
        if parties[side as usize].task().is_none() {
            self.wire[side as usize].withdrawn();
        }
        self.collect();
        &self.violations[known..]
    }

    pub fn never_settled(&mut self) {
        self.violations.push(Violation { kind: Kind::Unfinished, detail: "the parties never fall silent".to_owned() });
    }

    pub fn finish(&mut self, now: Millis, parties: [&dyn Party; 2]) {
        let copies = parties.map(|party| (party.count(), party.task()));
        if copies[0] != copies[1] {
            let [follower, master] =
                copies.map(|(count, task)| format!("{count} {}", task.map(outline).unwrap_or_default()));
            let detail = format!("the follower has {follower}, the master {master}");
            self.violations.push(Violation { kind: Kind::CopiesDiffer, detail });
        }
        for side in Side::BOTH {
            let unfinished = parties[side as usize].unfinished().map(|what| format!("the {side} {what}"));
            self.violations.extend(unfinished.map(|detail| Violation { kind: Kind::Unfinished, detail }));
            self.wire[side as usize].finish(now);
        }
        self.edits.finish(copies[Side::Master as usize].1, self.judged);
        self.collect();
    }

    pub fn into_findings(self) -> (Vec<Violation>, Writes) {
        (self.violations, self.edits.outcomes())
    }

    fn collect(&mut self) {
        self.violations.append(&mut self.edits.violations);
        for side in Side::BOTH.into_iter().filter(|side| self.judged[*side as usize]) {
            let broken = self.wire[side as usize].broken.drain(..);
            self.violations
                .extend(broken.map(|rule| Violation { kind: Kind::Wire, detail: format!("the {side} {rule}") }));
        }
    }
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.kind, self.detail)
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::FollowerEditLost => "an edit of the follower is lost",
            Self::MasterEditLost => "an edit of the master is lost",
            Self::Doubled => "a comment or attachment is doubled",
            Self::CopiesDiffer => "the copies differ",
            Self::Unfinished => "something never ends",
            Self::WrongReport => "a report is wrong or missing",
            Self::Wire => "a rule of the wire is broken",
        })
    }
}
