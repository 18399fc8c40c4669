//! No edit of a task or of its record is lost in silence, and the task gets no value that nobody has typed.

use serde_json::Value;

use super::Shown;
use crate::engine::outside::records::{DEFAULT_CREW, Overwritten, SHARED_FIELDS, in_backends_terms, reads_as};
use crate::engine::record::{Occurrence, Promise};
use crate::engine::tasks::{Content, Task, text};
use crate::engine::world::{OLD_TABLE_TIME, World};

pub fn check(world: &World, shown: &Shown) {
    if world.setup.backend.is_some() {
        check_typed(world, shown.task);
        check_overwritten(world, shown.task);
        check_in_step(world, shown);
    }
}

/// Each value that a record has given the task is one that was typed in that record, and is given no more often.
fn check_typed(world: &World, task: &Task) {
    let violate = |how: String| world.record.violate(Promise::OnlyTyped, format_args!("{task}: {how}"));
    let mut unused = task.typed_in_record.borrow().clone();
    for (field, before, after) in task.audit.writes.borrow().values().flatten() {
        let typed = (field.to_string(), reads_as(field, after));
        match unused.iter().position(|it| *it == typed) {
            Some(place) => drop(unused.swap_remove(place)),
            // A restore forgets that it has been written.
            None if world.deployment.forgotten().is_some() && task.typed_in_record.borrow().contains(&typed) => {}
            None => violate(format!("the record has changed {field} from {before} to {after}")),
        }
        let has_lost_its_hour = *field == "planned" && !after.is_null() && hour(before) != hour(after);
        if has_lost_its_hour || !has_tasks_form(field, after) {
            violate(format!("the record has changed {field} from {before} to {after}, which is another form"));
        }
    }
    let is_typed = |field: &str, value: &Value| {
        let by_api = |it: &_| matches!(it, Content::Field(name, written) if *name == field && value == written);
        value.is_null()
            || task.typed_at_peer.borrow().iter().any(|copy| copy[field] == *value)
            || task.typed_in_api.borrow().iter().any(by_api)
            || task.audit.kept.borrow().contains(field)
            || (task.typed_in_record.borrow().contains(&(field.to_owned(), reads_as(field, value)))
                && has_tasks_form(field, value))
    };
    for version in task.versions.borrow().iter() {
        if let Some(field) = SHARED_FIELDS.into_iter().find(|field| !is_typed(field, &version[field])) {
            return violate(format!("the peer has got {} as {field}", version[field]));
        }
    }
}

/// An edit that an update has replaced had reached the task, or was put on record as lost, or was shown to the desk.
fn check_overwritten(world: &World, task: &Task) {
    let audit = &task.audit;
    for Overwritten { field, value, at, was_blind, passes_for_default, .. } in
        world.erp.book.overwritten.borrow().iter().filter(|edit| edit.task == task.number)
    {
        let edit = (field.clone(), value.clone());
        let is_it = |held: &Value| reads_as(field, held) == *value || form_of(world, field, held) == *value;
        let is_told = audit.losses.borrow().contains(&edit)
            || audit.differences.borrow().contains(&edit)
            || audit.writes.borrow().values().flatten().any(|(name, _, after)| name == field && is_it(after))
            || task.versions.borrow().iter().any(|version| is_it(&version[field]));
        // An erasure and a restore take along what was on record.
        let is_forgotten = task.erased_at.get().is_some_and(|erased| *at <= erased + OLD_TABLE_TIME)
            || world.deployment.forgotten().is_some_and(|(_, restored)| *at <= restored + OLD_TABLE_TIME);
        match () {
            () if is_told => world.record.count(Occurrence::ReplacedEdit),
            () if *was_blind => world.record.count(Occurrence::BlindOverwrite),
            () if *passes_for_default => world.record.count(Occurrence::EditTakenForDefault),
            () if is_forgotten => {}
            () => {
                let how = format!("{task}: {value:?} in the record's {field} was overwritten at {at} ms");
                world.record.violate(Promise::NoSilentLoss, how);
            }
        }
    }
}

/// At the end the record holds the backend's form of each value, or the desk has been shown that it does not.
pub fn check_in_step(world: &World, Shown { task, copy, deliveries, .. }: &Shown) {
    let Some(copy) = copy.as_ref().filter(|_| !task.is_given_up.get() && !task.audit.is_abandoned.get()) else {
        return;
    };
    let is_bound = |reference: &str| deliveries.iter().any(|it| it["reference"] == reference);
    let differences = task.audit.differences.borrow();
    // A record whose status was left open is not locked, and nothing reads it once the desk has closed it.
    let is_left_open = copy["status"] == "DELIVERED" && differences.iter().any(|(field, _)| field == "status");
    let records = world.erp.book.records.borrow();
    for record in records.iter().filter(|it| it.task == task.number && is_bound(&it.reference) && !is_left_open) {
        for field in SHARED_FIELDS.into_iter().chain(["brief"]) {
            let held = reads_as(field, &record.fields()[field]);
            let is_default = copy[field].is_null() && held == DEFAULT_CREW;
            let is_shown = differences.contains(&(field.to_owned(), held.clone()));
            if held == form_of(world, field, &copy[field]) || is_default || is_shown {
                continue;
            }
            if record.passes_for_default(field) {
                world.record.count(Occurrence::EditTakenForDefault);
            } else {
                let how = format!("{task}: its {field} is {}, and {} has {held:?}", copy[field], record.reference);
                world.record.violate(Promise::NoSilentLoss, how);
            }
        }
    }
}

fn form_of(world: &World, field: &str, value: &Value) -> String {
    reads_as(field, &world.habits().stored(field, &in_backends_terms(field, value)))
}

fn hour(time: &Value) -> Option<&str> {
    text(time).split_once('T').map(|(_, hour)| hour)
}

fn has_tasks_form(field: &str, value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::Number(_) => field == "depth",
        Value::String(text) if field == "status" => *text == text.to_uppercase(),
        Value::String(text) => {
            field != "depth" && !text.is_empty() && !text.contains(['<', ';']) && !text.contains("1753")
        }
        _ => false,
    }
}
