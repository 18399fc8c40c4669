//! The course of a run: steps under faults, and then days without, in which the desk does what it is asked to.

use std::rc::Rc;

use super::outside::{Outage, start_peers};
use super::people::{Call, auditor, backend, commands, desk, dispatcher, jobs, planner};
use super::record::{Occurrence, Promise};
use super::setup::{Edition, Faults};
use super::tasks::{Maker, Task};
use super::world::{World, sleep};
use crate::sync::party::{HOUR, MINUTE, Millis, SECOND};

/// The rules allow for one jump of the clock within any wait, and not for two.
const BETWEEN_JUMPS: Millis = 10 * MINUTE;
/// A little more than the time after which a quiet task is fetched again.
const DAY: Millis = 25 * HOUR;
/// The desk needs a round for each delivery that another has held back.
const MAX_ROUNDS: usize = 60;

struct Script<'a> {
    world: &'a Rc<World>,
    next_jump: Millis,
    jumps: u32,
}

pub async fn play(world: &Rc<World>) {
    start_peers(world);
    // A table has its identity on record within a minute of its first use. A copy from before that cannot be told.
    if world.setup.restores {
        Call::new("desk", "GET", "/v1/health").send(world).await;
    }
    let steps = world.setup.steps as u64;
    let backup = world.draw(..steps);
    let restore = world.draw(backup..steps);
    let (mut script, mut under_way) = (Script { world, next_jump: 0, jumps: 0 }, Vec::new());
    for step in 0..steps {
        if world.setup.restores && step == backup {
            world.deployment.back_up();
        }
        under_way.extend(script.step());
        sleep(world.draw(..*world.pick(&[50, SECOND, world.setup.pace, world.setup.pace]))).await;
        if world.setup.restores && step == restore {
            script.restore();
        }
        if world.happens(2) {
            world.feed.read(world).await;
            slow_down_polls(world);
            wait(world, DAY).await;
        }
    }
    futures::future::join_all(under_way).await;
    desk::work(world).await;
    world.feed.read(world).await;
    wait(world, world.draw(..30 * MINUTE)).await;
    recover(world).await;
}

impl Script<'_> {
    /// Gives what goes on beside the later steps.
    fn step(&mut self) -> Option<tokio::task::JoinHandle<()>> {
        let world = self.world;
        let number = world.draw(..world.tasks.len() as u64) as usize;
        let task = &world.tasks[number];
        let spawn_for_task = |choice| world.spawn(async move |world| act_on_task(world, number, choice).await);
        match world.draw(..100) {
            0..12 => self.disturb(),
            12..18 => return Some(world.spawn(async |world| world.feed.read(world).await)),
            18..23 => return Some(world.spawn(async |world| _ = desk::work(world).await)),
            23..26 => return Some(world.spawn(jobs::backfill)),
            choice if task.maker.get().is_some() => return Some(spawn_for_task(choice)),
            26..48
                if task.link == 0 && world.setup.backend.is_some_and(|it| it.paging.is_some()) && world.happens(70) =>
            {
                task.maker.set(Some(Maker::Backend));
                dispatcher::start_task(world, task);
            }
            26..40 => {
                task.maker.set(Some(Maker::Backend));
                return Some(world.spawn(async move |world| backend::create(world, &world.tasks[number]).await));
            }
            40..54 if task.is_followed => {
                task.maker.set(Some(Maker::Peer));
                return Some(world.spawn(async move |world| jobs::adopt(world, &world.tasks[number]).await));
            }
            54..64 => burst(world),
            _ => planner::create(world, task),
        }
        None
    }

    fn disturb(&mut self) {
        let (world, deployment) = (self.world, &self.world.deployment);
        let (edition, now) = (deployment.edition(), world.now());
        let outage_ends = now + world.draw(..*world.pick(&[MINUTE, 20 * MINUTE, 8 * HOUR]));
        match world.draw(..12) {
            0..2 => deployment.crash(),
            2..5 => {
                let outage = *world.pick(&[Outage::NoConnection, Outage::BadGateway, Outage::ReadOnly]);
                world
                    .record
                    .tell("erp", format_args!("has an outage of {} s: {outage:?}", (outage_ends - now) / SECOND));
                world.erp.outage.set(Some((outage, outage_ends)));
                if world.happens(50) {
                    burst(world);
                }
            }
            5 => {
                world.record.tell("peer", format_args!("is down for {} s", (outage_ends - now) / SECOND));
                world.pick(&world.peers.down_until).set(outage_ends);
            }
            6..8 if self.next_jump <= now && self.jumps < 3 => {
                let longest = *world.pick(&[10 * SECOND, 5 * MINUTE, 2 * HOUR]);
                let goes_back = self.jumps == 0 && world.happens(40);
                let by = world.draw(..if goes_back { longest.min(30 * MINUTE) } else { longest }) as i64;
                deployment.jump_clock(if goes_back { -by } else { by });
                self.next_jump = now + BETWEEN_JUMPS;
                self.jumps += 1;
            }
            8 => {
                world.record.count(Occurrence::Rename);
                deployment.deploy(Edition { link_is_renamed: true, ..edition });
            }
            9..11 if !edition.target_is_renamed => {
                world.record.count(Occurrence::Rename);
                deployment.deploy(Edition {
                    target_is_renamed: true,
                    rename_is_unexplained: world.happens(50),
                    ..edition
                });
            }
            11 if !world.setup.restores => {
                world.record.count(Occurrence::KeyChange);
                deployment.deploy(Edition { key_is_changed: true, ..edition });
            }
            _ => {}
        }
    }

    fn restore(&mut self) {
        if self.world.happens(50) {
            self.world.deployment.crash();
        }
        self.world.deployment.restore();
        // The wait for the old table's last requests is a single one, so no jump may cut it short.
        self.next_jump = self.world.now() + 2 * BETWEEN_JUMPS;
    }
}

