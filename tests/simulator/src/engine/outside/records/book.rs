//! The records that a backend holds. It is the witness for edits: it notes each one that the connector overwrites.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use equitri_protocol::Timestamp;
use serde_json::{Map, Value, json};

use super::habits::{DEFAULT_CREW, Markup, RecordHabits, SHARED_FIELDS, reads_as};
use super::members::Member;
use crate::engine::people::Call;
use crate::engine::record::Occurrence;
use crate::engine::tasks::text;
use crate::engine::world::{World, sleep};
use crate::sync::party::{MINUTE, Millis, SECOND};

/// An update that is sent later than this after a read has not followed at once.
const AT_ONCE: Millis = 7 * SECOND;

#[derive(Default)]
pub struct Book {
    pub records: RefCell<Vec<Record>>,
    /// The comments and files of all of them.
    pub members: RefCell<Vec<Member>>,
    /// Those that the connector's updates have replaced, until a checker has seen that it told of them.
    pub overwritten: RefCell<Vec<Overwritten>>,
}

pub struct Record {
    pub reference: String,
    pub task: usize,
    /// The answer to its create has not shown it as it was stored.
    pub was_only_named: bool,
    /// The connector's clock when it was made, and by how much that had gone back at the first read.
    made_by_clock: Timestamp,
    time_set_back: Millis,
    /// Each state that it has had, and since when.
    saves: Vec<(Millis, Map<String, Value>)>,
    /// For each field whose value a person has typed: the number of that save.
    typed_in: BTreeMap<String, usize>,
    /// When each read was answered, and the number of the save that it showed.
    reads: Vec<(Millis, usize)>,
}

#[derive(Clone, Debug)]
pub struct Overwritten {
    pub task: usize,
    pub field: String,
    pub value: String,
    pub at: Millis,
    /// It came between the connector's read and its update, which nothing made conditional.
    pub was_blind: bool,
    /// See [`Record::passes_for_default`].
    pub passes_for_default: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Author {
    Person,
    /// With the time at which it sent the request.
    Connector(Millis),
}

impl Book {
    /// Gives the record's place.
    pub fn open(&self, world: &Rc<World>, reference: &str, task: usize, values: &Value, author: Author) -> usize {
        let blank = SHARED_FIELDS
            .into_iter()
            .chain(["external", "brief", "customer", "kind"])
            .map(|field| (field.to_owned(), Value::Null));
        let mut fields = Map::from_iter(blank);
        fields["status"] = "open".into();
        fields["crew"] = world.habits().has_default_crew.then_some(DEFAULT_CREW).into();
        let (reference, saves) = (reference.to_owned(), vec![(Millis::MAX, fields)]);
        let (was_only_named, time_set_back, typed_in, reads) = Default::default();
        let made_by_clock = world.deployment.clock.now();
        self.records.borrow_mut().push(Record {
            reference,
            task,
            was_only_named,
            made_by_clock,
            time_set_back,
            saves,
            typed_in,
            reads,
        });
        let place = self.records.borrow().len() - 1;
        self.save(world, place, values, author);
        place
    }

    pub fn place_of(&self, reference: &str) -> Option<usize> {
        self.records.borrow().iter().position(|record| record.reference == reference)
    }

    pub fn save(&self, world: &Rc<World>, place: usize, values: &Value, author: Author) {
        let (habits, record) = (world.habits(), &mut self.records.borrow_mut()[place]);
        let mut fields = record.fields().clone();
        for (field, value) in values.as_object().into_iter().flatten() {
            let is_ignored = author != Author::Person && value.as_str().is_some_and(|it| habits.ignores == Some(it));
            let Some(held) = fields.get_mut(field).filter(|_| !is_ignored) else { continue };
            let old = reads_as(field, &std::mem::replace(held, habits.stored(field, value)));
            match author {
                _ if old == reads_as(field, held) => {}
                Author::Person => drop(record.typed_in.insert(field.clone(), record.saves.len())),
                Author::Connector(sent) => {
                    let passes_for_default = record.passes_for_default(field);
                    self.overwritten.borrow_mut().extend(record.typed_in.remove(field).map(|save| Overwritten {
                        task: record.task,
                        field: field.clone(),
                        value: old,
                        at: world.now(),
                        passes_for_default,
                        was_blind: !habits.has_etags && record.was_just_read_before(world, save, sent),
                    }));
                }
            }
        }
        if let (Markup::EscapesAgain, Some(note)) = (habits.markup, fields["note"].as_str()) {
            fields["note"] = note.replace('&', "&amp;").into();
        }
        let task = &world.tasks[record.task];
        world.record.tell("erp", format_args!("{task}: saves {} as {}", record.reference, json!(fields)));
        record.saves.push((world.now(), fields));
        post_webhook(world, record.reference.clone());
    }
}

impl Record {
    pub fn fields(&self) -> &Map<String, Value> {
        &self.saves[self.saves.len() - 1].1
    }

