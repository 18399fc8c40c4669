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
