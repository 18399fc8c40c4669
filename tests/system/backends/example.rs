//! `examples/erp`, with its own configuration.

use std::process::Stdio;

use reqwest::Method;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};

use super::{OURS, THEIRS, assert_says, texts};
use crate::harness::{Api, App, Mock, eventually, isolated};

const SCRIPT: &str = include_str!("../../../examples/erp/erp.py");
const CONFIG: &str = include_str!("../../../examples/erp/equitri.toml");

/// The ERP posts to `hooks`, from where the test hands a webhook to the connector.
struct Example {
    app: App,
    erp: Api,
    hooks: Mock,
}

impl Example {
    /// Lets both sides talk, and gives the ERP's order.
    async fn quiet(&self) -> Value {
        self.app.advance(60).await;
        let hook = eventually("a webhook", async || self.hooks.received().pop()).await;
        let signature = [("x-erp-signature", hook.header("x-erp-signature").unwrap())];
        let answer =
            self.app.send(Method::POST, "/v1/sources/erp", &signature, String::from_utf8_lossy(&hook.body)).await;
        assert_eq!(answer.ok()["due"], 1);
        self.app.advance(60).await;
        self.erp.get("/planner/WO-1").await.ok()
    }
}

#[tokio::test]
async fn plans_and_comments_flow_both_ways_and_a_refusal_is_put_right() {
    let hooks = Mock::start().await;
    let mut python = isolated("python3");
    python.args(["-c", SCRIPT]).env("PATH", std::env::var_os("PATH").unwrap()).env("WEBHOOK_URL", &hooks.url);
    python.envs([("ERP_CLIENT_SECRET", "secret"), ("WEBHOOK_SECRET", "signs"), ("PORT", "0")]);
    let mut child = python.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let first = BufReader::new(child.stdout.as_mut().unwrap()).lines().next_line().await.unwrap().unwrap();
    let erp = Api::new(first.strip_prefix("listening on ").unwrap(), "");
    let config = CONFIG
        .replace("http://127.0.0.1:8083", "{SELF}")
        .replace("http://127.0.0.1:8082", &erp.url)
        .replace("env:EQUITRI_API_KEY", "plain:you")
        .replace("env:ERP_CLIENT_SECRET", "plain:secret")
        .replace("env:WEBHOOK_SECRET", "plain:signs");
    let example = Example { app: App::start(&config).await, erp, hooks };
    let (app, erp) = (&example.app, &example.erp);

    // Neither NEW, which comes back as ACCEPTED, nor the seconds, which the ERP drops, may pass for a change.
    let task =
        json!({"status": "NEW", "planned": "2026-07-01T07:00:30Z", "comments": [{"id": "c1", "text": "Mind the dog"}]});
    app.create(THEIRS, &task).await;
    let order = example.quiet().await;
    assert_eq!((&order["state"], &order["start"]), (&json!("Open"), &json!("01-07-2026 09:00")));
    assert_eq!(app.task(THEIRS).await, task);

    let plan = json!({"state": "Scheduled", "start": "04-03-2026 09:00", "notes": [{"remark": "Called ahead"}, {"remark": "A slow payer", "internal": true}]});
    erp.post("/planner/WO-1", plan).await.ok();
    example.quiet().await;
    let task = app.task(THEIRS).await;
    assert_eq!((&task["status"], &task["planned"]), (&json!("PLANNED"), &json!("2026-03-04T08:00:00Z")));

    app.patch(THEIRS, json!({"planned": "2026-03-05T12:00:00Z", "comments": [{"id": "c2", "text": "Moved"}]})).await;
    let order = example.quiet().await;
    assert_eq!(order["start"], "05-03-2026 13:00");
    assert_eq!(texts(&order["notes"], "remark"), ["Mind the dog", "Called ahead", "A slow payer", "Moved"]);
    assert_eq!(texts(&app.task(THEIRS).await["comments"], "text"), ["Mind the dog", "Called ahead", "Moved"]);

    erp.post("/planner/WO-1", json!({"state": "Waiting"})).await.ok();
    let order = example.quiet().await;
    assert_eq!(order["state"], "Scheduled");
    assert_says(&order["notes"][4]["remark"], "/holdReason is required");
    app.advance(1000).await;
    assert_eq!(example.quiet().await, order);
    assert_eq!(app.attention(OURS).await, ["refused"]);
    assert_eq!(app.list(&format!("/v1/tasks/{OURS}/operations")).await.len(), 4);
}
