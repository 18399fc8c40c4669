//! What goes to the backend. Tasks are written on `hub`, so that they reach `contractor` from its peer.

mod actions;
mod answers;
mod bus;
mod callbacks;
mod changes;
mod clock;
mod crashes;
pub mod erp;
mod feed;
mod halves;
mod mending;
mod notices;
mod operating;
mod probing;
mod unknown;

use std::ops::Deref;

use equitri_emulator::Emulator;
use equitri_protocol::Timestamp;
use equitri_wire::Clock;
use serde_json::{Value, json};

use crate::harness::{Answer, App, JOINED, Received};
use erp::Erp;

const SECRET: &str = "whsec_c2lnbmluZy1zZWNyZXQtb2YtdGhlLXRlc3RzLTAwMDE=";
const HOUR: u64 = 3600;

/// Its waits are long, so that only the test's clock ends them. Lines that are appended belong to it.
const ORDERS: &str = r#"
[targets.orders]
events = ["task.created", "task.updated"]
url = "{ERP}/orders"
key = "{orgId}-{taskId}"
on_unknown = "lookup"
lookup_url = "{ERP}/orders/by-key/{key}"
settle = "20m"
timeout = "50s"
retry = { mode = "constant", interval = "10m", attempts = 3 }
"#;

/// Follow-ups of [`ORDERS`].
const UPDATES: &str = r#"
[targets.updates]
events = ["task.updated"]
after = "orders"
method = "PUT"
url = "{ERP}/orders/{reference}"
timeout = "50s"
"#;

/// As [`ORDERS`], for notices.
const NOTICES: &str = r#"
[targets.notices]
events = ["task.created", "task.updated"]
url = "{ERP}/notices"
timeout = "50s"
retry = { mode = "constant", interval = "10m", attempts = 3 }
"#;

/// A connector and its backend.
struct Site {
    app: App,
    erp: Erp,
}

impl Site {
    async fn start(config: &str) -> Self {
        let erp = Erp::start().await;
        Self { app: App::start(&configure(config, &erp)).await, erp }
    }

    /// On a table of the caller's, which outlives it.
    async fn on(table_url: &str, config: &str) -> Self {
        let erp = Erp::start().await;
        Self { app: App::on(table_url, Clock::default(), &configure(config, &erp)).await, erp }
    }

    /// Stops the connector, and starts it with this configuration on the same table and clock.
    async fn deploy(self, table: &Emulator, config: &str) -> Self {
        let whole = configure(config, &self.erp);
        self.deploy_whole(table, &whole).await
    }

    async fn deploy_whole(self, table: &Emulator, config: &str) -> Self {
        self.advance(0).await;
        let (clock, Self { app, erp }) = (self.clock.clone(), self);
        drop(app);
        Self { app: App::on(table.url(), clock, config).await, erp }
    }

    async fn target(&self, name: &str) -> Value {
        self.list("/v1/targets").await.into_iter().find(|target| target["name"] == name).unwrap_or_default()
    }

    /// With what only the delivery's own route shows.
    async fn in_full(&self, query: &str) -> Value {
        self.get(&format!("/v1/deliveries/{}", self.delivery(query).await["id"].as_str().unwrap())).await.ok()
    }

    async fn arrives(&self, task_id: &str) {
        self.arrives_as(task_id, json!({"status": "NEW"})).await;
    }

    async fn arrives_as(&self, task_id: &str, document: impl ToString) {
        self.create(&format!("hub/ORG/{task_id}"), document).await;
        self.idle().await;
    }

    async fn changes(&self, task_id: &str, patch: Value) {
        self.patch(&format!("hub/ORG/{task_id}"), patch).await;
        // INDICATIONs keep ten seconds apart.
        self.advance(11).await;
    }

    async fn deliveries(&self, query: &str) -> Vec<Value> {
        self.list(&format!("/v1/deliveries?{query}")).await
    }

    /// The only one that passes the filter.
    async fn delivery(&self, query: &str) -> Value {
        let mut found = self.deliveries(query).await;
        assert_eq!(found.len(), 1, "{found:#?}");
        found.remove(0)
    }

    async fn states(&self, query: &str) -> Value {
        each(&self.deliveries(query).await, "/state")
    }

    /// Retries or resolves it, and lets the workers do what follows at once.
    async fn command(&self, delivery: &Value, verb: &str, body: Value) -> Answer {
        let answer = self.post(&format!("/v1/deliveries/{}/{verb}", delivery["id"].as_str().unwrap()), body).await;
        self.idle().await;
        answer
    }

    async fn needs_person(&self, task_id: &str) -> bool {
        self.attention(&format!("contractor/ORG/{task_id}")).await == ["delivery_failed"]
    }
}

impl Deref for Site {
    type Target = App;

    fn deref(&self) -> &App {
        &self.app
    }
}

fn configure(config: &str, erp: &Erp) -> String {
    format!("{JOINED}{config}").replace("{ERP}", &erp.url).replace("{SECRET}", SECRET)
}

/// The array of what each item has at `pointer`.
fn each<'a>(items: impl IntoIterator<Item = &'a Value>, pointer: &str) -> Value {
    items.into_iter().map(|item| item.pointer(pointer).cloned().unwrap_or_default()).collect()
}

#[track_caller]
fn assert_says(text: &Value, words: &str) {
    assert!(text.as_str().is_some_and(|text| text.contains(words)), "{text} lacks {words:?}");
}

fn bodies(requests: &[Received]) -> Vec<Value> {
    requests.iter().map(Received::json).collect()
}

fn time(text: &Value) -> Timestamp {
    Timestamp::parse(text.as_str().unwrap()).unwrap()
}

/// How many seconds a delivery that has just failed has to wait.
fn wait_of(delivery: &Value) -> u64 {
    time(&delivery["nextAttemptAt"]).since(time(&delivery["changedAt"])).as_secs()
}

/// By the Standard Webhooks project's library. Its `verify` would refuse a time that the test's clock has moved.
fn is_signed(request: &Received, secret: &str) -> bool {
    let webhook = standardwebhooks::Webhook::new(secret).unwrap();
    let [id, time, signatures] =
        ["webhook-id", "webhook-timestamp", "webhook-signature"].map(|it| request.header(it).unwrap());
    let expected = webhook.sign(id, time.parse().unwrap(), &request.body).unwrap();
    signatures.split(' ').any(|signature| signature == expected)
}

#[track_caller]
fn assert_fits_schema(event: &Value) {
    let file = format!("{}/../../events/schemas/{}.json", env!("CARGO_MANIFEST_DIR"), event["type"].as_str().unwrap());
    let mut schema: Value = serde_json::from_slice(&std::fs::read(file).unwrap()).unwrap();
    // Users must expect new members, but today's have to be described.
    schema["additionalProperties"] = json!(false);
    schema["properties"]["data"]["additionalProperties"] = json!(false);
    let validator = jsonschema::options().should_validate_formats(true).build(&schema).unwrap();
    assert_eq!(validator.validate(event).map_err(|error| error.to_string()), Ok(()), "{event}");
}
