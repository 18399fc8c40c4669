//! A master with many tasks and a backend that makes orders. A fixture keeps what the two knew when it was recorded.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use reqwest::Method;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::harness::{Api, Mock, Received, Reply};

pub struct Outside {
    server: Mock,
    state: Arc<Mutex<State>>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Knowledge {
    /// The master's versions, by the task's id.
    tasks: BTreeMap<String, Value>,
    /// The key of each order that the backend has made, once for each time.
    orders: Vec<String>,
}

#[derive(Default)]
struct State {
    knowledge: Knowledge,
    /// Each applies to the requests whose [`name`] starts with its text.
    troubles: Vec<(&'static str, Trouble)>,
}

#[derive(Clone, Copy)]
pub enum Trouble {
    /// The request is answered 503, and has no effect.
    Fails,
    /// The request has its effect, and is never answered.
    Hangs,
}

impl Outside {
    pub async fn start(knowledge: Knowledge) -> Self {
        let server = Mock::start().await;
        let state = Arc::new(Mutex::new(State { knowledge, troubles: Vec::new() }));
        let shared = state.clone();
        server.answer_later(move |request| {
            let reply = shared.lock().unwrap().answer(&request);
            async move {
                match reply {
                    Some(reply) => reply,
                    None => std::future::pending().await,
                }
            }
        });
        Self { server, state }
    }

    /// Puts this server's address in the place of `{OUTSIDE}`. The master is at `/master`, and all else is the backend.
    pub fn fill_in(&self, config: &str) -> String {
        config.replace("{OUTSIDE}", &self.server.url)
    }

    pub fn knowledge(&self) -> Knowledge {
        self.state.lock().unwrap().knowledge.clone()
    }

    /// The keys of all orders, with those from before the recording, in alphabetical order.
    pub fn orders(&self) -> Vec<String> {
        let mut orders = self.knowledge().orders;
        orders.sort();
        orders
    }

    /// The tasks about which it has had one kind of request, such as `SYNC` or `crm`, in alphabetical order.
    pub fn heard(&self, kind: &str) -> Vec<String> {
        let task = |request| Some(name(request).strip_prefix(kind)?.strip_prefix(' ')?.to_owned());
        let mut tasks: Vec<_> = self.server.received().iter().filter_map(task).collect();
        tasks.sort();
        tasks
    }

    /// `requests` is the start of their name, such as `crm` or `FETCH T1`.
    pub fn trouble(&self, requests: &'static str, trouble: Trouble) {
        self.state.lock().unwrap().troubles.push((requests, trouble));
    }

    /// Gives the master its next version of a task, and returns the count.
    pub fn hold(&self, id: &str, mut task: Value) -> u64 {
        let tasks = &mut self.state.lock().unwrap().knowledge.tasks;
        let count = tasks.get(id).map_or(1, |before| before["updateCount"].as_u64().unwrap() + 1);
        task["updateCount"] = count.into();
        tasks.insert(id.to_owned(), task);
        count
    }

    /// Gives the master its next version of a task, and announces that on the link `field`.
    pub async fn announce(&self, us: &Api, id: &str, task: Value) {
        let body = json!({"orgId": "ORG", "systemId": "MASTER", "taskId": id, "updateCount": self.hold(id, task)});
        us.with_key("from-master").post("/equitri/field/indication", body).await.ok();
    }

    /// The master fetches what the link `field` offers, makes it its own version, and says so. Returns that version.
    pub async fn accept(&self, us: &Api, id: &str) -> Value {
        let us = us.with_key("from-master");
        let path = format!("/equitri/field/ORG/tasks/{id}");
        let offer = us.get(&path).await.ok();
        self.state.lock().unwrap().knowledge.tasks.insert(id.to_owned(), offer.clone());
        us.send(Method::PUT, &path, &[], json!({"updateCount": offer["updateCount"]})).await.ok();
        offer
    }
}

impl State {
    /// `None` if the request gets no answer.
    fn answer(&mut self, request: &Received) -> Option<Reply> {
        let name = name(request);
        let trouble = self.troubles.iter().find(|(start, _)| name.starts_with(start)).map(|(_, trouble)| *trouble);
        if let Some(Trouble::Fails) = trouble {
            return Some(Reply::status(503));
        }
        let Knowledge { tasks, orders } = &mut self.knowledge;
        let (kind, id) = name.split_once(' ').unwrap();
        let order = json!({"id": format!("WO-{id}")});
        let reply = match kind {
            "FETCH" => tasks.get(id).map_or(Reply::status(404), |task| Reply::json(200, task)),
            "work" => {
                orders.push(id.to_owned());
                Reply::json(201, order)
            }
            "lookup" if orders.iter().any(|key| key == id) => Reply::json(200, order),
            "lookup" => Reply::status(404),
            "record" => Reply::json(200, json!({"id": id, "window": "Friday"})),
            _ => Reply::status(204),
        };
        trouble.is_none().then_some(reply)
    }
}

/// The kind of a request and its task, such as `FETCH T1`. The backend's addresses are `/KIND/TASK`.
fn name(request: &Received) -> String {
    match request.path.split('/').collect::<Vec<_>>()[1..] {
        ["master", "indication"] => format!("INDICATION {}", request.json()["taskId"].as_str().unwrap()),
        ["master", .., id] if request.method == Method::GET => format!("FETCH {id}"),
        ["master", .., id] => format!("SYNC {id}"),
        [kind, id] => format!("{kind} {id}"),
        _ => panic!("nothing is at {}", request.path),
    }
}
