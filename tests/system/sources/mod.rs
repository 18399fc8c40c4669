//! The backend's own webhooks. The peer's edits are written on `hub`, and the source writes on `contractor`.

mod messages;
mod targets;
mod verification;

use std::ops::Deref;

use serde_json::{Value, json};

use crate::harness::{App, JOINED, Mock, Reply};

const OURS: &str = "contractor/ORG/T1";
const THEIRS: &str = "hub/ORG/T1";

/// Lines that are appended belong to the source.
const ERP: &str = r#"
[maps.status]
NEW = "Open"
PLANNED = "Scheduled"

[templates]
from-erp = """{"status": {{ body.state | to_peer("status") }}, "window": {{ body.window | trim }},
               "comments": [{"id": {{ body.noteId }}, "text": {{ body.note }}}]}"""

[targets.orders]
events = ["task.created"]
links = ["contractor"]
url = "{ERP}/orders"
key = "{taskId}"
on_unknown = "manual"

[sources.erp]
verify = { token = "plain:hook" }
task = { target = "orders", reference = "body.order" }
template = "from-erp"
"#;

struct Site {
    app: App,
    erp: Mock,
}

impl Site {
    async fn start(config: &str) -> Self {
        let erp = Self::erp().await;
        Self { app: App::start(&Self::config(config, &erp)).await, erp }
    }

    /// The task has come with the window `early`, and has the order `WO-1`.
    async fn with_order(more: &str) -> Self {
        let site = Self::start(&format!("{ERP}{more}")).await;
        site.arrives().await;
        site
    }

    async fn erp() -> Mock {
        let erp = Mock::start().await;
        erp.answer(|_| Reply::json(201, json!({"id": "WO-1"})));
        erp
    }

    fn config(config: &str, erp: &Mock) -> String {
        format!("{JOINED}{config}").replace("{ERP}", &erp.url)
    }

    async fn arrives(&self) {
        self.create(THEIRS, json!({"status": "NEW", "window": "early"})).await;
        self.advance(30).await;
    }

    async fn peer_changes(&self, patch: Value) {
        self.patch(THEIRS, patch).await;
        self.advance(30).await;
    }

    /// Posts a message about `WO-1`, and gives it as it stands half a minute later.
    async fn hook(&self, mut body: Value) -> Value {
        body["order"] = json!("WO-1");
        let id = self.with_key("hook").post("/v1/sources/erp", body).await.operation();
        self.advance(30).await;
        self.message(&id).await
    }

    async fn message(&self, id: &str) -> Value {
        self.get(&format!("/v1/sources/erp/messages/{id}")).await.ok()
    }

    async fn outcome(&self, message: &Value) -> Value {
        self.operation(message["operation"].as_str().unwrap_or_else(|| panic!("{message}"))).await
    }
}

impl Deref for Site {
    type Target = App;

    fn deref(&self) -> &App {
        &self.app
    }
}
