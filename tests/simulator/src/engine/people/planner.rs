//! The planner at the peer, who makes tasks and changes them.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use crate::engine::outside::records::SHARED_FIELDS;
use crate::engine::record::Occurrence;
use crate::engine::setup::{FileMode, LINKS};
use crate::engine::tasks::{Maker, Task, members};
use crate::engine::world::World;
use crate::sync::party::{Party, Write};

pub fn first_version(world: &World, task: &Task) -> Value {
    let mut copy = json!({"status": "NEW", "customer": task.secret(), "brief": "b0", "comments": [], "lines": []});
    (0..world.draw(1..4)).for_each(|_| add_line(world, task, &mut copy));
    if world.setup.backend.is_some() {
        (0..world.draw(..4)).for_each(|_| set_shared_field(world, task, &mut copy));
    }
    task.typed_at_peer.borrow_mut().push(copy.clone());
    copy
}

pub fn create(world: &World, task: &Task) {
    task.maker.set(Some(Maker::Peer));
    let mut copy = first_version(world, task);
    if let Some(mode) = world.setup.files.filter(|_| world.happens(30)) {
        add(&mut copy, "attachments", file(world, task, mode, format!("p{}", world.serial()).into()));
    }
    save(world, task, copy, "creates it");
}

pub fn edit(world: &World, task: &Task) {
    let Some(mut copy) = task.peers_copy() else { return };
    let serial = world.serial();
    copy["brief"] = format!("b{serial}").into();
    let own_file = members(&copy, "attachments").iter().position(|it| it["name"] == "site.txt");
    let did = match (world.draw(..12), world.setup.files, own_file) {
        _ if world.setup.backend.is_some() && world.happens(50) => {
            set_shared_field(world, task, &mut copy);
            "sets a field"
        }
        _ if world.setup.backend.is_some() && world.happens(35) => {
            let words = if world.happens(50) { "that the gate is locked & the dog is loose" } else { "so" };
            add(
                &mut copy,
                "comments",
                json!({"id": serial, "text": format!("{} said {serial} {words}", task.secret())}),
            );
            "adds a comment"
        }
        (0..2, ..) => {
            copy["crew"] = format!("m{serial}").into();
            "sets the crew"
        }
        (2, ..) => {
            add(&mut copy, "comments", json!({"id": serial, "text": format!("{} said {serial}", task.secret())}));
            "adds a comment"
        }
        (3, ..) => {
            add_line(world, task, &mut copy);
            "adds a line"
        }
        (4, ..) => {
            copy["status"] = (*world.pick(&["PLANNED", "STARTED", "DELIVERED", "DELIVERED"])).into();
            "sets the status"
        }
        (5..7, Some(FileMode::Url), Some(place)) if task.is_followed => {
            world.record.count(Occurrence::ReplacedFile);
            copy["attachments"][place] = file(world, task, FileMode::Url, copy["attachments"][place]["id"].clone());
            "replaces a file"
        }
        (5..9, Some(mode), _) => {
            add(&mut copy, "attachments", file(world, task, mode, format!("p{serial}").into()));
            "adds a file"
        }
        _ => "changes it",
    };
    world.record.count(Occurrence::PeerEdit);
    let before = task.peers_copy().unwrap_or_default();
    let typed = copy.as_object().into_iter().flatten().filter(|(field, value)| before[field] != **value);
    task.typed_at_peer.borrow_mut().push(typed.map(|(field, value)| (field, value.clone())).collect());
    save(world, task, copy, did);
}

/// No other serial gives the same.
pub fn day(serial: u64) -> String {
    format!("{}-{:02}-{:02}", 2027 + serial / 336, 1 + serial / 28 % 12, 1 + serial % 28)
}

/// Gives a field a value of which a backend may make its own form.
fn set_shared_field(world: &World, task: &Task, copy: &mut Value) {
    let (serial, field) = (world.serial(), *world.pick(&SHARED_FIELDS[1..]));
    copy[field] = match field {
        _ if world.happens(15) => Value::Null,
        "note" => format!("{} p{serial}: mind the gas & do not drill, the wall holds asbestos", task.secret()).into(),
        "planned" => format!("{}T14:00:00Z", day(serial)).into(),
        "depth" => json!(serial as f64 + 0.126),
        _ => format!("m{serial}").into(),
    };
}

fn save(world: &World, task: &Task, copy: Value, did: &str) {
    let write = Write { number: 0, task: copy, depends_on: None, test: false };
    if let Some(count) = task.at_peer(|party| party.write(world.now(), &write).then(|| party.count())) {
        let fields = SHARED_FIELDS.into_iter().chain(["brief"]).filter(|field| !write.task[field].is_null());
        let fields = String::from_iter(fields.map(|field| format!(", {}", write.task[field])));
        world.record.tell("planner", format_args!("{task}: {did}: version {count}{fields}"));
    }
}

fn add_line(world: &World, task: &Task, copy: &mut Value) {
    add(copy, "lines", json!({"id": format!("L{}", world.serial()), "where": task.secret()}));
}

fn file(world: &World, task: &Task, mode: FileMode, id: Value) -> Value {
    world.record.count(Occurrence::PeerFile);
    let serial = world.serial();
    // Two photos with one name hardly ever have one size.
    let content = format!("{} site {serial}{}", task.secret(), ".".repeat(serial as usize));
    let path = format!("/files/{serial}");
    world.peers.files.borrow_mut().insert(path.clone(), content.clone());
    match mode {
        FileMode::Inline => json!({"id": id, "name": "site.txt", "content": STANDARD.encode(content)}),
        FileMode::Url => {
            json!({"id": id, "name": "site.txt", "url": format!("https://{}.example{path}", LINKS[task.link])})
        }
    }
}

fn add(copy: &mut Value, set: &str, member: Value) {
    copy[set] = members(copy, set).iter().cloned().chain([member]).collect();
}
