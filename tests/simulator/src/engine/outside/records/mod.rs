//! The ERP as a backend: the API by which its records are made, read, updated, searched and listed.

mod book;
mod habits;
pub mod members;

use std::rc::Rc;

pub use book::{Author, Book, Overwritten};
use equitri_protocol::Timestamp;
use equitri_wire::Outgoing;
pub use habits::{DEFAULT_CREW, NOTE_WIDTH, RecordHabits, SHARED_FIELDS, STATUSES, in_backends_terms, reads_as};
pub use members::{COMMENT_WIDTH, Member, PRIVATE};
use reqwest::Method;
use serde_json::{Value, json};

use self::habits::{Answers, Paging};
use self::members::Lists;
use super::answers::{self, Answer};
use super::erp::{Fate, say};
use super::{Answered, Made, Subject, response};
use crate::engine::people::dispatcher;
use crate::engine::record::Occurrence;
use crate::engine::tasks::text;
use crate::engine::world::World;
use crate::sync::party::Millis;

const PAGE_SIZE: usize = 3;
const STALE_ETAG: Answer = (412, "");
const BAD_DAY: Answer = (422, r#"{"errors": ["the depot is closed on that day"]}"#);

pub(super) async fn answer(
    world: &Rc<World>,
    request: &Outgoing,
    path: &[&str],
    sent: Millis,
    is_untidy: bool,
) -> Answered {
    let place = path.get(1).and_then(|reference| world.erp.book.place_of(reference));
    match (&request.method, path, place) {
        (&Method::GET, ..) if is_untidy && world.happens(40) => {
            say(world, request, *world.pick(answers::NO_LOOKUP), "", "")
        }
        (&Method::GET, ["search"], _) => list(world, request, search(world, request)),
        (&Method::GET, ["changed"], _) => list(world, request, changed(world, request)),
        (&Method::GET, ["members", "changed"], _) => members::list_changes(world, request),
        (&Method::GET, ["content", id], _) => members::download(world, id),
        (&Method::GET, [kind @ ("comments" | "files"), _], Some(place)) => members::list(world, place, kind),
        (&Method::POST, ["uploads"], _) => members::upload(request),
        (&Method::POST, ["comments" | "files", _], Some(place)) => {
            members::take(world, request, place, sent, is_untidy).await
        }
        (&Method::GET, _, Some(place)) => read(world, request, place),
        (&Method::POST, ["new"], _) => create(world, request, sent, is_untidy).await,
        (&Method::PATCH, _, Some(place)) => update(world, request, place, sent, is_untidy).await,
        _ => say(world, request, answers::PLAIN_NOT_FOUND, "", ""),
    }
}

async fn create(world: &Rc<World>, request: &Outgoing, sent: Millis, is_untidy: bool) -> Answered {
    let values: Value = serde_json::from_slice(&request.body).ok()?;
    let task = world.tasks.iter().find(|task| values["customer"] == task.secret())?;
    let Fate { answer, acts } = Fate::await_effect(world, is_untidy, false, true).await;
    if !acts {
        return say(world, request, answer?, "", &task.secret());
    }
    let made = Made::new(world, task, Subject::Order(None), text(&values["external"]), text(&values["brief"]));
    let reference = made.enter(world, sent);
    world.record.count(Occurrence::Record);
    let place = world.erp.book.open(world, &reference, task.number, &values, Author::Connector(sent));
    let style = (answer? == answers::PLAIN_SUCCESS).then_some(world.habits().answers);
    world.erp.book.records.borrow_mut()[place].was_only_named = style != Some(Answers::Record);
    match style {
        Some(Answers::Record) => show(world, request, 201, current(world, place)),
        Some(Answers::Echo) => echo(world, 201, &reference, values),
        _ => say(world, request, answer?, &reference, &task.secret()),
    }
}

async fn update(world: &Rc<World>, request: &Outgoing, place: usize, sent: Millis, is_untidy: bool) -> Answered {
    let (values, habits): (Value, _) = (serde_json::from_slice(&request.body).ok()?, world.habits());
    let Fate { answer, acts } = Fate::await_effect(world, is_untidy, false, true).await;
    let (reference, task, etag) = {
        let record = &world.erp.book.records.borrow()[place];
        (record.reference.clone(), &world.tasks[record.task], record.etag())
    };
    world.record.tell("erp", format_args!("{task}: is sent {values}"));
    let refusal = match request.headers.get("if-match") {
        named if habits.has_etags && named.is_some_and(|named| *named != *etag) => {
            Some((STALE_ETAG, Occurrence::Conflict))
        }
        _ if habits.refuses_days && text(&values["planned"]).ends_with(['1', '3', '5']) => {
            Some((BAD_DAY, Occurrence::RefusedValue))
        }
        _ => None,
    };
    match (answer, refusal) {
        (Some(answer), Some((refusal, occurrence))) if acts || answer == answers::PLAIN_SUCCESS => {
            world.record.count(occurrence);
            return say(world, request, refusal, "", "");
        }
        // To an update, 409 is the backend's word that it has had no effect.
        (Some((409, _)), _) | (_, Some(_)) => {}
        _ if acts => world.erp.book.save(world, place, &values, Author::Connector(sent)),
        _ => {}
    }
    match answer? {
        answers::PLAIN_SUCCESS if habits.answers == Answers::Echo => echo(world, 200, &reference, values),
        answers::PLAIN_SUCCESS if habits.answers == Answers::Terse => say(world, request, (204, ""), "", ""),
        answers::PLAIN_SUCCESS => show(world, request, 200, current(world, place)),
        answer => say(world, request, answer, &reference, &task.secret()),
    }
}

fn read(world: &Rc<World>, request: &Outgoing, place: usize) -> Answered {
    let lag = world.draw(..=world.habits().replica_lag);
    let mut shown = match &mut world.erp.book.records.borrow_mut()[place] {
        // A read under another task's id only asks whether the record is to become that task.
        record if parameter(request, "for") != world.tasks[record.task].id => record.as_it_was(world, lag),
        record => record.read(world, lag),
    };
    if let Some((record, _)) =
        shown.as_mut().filter(|_| world.habits().members.is_some_and(|it| it.lists == Lists::Within))
    {
        for kind in ["comments", "files"] {
            record[kind] = members::listed(world, place, kind, world.now().saturating_sub(lag));
        }
    }
    if world.happens(world.faults.get().edits_after_reads) {
        let task = world.erp.book.records.borrow()[place].task;
        dispatcher::edit(world, &world.tasks[task]);
    }
    show(world, request, 200, shown)
}

fn search(world: &World, request: &Outgoing) -> Value {
    world.record.count(Occurrence::Lookup);
    let (habits, key) = (world.habits(), parameter(request, "key"));
    let mut records = all(world, habits.search_lag);
    records.retain(|record| habits.ignores_filters || text(&record["external"]).contains(&key));
    // A search shows each record's key, whether or not it has one.
    records.iter_mut().for_each(|record| record["external"] = record["external"].take());
    json!({"value": records})
}

fn changed(world: &World, request: &Outgoing) -> Value {
    world.record.count(Occurrence::Poll);
    let (since, offset) = (parameter(request, "since"), parameter(request, "offset").parse().unwrap_or(0));
    let mut records = all(world, world.habits().replica_lag);
    records.retain(|record| Timestamp::parse(&since).is_some_and(|since| since <= book::updated(record)));
    records.sort_by_key(book::updated);
    if world.habits().paging != Some(Paging::OldestFirst) {
        records.reverse();
    }
    // A short page is not the last.
    let page = Vec::from_iter(records.iter().skip(offset).take(PAGE_SIZE - usize::from(world.happens(20))));
    let end = offset + page.len();
    json!({"value": page, "next": (end < records.len()).then(|| format!("/records/changed?since={since}&offset={end}"))})
}

fn all(world: &World, lag: Millis) -> Vec<Value> {
    world.erp.book.records.borrow().iter().filter_map(|record| Some(record.as_it_was(world, lag)?.0)).collect()
}

fn current(world: &World, place: usize) -> Option<(Value, String)> {
    world.erp.book.records.borrow()[place].as_it_was(world, 0)
}

fn parameter(request: &Outgoing, name: &str) -> String {
    request.url.query_pairs().find(|(given, _)| given == name).map(|(_, value)| value.into_owned()).unwrap_or_default()
}

fn list(world: &World, request: &Outgoing, list: Value) -> Answered {
    let ids = Vec::from_iter(list["value"].as_array().into_iter().flatten().map(|record| text(&record["id"])));
    world.record.tell("erp", format_args!("lists {ids:?} for {}", request.url.query().unwrap_or_default()));
    Some(Ok(response(200, list.to_string())))
}

fn echo(world: &World, status: u16, reference: &str, mut values: Value) -> Answered {
    world.record.tell("erp", format_args!("answers with what it was sent for {reference}"));
    values["id"] = reference.into();
    Some(Ok(response(status, values.to_string())))
}

fn show(world: &World, request: &Outgoing, status: u16, shown: Option<(Value, String)>) -> Answered {
    let Some((record, etag)) = shown else { return say(world, request, answers::PLAIN_NOT_FOUND, "", "") };
    world.record.tell("erp", format_args!("answers {} with save {etag} of {}", request.method, text(&record["id"])));
    let mut answer = response(status, record.to_string());
    if world.habits().has_etags {
        answer.headers_mut().insert("etag", etag.parse().ok()?);
    }
    Some(Ok(answer))
}
