//! One task between a follower and a master, with edits on both sides and every fault between them.
//!
//! The faults then heal, and checks that know only what backends and the wire can see judge the run.

mod checks;
pub(crate) mod habits;
pub(crate) mod literal;
mod lost_writes;
mod network;
mod ours;
pub(crate) mod party;
mod people;
pub(crate) mod setup;
mod tally;
mod task;
#[cfg(test)]
mod tests;
mod world;

use std::rc::Rc;
use std::time::Duration;

use equitri_protocol::{Compare, Pointer, Policy, Role};
use fastrand::Rng;

use checks::Checks;
pub use checks::{Kind, Violation};
use habits::{ADVANCE, Habits};
use literal::Literal;
use network::Network;
use ours::Ours;
use party::{Answer, Party, Request, Woken};
use people::People;
use setup::{Faults, Master, Setup};
pub use tally::{Tally, Writes};
use task::{FINAL_STATUS, TRANSITIONS, first_version};
use world::World;

/// All but the first two are there to show that the checks can fail.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Follower {
    /// The production code with its default settings
    Ours,
    /// Ours, with a FETCH before each offer
    FetchBeforeOffer,
    /// The protocol to the letter: one copy and one count
    Literal,
    /// Ours, taking a SYNC at its word
    NoReadBack,
    /// Ours, never using a refused count again
    SkipRefusedCounts,
    /// Ours, never fetching a quiet task
    NoDailyFetch,
    /// Ours, with no limit on the count
    NoLoopLimit,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Masters {
    /// Half of them respell, stamp, react, lag, hide the task or are restored
    Any,
    /// They keep our bytes, and show them at once
    Tidy,
}

#[derive(Debug, PartialEq)]
pub struct Run {
    pub seed: u64,
    pub faultless: bool,
    pub violations: Vec<Violation>,
    /// What became of the follower's writes.
    pub writes: Writes,
    /// Empty unless the run was replayed.
    pub trace: String,
}

/// Plays the run that `seed` stands for.
pub fn run(seed: u64, follower: Follower, masters: Masters) -> Run {
    play(seed, follower, masters, false)
}

/// As [`run`], with a trace of every step.
pub fn replay(seed: u64, follower: Follower, masters: Masters) -> Run {
    play(seed, follower, masters, true)
}

fn play(seed: u64, follower: Follower, masters: Masters, traced: bool) -> Run {
    let mut rng = Rng::with_seed(seed);
    let setup = Setup::new(&mut rng, masters);
    let mut parties = [follower.party(setup.master.habits), master(setup.master)];
    if setup.first_count > 0 {
        parties.iter_mut().for_each(|party| hand_over(&mut **party, setup.first_count, setup.master.habits));
    }
    let checks = Checks::new(&mut parties, setup.master.habits);
    let trace = traced.then(|| format!("{setup:?}\n"));
    let mut world =
        World::new(parties, Network::new(rng.fork(), setup.faults, setup.master.habits.hides), checks, trace);

    let mut people = People::new(rng, setup);
    people.work(&mut world);
    if !people.settle(&mut world) {
        world.checks.never_settled();
    }
    world.check();
    let (violations, writes) = world.checks.into_findings();
    Run {
        seed,
        faultless: setup.faults == Faults::default(),
        violations,
        writes,
        trace: world.trace.unwrap_or_default(),
    }
}

impl Follower {
    fn party(self, habits: Habits) -> Box<dyn Party> {
        // The settings that the manual asks for against such a master.
        let compare = Compare {
            unordered: habits.respells.then(|| Pointer::new(["ports"])).into_iter().collect(),
            advances: habits.reacts.then(|| (ADVANCE.0.to_owned(), vec![ADVANCE.1.to_owned()])).into_iter().collect(),
            ..Compare::default()
        };
        let policy = || Policy { compare: compare.clone(), fetch_before_offer: habits.is_restored, ..policy() };
        Box::new(Ours::new(match self {
            Self::Ours => policy(),
            Self::FetchBeforeOffer => Policy { fetch_before_offer: true, ..policy() },
            Self::Literal => return Box::new(Literal::new(None)),
            Self::NoReadBack => Policy { read_back: false, ..policy() },
            Self::SkipRefusedCounts => Policy { skip_refused_counts: true, ..policy() },
            Self::NoDailyFetch => Policy { refetch_after: Duration::MAX, ..policy() },
            Self::NoLoopLimit => Policy { loop_limit: u32::MAX, ..policy() },
        }))
    }
}

fn master(rules: Master) -> Box<dyn Party> {
    if rules.literal {
        return Box::new(Literal::new(Some(rules)));
    }
    let mut policy = Policy { role: Role::Master, ..policy() };
    if rules.enforces_transitions {
        let owned = |next: &[&str]| next.iter().map(|status| status.to_string()).collect();
        policy.transitions = TRANSITIONS.iter().map(|(status, next)| (status.to_string(), owned(next))).collect();
    }
    if rules.refuses {
        policy.required = [("STARTED".to_owned(), vec![Pointer::new(["date"])])].into();
    }
    Box::new(Ours::new(policy))
}

fn policy() -> Policy {
    Policy { final_statuses: vec![FINAL_STATUS.to_owned()], ..Policy::default() }
}

/// Gives a party the task that a run begins with, in a conversation without faults.
fn hand_over(party: &mut dyn Party, count: u32, habits: Habits) {
    party.receive(0, Request::Indication(count));
    let Woken::Calls(fetch) = party.wake(0) else { panic!("an INDICATION brings a FETCH") };
    let sync = party.answered(0, fetch, Answer::Version(count, Rc::new(habits.stored(first_version()))));
    party.answered(0, sync.expect("a FETCH brings a SYNC"), Answer::Accepted);
}
