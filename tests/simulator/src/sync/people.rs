//! The backends and the operators: edits and commands at any moment, then what is needed after the faults.

use fastrand::Rng;
use serde_json::Value;

use super::habits::{ADVANCE, respelled};
use super::party::{Command, HOUR, MINUTE, Millis, Side};
use super::setup::Setup;
use super::task::{Editor, FIELDS, NOTE, STATUS, field, first_version, set_field};
use super::world::World;

/// A little more than the time after which a quiet task is fetched again.
const DAY: Millis = 25 * HOUR;
const MAX_DAYS: u32 = 10;

pub struct People {
    rng: Rng,
    editor: Editor,
    setup: Setup,
    /// A field that the master's backend is about to set back, with the value that it had.
    undo: Option<(Millis, usize, Value)>,
}

impl People {
    pub fn new(mut rng: Rng, setup: Setup) -> Self {
        Self { editor: Editor::new(rng.fork(), setup.master.habits), rng, setup, undo: None }
    }

    /// Edits under faults.
    pub fn work(&mut self, world: &mut World) {
        let (mut outages_end, mut to_restore) = (0, self.setup.master.habits.is_restored);
        for _ in 0..self.setup.edits {
            if let Some((sides, until)) = world.network.outage(world.now) {
                let seconds = (until - world.now) / 1000;
                sides.iter().for_each(|side| world.note(*side, format_args!("is unreachable for {seconds} s")));
                outages_end = outages_end.max(until);
            }
            if to_restore && self.rng.bool() {
                self.wait(world, world.now + 20 * MINUTE, u32::MAX);
                to_restore = !world.restore_master(self.rng.usize(1..=3));
            }
            self.edit(world);
            self.pause(world, self.setup.pace);
            if self.rng.u8(..5) == 0 {
                self.pause(world, 10 * MINUTE);
                self.command(world);
            }
        }
        let end = outages_end.max(world.now) + self.rng.u64(..20 * MINUTE);
        self.wait(world, end, u32::MAX);
    }

    /// Lets days pass without faults, until one needs no more than the daily FETCH. `false` if none does.
    pub fn settle(&mut self, world: &mut World) -> bool {
        world.network.heal();
        world.note(Side::Master, format_args!("and follower have no more faults"));
        (0..MAX_DAYS).any(|_| {
            let requests = world.requests;
            self.wait(world, world.now + DAY, u32::MAX);
            let helped = Side::BOTH.map(|side| help(world, side)).contains(&true);
            !helped && world.requests <= requests + 2 && !world.is_exhausted()
        })
    }

    fn edit(&mut self, world: &mut World) {
        let side = if self.rng.u8(..5) < 3 { Side::Follower } else { Side::Master };
        let mut task = world.party(side).task().cloned().unwrap_or_else(first_version);
        self.editor.edit(side, &mut task);
        let depends = side == Side::Follower && self.rng.u8(..10) == 0;
        let depends_on = world.checks.edits.last_write_of(side).filter(|_| depends);
        world.write(side, task, depends_on, self.rng.u8(..30) == 0);
    }

    fn command(&mut self, world: &mut World) {
        let any_write = self.rng.usize(..=world.checks.edits.writes());
        let (side, command) = match self.rng.u8(..8) {
            0 => (Side::Follower, Command::Refresh),
            1 => (Side::Follower, Command::Resend),
            2 => (Side::Master, Command::Resend),
            _ => (Side::Follower, Command::Cancel(any_write)),
        };
        world.operate(side, command);
    }

    /// Half the pauses end after a few steps, which finds the windows that last milliseconds.
    fn pause(&mut self, world: &mut World, longest: Millis) {
        let steps = if self.rng.bool() { self.rng.u32(..30) } else { u32::MAX };
        let until = world.now + self.rng.u64(..longest);
        self.wait(world, until, steps);
    }

    fn wait(&mut self, world: &mut World, until: Millis, steps: u32) {
        for _ in 0..steps {
            let stepped = world.step(self.undo.as_ref().map_or(until, |(at, ..)| until.min(*at)));
            self.watch_for_changes(world);
            if let Some((_, index, value)) = self.undo.take_if(|(at, ..)| *at <= world.now) {
                let mut task = world.party(Side::Master).task().cloned().unwrap_or_else(first_version);
                set_field(&mut task, index, value);
                world.write(Side::Master, task, None, false);
            } else if !stepped {
                return;
            }
        }
    }

    fn watch_for_changes(&mut self, world: &mut World) {
        let Some(before) = world.checks.edits.replaced_by_follower.take() else { return };
        if self.setup.master.habits.reacts {
            react(world, before.as_ref().map(|fields| &fields[STATUS]));
        }
        let Some(before) = before.filter(|_| self.setup.master.undoes) else { return };
        let Some(task) = world.party(Side::Master).task() else { return };
        let changed: Vec<_> =
            (0..FIELDS.len()).filter(|index| before[*index] != respelled(field(task, *index))).collect();
        if let Some(index) = self.rng.choice(changed).filter(|_| self.rng.bool()) {
            let longest = [1, 200, MINUTE][self.rng.usize(..3)];
            self.undo = Some((world.now + self.rng.u64(..longest), index, before[index].clone()));
        }
    }
}

/// What the master's own rules do to a version of the follower, before its SYNC can have arrived.
fn react(world: &mut World, status_before: Option<&Value>) {
    let mut task = world.party(Side::Master).task().cloned().unwrap_or_default();
    let status = field(&task, STATUS).clone();
    if status_before.is_none() && field(&task, NOTE).is_null() {
        set_field(&mut task, NOTE, "assigned".into());
    }
    if (status_before.is_none() && status == "NEW") || (status_before != Some(&status) && status == ADVANCE.0) {
        set_field(&mut task, STATUS, ADVANCE.1.into());
    }
    world.write(Side::Master, task, None, false);
}

/// All that an operator does once the faults have healed: release a halted task, take a restored master's copy, and
/// give up on a FETCH of a task that the peer does not have, since its creation was refused or cancelled.
fn help(world: &mut World, side: Side) -> bool {
    world.operate(side, Command::Release)
        || world.operate(side, Command::TakeRestoredCopy)
        || (world.party(side.peer()).task().is_none() && world.operate(side, Command::DismissFailingFetch))
}
