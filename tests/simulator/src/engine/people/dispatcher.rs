//! The planner at the backend, who edits records. "Dispatcher" tells this one from the planner at the peer.

use std::rc::Rc;

use serde_json::{Value, json};

use super::planner;
use crate::engine::outside::records::{Author, NOTE_WIDTH, SHARED_FIELDS, STATUSES, in_backends_terms, reads_as};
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
