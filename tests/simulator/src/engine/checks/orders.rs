//! Each task has its orders, each order knows its task as it is, and each of the peer's files has arrived.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;

use super::Shown;
use crate::engine::outside::{Made, Subject};
use crate::engine::record::Promise;
use crate::engine::tasks::{Content, Maker, Task, members, text};
use crate::engine::world::World;

pub fn check(world: &World, shown: &Shown) {
    let (task, ledger) = (shown.task, world.erp.ledger.borrow());
    let made = Vec::from_iter(ledger.iter().filter(|made| made.task == task.number));
    check_deliveries(world, shown, &made);
    let has_order = made.iter().any(|made| matches!(made.subject, Subject::Order(_)));
    if has_order && world.setup.orders_only_new_tasks && is_known_as_the_backends(world, task) {
        world.record.violate(Promise::MadeOnce, format_args!("{task}: the backend's own task has got an order"));
    }
    // A restore forgets whose a file is, and a master that gives its own ids can store one twice.
    let is_told_apart = world.deployment.forgotten().is_none()
        && world.setup.masters[task.link].is_none_or(|master| !master.habits.stamps);
    if let Some(photo) = made.iter().find(|made| is_told_apart && made.is_the_backends_photo()) {
        world.record.violate(Promise::MadeOnce, format_args!("{task}: the backend has got {} back", photo.subject));
    }
    let Some(copy) = shown.copy.as_ref().filter(|_| !task.is_given_up.get()) else { return };
    let miss = |how: String| world.record.violate(Promise::NothingMissed, format_args!("{task}: {how}"));
    let lines = members(copy, "lines").iter().map(|line| Some(text(&line["id"]).to_owned()));
    for subject in if world.setup.has_lines { lines.collect() } else { vec![None] }.into_iter().map(Subject::Order) {
        match made.iter().find(|made| made.subject == subject) {
            // An order that is still unsent when its task ends is skipped.
            None if task.maker.get() == Some(Maker::Peer) && copy["status"] != "DELIVERED" => {
                miss(format!("{subject} was never made"));
            }
            // A master that is restored has gone back, and no peer's copy can bring it forward by itself.
            Some(_) if !task.is_followed && world.deployment.forgotten().is_some() => {}
            // A function that still ran on the old table may have sent its follow-up after a newer one.
            Some(order) if order.updated.is_some_and(|at| world.deployment.had_two_tables_at(at)) => {}
            // A record is checked field by field.
            Some(_) if world.setup.backend.is_some() => {}
            // What changed before an adoption is for a backfill to send.
            Some(order) if order.brief != copy["brief"] && (order.updated.is_some() || !order.is_by_hand) => {
                miss(format!("{} knows {}, and the task has {}", order.reference, order.brief, copy["brief"]));
            }
            _ => {}
        }
    }
    let has_place_for_photos = world.setup.has_lines || shown.deliveries.iter().any(is_completed_order);
    for photo in peers_files(world, task).into_iter().map(Subject::Photo).filter(|_| has_place_for_photos) {
        if made.iter().all(|made| made.subject != photo) {
            miss(format!("{photo} never arrived"));
        }
    }
}

/// What the connector says of its deliveries is true, and none is left unfinished.
fn check_deliveries(world: &World, Shown { task, deliveries, .. }: &Shown, made: &[&Made]) {
    for delivery in deliveries {
        let (id, state) = (text(&delivery["id"]), text(&delivery["state"]));
        if !["completed", "skipped"].contains(&state) {
            let how = format!("{task}: {id} to {} stays {state}: {}", delivery["target"], delivery["waitingBecause"]);
            world.record.violate(Promise::NothingMissed, how);
        }
        if let Some(reference) = delivery["reference"].as_str().filter(|_| delivery["kind"] == "action")
            && made.iter().all(|made| made.reference != reference)
        {
            world
                .record
                .violate(Promise::OwnReference, format_args!("{task}: {id} names {reference}, which is another's"));
        }
    }
}

fn is_completed_order(delivery: &Value) -> bool {
    text(&delivery["target"]).starts_with("orders") && delivery["state"] == "completed"
}

/// Nothing tells the connector so if a restore has lost the creation. If the backend was told that its creation had
/// failed, the task is news to it.
fn is_known_as_the_backends(world: &World, task: &Task) -> bool {
    let writes = task.writes.borrow();
    let Some(creation) = writes.iter().find(|write| write.content == Content::Creation) else { return false };
    let has_failed = |event: &Value| {
        event["data"]["operationId"] == creation.operation.as_str() && event["data"]["state"] != "confirmed"
    };
    let is_lost = world.deployment.forgotten().is_some_and(|(backup, _)| backup <= creation.accepted);
    !is_lost && !world.feed.events.borrow().iter().any(has_failed)
}

/// The contents of those that the master's copy has at the end.
fn peers_files(world: &World, task: &Task) -> Vec<String> {
    let copy = task.peers_copy().filter(|_| task.is_followed).unwrap_or_default();
    let content = |file: &Value| match file["url"].as_str() {
        Some(url) => world.peers.files.borrow().get(&url[url.find("/files/")?..]).cloned(),
        None => String::from_utf8(STANDARD.decode(text(&file["content"])).ok()?).ok(),
    };
    members(&copy, "attachments").iter().filter(|file| file["name"] == "site.txt").filter_map(content).collect()
}