    pub fn etag(&self) -> String {
        etag(self.saves.len() - 1)
    }

    /// With its ETag. `None` if it had not been made so long ago.
    pub fn as_it_was(&self, world: &World, ago: Millis) -> Option<(Value, String)> {
        let save = self.save_at(world.now().saturating_sub(ago))?;
        Some((self.show(world.habits(), save), etag(save)))
    }

    /// As [`Self::as_it_was`], for the read that an update may follow.
    pub fn read(&mut self, world: &World, ago: Millis) -> Option<(Value, String)> {
        if self.reads.is_empty() {
            let by_clock = world.deployment.clock.now().since(self.made_by_clock).as_millis() as Millis;
            self.time_set_back = (world.now() - self.saves[1].0).saturating_sub(by_clock);
        }
        self.reads.push((world.now(), self.save_at(world.now().saturating_sub(ago))?));
        self.as_it_was(world, ago)
    }

    /// Whether the field was left empty by the create, and was typed before the connector had first seen the record.
    /// For a moment after the create, nothing can tell that from a default of the backend's.
    pub fn passes_for_default(&self, field: &str) -> bool {
        let Some((created, first)) = self.saves.get(1) else { return false };
        // That moment is longer if the connector's clock goes back in it.
        let is_early = |save: &usize| self.saves[*save].0 <= created + AT_ONCE + self.time_set_back;
        let was_seen_before = |save: &usize| self.reads.first().is_some_and(|(_, shown)| shown < save);
        let was_empty = first[field].is_null() || first[field] == DEFAULT_CREW;
        (self.was_only_named || self.typed_in.get(field).is_some_and(|it| self.saves[*it].0 < created + SECOND))
            && was_empty
            && self.typed_in.get(field).is_some_and(|it| is_early(it) && !was_seen_before(it))
    }

    fn save_at(&self, time: Millis) -> Option<usize> {
        self.saves.iter().rposition(|(since, _)| *since <= time)
    }

    fn show(&self, habits: RecordHabits, save: usize) -> Value {
        let (since, fields) = &self.saves[save];
        let shown = fields.iter().filter_map(|(field, value)| Some((field, habits.shown(field, value)?)));
        let mut record = Value::from_iter(shown);
        record["id"] = self.reference.as_str().into();
        record["updated"] = habits.stamp(*since).to_string().into();
        record["created"] = habits.stamp(self.saves[1].0).to_string().into();
        record
    }

    /// Whether the update that was sent then has followed at once on a read that did not show this save.
    fn was_just_read_before(&self, world: &World, save: usize, sent: Millis) -> bool {
        let is_prompt = |at: Millis| at <= sent && (sent <= at + AT_ONCE || world.deployment.was_stalled_at(sent - 50));
        self.reads.iter().any(|(at, shown)| is_prompt(*at) && *shown < save)
    }
}

pub fn updated(record: &Value) -> Timestamp {
    Timestamp::parse(text(&record["updated"])).expect("a record is shown with its time")
}

fn etag(save: usize) -> String {
    format!("\"{save}\"")
}

/// It is late, is never repeated, and names the record among others.
pub(super) fn post_webhook(world: &Rc<World>, reference: String) {
    if world.happens(world.habits().webhooks) {
        world.spawn(async move |world| {
            sleep(world.draw(..*world.pick(&[50, SECOND, MINUTE]))).await;
            world.record.count(Occurrence::Webhook);
            let orders = if world.happens(70) { json!(reference) } else { json!(["WO-0", reference]) };
            Call::new("erp", "POST", "/v1/sources/erp").body(json!({"orders": orders})).once(world).await;
        });
    }
}
