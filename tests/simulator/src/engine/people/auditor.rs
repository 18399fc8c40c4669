//! Reads what the connector says that it has done with the records' values, before its retention removes that.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use serde_json::Value;

use super::api::get;
use crate::engine::outside::records::{SHARED_FIELDS, reads_as};
use crate::engine::tasks::{Task, members, text};
use crate::engine::world::World;

/// A field, its old value and its new one.
type Change = (&'static str, Value, Value);

/// Of one task. Each value is a field with what it [reads as](reads_as).
#[derive(Default)]
pub struct Audit {
    /// By the id of each write that was made from the record: what it has changed.
    pub writes: RefCell<BTreeMap<String, Vec<Change>>>,
    /// The values that the connector has given up, and has put on record.
    pub losses: RefCell<BTreeSet<(String, String)>>,
    /// The record's values that the desk was shown as out of step.
    pub differences: RefCell<BTreeSet<(String, String)>>,
    /// Those for which it has chosen a side, once for each time.
    pub choices: RefCell<Vec<(String, String)>>,
    /// The fields for which the desk has chosen the record's value, whatever form that had.
    pub kept: RefCell<BTreeSet<String>>,
    /// The labels of the comments and files that only one side was shown to have.
    pub unpaired: RefCell<BTreeSet<String>>,
    /// Those of them that the desk has sent across.
    pub sent_again: RefCell<BTreeSet<String>>,
    /// The words of each comment and the name of each file that a write from the record has added, with that write.
    pub members_written: RefCell<BTreeSet<(String, String)>>,
    /// The desk has been told that the task was refused, or is out of step.
    pub was_attended: Cell<bool>,
    /// The desk has found that the whole record is in trouble, and has left it so.
    pub is_abandoned: Cell<bool>,
    /// How many of its events and of its overwritten edits there were at the last look.
    seen: Cell<(usize, usize)>,
}

pub async fn look(world: &Rc<World>) {
    for task in world.tasks.iter().filter(|_| world.setup.backend.is_some()) {
        let is_its = |event: &&Value| task.is_named(text(&event["data"]["link"]), text(&event["data"]["taskId"]));
        let events = world.feed.events.borrow().iter().filter(is_its).count();
        let overwritten = world.erp.book.overwritten.borrow().iter().filter(|it| it.task == task.number).count();
        if task.audit.seen.replace((events, overwritten)) != (events, overwritten) {
            read_history(world, task).await;
            read_operations(world, task).await;
        }
    }
}

/// What was there before an adoption is shown as left, and asks for no attention.
pub async fn read_unpaired(world: &Rc<World>, task: &Task) {
    if world.setup.backend.is_some() && task.adopted_at.get().is_some() {
        let records = get(world, &format!("{}/records", world.path(task))).await.json;
        let left = members(&records["items"][0], "unpaired").iter().filter(|member| member["state"] == "left");
        task.audit.unpaired.borrow_mut().extend(left.map(|member| text(&member["label"]).to_owned()));
    }
}

async fn read_history(world: &Rc<World>, task: &Task) {
    let path = world.path(task);
    for entry in all(world, &format!("{path}/history")).await {
        if let Some((field, value)) = text(&entry["detail"]).split_once(" had become ") {
            let (field, value) =
                (field.trim_start_matches('/'), value.strip_prefix('"').and_then(|it| it.strip_suffix('"')));
            task.audit
                .losses
                .borrow_mut()
                .insert((field.to_owned(), reads_as(field, &value.filter(|it| *it != "false").into())));
        }
        let operation = text(&entry["operationId"]);
        let is_from_record = entry["kind"] == "written" && text(&entry["actor"]).starts_with("backend:");
        if !is_from_record || task.audit.writes.borrow().contains_key(operation) {
            continue;
        }
        let before = get(world, &format!("{path}/versions/{}", text(&entry["previousVersion"]))).await;
        let after = get(world, &format!("{path}/versions/{}", text(&entry["version"]))).await;
        if before.status == 200 && after.status == 200 {
            for (set, label) in [("comments", "text"), ("attachments", "name")] {
                let added = members(&after.json, set).iter().filter(|it| !members(&before.json, set).contains(it));
                let added = added.map(|member| (text(&member[label]).to_owned(), operation.to_owned()));
                task.audit.members_written.borrow_mut().extend(added);
            }
            let values = SHARED_FIELDS.map(|field| (field, before.json[field].clone(), after.json[field].clone()));
            let changes = values.into_iter().filter(|(_, before, after)| before != after).collect();
            task.audit.writes.borrow_mut().insert(operation.to_owned(), changes);
        }
    }
}

async fn read_operations(world: &Rc<World>, task: &Task) {
    for operation in all(world, &format!("{}/operations", world.path(task))).await {
        for difference in members(&operation, "differences") {
            let field = text(&difference["path"]).trim_start_matches('/');
            task.audit.losses.borrow_mut().insert((field.to_owned(), reads_as(field, &difference["ours"])));
        }
    }
}

async fn all(world: &Rc<World>, path: &str) -> Vec<Value> {
    let (mut items, mut cursor) = (Vec::new(), String::new());
    loop {
        let page = get(world, &format!("{path}?limit=200{cursor}")).await.json;
        items.extend_from_slice(members(&page, "items"));
        let Some(next) = page["next"].as_str() else { return items };
        cursor = format!("&cursor={next}");
    }
}
