//! The desk: being told of losses, and mending them.

mod alerts;
mod deliveries;
mod writes;

use std::collections::HashMap;
use std::ops::Deref;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::harness::{Mock, Reply};
use crate::jobs::Site;

/// Lines that are appended belong to `orders`.
const TARGETS: &str = r#"
[targets.planning]
events = ["task.updated"]
url = "{TARGET}/planning"

[targets.updates]
events = ["task.updated"]
statuses = ["PLANNED"]
after = "orders"
method = "PUT"
url = "{TARGET}/updates/{reference}"

[targets.orders]
events = ["task.created"]
url = "{TARGET}/orders"
key = "{orgId}-{taskId}"
on_unknown = "manual"
"#;

/// A connector whose targets and chat are one server.
struct Desk {
    site: Site,
    outside: Mock,
    /// By the first segment of a path: the status with which it is answered, if that is not 200.
    statuses: Arc<Mutex<HashMap<&'static str, u16>>>,
}

impl Desk {
    async fn start(more: &str) -> Self {
        let (outside, statuses) = (Mock::start().await, Arc::<Mutex<HashMap<&str, u16>>>::default());
        let answers = statuses.clone();
        outside.answer(move |request| match answers.lock().unwrap().get(request.path.split('/').nth(1).unwrap()) {
            Some(status) => Reply::json(*status, json!({"error": "no such customer: Jansen"})),
            None if request.path == "/orders" => Reply::json(
                201,
                json!({"id": format!("WO-{}", request.json()["data"]["taskId"].as_str().unwrap().replace('T', "110"))}),
            ),
            None => Reply::json(200, json!({})),
        });
        let site = Site::start(&format!("{TARGETS}{more}").replace("{TARGET}", &outside.url)).await;
        Self { site, outside, statuses }
    }

    fn fails(&self, path: &'static str, status: u16) {
        self.statuses.lock().unwrap().insert(path, status);
    }

    fn recovers(&self) {
        self.statuses.lock().unwrap().clear();
    }

    /// The bodies of the requests whose paths begin so.
    fn bodies(&self, path: &str) -> Vec<Value> {
        self.outside.received().iter().filter(|request| request.path.starts_with(path)).map(|it| it.json()).collect()
    }

    async fn losses(&self) -> Vec<Value> {
        self.list("/v1/losses").await
    }

    async fn delivery(&self, task_id: &str, target: &str) -> Value {
        let listed = self.list(&format!("/v1/deliveries?taskId={task_id}&target={target}")).await.pop().unwrap();
        self.get(&format!("/v1/deliveries/{}", listed["id"].as_str().unwrap())).await.ok()
    }

    async fn mend(&self, command: &str, losses: &[Value]) -> Value {
        let answer = self.post("/v1/losses/mend", mending(command, losses)).await.ok();
        self.idle().await;
        answer
    }
}

impl Deref for Desk {
    type Target = Site;

    fn deref(&self) -> &Site {
        &self.site
    }
}

fn mending(command: &str, losses: &[Value]) -> Value {
    let seen = |it: &Value| {
        let [link, org_id, task_id, etag] = ["link", "orgId", "taskId", "etag"].map(|name| &it[name]);
        json!({"link": link, "orgId": org_id, "taskId": task_id, "etag": etag, "id": it["loss"]["id"], "serial": it["loss"]["serial"]})
    };
    json!({"command": command, "losses": Vec::from_iter(losses.iter().map(seen)), "note": "agreed by phone"})
}

fn task(status: &str) -> Value {
    json!({"status": status, "address": {"street": "Kerkstraat", "number": 12}})
}

fn effect(subject: &Value, command: &str) -> String {
    let offered = subject["commands"].as_array().unwrap().iter().find(|it| it["name"] == command);
    offered.map(|it| it["effect"].as_str().unwrap().to_owned()).unwrap_or_default()
}

#[track_caller]
fn says(text: impl ToString, phrase: &str) {
    assert!(text.to_string().contains(phrase), "{phrase:?} is not in: {}", text.to_string());
}
