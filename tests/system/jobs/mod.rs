//! Going live, finding tasks and erasing them. The peer is a master with many tasks, which the test announces.

mod adopt;
mod adoption_file;
mod capacity;
mod erase;
mod expiry;
mod export;
mod find;
mod kill;
mod references;
mod rehearsal;
mod returns;
mod shadow;

use std::collections::HashMap;
use std::ops::Deref;
use std::sync::{Arc, Mutex};

use equitri_emulator::Emulator;
use equitri_wire::Clock;
use reqwest::Method;
use serde_json::{Value, json};

use crate::deliveries::erp::Erp;
use crate::harness::{Answer, Api, App, FaultyTable, Mock, Reply};
use crate::stored::table;

const DAY: u64 = 24 * 3600;

/// A text that only a test can have put into the table.
const MARKER: &str = "Zx9marker";

/// Lines that are appended belong to the link.
const LINK: &str = r#"
[links.gridsz]
url = "{PEER}"
system_id = "ERP"
accept_tokens = ["plain:from-peer"]
auth = { token = "plain:to-peer" }
final_statuses = ["DELIVERED"]
timeout = "25s"
"#;

/// Lines that are appended belong to `orders`.
const TARGETS: &str = r#"
[targets.updates]
events = ["task.updated"]
after = "orders"
method = "PUT"
url = "{ERP}/orders/{reference}"
timeout = "50s"

[targets.orders]
events = ["task.created", "task.updated"]
url = "{ERP}/orders"
key = "{orgId}-{taskId}"
on_unknown = "lookup"
lookup_url = "{ERP}/orders/by-key/{key}"
timeout = "50s"
"#;

/// It shows the tasks that it holds, and takes every SYNC.
struct Master {
    mock: Mock,
    tasks: Arc<Mutex<HashMap<String, Value>>>,
}

pub struct Site {
    app: App,
    peer: Master,
    erp: Erp,
    faults: FaultyTable,
    table: Emulator,
}

impl Master {
    async fn start() -> Self {
        let master = Self { mock: Mock::start().await, tasks: Arc::default() };
        let tasks = master.tasks.clone();
        master.mock.answer(move |request| match tasks.lock().unwrap().get(request.path.rsplit('/').next().unwrap()) {
            _ if request.method != Method::GET => Reply::status(204),
            Some(task) => Reply::json(200, task),
            None => Reply::status(404),
        });
        master
    }

    /// Makes this its next version, and gives that one's count.
    fn holds(&self, id: &str, mut task: Value) -> u64 {
        let mut tasks = self.tasks.lock().unwrap();
        let count = tasks.get(id).map_or(1, |last| last["updateCount"].as_u64().unwrap() + 1);
        task["updateCount"] = count.into();
        tasks.insert(id.to_owned(), task);
        count
    }

    async fn announces(&self, us: &Api, id: &str, task: Value) {
        let body = json!({"orgId": "ORG", "systemId": "GRIDSZ", "taskId": id, "updateCount": self.holds(id, task)});
        us.with_key("from-peer").post("/equitri/gridsz/indication", body).await.ok();
    }

    /// The bodies of the SYNCs since it was last asked.
    fn syncs(&self) -> Vec<Value> {
        self.mock.take().iter().filter(|request| request.method == Method::PUT).map(|it| it.json()).collect()
    }

    fn configure(&self, erp: &Erp, config: &str) -> String {
        format!("{LINK}{config}").replace("{PEER}", &self.mock.url).replace("{ERP}", &erp.url)
    }
}

impl Site {
    pub async fn start(config: &str) -> Self {
        let (peer, erp, table) = (Master::start().await, Erp::start().await, Emulator::start().await);
        let faults = FaultyTable::before(table.url()).await;
        let app = App::on(&faults.url, Clock::default(), &peer.configure(&erp, config)).await;
        app.advance(0).await;
        Self { app, peer, erp, faults, table }
    }

    /// Starts the connector again with this configuration.
    async fn deploy(self, config: &str) -> Self {
        self.advance(0).await;
        let (clock, Self { app, peer, erp, faults, table }) = (self.clock.clone(), self);
        drop(app);
        Self { app: App::on(&faults.url, clock, &peer.configure(&erp, config)).await, peer, erp, faults, table }
    }

    pub async fn arrives(&self, id: &str, task: Value) {
        self.peer.announces(self, id, task).await;
        self.idle().await;
    }

    /// `rows` are `taskId;reference`.
    async fn begin_adoption(&self, query: &str, rows: &[&str]) -> Value {
        let rows: String = rows.iter().map(|row| format!("gridsz;ORG;{row}\n")).collect();
        self.post(&format!("/v1/targets/orders/adopt{query}"), format!("link;orgId;taskId;reference\n{rows}"))
            .await
            .ok()
    }

    async fn adopt(&self, rows: &[&str]) -> Value {
        self.end_of(self.begin_adoption("", rows).await).await
    }

    async fn backfill(&self, target_and_query: &str) -> Value {
        let (target, query) = target_and_query.split_once('?').unwrap_or((target_and_query, ""));
        self.end_of(self.post(&format!("/v1/targets/{target}/backfill?{query}"), "").await.ok()).await
    }

    async fn job(&self, job: &Value) -> Value {
        self.get(&format!("/v1/jobs/{}", job["id"].as_str().unwrap())).await.ok()
    }

    async fn end_of(&self, mut job: Value) -> Value {
        for _ in 0..100 {
            if job["state"] != "running" {
                return job;
            }
            self.advance(10).await;
            job = self.job(&job).await;
        }
        panic!("the job does not end: {job:#}");
    }

    pub async fn erase(&self, id_and_query: &str) -> Answer {
        self.send(Method::DELETE, &format!("/v1/tasks/gridsz/ORG/{id_and_query}"), &[], "").await
    }

    async fn refresh(&self, id: &str) {
        self.post(&format!("/v1/tasks/gridsz/ORG/{id}/refresh"), "").await.ok();
        self.idle().await;
    }

    pub async fn found(&self, query: &str) -> Vec<String> {
        self.list(&format!("/v1/tasks?{query}")).await.iter().map(|it| it["taskId"].as_str().unwrap().into()).collect()
    }

    /// The `pk sk` of each item that holds the text, also of those that have expired. Ids and revisions are
    /// random hexadecimal digits, so a text of such digits alone is found by chance.
    async fn items_with(&self, text: &str) -> Vec<String> {
        let mut items = table::scan(self.table.url()).await;
        items.retain_mut(|item| {
            let body = table::body(item).unwrap_or_default();
            // The body's base64 would hold any short text now and then.
            item["body"].take();
            format!("{item}{}", String::from_utf8_lossy(&body)).contains(text)
        });
        items.iter().map(|item| ["pk", "sk"].map(|name| item[name]["S"].as_str().unwrap()).join(" ")).collect()
    }
}

impl Deref for Site {
    type Target = App;

    fn deref(&self) -> &App {
        &self.app
    }
}

fn new() -> Value {
    json!({"status": "NEW"})
}

/// How many rows or tasks a job has changed, left unchanged and failed.
fn counts(job: &Value) -> [u64; 3] {
    ["changed", "unchanged", "failed"].map(|name| job["counts"][name].as_u64().unwrap())
}
