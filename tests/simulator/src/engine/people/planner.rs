//! The planner at the peer, who makes tasks and changes them.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use crate::engine::record::Occurrence;
use crate::engine::setup::{FileMode, LINKS};
use crate::engine::tasks::{Maker, Task, members};
use crate::engine::world::World;
use crate::sync::party::{Party, Write};

pub fn first_version(world: &World, task: &Task) -> Value {
    let mut copy = json!({"status": "NEW", "customer": task.secret(), "brief": "b0", "comments": [], "lines": []});
    (0..world.draw(1..4)).for_each(|_| add_line(world, task, &mut copy));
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
    save(world, task, copy, did);
}

fn save(world: &World, task: &Task, copy: Value, did: &str) {
    let write = Write { number: 0, task: copy, depends_on: None, test: false };
    if let Some(count) = task.at_peer(|party| party.write(world.now(), &write).then(|| party.count())) {
        let (status, brief) = (&write.task["status"], &write.task["brief"]);
        world.record.tell("planner", format_args!("{task}: {did}: version {count}, {status}, {brief}"));
    }
}

fn add_line(world: &World, task: &Task, copy: &mut Value) {
    add(copy, "lines", json!({"id": format!("L{}", world.serial()), "where": task.secret()}));
}

fn file(world: &World, task: &Task, mode: FileMode, id: Value) -> Value {
    world.record.count(Occurrence::PeerFile);
    let serial = world.serial();
    let content = format!("{} site {serial}", task.secret());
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
