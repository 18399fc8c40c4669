//! Finding out what is wrong with a task or a write, and mending it.

use serde_json::json;

use super::{Ran, Shell, shows};
use crate::harness::{App, JOINED};

/// Both sides have the task `ORG/T1`.
async fn with_a_task(config: &str) -> (App, Shell) {
    let app = App::start(config).await;
    app.create("hub/ORG/T1", json!({"status": "NEW", "comments": [{"id": "c1"}], "access": 7})).await;
    app.settle().await;
    let shell = Shell::at(&app.url);
    (app, shell)
}

fn strict_hub() -> String {
    JOINED.replace(r#"role = "master""#, "role = \"master\"\ntransitions = { NEW = [\"PLANNED\"] }")
}

#[tokio::test]
async fn an_empty_list_says_so() {
    let app = App::start(JOINED).await;
    let shell = Shell::at(&app.url);
    assert_eq!(shell.ok("tasks").await, "No tasks.\n");
    assert_eq!(shell.ok("tasks attention").await, "Nothing needs attention.\n");
    assert_eq!(shell.ok("deliveries").await, "No deliveries.\n");
    assert_eq!(shell.json("tasks").await, json!({"items": [], "more": false}));
}

#[tokio::test]
async fn tasks_are_listed_with_filters_and_the_latest_first() {
    let (app, shell) = with_a_task(JOINED).await;
    shows(&shell.ok("links pause hub").await, &["hub master paused"]);
    app.create("hub/ORG/T2", json!({"status": "NEW"})).await;
    let listed = shell.ok("tasks").await;
    shows(&listed, &["TASK STATE COUNT STATUS", "hub/ORG/T1 in_sync 1 NEW", "contractor/ORG/T1 in_sync 1 NEW"]);
    shows(listed.lines().nth(1).unwrap(), &["hub/ORG/T2 sending"]);

    for (filters, count) in [
        ("--link hub", 2),
        ("--state sending", 1),
        ("--search t2", 1),
        ("--attention", 0),
        ("--changed-since 2999-01-01", 0),
    ] {
        assert_eq!(shell.json(&format!("tasks {filters}")).await["items"].as_array().unwrap().len(), count);
    }
    shows(&shell.error("tasks list --state asleep").await, &["in_sync", "invalid_query"]);
    shows(&shell.error("tasks status hub/ORG/T9").await, &["there is no such task (unknown_task)"]);
    for wrong in
        ["tasks status ORG/T1", "tasks status hub/../T1", "tasks --limit 0", "tasks --link hub attention", "operations"]
    {
        assert_eq!(shell.run(wrong).await.code, 2, "{wrong}");
    }
}

#[tokio::test]
async fn any_two_versions_can_be_compared() {
    let (app, shell) = with_a_task(JOINED).await;
    app.patch("contractor/ORG/T1", json!({"status": "PLANNED", "comments": [{"id": "c2"}], "access": null})).await;
    app.settle().await;
    let expected = "/status\n  - \"NEW\"\n  + \"PLANNED\"\n/comments\n  + {\"id\":\"c2\"}\n/access\n  - 7\n";
    for versions in ["contractor/ORG/T1 1", "contractor/ORG/T1 1 2", "hub/ORG/T1 1 remote"] {
        assert_eq!(shell.ok(&format!("tasks diff {versions}")).await, expected);
    }
    assert_eq!(shell.json("tasks diff hub/ORG/T1 1").await["items"][2], json!({"path": "/access", "from": 7}));
    assert_eq!(shell.ok("tasks diff hub/ORG/T1 remote").await, "No difference.\n");
    shows(&shell.error("tasks diff hub/ORG/T1 9").await, &["no version with the count 9"]);

    shows(&shell.ok("tasks history contractor/ORG/T1").await, &["indication_received 1 peer", "offered 2"]);
    let history = shell.json("tasks history contractor/ORG/T1").await;
    let first = history["items"].as_array().unwrap().iter().find_map(|entry| entry["version"].as_str()).unwrap();
    assert_eq!(shell.json(&format!("tasks get contractor/ORG/T1 {first}")).await["status"], "NEW");
    assert_eq!(shell.json("tasks get contractor/ORG/T1").await, app.task("contractor/ORG/T1").await);
}

#[tokio::test]
async fn a_refused_write_is_found_explained_and_dismissed() {
    let (app, shell) = with_a_task(&strict_hub()).await;
    let id = app.patch("contractor/ORG/T1", json!({"status": "BUILT"})).await;
    app.settle().await;
    let reason = app.operation(&id).await["reason"].as_str().unwrap().to_owned();
    let next = "next equitri operations list contractor/ORG/T1";
    let said = ["contractor/ORG/T1: refused", "cause The peer refused a write.", "remedy Read the peer's reason", next];
    shows(&shell.ok("tasks attention").await, &said);
    shows(&shell.ok("tasks status contractor/ORG/T1").await, &said);
    shows(&shell.ok("operations list contractor/ORG/T1").await, &[&format!("{id} rejected operator"), &reason]);
    shows(&shell.ok(&format!("operations show {id}")).await, &["state rejected", &reason]);

    let waited = shell.run(&format!("operations wait {id}")).await;
    assert_eq!((waited.code, waited.err.as_str()), (3, "error: the operation is rejected, not confirmed\n"));
    shows(&waited.out, &[&reason]);
    shows(&shell.error("tasks dismiss contractor/ORG/T1 refused --serial 1").await, &["precondition_failed"]);
    let shown = shell.ok("tasks attention").await;
    let (_, suggested) = shown.trim_end().rsplit_once("equitri ").unwrap();
    shows(suggested, &["tasks dismiss contractor/ORG/T1 refused --serial"]);
    shows(&shell.ok(suggested).await, &["effect The task stays as it is"]);
    assert!(app.attention("contractor/ORG/T1").await.is_empty());
}

#[tokio::test]
async fn an_overruled_write_shows_both_values() {
    let (app, shell) = with_a_task(JOINED).await;
    shell.ok("links pause contractor").await;
    let id = app.patch("contractor/ORG/T1", json!({"access": 8})).await;
    app.patch("hub/ORG/T1", json!({"access": "nine"})).await;
    app.idle().await;
    shell.ok("links resume contractor").await;
    app.settle().await;
    shows(&shell.ok(&format!("operations show {id}")).await, &["state overruled", "/access 8 \"nine\""]);
}

#[tokio::test]
async fn a_write_is_waited_for_or_cancelled() {
    let (app, shell) = with_a_task(JOINED).await;
    shell.ok("links pause hub").await;
    let offered = app.patch("contractor/ORG/T1", json!({"access": 8})).await;
    app.idle().await;
    let queued = app.patch("contractor/ORG/T1", json!({"floor": 2})).await;
    assert_eq!(shell.run(&format!("operations wait {offered} --timeout 1")).await.code, 4);
    shell.error(&format!("operations cancel {offered}")).await;
    assert_eq!(shell.json(&format!("operations cancel {queued}")).await["state"], "cancelled");

    let line = format!("operations wait {offered}");
    let (waited, ()) = tokio::join!(shell.ok(&line), async {
        shows(&shell.ok("links resume hub").await, &["hub master ok"]);
        app.settle().await;
    });
    shows(&waited, &["state confirmed", "verified yes"]);
}

#[tokio::test]
async fn a_task_is_released_resent_and_refreshed() {
    let (app, shell) = with_a_task(&format!("{JOINED}loop_limit = 2")).await;
    let id = app.patch("contractor/ORG/T1", json!({"access": 8})).await;
    app.settle().await;
    shows(&shell.ok("tasks attention").await, &["loop_limit", "next equitri tasks release contractor/ORG/T1"]);
    shell.ok("links pause contractor").await;
    shell.ok("tasks release contractor/ORG/T1").await;
    app.idle().await;
    for action in ["resend", "refresh"] {
        let said = shell.ok(&format!("tasks {action} contractor/ORG/T1")).await;
        shows(&said, &["waiting The link is paused", "effect The"]);
    }
    shell.ok("links resume contractor").await;
    app.settle().await;
    assert_eq!(app.operation(&id).await["state"], "confirmed");
    shows(&shell.ok("tasks history contractor/ORG/T1").await, &["released", "resent", "refreshed"]);
}

#[tokio::test]
async fn a_tasks_text_cannot_command_the_terminal() {
    const TEXT: &str = "a\u{1b}[2J\u{9b}31m\u{7}\r\n\u{7f}\u{202e}z";
    let (app, shell) = with_a_task(JOINED).await;
    app.patch("hub/ORG/T1", json!({"status": TEXT, TEXT: TEXT})).await;
    app.settle().await;
    for line in ["tasks", "tasks status hub/ORG/T1", "tasks get hub/ORG/T1", "tasks diff hub/ORG/T1 1"] {
        for shown in [shell.ok(line).await, shell.ok(&format!("{line} --json")).await] {
            assert!(shown.contains(r"a\u001b[2J\u009b31m\u0007\r\n\u007f\u202ez"), "{line}: {shown:?}");
            assert!(shown.bytes().all(|byte| byte == b'\n' || (b' '..=b'~').contains(&byte)), "{line}: {shown:?}");
        }
    }
    assert_eq!(shell.json("tasks get hub/ORG/T1").await[TEXT], TEXT);
}

#[tokio::test]
async fn an_odd_id_is_one_word_in_the_command_that_is_suggested() {
    let app = App::start(&strict_hub()).await;
    app.create("hub/ORG/Zoë's $job", json!({"status": "NEW"})).await;
    app.settle().await;
    let id = app.patch("contractor/ORG/Zoë's $job", json!({"status": "BUILT"})).await;
    app.settle().await;
    let shell = Shell::at(&app.url);
    shows(&shell.ok("tasks attention").await, &[r"equitri operations list 'contractor/ORG/Zoë'\''s $job'"]);
    shows(&Ran::of(shell.command("operations list").arg("contractor/ORG/Zoë's $job")).await.out, &[&id]);
}
