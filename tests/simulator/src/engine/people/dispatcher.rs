//! The planner at the backend, who edits records. "Dispatcher" tells this one from the planner at the peer.

use std::rc::Rc;

use serde_json::{Value, json};

use super::planner;
use crate::engine::outside::records::{
    Author, Member, NOTE_WIDTH, PRIVATE, SHARED_FIELDS, STATUSES, in_backends_terms, members, reads_as,
};
use crate::engine::outside::{Made, Subject};
use crate::engine::record::Occurrence;
use crate::engine::tasks::{Task, text};
use crate::engine::world::World;

/// Changes a field or two in one save. A record that is done is locked.
pub fn edit(world: &Rc<World>, task: &Task) {
    let Some(place) = world.erp.book.records.borrow().iter().position(|it| it.task == task.number) else { return };
    let held = world.erp.book.records.borrow()[place].fields().clone();
    if held["status"] == "done" {
        return;
    }
    if world.habits().members.is_some() && world.happens(40) {
        add_member(world, task, place);
        if world.happens(70) {
            return;
        }
    }
    let mut values = json!({});
    for _ in 0..world.draw(1..3) {
        let field = if !world.setup.is_calm && world.happens(5) { "brief" } else { *world.pick(&SHARED_FIELDS) };
        // To edit a text that the backend has cut is a matter for a person.
        let is_cut =
            field == "note" && reads_as(field, &held[field]).len() + 1 >= NOTE_WIDTH && world.habits().cuts_notes;
        if !(is_cut && world.setup.is_calm) {
            values[field] = value_for(world, field);
        }
    }
    world.record.count(Occurrence::RecordEdit);
    world.record.tell("dispatch", format_args!("{task}: types {values}"));
    for (field, value) in values.as_object().into_iter().flatten() {
        task.typed_in_record.borrow_mut().push((field.clone(), reads_as(field, value)));
        task.replaced_in_record.borrow_mut().push((field.clone(), reads_as(field, &held[field])));
    }
    world.erp.book.save(world, place, &values, Author::Person);
}

/// Makes a record that is to become this task.
pub fn start_task(world: &Rc<World>, task: &Task) {
    let mut values = json!({"kind": "fault", "customer": task.secret(), "brief": "b0", "status": "open"});
    for field in SHARED_FIELDS[1..].iter().filter(|_| world.happens(50)) {
        values[field] = value_for(world, field);
    }
    world.record.tell("dispatch", format_args!("{task}: starts it"));
    let place = world.erp.book.open(world, &task.id, task.number, &values, Author::Person);
    let held = world.erp.book.records.borrow()[place].fields().clone();
    task.typed_in_record
        .borrow_mut()
        .extend(SHARED_FIELDS.map(|field| (field.to_owned(), reads_as(field, &held[field]))));
    task.started_in_record.set(Some(world.habits().stamp(world.now())));
    let made = Made::new(world, task, Subject::Order(None), "", "b0");
    world.erp.ledger.borrow_mut().push(Made { reference: task.id.clone(), ..made });
    if world.habits().members.is_some() && world.happens(50) {
        add_member(world, task, place);
    }
}

/// Adds a comment or a file, or changes one of a planner's. No two have the same content.
fn add_member(world: &Rc<World>, task: &Task, place: usize) {
    let (serial, is_private) = (world.serial(), world.happens(20));
    let mark = if is_private { PRIVATE } else { "" };
    let is_editable = |it: &&Member| it.place == place && !it.is_by_connector && !it.is_private;
    let earlier = world.pick_any(world.erp.book.members.borrow().iter().filter(is_editable).map(|it| it.id));
    let long = format!("#{serial}#{mark} {} & co have called, and will come by again", task.secret());
    let content = if world.happens(50) { long } else { format!("#{serial}#{mark}") };
    match earlier {
        Some(id) if !is_private && world.happens(20) => {
            // After a restore, only its size can tell a file from the one that it has replaced.
            let member = world.erp.book.members.borrow()[id].clone();
            let has_had_size = |size| member.name.is_some() && member.contents.iter().any(|(_, it)| it.len() == size);
            let size = (content.len()..).find(|size| !has_had_size(*size)).unwrap_or_default();
            members::replace(world, id, format!("{content:.<size$}"));
        }
        _ => {
            let name = world.setup.files.filter(|_| world.happens(40)).map(|_| format!("photo{serial}{mark}.txt"));
            members::add(world, place, name, content, is_private, Author::Person);
        }
    }
}

/// The record of an order that an older integration has made. It may have missed a change of the task.
pub fn make_by_hand(world: &Rc<World>, task: &Task, reference: &str, key: &str) {
    let copy = task.peers_copy().unwrap_or_default();
    let mut values = Value::from_iter(SHARED_FIELDS.map(|field| (field, in_backends_terms(field, &copy[field]))));
    values["brief"] = text(&copy["brief"]).into();
    values["external"] = key.into();
    if world.happens(50) {
        let field = *world.pick(&SHARED_FIELDS[1..]);
        values[field] = value_for(world, field);
    }
    let place = world.erp.book.open(world, reference, task.number, &json!({}), Author::Person);
    world.erp.book.save(world, place, &values, Author::Person);
}

/// No other edit has it, unless it is a status or nothing. The backend keeps it as it is, but for its markup.
fn value_for(world: &World, field: &str) -> Value {
    let serial = world.serial();
    match field {
        "status" => world.pick(&STATUSES).1.into(),
        _ if world.happens(15) => Value::Null,
        "note" if !world.setup.is_calm && world.happens(25) => format!("bad{serial}.").into(),
        "note" => format!("n{serial} & co").into(),
        "planned" => planner::day(serial).into(),
        "depth" => json!(serial as f64 + 0.5),
        _ => format!("D{serial}X").into(),
    }
}
