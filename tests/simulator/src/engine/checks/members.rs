//! Each comment and file arrives once or is reported, none that is private leaves, and a planner's task is made.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;

use super::Shown;
use crate::engine::outside::records::{COMMENT_WIDTH, Member, PRIVATE};
use crate::engine::record::{Occurrence, Promise};
use crate::engine::tasks::{Task, members, text};
use crate::engine::world::World;

const NOTE: &str = "[equitri]";

/// A comment or a file of a task.
struct Held {
    /// For a file.
    name: Option<String>,
    /// Empty for a file whose bytes cannot be had from the copy.
    content: String,
}

pub fn check(world: &World, shown: &Shown) {
    let task = shown.task;
    if world.setup.backend.is_none_or(|habits| habits.members.is_none()) {
        return;
    }
    // The desk may send a note that the backend has put words around, since nothing shows that to be ours.
    let is_note_sent = task.audit.sent_again.borrow().iter().any(|label| label.contains(NOTE));
    let has_leaked = |copy: &&Value| {
        let text = copy.to_string();
        text.contains(PRIVATE) || (text.contains(NOTE) && !is_note_sent)
    };
    if let Some(copy) = task.versions.borrow().iter().chain(&shown.copy).find(has_leaked) {
        world.record.violate(Promise::Private, format_args!("{task}: it holds what was for the backend alone: {copy}"));
    }

    let (records, all) = (world.erp.book.records.borrow(), world.erp.book.members.borrow());
    let is_bound = |reference: &str| shown.deliveries.iter().any(|it| it["reference"] == reference);
    let place = records.iter().position(|it| it.task == task.number && is_bound(&it.reference));
    let Some((place, copy)) = place.zip(shown.copy.as_ref()).filter(|_| !task.is_given_up.get()) else { return };
    let in_record = Vec::from_iter(all.iter().filter(|member| member.place == place));
    let in_task = held_in(world, copy);
    check_once(world, task, &in_record, &in_task);
    // Nothing reads a record once the desk has closed it, or has given it up.
    let is_left_open = copy["status"] == "DELIVERED" && records[place].fields()["status"] != "done";
    if !is_left_open && !task.audit.is_abandoned.get() {
        check_arrived(world, task, &in_record, &in_task);
    }
}

/// `since` is from when the connector says that it takes new records.
pub fn check_started(world: &World, Shown { task, status, .. }: &Shown, since: &Value) {
    let Some(created) = task.started_in_record.get() else { return };
    let is_old = since.as_str().is_none_or(|since| created.to_string()[..19] < since[..19]);
    match task.peers_copy() {
        Some(_) => world.record.count(Occurrence::PlannersTask),
        None if is_old || task.audit.was_attended.get() || task.erased_at.get().is_some() => {}
        None => {
            world.record.violate(Promise::NothingMissed, format_args!("{task}: its record has not become it: {status}"))
        }
    }
}

fn check_once(world: &World, task: &Task, in_record: &[&Member], in_task: &[Held]) {
    // The desk asks without looking. A master that gives its own ids can store a member twice.
    let may_be_twice = |member: &str| {
        task.audit.sent_again.borrow().iter().any(|label| is_named(label, member))
            || world.setup.masters[task.link].is_some_and(|master| master.habits.stamps && !world.setup.is_calm)
    };
    let typed = in_record
        .iter()
        .filter(|it| !it.is_by_connector)
        .flat_map(|it| it.contents.iter().map(move |(_, content)| (*it, content)));
    let sent = Vec::from_iter(in_record.iter().filter(|it| it.is_by_connector && !it.content().starts_with(NOTE)));
    for (member, content) in typed {
        let copies = in_task.iter().filter(|held| held.content.ends_with(content)).count();
        let echoes = sent.iter().filter(|it| it.content().ends_with(content)).count();
        if (copies > 1 || echoes > 0) && !may_be_twice(member.name.as_ref().unwrap_or(content)) {
            let how =
                format!("{task}: the planner's {content:?} is in it {copies} times, and has come back {echoes} times");
            world.record.violate(Promise::MemberOnce, how);
        }
    }
    for member in &sent {
        let (content, label) = (member.content(), member.name.as_deref().unwrap_or(member.content()));
        let copies = sent.iter().filter(|it| it.content() == content).count();
        let is_echo = |held: &&Held| held.name.is_none() && held.content != content && is_form(&held.content, content);
        let in_it =
            in_task.iter().filter(|held| held.content == content).count() + in_task.iter().filter(is_echo).count();
        if (copies > 1 || in_it > 1) && !may_be_twice(label) {
            world.record.violate(
                Promise::MemberOnce,
                format_args!("{task}: {content:?} is in it {in_it} times, and in its record {copies} times"),
            );
        }
    }
}

