//! A small follower that shares no code with ours, and can have one fault. It does all that an INDICATION asks before
//! it answers, so no verdict on it depends on the machine's speed.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use reqwest::{Client, Method, RequestBuilder};
use serde_json::{Value, json};

use super::run::{FOLLOWERS_TOKEN, MASTERS_TOKEN};
use crate::harness::{Mock, Received, Reply};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    None,
    FailsIndications,
    NeverFetches,
    NeverSyncs,
    Refuses,
    SyncsAnnouncedCount,
    LosesComments,
    DropsUnknownFields,
    RoundsNumbers,
    KeepsFirstVersion,
    IgnoresRepeats,
    RetriesSync,
    SyncsWithoutTask,
    TakesOtherIdentity,
    GivesUpOnTask,
    Echoes,
    InventsTasks,
    NeedsRequestId,
    TakesAnyToken,
    PresentsWrongToken,
    DropsTestHeader,
    EditsWithoutCounting,
    NeverRepeats,
    RepeatsAtOnce,
    FailsSyncs,
}

pub const REASON: &str = "<b>\"no\" & \u{1b}[2J\u{ffff}";

pub struct Follower {
    pub mock: Mock,
    state: Arc<State>,
}

struct State {
    fault: Fault,
    master: String,
    client: Client,
    /// By path. `null` for one that it has given up on.
    tasks: Mutex<HashMap<String, Value>>,
}

impl Follower {
    pub async fn start(master: &str, fault: Fault) -> Self {
        let client = Client::builder().no_proxy().build().unwrap();
        let state = Arc::new(State { fault, master: master.to_owned(), client, tasks: Mutex::default() });
        let (mock, shared) = (Mock::start().await, state.clone());
        mock.answer_later(move |request| shared.clone().receive(request));
        Self { mock, state }
    }

    /// `task` is `orgId/taskId`.
    pub async fn edit(&self, task: &str) {
        let (state, path) = (&self.state, format!("/{}", task.replace('/', "/tasks/")));
        let mut task = state.held(&path).unwrap();
        task["status"] = "PLANNED".into();
        task["updateCount"] = if state.fault == Fault::EditsWithoutCounting { 1 } else { 2 }.into();
        state.store(&path, task.clone());
        for _ in 0..if state.fault == Fault::NeverRepeats { 1 } else { 2 } {
            state.indicate(&task).await;
        }
    }
}

impl State {
    async fn receive(self: Arc<Self>, request: Received) -> Reply {
        let right_token = request.header("authorization") == Some(&format!("Bearer {MASTERS_TOKEN}"));
        match (request.method.as_str(), self.held(&request.path), self.fault) {
            (.., fault) if !right_token && fault != Fault::TakesAnyToken => Reply::status(401),
            ("POST", _, Fault::FailsIndications) | ("PUT", _, Fault::FailsSyncs) => Reply::status(500),
            ("POST", _, Fault::NeedsRequestId) if request.header("x-request-id").is_none() => Reply::status(400),
            ("POST", ..) => {
                self.converse(&request.json()).await;
                Reply::status(202)
            }
            ("GET", None, Fault::InventsTasks) => Reply::json(200, "{}"),
            (_, None | Some(Value::Null), _) => Reply::status(404),
            ("GET", Some(task), _) => Reply::json(200, task),
            _ => Reply::status(204),
        }
    }

    async fn converse(&self, indication: &Value) {
        let id = |name: &str| indication[name].as_str().unwrap();
        let (path, announced) = (format!("/{}/tasks/{}", id("orgId"), id("taskId")), &indication["updateCount"]);
        let held = self.held(&path);
        match (self.fault, &held) {
            (Fault::NeverFetches, _) | (_, Some(Value::Null)) => return,
            (Fault::IgnoresRepeats, Some(held)) if held["updateCount"] == *announced => return,
            _ => {}
        }
        let Ok(task) = self.call(Method::GET, &path).send().await.unwrap().json::<Value>().await else {
            match self.fault {
                Fault::SyncsWithoutTask => self.sync(&path, announced).await,
                Fault::GivesUpOnTask => self.store(&path, Value::Null),
                _ => {}
            }
            return;
        };
        let other = held.as_ref().is_some_and(|held| ["DHid", "taskType"].iter().any(|key| held[key] != task[key]));
        if other && self.fault != Fault::TakesOtherIdentity {
            return;
        }
        self.store(&path, held.filter(|_| self.fault == Fault::KeepsFirstVersion).unwrap_or(self.mapped(&task)));
        self.sync(&path, if self.fault == Fault::SyncsAnnouncedCount { announced } else { &task["updateCount"] }).await;
        if self.fault == Fault::Echoes {
            self.indicate(&task).await;
        }
    }

    /// The task as it comes out of the follower's own model.
    fn mapped(&self, task: &Value) -> Value {
        let mut task = task.clone();
        let (fields, large) = (task.as_object_mut().unwrap(), "/equitriCheck/large");
        match self.fault {
            Fault::LosesComments => drop(fields.remove("comments")),
            Fault::DropsUnknownFields => drop(fields.remove("equitriCheck")),
            Fault::RoundsNumbers => task.pointer_mut(large).into_iter().for_each(|it| *it = it.as_f64().into()),
            _ => {}
        }
        task
    }

    async fn sync(&self, path: &str, count: &Value) {
        let body = json!({"updateCount": count, "reason": (self.fault == Fault::Refuses).then_some(REASON)});
        let attempts = match self.fault {
            Fault::NeverSyncs => 0,
            Fault::RetriesSync => 3,
            _ => 1,
        };
        for _ in 0..attempts {
            if self.call(Method::PUT, path).json(&body).send().await.unwrap().status().is_success() {
                return;
            }
        }
    }

    async fn indicate(&self, task: &Value) {
        let (org, id, count) = (&task["orgId"], &task["taskId"], &task["updateCount"]);
        let body = json!({"orgId": org, "systemId": "OTHER", "taskId": id, "updateCount": count});
        self.call(Method::POST, "/indication").json(&body).send().await.ok();
    }

    fn call(&self, method: Method, path: &str) -> RequestBuilder {
        let token = if self.fault == Fault::PresentsWrongToken { "wrong" } else { FOLLOWERS_TOKEN };
        let request = self.client.request(method, format!("{}{path}", self.master)).bearer_auth(token);
        if self.fault == Fault::DropsTestHeader { request } else { request.header("x-gridsz-test", "TRUE") }
    }

    fn held(&self, path: &str) -> Option<Value> {
        self.tasks.lock().unwrap().get(path).cloned()
    }

    fn store(&self, path: &str, task: Value) {
        self.tasks.lock().unwrap().insert(path.to_owned(), task);
    }
}
