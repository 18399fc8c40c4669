//! The peers. For each task they have one of the literal parties with which the sync is simulated.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

use axum::body::Body;
use axum::http::Request as HttpRequest;
use equitri_wire::Outgoing;
use reqwest::Method;
use serde_json::{Value, json};
use tokio::time::timeout;

use super::{Answered, no_connection, response};
use crate::engine::deployment::{Reply, request};
use crate::engine::record::{Occurrence, Promise};
use crate::engine::setup::LINKS;
use crate::engine::tasks::{ORG, Task, text};
use crate::engine::world::{World, sleep};
use crate::sync::habits::Habits;
use crate::sync::party::{Answer, Call, Millis, Party, Request, TIMEOUT, Woken};

#[derive(Default)]
pub struct Peers {
    /// For each link, until when its peer is down.
    pub down_until: [Cell<Millis>; 2],
    /// The contents of their files, by the path of each one's URL.
    pub files: RefCell<BTreeMap<String, String>>,
}

impl Peers {
    /// A GET with the peer's token, as for a file of the connector's.
    pub async fn get(world: &Rc<World>, url: &str) -> Reply {
        to_connector(world, Method::GET, url, Body::empty()).await
    }
}

pub fn start_peers(world: &Rc<World>) {
    if world.setup.masters.iter().flatten().any(|master| master.habits != Habits::default()) {
        world.record.count(Occurrence::UntidyMaster);
    }
    for number in 0..world.tasks.len() {
        world.spawn(async move |world| work(world, number).await);
    }
}

pub(super) fn answer(world: &World, link: &str, request: &Outgoing) -> Answered {
    let number = LINKS.iter().position(|name| *name == link)?;
    if world.now() < world.peers.down_until[number].get() {
        return no_connection();
    }
    let faults = world.faults.get();
    if world.happens(faults.lost_messages / 2) {
        return None;
    }
    if let Some(content) = world.peers.files.borrow().get(request.url.path()) {
        return Some(Ok(response(200, content.clone())));
    }
    let body: Value = serde_json::from_slice(&request.body).unwrap_or_default();
    let count = body["updateCount"].as_u64().unwrap_or_default() as u32;
    let (id, message) = match request.method {
        Method::POST => (text(&body["taskId"]), Request::Indication(count)),
        Method::PUT => (text(&body["taskId"]), Request::Sync { count, refused: body["reason"].is_string() }),
        _ => (request.url.path().rsplit('/').next()?, Request::Fetch),
    };
    let Some(task) = world.task_named(link, id) else { return Some(Ok(response(404, ""))) };
    let answer = task.at_peer(|party| party.receive(world.now(), message));
    let hides = world.setup.masters[number].filter(|_| faults.lost_messages > 0).map_or(0, |it| it.habits.hides);
    let (reply, shown) = match answer {
        Answer::Version(count, copy) if !world.happens(hides) => {
            let mut copy = Rc::unwrap_or_clone(copy);
            copy["updateCount"] = count.into();
            (response(200, copy.to_string()), format!(", and shows version {count}"))
        }
        Answer::Accepted => (response(202, ""), String::new()),
        _ => (response(404, ""), ", and answers 404".to_owned()),
    };
    world.record.tell("peer", format_args!("{task}: gets {message}{shown}"));
    (!world.happens(faults.lost_messages / 2)).then_some(Ok(reply))
}

/// Makes the party's calls as they fall due.
async fn work(world: &Rc<World>, number: usize) {
    let task = &world.tasks[number];
    loop {
        match task.due().map(|due| due.max(world.peers.down_until[task.link].get()).saturating_sub(world.now())) {
            Some(0) => {
                if let Woken::Calls(call) = task.at_peer(|party| party.wake(world.now())) {
                    world.spawn(async move |world| converse(world, &world.tasks[number], call).await);
                }
                sleep(1).await;
            }
            Some(wait) => drop(timeout(Duration::from_millis(wait), task.changed.notified()).await),
            None => task.changed.notified().await,
        }
    }
}

async fn converse(world: &Rc<World>, task: &Task, first: Call) {
    let mut next = Some(first);
    while let Some(call) = next {
        let sending = timeout(Duration::from_millis(TIMEOUT), send(world, task, call.request));
        let answer = sending.await.ok().flatten().unwrap_or(Answer::Failed);
        match &answer {
            Answer::Version(count, _) => world.record.tell("peer", format_args!("{task}: fetches version {count}")),
            answer => world.record.tell("peer", format_args!("{task}: sends {}: {answer}", call.request)),
        }
        next = task.at_peer(|party| party.answered(world.now(), call, answer));
    }
}

async fn send(world: &Rc<World>, task: &Task, message: Request) -> Option<Answer> {
    sleep(world.draw(1..100)).await;
    if world.happens(world.faults.get().lost_messages / 2) {
        return None;
    }
    // A peer keeps to the name that it was first given.
    let link = format!("/equitri/{}", LINKS[task.link]);
    let of_task = format!("{link}/{ORG}/tasks/{}", task.id);
    let body = |count| json!({"orgId": ORG, "taskId": task.id, "systemId": "PEER", "updateCount": count});
    let (method, path, body) = match message {
        Request::Indication(count) => (Method::POST, format!("{link}/indication"), body(count).to_string()),
        Request::Fetch => (Method::GET, of_task, String::new()),
        Request::Sync { count, refused } => {
            let mut body = body(count);
            body["reason"] = refused.then_some("refused").into();
            (Method::PUT, of_task, body.to_string())
        }
    };
    let mut reply = to_connector(world, method, &path, body.into()).await;
    if world.happens(world.faults.get().lost_messages / 2) {
        return None;
    }
    if reply.bytes.windows(8).any(|text| text == b"\"sha256:") {
        world.record.violate(Promise::WritesEnd, format_args!("{task}: the peer was shown a reference for a file"));
    }
    Some(match (reply.status, message) {
        (200, Request::Fetch) => {
            let count = reply.json.as_object_mut()?.shift_remove("updateCount")?.as_u64()?;
            Answer::Version(count as u32, reply.json.into())
        }
        (202 | 204, _) => Answer::Accepted,
        (404, _) => Answer::NotFound,
        _ => Answer::Failed,
    })
}

async fn to_connector(world: &Rc<World>, method: Method, uri: &str, body: Body) -> Reply {
    let head = HttpRequest::builder().method(method).uri(uri).header("authorization", "Bearer peer");
    request(world, head.header("host", "connector.example").body(body).expect("its parts are plain")).await
}
