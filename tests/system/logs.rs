//! One query on a line's `span` follows a conversation through every function.

use std::path::Path;

use serde_json::{Value, json};

use crate::harness::{Dev, Mock, Peer, TASK, eventually};

/// Waits for `steps`, each as `handler: message`, among the lines of one conversation. All of those must name its task.
async fn expect_conversation(dir: &Path, correlation_id: &str, steps: &[&str]) {
    let step = |line: &Value| {
        let handler = line["span"].get("method").unwrap_or(&line["span"]["name"]);
        format!("{}: {}", handler.as_str().unwrap(), line["message"].as_str().unwrap())
    };
    let awaited = format!("{steps:?} in the log");
    let lines = eventually(&awaited, async || {
        let log = std::fs::read_to_string(dir.join("log")).unwrap();
        let lines = log.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
        let lines: Vec<_> = lines.filter(|line| line["span"]["correlation_id"] == correlation_id).collect();
        steps.iter().all(|wanted| lines.iter().any(|line| step(line) == *wanted)).then_some(lines)
    });
    for line in lines.await {
        assert_eq!((&line["span"]["link"], &line["span"]["task"]), (&json!("gridsz"), &json!(TASK)), "{line}");
    }
}

#[tokio::test]
async fn every_function_logs_a_conversation_under_its_link_task_and_correlation_id() {
    let (peer, backend, dir) = (Peer::start().await, Mock::start().await, tempfile::tempdir().unwrap());
    let target = format!(
        "[targets.erp]\nevents = ['task.created']\nurl = '{}'\nsecrets = ['plain:whsec_c2lnbmluZy1zZWNyZXQtb2YtdGhlLXRlc3Rz']",
        backend.url
    );
    let dev = Dev::start(dir.path(), Some(&(peer.link() + &target))).await;

    peer.hold(1, json!({"status": "NEW"}));
    peer.indicate_with(&dev, 1, &[("x-correlation-id", "theirs")]).await;
    let steps = ["POST: IndicationReceived", "wake_up: FetchSent", "wake_up: SyncSent", "wake_up: called a target"];
    expect_conversation(dir.path(), "theirs", &steps).await;

    let operation = dev.patch(TASK, json!({"status": "PLANNED"})).await;
    expect_conversation(dir.path(), &operation, &["PATCH: Written", "wake_up: IndicationSent"]).await;
    // This peer does not send our correlation id back.
    peer.accept(&dev).await;
    expect_conversation(dir.path(), &operation, &["wake_up: FetchSent"]).await;
}
