//! The desk's work on a record that is out of step.

use std::rc::Rc;

use serde_json::{Value, json};

use super::api::{Call, list};
use crate::engine::outside::records::reads_as;
use crate::engine::record::Occurrence;
use crate::engine::tasks::{Task, members, text};
use crate::engine::world::World;

const MAX_CHOICES: usize = 2;

/// Chooses a side for each difference. One that it has chosen for before has come back, so it then keeps the record's
/// value, and after that gives up. `false` if there was nothing to choose.
pub async fn settle(world: &Rc<World>, task: &Task, attention: &Value) -> bool {
    task.audit.differences.borrow_mut().extend(members(attention, "differences").iter().map(in_record));
    let path = format!("{}/records", world.path(task));
    let Some(record) = list(world, &path).await.pop() else { return false };
    let (audit, mut meant) = (&task.audit, None);
    let shown_members = members(attention, "differences").iter().chain(members(&record, "differences"));
    for label in shown_members.filter_map(label_of_member) {
        world.record.count(Occurrence::UnpairedMember);
        audit.unpaired.borrow_mut().insert(label.to_owned());
    }
    for difference in members(&record, "differences") {
        world.record.count(Occurrence::OutOfStep);
        let shown = in_record(difference);
        audit.differences.borrow_mut().insert(shown.clone());
        let chosen = audit.choices.borrow().iter().filter(|it| **it == shown).count();
        audit.is_abandoned.set(audit.is_abandoned.get() || (shown.0.is_empty() && chosen >= MAX_CHOICES));
        meant = meant.or((chosen < MAX_CHOICES).then_some((difference, shown, chosen)));
    }
    let Some((difference, (field, value), chosen)) = meant else { return false };
    let mut keeps_record = chosen > 0 || world.happens(30);
    if let Some(label) = label_of_member(difference) {
        let is_sent = chosen == 0 && world.happens(30);
        audit.sent_again.borrow_mut().extend(is_sent.then(|| label.to_owned()));
        keeps_record = is_sent == field.starts_with("record-");
    }
    if keeps_record {
        audit.kept.borrow_mut().insert(field.clone());
    }
    let choice = json!({"keep": if keeps_record { "record" } else { "task" }, "paths": [difference["path"]]});
    let resolve = format!("{path}/{}/resolve", text(&record["backend"]));
    if Call::new("desk", "POST", &resolve)
        .header("if-match", text(&record["etag"]))
        .body(choice)
        .once(world)
        .await
        .status
        == 200
    {
        audit.choices.borrow_mut().push((field, value));
    }
    true
}

fn label_of_member(difference: &Value) -> Option<&str> {
    match text(&difference["path"]).split_once('-')?.0 {
        side @ ("task" | "record") => difference[side].as_str(),
        _ => None,
    }
}

/// The field, and what the record has there.
fn in_record(difference: &Value) -> (String, String) {
    let field = text(&difference["path"]).trim_start_matches('/');
    (field.to_owned(), reads_as(field, &difference["record"]))
}
