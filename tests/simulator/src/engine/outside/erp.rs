//! The backend's system, with its targets and its receiver of callbacks. It is unreliable, and its answers are untidy.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::io;
use std::rc::Rc;

use equitri_wire::Outgoing;
use futures::stream;
use reqwest::Body;
use reqwest::header::HeaderValue;
use serde_json::Value;

use super::answers::{self, Answer};
use super::ledger::{Made, Subject};
use super::records::{self, Book};
use super::{Answered, no_connection, response};
use crate::engine::record::{Occurrence, Promise};
use crate::engine::tasks::{Task, text};
use crate::engine::world::{OLD_TABLE_TIME, World, sleep};
use crate::sync::party::{Millis, SECOND};

/// It acts on a request within the default `settle`, or never.
const LATEST_EFFECT: Millis = 55 * SECOND;

#[derive(Default)]
pub struct Erp {
    pub ledger: RefCell<Vec<Made>>,
    pub book: Book,
    /// The state that each operation's callback has told.
    pub callbacks: RefCell<BTreeMap<String, String>>,
    /// Each notice with its id, in the order in which they first came.
    pub notices: RefCell<Vec<(String, Value)>>,
    /// And until when it lasts.
    pub outage: Cell<Option<(Outage, Millis)>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outage {
    NoConnection,
    BadGateway,
    /// Lookups work, and all else gets 502.
    ReadOnly,
}

/// What becomes of a request that would change something.
pub(super) struct Fate {
    /// `None` if it hangs.
    pub answer: Option<Answer>,
    pub acts: bool,
}

impl Fate {
    /// Ends at the time at which the request has its effect, if it has one.
    pub async fn await_effect(world: &World, is_untidy: bool, is_truthful: bool, may_be_late: bool) -> Self {
        let (answer, acts) = match world.draw(..8) {
            _ if !is_untidy => (Some(answers::PLAIN_SUCCESS), true),
            0..2 => (Some(*world.pick(answers::FAILURES)), false),
            2..5 if !is_truthful => (Some(*world.pick(answers::RIDDLES)), world.happens(50)),
            2..7 => (None, world.happens(50)),
            _ => (Some(*world.pick(answers::SUCCESSES)), true),
        };
        if answer.is_none() && may_be_late {
            sleep(world.draw(..LATEST_EFFECT)).await;
        }
        Self { answer, acts }
    }
}

pub(super) async fn answer(world: &Rc<World>, request: &Outgoing, sent: Millis) -> Answered {
    let path = Vec::from_iter(request.url.path().split('/').skip(1));
    let is_read = request.method.is_safe();
    match world.erp.outage.get().filter(|(_, until)| world.now() < *until) {
        Some((Outage::NoConnection, _)) => return no_connection(),
        Some((outage, _)) if outage == Outage::BadGateway || !is_read => {
            return say(world, request, answers::BAD_GATEWAY, "", "");
        }
        _ => {}
    }
    let is_untidy = world.happens(world.faults.get().untidy_answers);
    if is_untidy {
        world.record.count(Occurrence::UntidyAnswer);
    }
    match path[..] {
        ["records", ..] => records::answer(world, request, &path[1..], sent, is_untidy).await,
        ["by-key", key] => look_up(world, request, key, is_untidy),
        _ if is_read => say(world, request, answers::PLAIN_NOT_FOUND, "", ""),
        _ => take(world, request, &path, sent, is_untidy).await,
    }
}

async fn take(world: &World, request: &Outgoing, path: &[&str], sent: Millis, is_untidy: bool) -> Answered {
    let body: Value = serde_json::from_slice(&request.body).unwrap_or_default();
    let task = match path {
        ["photos", link, id] => world.task_named(link, id)?,
        _ => world.task_named(text(&body["data"]["link"]), text(&body["data"]["taskId"]))?,
    };
    // The receiver of a notice or a callback has promised that its status tells the truth.
    let only_tells = matches!(path, ["notices" | "callbacks"]);
    let may_be_late = request.headers.contains_key("idempotency-key");
    let Fate { answer, acts } = Fate::await_effect(world, is_untidy, only_tells, may_be_late).await;
    let reference = if acts { act(world, task, request, path, &body, sent) } else { String::new() };
    say(world, request, answer?, &reference, &task.secret())
}

/// Gives the reference of what it has made.
fn act(world: &World, task: &Task, request: &Outgoing, path: &[&str], body: &Value, sent: Millis) -> String {
    let header = |name| request.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
    let (erp, data) = (&world.erp, &body["data"]);
    let order = Subject::Order(data["item"]["id"].as_str().map(str::to_owned));
    let brief = text(&data["task"]["brief"]);
    let make = |subject| Made::new(world, task, subject, header("idempotency-key"), brief).enter(world, sent);
    match path {
        ["orders"] => return make(order),
        ["photos", ..] => return make(Subject::Photo(String::from_utf8_lossy(&request.body).into_owned())),
        ["orders", reference] => update(world, task, reference, &order, brief),
        ["callbacks"] => {
            world.record.count(Occurrence::Callback);
            erp.callbacks.borrow_mut().insert(text(&data["operationId"]).to_owned(), text(&data["state"]).to_owned());
        }
        _ if erp.notices.borrow().iter().any(|(id, _)| id == header("webhook-id")) => {}
        _ => erp.notices.borrow_mut().push((header("webhook-id").to_owned(), body.clone())),
    }
    String::new()
}

fn update(world: &World, task: &Task, reference: &str, subject: &Subject, brief: &str) {
    world.record.count(Occurrence::FollowUp);
    world.record.tell("erp", format_args!("{task}: {reference} hears of {brief}"));
    match world.erp.ledger.borrow_mut().iter_mut().find(|made| made.reference == reference) {
        Some(order) if order.task == task.number && order.subject == *subject => {
            order.brief = brief.to_owned();
            order.updated = Some(world.now());
        }
        _ => world.record.violate(Promise::OwnReference, format_args!("{task}: a change has gone to {reference}")),
    }
}

fn look_up(world: &World, request: &Outgoing, key: &str, is_untidy: bool) -> Answered {
    world.record.count(Occurrence::Lookup);
    let key = key.replace("%7E", "~").replace("%2D", "-");
    let found = world.erp.ledger.borrow().iter().find(|made| made.key == key).map(|made| made.reference.clone());
    let (answer, reference) = match found {
        _ if is_untidy && world.happens(40) => (*world.pick(answers::NO_LOOKUP), String::new()),
        Some(reference) if is_untidy => (*world.pick(answers::FOUND), reference),
        Some(reference) => (answers::PLAIN_FOUND, reference),
        None if !is_untidy => (answers::PLAIN_NOT_FOUND, String::new()),
        // A search that matches loosely finds the order of another task.
        None => match world.erp.order_in_use(world, |task| !key.contains(&task.id)).filter(|_| key.contains("ORG")) {
            Some(foreign) => (answers::PLAIN_FOUND, foreign),
            None => (*world.pick(answers::NOT_FOUND), String::new()),
        },
    };
    say(world, request, answer, &reference, "")
}

impl Erp {
    /// The reference of an order that the connector surely knows as that of one of these tasks.
    pub fn order_in_use(&self, world: &World, among: impl Fn(&Task) -> bool) -> Option<String> {
        let since = world.deployment.forgotten().map_or(0, |(_, restored)| restored + OLD_TABLE_TIME);
        let is_known = |made: &&Made| made.updated.is_some_and(|at| since < at) && among(&world.tasks[made.task]);
        let reference = world.pick_any(self.ledger.borrow().iter().filter(is_known))?.reference.clone();
        world.record.count(Occurrence::ForeignReference);
        Some(reference)
    }
}

pub(super) fn say(world: &World, request: &Outgoing, (status, body): Answer, reference: &str, quote: &str) -> Answered {
    let text = body.replace("REF", reference).replace("QUOTE", quote);
    world.record.tell("erp", format_args!("answers {} {} with {status} {text}", request.method, request.url.path()));
    let cut_off =
        || Body::wrap_stream(stream::iter([Ok("{\"i"), Err(io::Error::from(io::ErrorKind::ConnectionReset))]));
    let mut answer = if body == answers::CUT_OFF { response(status, cut_off()) } else { response(status, text) };
    if body.starts_with('{') {
        answer.headers_mut().insert("content-type", HeaderValue::from_static("application/json"));
    }
    Some(Ok(answer))
}
