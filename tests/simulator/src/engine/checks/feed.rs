//! The feed has each event of a task, and in the order in which a target that takes them all has had them.

use serde_json::Value;

use super::Shown;
use crate::engine::record::Promise;
use crate::engine::tasks::{Maker, text};
use crate::engine::world::World;

pub fn check(world: &World, shown: &Shown) {
    let task = shown.task;
    let violate = |how: String| world.record.violate(Promise::Feed, format_args!("{task}: {how}"));
    let is_its = |event: &&Value| task.is_named(text(&event["data"]["link"]), text(&event["data"]["taskId"]));
    let events = world.feed.events.borrow();
    let events = Vec::from_iter(events.iter().filter(is_its));

    // Only the peer changes the brief, so its last event has the last one.
    let told = events.iter().rev().find_map(|event| event["data"]["task"]["brief"].as_str());
    let first = (task.maker.get() == Some(Maker::Backend)).then_some("b0");
    if let Some(brief) = shown.copy.as_ref().map(|copy| text(&copy["brief"]))
        && told.or(first) != Some(brief)
        && (told.is_some() || task.started_in_record.get().is_none())
        && world.deployment.forgotten().is_none_or(|_| task.is_followed)
    {
        violate(format!("its last event has {told:?}, and the task {brief}"));
    }

    let is_whole = task.erased_at.get().is_none() && world.deployment.forgotten().is_none() && !task.is_given_up.get();
    if world.setup.has_notices && is_whole {
        let notices = world.erp.notices.borrow();
        let sent = Vec::from_iter(notices.iter().map(|(_, notice)| notice).filter(is_its).map(outline));
        let read = Vec::from_iter(events.into_iter().map(outline));
        if sent != read {
            violate(format!("the feed has {read:?}, and the notices were {sent:?}"));
        }
    }
}

fn outline(event: &Value) -> String {
    format!("{} at {}", text(&event["type"]), text(&event["timestamp"]))
}
