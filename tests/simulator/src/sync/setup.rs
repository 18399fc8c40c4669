//! What a seed decides before a run begins.

use fastrand::Rng;

use super::Masters;
use super::habits::Habits;
use super::party::{HOUR, MINUTE, Millis, SECOND};

#[derive(Clone, Copy, Debug)]
pub struct Setup {
    pub master: Master,
    /// The count at which both sides hold the task, or 0 if the first edit creates it.
    pub first_count: u32,
    pub edits: u32,
    /// The longest pause between two edits.
    pub pace: Millis,
    pub faults: Faults,
}

#[derive(Clone, Copy, Debug)]
pub struct Master {
    /// Else it is the production code.
    pub literal: bool,
    pub refuses: bool,
    pub enforces_transitions: bool,
    /// Its backend often undoes a change right after it has come in.
    pub undoes: bool,
    pub raises_count_on_merge: bool,
    /// Else it waits for another INDICATION, and sends none itself meanwhile.
    pub retries_fetch: bool,
    pub habits: Habits,
}

/// Each is a chance in percent, at each opportunity.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Faults {
    /// A request, an answer or a wake-up is lost.
    pub lost: u8,
    pub repeated: u8,
    /// A request or an answer takes seconds or minutes, which also reorders them.
    pub delayed: u8,
    /// A worker stalls between an answer and its write.
    pub stalled: u8,
    /// A worker dies between a write and its send, or between an answer and its write.
    pub crashed: u8,
    pub garbled: u8,
    /// At each edit: one side or both become unreachable, for seconds or for a day.
    pub outage: u8,
}

impl Setup {
    pub fn new(rng: &mut Rng, masters: Masters) -> Self {
        // The habits have dice of their own, so that a seed without them is the same run under each choice of masters.
        let mut dice = Rng::with_seed(!rng.get_seed());
        let literal = rng.u8(..3) > 0;
        let has_habits = literal && masters == Masters::Any && dice.u8(..4) > 0;
        let master = Master {
            literal,
            refuses: rng.bool(),
            enforces_transitions: rng.bool(),
            undoes: rng.u8(..3) == 0,
            raises_count_on_merge: !literal || rng.bool(),
            retries_fetch: !literal || rng.bool(),
            habits: if has_habits { Habits::new(&mut dice) } else { Habits::default() },
        };
        let first_count = match rng.u8(..20) {
            0..3 => 0,
            3 => rng.u32(492..499),
            _ => 4,
        };
        let pace = [300, 5 * SECOND, 30 * SECOND, 5 * MINUTE, 3 * HOUR][rng.usize(..5)];
        let faults = if rng.u8(..10) == 0 { Faults::default() } else { Faults::new(rng) };
        Self { master, first_count, edits: rng.u32(2..=10), pace, faults }
    }
}

impl Faults {
    /// Each run leaves some kinds out, since one frequent fault can hide what another would show.
    fn new(rng: &mut Rng) -> Self {
        let mut rate = |most| if rng.u8(..3) == 0 { 0 } else { rng.u8(1..=most) };
        Self {
            lost: rate(30),
            repeated: rate(30),
            delayed: rate(30),
            stalled: rate(30),
            crashed: rate(15),
            garbled: rate(10),
            outage: rate(25),
        }
    }
}
