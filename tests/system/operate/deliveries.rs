//! Mending what did not reach the backend.

use serde_json::json;

use super::{Shell, shows};
use crate::harness::{App, JOINED, Mock, Reply};

/// The action of the task `ORG/T1` was answered with `status`, and needs a person. Returns its id too.
async fn stopped_by(status: u16) -> (App, Mock, Shell, String) {
    let target = Mock::start().await;
    target.answer(move |_| Reply::json(status, "no \u{1b}[2J"));
    let action = r#"events = ["task.created"], key = "{taskId}", on_unknown = "manual""#;
    let app = App::start(&format!("{JOINED}[targets]\norders = {{ url = \"{}\", {action} }}", target.url)).await;
    app.create("hub/ORG/T1", json!({"status": "NEW"})).await;
    app.settle().await;
    target.answer(|_| Reply::json(201, json!({"id": "WO-2"})));
    let shell = Shell::at(&app.url);
    let id = shell.json("deliveries").await["items"][0]["id"].as_str().unwrap().to_owned();
    (app, target, shell, id)
}

#[tokio::test]
async fn an_unknown_outcome_is_resolved_and_never_retried() {
    let (app, target, shell, id) = stopped_by(500).await;
    shows(&shell.ok("tasks attention").await, &["delivery_failed", "next equitri deliveries list --task-id=T1"]);
    let row = format!("{id} orders contractor/ORG/T1 task.created unknown");
    shows(&shell.ok("deliveries list --task-id=T1 --kind action --state unknown --target orders").await, &[&row]);
    assert_eq!(shell.ok("deliveries list --state rejected").await, "No deliveries.\n");
    let shown = shell.ok(&format!("deliveries show {id}")).await;
    shows(&shown, &["key T1", "remedy Nobody knows whether", "send - unknown 500"]);
    assert!(!shown.contains('\u{1b}'));

    shows(&shell.error(&format!("deliveries retry {id}")).await, &["outcome_unknown"]);
    let resolved = shell.ok(&format!("deliveries resolve {id} completed --reference WO-1")).await;
    shows(&resolved, &["state completed", "reference WO-1", "AT ACTOR DID"]);
    app.settle().await;
    assert_eq!(target.received().len(), 1);
    assert_eq!(shell.ok("tasks attention").await, "Nothing needs attention.\n");
}

#[tokio::test]
async fn what_did_not_happen_is_sent_again() {
    for (status, command) in [(400, "retry ID"), (500, "resolve ID pending")] {
        let (app, _target, shell, id) = stopped_by(status).await;
        shell.ok(&format!("deliveries {}", command.replace("ID", &id))).await;
        app.settle().await;
        assert_eq!(shell.json(&format!("deliveries show {id}")).await["reference"], "WO-2");
    }
}

#[tokio::test]
async fn a_command_says_its_effect_and_can_insist_on_what_was_seen() {
    let (app, target, shell, id) = stopped_by(400).await;
    let shown = shell.ok(&format!("deliveries show {id}")).await;
    shows(&shown, &["attempts 1", "last cause it answered 400", "retry --latest It will be sent"]);
    let seen = shell.json(&format!("deliveries show {id}")).await["etag"].as_str().unwrap().replace('"', "");
    app.patch("contractor/ORG/T1", json!({"postcode": "1234AB"})).await;
    shows(&shell.ok(&format!("deliveries retry {id} --latest --if-match {seen}")).await, &["effect It will be sent"]);
    app.idle().await;
    assert_eq!(target.received()[1].json()["data"]["task"]["postcode"], "1234AB");
    let correction = format!("deliveries resolve {id} completed --reference WO-3");
    shows(&shell.error(&format!("{correction} --if-match {seen}")).await, &["precondition_failed"]);
    shows(&shell.ok(&correction).await, &["reference WO-3"]);
}

#[tokio::test]
async fn a_target_is_paused_retried_and_resumed() {
    let (app, target, shell, _) = stopped_by(400).await;
    shows(
        &shell.ok("targets").await,
        &["HEALTH BACKLOG UNKNOWN REJECTED", "orders action failing 0 0 1", "it answered 400"],
    );
    shows(&shell.ok("targets pause orders").await, &["orders action paused"]);
    assert_eq!(shell.ok("targets retry orders").await, "Retried 1.\n");
    app.settle().await;
    assert_eq!(target.received().len(), 1);
    shell.ok("targets resume orders").await;
    app.settle().await;
    shows(&shell.ok("deliveries").await, &["task.created completed"]);
    shows(&shell.error("targets pause invoices").await, &["unknown_target"]);
}