fn check_arrived(world: &World, task: &Task, in_record: &[&Member], in_task: &[Held]) {
    let audit = &task.audit;
    let is_reported = |label: &str| audit.unpaired.borrow().iter().any(|shown| is_named(shown, label));
    let miss = |what: &str, side| {
        world.record.violate(Promise::NoSilentLoss, format_args!("{task}: {what:?} has not reached the {side}"))
    };
    for member in in_record.iter().filter(|it| !it.is_by_connector && !it.is_private) {
        let label = member.name.as_deref().unwrap_or(member.content());
        let is_it = |held: &Held| {
            held.content.ends_with(member.content()) || (held.content.is_empty() && held.name == member.name)
        };
        if !in_task.iter().any(is_it) && !is_reported(label) && !has_been_refused(world, task, label) {
            miss(label, "task");
        }
    }
    for held in in_task.iter().filter(|held| !held.content.is_empty()) {
        let has_it = |member: &&Member| {
            member
                .contents
                .iter()
                .any(|(_, content)| held.content.ends_with(content) || content.ends_with(&held.content))
        };
        if !in_record.iter().any(has_it)
            && !is_reported(held.name.as_ref().unwrap_or(&held.content))
            && !held.content.starts_with("By the API")
        {
            miss(&held.content, "record");
        }
    }
}

/// Whether its write has ended without taking, which the task's own attention tells. A follower that is not ours can also
/// drop what it has synced, which is a limit of the sync.
fn has_been_refused(world: &World, task: &Task, label: &str) -> bool {
    let may_be_dropped = world.setup.masters[task.link].is_none() && !world.setup.is_calm;
    let has_failed = |operation: &String| {
        let events = world.feed.events.borrow();
        let mut ends = events.iter().filter(|it| it["data"]["operationId"] == operation.as_str());
        ends.any(|it| it["data"]["state"] != "confirmed" || may_be_dropped)
    };
    task.audit
        .members_written
        .borrow()
        .iter()
        .any(|(written, operation)| written.ends_with(label) && has_failed(operation))
}

fn held_in(world: &World, copy: &Value) -> Vec<Held> {
    let comments =
        members(copy, "comments").iter().map(|it| Held { name: None, content: text(&it["text"]).to_owned() });
    let file = |file: &Value| {
        // The connector's copy has only the hash of a file, so it is known by that among all that anybody has made.
        let (typed, peers) = (world.erp.book.members.borrow(), world.peers.files.borrow());
        let mut known =
            typed.iter().flat_map(|it| it.contents.iter().map(|(_, content)| content)).chain(peers.values());
        let carried = [text(&file["content"]), text(&file["url"])].concat();
        let by_url = carried.find("/files/").and_then(|start| peers.get(&carried[start..]));
        let is_it = |content: &&String| {
            carried.contains(&equitri_wire::reference_to(content.as_bytes()).sha256())
                || carried == STANDARD.encode(content)
        };
        Held {
            name: Some(text(&file["name"]).to_owned()),
            content: by_url.or_else(|| known.find(is_it)).cloned().unwrap_or_default(),
        }
    };
    comments.chain(members(copy, "attachments").iter().map(file).filter(|_| world.setup.files.is_some())).collect()
}

/// Whether the connector's label is that of this comment or file, in either side's form.
fn is_named(label: &str, member: &str) -> bool {
    label.contains(&String::from_iter(member.trim_start_matches("(edited) ").chars().take(24)))
}

fn is_form(shown: &str, sent: &str) -> bool {
    shown.strip_prefix("By the API: ") == Some(sent) || (shown.len() + 1 >= COMMENT_WIDTH && sent.starts_with(shown))
}