/// Tasks that come at once fill a rate limit, and have a failing target held.
fn burst(world: &World) {
    world.tasks.iter().filter(|task| task.maker.get().is_none()).for_each(|task| planner::create(world, task));
}

async fn act_on_task(world: &Rc<World>, number: usize, choice: u64) {
    let task = &world.tasks[number];
    match choice {
        _ if world.setup.backend.is_some() && world.happens(45) => edit_both_sides(world, task).await,
        ..52 => planner::edit(world, task),
        52..76 => backend::write(world, task).await,
        76..84 => commands::erase(world, task).await,
        _ => commands::give_any(world, task).await,
    }
}

/// The two planners are often at work in the same second.
async fn edit_both_sides(world: &Rc<World>, task: &Task) {
    for _ in 0..world.draw(1..8) {
        if world.happens(50) {
            planner::edit(world, task)
        } else {
            dispatcher::edit(world, task)
        }
        sleep(world.draw(..*world.pick(&[SECOND, 3 * SECOND, 20 * SECOND, 2 * MINUTE]))).await;
    }
}

/// Ends the faults, and lets the desk work until a whole day brings it nothing new.
async fn recover(world: &Rc<World>) {
    world.record.tell("world", format_args!("has no more faults"));
    world.faults.set(Faults::default());
    world.deployment.set_unkindness(Default::default());
    world.erp.outage.take();
    world.peers.down_until.iter().for_each(|until| until.set(0));
    sleep(3 * MINUTE).await;
    desk::follow_runbook(world).await;
    slow_down_polls(world);
    let mut idle_rounds = 0;
    for _ in 0..MAX_ROUNDS {
        wait(world, [10 * MINUTE, 5 * HOUR, DAY][idle_rounds]).await;
        let has_worked = desk::work(world).await || (idle_rounds == 2 && desk::settle_restore(world).await);
        idle_rounds = if has_worked { 0 } else { idle_rounds + 1 };
        if idle_rounds == 3 {
            return;
        }
    }
    world.record.violate(Promise::Quiet, "the desk's work never ends");
}

/// The feed is read meanwhile, often enough for no cursor to expire.
pub async fn wait(world: &Rc<World>, time: Millis) {
    let end = world.now() + time;
    while world.now() < end {
        sleep((end - world.now()).min(9 * HOUR)).await;
        world.feed.read(world).await;
        auditor::look(world).await;
    }
}

/// A poll each minute for days would take most of a run's time.
pub fn slow_down_polls(world: &World) {
    let edition = world.deployment.edition();
    if world.setup.backend.is_some() && !edition.polls_slowly {
        world.deployment.deploy(Edition { polls_slowly: true, ..edition });
    }
}
