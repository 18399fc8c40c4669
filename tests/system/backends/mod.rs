//! Backends. The peer's edits are written on `hub`, and each task of `contractor` has a record in a stand-in.

mod comments;
mod crossings;
mod erp;
mod example;
mod files;
mod forms;
mod identity;
mod new_tasks;
mod operating;
mod polling;
mod products;
mod requests;
mod webhooks;

use std::ops::Deref;

use erp::Erp;
use serde_json::{Value, json};

use crate::harness::{Answer, App, JOINED};

const OURS: &str = "contractor/ORG/T1";
const THEIRS: &str = "hub/ORG/T1";
const ASBESTOS: &str = "Enter by the back door, key at number 12. Do not drill: the wall holds asbestos";

/// Lines that are appended are fields.
const BACKEND: &str = r#"
[maps.status]
NEW = "Open"
PLANNED = "Scheduled"
STARTED = "Running"
CANCELLED = "Void"

[sources.erp]
verify = { token = "plain:hook" }
task = { backend = "erp", reference = "body.order" }

[backends.erp]
url = "{ERP}"
links = ["contractor"]
timeout = "50s"

[backends.erp.records]
key = "/external"
updated = "/updated"
create = "POST /orders"
read = "GET /orders/{reference}"
update = "PATCH /orders/{reference}"
find = { request = "GET /orders?external={key}", items = "/value" }
changed = { request = "GET /orders?since={since}", items = "/value", next = "/next" }

[backends.erp.fields]
"/status" = { at = "/state", map = "status" }
"/remark" = "/text"
"/crew" = "/crew"
"/depth" = "/depth"
"/planned" = "/day"
"#;

/// To be appended to [`BACKEND`].
const COMMENTS: &str = r#"
[backends.erp.comments]
list = { request = "GET /orders/{reference}/notes", items = "/value" }
add = "POST /orders/{reference}/notes"
author = "/author"
public = "not item.private"
"#;
const FILES: &str = r#"
[links.hub.files]
mode = "inline"

[links.contractor.files]
mode = "inline"
max_file = "1KB"
types = ["jpg", "txt"]

[backends.erp.files]
list = "/files"
add = "POST /orders/{reference}/files?name={name}"
download = "GET /files/{id}"
version = "/version"
public = "not item.private"
"#;

struct Site {
    app: App,
    erp: Erp,
}

impl Site {
    async fn start(config: &str) -> Self {
        let erp = Erp::start().await;
        let app = App::start(&erp.configure(config)).await;
        erp.keep_time_by(&app.clock);
        app.advance(0).await;
        Self { app, erp }
    }

    /// `T1` has come with these fields, and has the record 1.
    async fn with_record(config: &str, task: Value) -> Self {
        let site = Self::start(config).await;
        site.arrives("T1", task).await;
        site
    }

    async fn deploy(self, config: &str) -> Self {
        Self { app: self.app.restart(&self.erp.configure(config)).await, erp: self.erp }
    }

    async fn arrives(&self, task_id: &str, mut task: Value) {
        task["status"] = "NEW".into();
        self.create(&format!("hub/ORG/{task_id}"), task).await;
        self.advance(30).await;
    }

    async fn peer_sets(&self, patch: Value) {
        self.patch(THEIRS, patch).await;
        self.advance(30).await;
    }

    /// The poll finds it, and the master has its say.
    async fn planner_sets(&self, values: Value) {
        self.erp.save(1, &values);
        self.advance(150).await;
    }

    async fn peer_says(&self, text: &str) {
        let comment = json!({"id": format!("c{}", self.peers_comments().await.len()), "text": text, "author": "Noor"});
        self.peer_sets(json!({"comments": [comment]})).await;
    }

    async fn peers_comments(&self) -> Vec<String> {
        texts(&self.task(THEIRS).await["comments"], "text")
    }

    async fn record(&self) -> Value {
        self.list(&format!("/v1/tasks/{OURS}/records")).await.remove(0)
    }

    async fn resolve(&self, choice: Value) -> Answer {
        let answer = self.post(&format!("/v1/tasks/{OURS}/records/erp/resolve"), choice).await;
        self.advance(30).await;
        answer
    }

    async fn backend(&self) -> Value {
        self.list("/v1/backends").await.remove(0)
    }

    /// Of the task's only attention, which must have this code: each path, with the task's value and the record's.
    async fn shown(&self, code: &str) -> Value {
        assert_eq!(self.attention(OURS).await, [code]);
        let differences = self.status(OURS).await["attention"][0]["differences"].take();
        differences.as_array().unwrap().iter().map(|it| json!([it["path"], it["task"], it["record"]])).collect()
    }

    async fn assert_needs_nobody(&self) {
        assert_eq!(self.status(OURS).await["attention"], json!([]));
        assert_eq!(self.record().await["state"], "in_step");
    }
}

impl Deref for Site {
    type Target = App;

    fn deref(&self) -> &App {
        &self.app
    }
}

impl Erp {
    fn configure(&self, config: &str) -> String {
        format!("{JOINED}{config}").replace("{ERP}", &self.url)
    }
}

/// [`BACKEND`] with more lines in its own section.
fn with_settings(lines: &str) -> String {
    BACKEND.replace("timeout = \"50s\"", &format!("timeout = \"50s\"\n{lines}"))
}

/// [`BACKEND`] without the line that has this key.
fn without(key: &str) -> String {
    String::from_iter(BACKEND.split_inclusive('\n').filter(|line| !line.starts_with(&format!("{key} = "))))
}

/// That member of each element of a list, which may be missing.
fn texts(list: &Value, member: &str) -> Vec<String> {
    list.as_array().into_iter().flatten().map(|it| it[member].as_str().unwrap().to_owned()).collect()
}

#[track_caller]
fn assert_says(text: &Value, words: &str) {
    assert!(text.as_str().is_some_and(|text| text.contains(words)), "{text} lacks {words:?}");
}
