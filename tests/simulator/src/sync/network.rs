//! Everything that can go wrong between two parties, and within one between its store and the wire.

use fastrand::Rng;

use super::party::{Answer, HOUR, MINUTE, Millis, SECOND, Side};
use super::setup::Faults;

pub struct Network {
    rng: Rng,
    faults: Faults,
    /// The chance in percent that the master hides its task from a FETCH.
    hidden: u8,
    unreachable_until: [Millis; 2],
}

impl Network {
    pub fn new(rng: Rng, faults: Faults, hidden: u8) -> Self {
        Self { rng, faults, hidden, unreachable_until: [0; 2] }
    }

    pub fn heal(&mut self) {
        (self.faults, self.hidden, self.unreachable_until) = Default::default();
    }

    /// May begin an outage: which sides cannot be reached, and until when.
    pub fn outage(&mut self, now: Millis) -> Option<(&'static [Side], Millis)> {
        if !self.happens(self.faults.outage) {
            return None;
        }
        let sides: &[Side] = [&[Side::Follower][..], &[Side::Master], &Side::BOTH][self.rng.usize(..3)];
        let longest = [20 * SECOND, 3 * MINUTE, 20 * MINUTE, 30 * HOUR][self.rng.usize(..4)];
        let until = now + self.rng.u64(..longest);
        sides.iter().for_each(|side| self.unreachable_until[*side as usize] = until);
        Some((sides, until))
    }

    /// How long a request takes, unless it is lost.
    pub fn request(&mut self, now: Millis, to: Side) -> Option<Millis> {
        self.transit().filter(|_| self.unreachable_until[to as usize] <= now)
    }

    /// How long after a request its copy arrives, if there is one.
    pub fn repeat(&mut self) -> Option<Millis> {
        self.happens(self.faults.repeated).then(|| self.long_delay())
    }

    /// How long an answer takes and what arrives, unless it is lost.
    pub fn answer(&mut self, from: Side, mut answer: Answer) -> Option<(Millis, Answer)> {
        if from == Side::Master && matches!(answer, Answer::Version(..)) && self.hidden > 0 && self.happens(self.hidden)
        {
            answer = Answer::NotFound;
        }
        let garbled = matches!(answer, Answer::Version(..)) && self.happens(self.faults.garbled);
        Some((self.transit()?, if garbled { Answer::Garbled } else { answer }))
    }

    /// The schedule makes up for a lost wake-up.
    pub fn wake_up(&mut self) -> Millis {
        if self.happens(self.faults.lost) { self.schedule() } else { self.rng.u64(1..100) }
    }

    /// How long until the schedule finds overdue work.
    pub fn schedule(&mut self) -> Millis {
        self.rng.u64(1..MINUTE)
    }

    /// How long a worker takes to store an answer.
    pub fn processing(&mut self) -> Millis {
        if self.happens(self.faults.stalled) { self.long_delay() } else { self.rng.u64(1..30) }
    }

    pub fn crashes(&mut self) -> bool {
        self.happens(self.faults.crashed)
    }

    fn transit(&mut self) -> Option<Millis> {
        let delay = if self.happens(self.faults.delayed) { self.long_delay() } else { self.rng.u64(1..150) };
        (!self.happens(self.faults.lost)).then_some(delay)
    }

    fn long_delay(&mut self) -> Millis {
        let longest = [SECOND, 9 * SECOND, 40 * SECOND, 5 * MINUTE][self.rng.usize(..4)];
        self.rng.u64(1..longest)
    }

    fn happens(&mut self, percent: u8) -> bool {
        self.rng.u8(..100) < percent
    }
}
