//! A calm run: nothing fails, nothing crosses, and the backend takes every value. So each edit has to arrive in good
//! time, and nobody may be asked for anything.

use std::rc::Rc;

use super::checks;
use super::outside::records::members::Lists;
use super::outside::start_peers;
use super::people::{dispatcher, planner};
use super::record::{Occurrence, Promise};
use super::script::{slow_down_polls, wait};
use super::world::World;
use crate::sync::party::{HOUR, MINUTE};

pub async fn play(world: &Rc<World>) {
    world.record.count(Occurrence::CalmRun);
    start_peers(world);
    let habits = world.habits();
    let is_all_listed = habits.paging.is_some() && habits.members.is_none_or(|it| it.lists != Lists::Unlisted);
    let is_heard = is_all_listed || habits.webhooks == 100;
    for _ in 0..world.setup.steps {
        let task = world.pick(&world.tasks[..2]);
        let is_at_peer = task.maker.get().is_none() || world.happens(50);
        let before = task.peers_copy();
        match is_at_peer {
            true if before.is_none() => planner::create(world, task),
            true => planner::edit(world, task),
            false => dispatcher::edit(world, task),
        }
        wait(world, if is_at_peer || is_heard { 3 * MINUTE } else { 6 * HOUR + 3 * MINUTE }).await;
        checks::in_step(world, task).await;
    }
    slow_down_polls(world);
    wait(world, HOUR).await;
    for event in world.feed.events.borrow().iter().filter(|event| event["type"] == "task.attention") {
        world.record.violate(Promise::Calm, &event["data"]["message"]);
    }
    for edit in world.erp.book.overwritten.borrow().iter().filter(|edit| edit.was_blind) {
        world.record.violate(Promise::Calm, format_args!("{edit:?}"));
    }
}
