//! Each accepted write has ended, what it says of itself is true, and both copies of the task agree.

use std::rc::Rc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;

use super::Shown;
use crate::engine::outside::Peers;
use crate::engine::record::Promise;
use crate::engine::tasks::{AcceptedWrite, Content, Task, members, text};
use crate::engine::world::World;
use crate::sync::party::SECOND;

pub async fn check(world: &Rc<World>, shown: &Shown<'_>) {
    let task = shown.task;
    let violate = |how: String| world.record.violate(Promise::WritesEnd, format_args!("{task}: {how}"));
    if shown.status["state"].as_str().is_some_and(|state| state != "in_sync") {
        violate(format!("it stays {}: {}", shown.status["state"], shown.status["waitingBecause"]));
    }
    if let Some(theirs) = task.peers_copy().filter(|_| task.is_followed && !shown.is_erased()) {
        // The peer announces no task that an older integration has had, and the desk may have cancelled its adoption.
        let is_unheard_of =
            shown.copy.is_none() && world.erp.ledger.borrow().iter().any(|it| it.task == task.number && it.is_by_hand);
        let ours = shown.copy.as_ref().map(outline);
        if ours != Some(outline(&theirs)) && !is_unheard_of {
            violate(format!("the connector has {ours:?}, and the master {:?}", outline(&theirs)));
        }
    }
    let writes = task.writes.borrow().clone();
    for write in &writes {
        let (id, states) = (&write.operation, endings(world, write));
        let is_given_up = is_erased_since(task, write) || is_lost_by_restore(world, write);
        let is_told_again = world.deployment.forgotten().is_some_and(|(_, restored)| write.began <= restored);
        if (states.is_empty() && !is_given_up) || (states.len() > 1 && !is_told_again) {
            violate(format!("{id} has ended {} times", states.len()));
        }
        let told = world.erp.callbacks.borrow().get(id).cloned();
        let is_owed = write.has_callback && !is_given_up && !task.is_given_up.get();
        if is_owed && !told.as_ref().is_some_and(|told| states.contains(told) || is_told_again) {
            violate(format!("{id} has ended {states:?}, and its callback has told {told:?}"));
        }
        if task.is_followed
            && states.iter().any(|state| state == "confirmed")
            && !has_taken(world, shown, write, &writes).await
        {
            violate(format!("{id} is confirmed, and the master has never had {:?}", write.content));
        }
    }
}

/// The states in which the feed says that it has ended.
fn endings(world: &World, write: &AcceptedWrite) -> Vec<String> {
    let events = world.feed.events.borrow();
    let endings = events.iter().filter(|event| event["data"]["operationId"] == write.operation.as_str());
    endings.map(|event| text(&event["data"]["state"]).to_owned()).collect()
}

async fn has_taken(world: &Rc<World>, shown: &Shown<'_>, write: &AcceptedWrite, all: &[AcceptedWrite]) -> bool {
    let versions = shown.task.versions.borrow().clone();
    let in_any = |set| versions.iter().flat_map(move |version| members(version, set));
    match &write.content {
        Content::Creation => !versions.is_empty(),
        Content::Field(name, value) => {
            // One offer can carry it together with a later write, which replaces it.
            let is_replaced_from_record = |value: &str| {
                let is_replaced =
                    |(field, replaced): &(String, String)| field == name && replaced.eq_ignore_ascii_case(value);
                shown.task.audit.kept.borrow().contains(*name)
                    || shown.task.audit.writes.borrow().values().flatten().any(|(_, before, _)| before == value)
                    || shown.task.replaced_in_record.borrow().iter().any(is_replaced)
            };
            let is_held =
                |value: &str| versions.iter().any(|version| version[name] == value) || is_replaced_from_record(value);
            let replaces = |later: &AcceptedWrite| {
                write.began <= later.accepted
                    && matches!(&later.content, Content::Field(it, new) if it == name && is_held(new))
            };
            is_held(value) || all.iter().any(replaces)
        }
        Content::Comment(words) => in_any("comments").any(|comment| comment["text"] == words.as_str()),
        Content::File(words) => {
            let name = format!("meter{}.txt", words.rsplit(' ').next().unwrap_or_default());
            let Some(file) = in_any("attachments").find(|file| file["name"] == name.as_str()) else { return false };
            match file["url"].as_str() {
                Some(_)
                    if shown.is_erased() || is_erased_since(shown.task, write) || is_lost_by_restore(world, write) =>
                {
                    true
                }
                Some(url) => Peers::get(world, url).await.bytes == words.as_bytes(),
                None => file["content"] == STANDARD.encode(words),
            }
        }
    }
}

fn is_erased_since(task: &Task, write: &AcceptedWrite) -> bool {
    task.erased_at.get().is_some_and(|erased| write.began <= erased)
}

/// A request that began before the restore ends on the old table.
fn is_lost_by_restore(world: &World, write: &AcceptedWrite) -> bool {
    let forgotten = world.deployment.forgotten();
    forgotten.is_some_and(|(backup, restored)| backup <= write.accepted + SECOND && write.began <= restored)
}

/// All that both copies must agree on, whatever a master stamps on its members.
fn outline(copy: &Value) -> Vec<String> {
    let fields = ["status", "brief", "crew", "note", "planned", "depth"].map(|name| copy[name].to_string());
    let sets = [("comments", "text"), ("attachments", "name"), ("lines", "id")];
    let members = sets.into_iter().flat_map(|(set, name)| members(copy, set).iter().map(move |it| text(&it[name])));
    fields.into_iter().chain(members.map(str::to_owned)).collect()
}
