//! Everything falls quiet, and a run costs no more than its size allows.

use std::rc::Rc;

use crate::engine::people::{get, list};
use crate::engine::record::Promise;
use crate::engine::script::wait;
use crate::engine::tasks::members;
use crate::engine::world::World;
use crate::sync::party::{HOUR, MINUTE};

/// In a quiet half day, a task can have its daily FETCH, and a look at what has expired that ends in two sweeps. The
/// schedule may wake each of those up to three times.
const QUIET_CALLS_PER_TASK: u32 = 1;
const QUIET_WAKE_UPS_PER_TASK: u32 = 12;
/// In that time a record is reread twice and has one second look, and the backend is polled four times, with a page for each record at most.
const QUIET_READS_PER_RECORD: u32 = 3;
/// The record, its comments and its files.
const CALLS_PER_READ: u32 = 3;
const QUIET_POLLS: u32 = 4;
const WAKE_UPS_PER_CALL: u32 = 3;
/// For each step and each task of the whole run.
const CALLS_PER_UNIT: u32 = 100;
const WAKE_UPS_PER_UNIT: u32 = 600;

pub async fn check(world: &Rc<World>) {
    let spent = || {
        let run = world.record.run();
        [run.calls, run.wake_ups, run.polls]
    };
    let before = spent();
    wait(world, 12 * HOUR).await;
    let [calls, wake_ups, polls] = spent();
    let records = world.erp.book.records.borrow().len() as u32;
    let reads = records * QUIET_READS_PER_RECORD * CALLS_PER_READ;
    let tasks = world.tasks.len() as u32;
    let size = tasks + world.setup.steps as u32;
    // The schedule wakes an action each minute for as long as an unexplained rename blocks it.
    let minutes_blocked = (world.deployment.time_unexplained() / MINUTE) as u32;
    let bounds = [
        ("calls when all was done", calls - before[0], tasks * QUIET_CALLS_PER_TASK + reads),
        (
            "wake-ups when all was done",
            wake_ups - before[1],
            tasks * QUIET_WAKE_UPS_PER_TASK + reads * WAKE_UPS_PER_CALL,
        ),
        ("polls when all was done", polls - before[2], QUIET_POLLS * (records + 3) * (1 + WAKE_UPS_PER_CALL)),
        ("calls in all", calls, size * CALLS_PER_UNIT),
        ("wake-ups in all", wake_ups, size * (WAKE_UPS_PER_UNIT + minutes_blocked)),
    ];
    for (what, count, most) in bounds.into_iter().filter(|(_, count, most)| count > most) {
        let last = world.record.run().last_woken.as_ref().map(ToString::to_string).unwrap_or_default();
        world.record.violate(Promise::Quiet, format_args!("{count} {what}, where {most} are allowed; last: {last}"));
    }
    let health = get(world, "/v1/health").await.json;
    for work in members(&health, "failingWork") {
        world.record.violate(Promise::Quiet, format_args!("work keeps failing: {work}"));
    }
    for job in list(world, "/v1/jobs").await.iter().filter(|job| job["state"] == "running") {
        world.record.violate(Promise::Quiet, format_args!("a job never ends: {job}"));
    }
}
