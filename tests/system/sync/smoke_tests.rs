use super::*;
use crate::harness::{Dev, eventually};

fn marks(peer: &Peer) -> Vec<bool> {
    peer.take().iter().map(|request| request.header("x-gridsz-test") == Some("TRUE")).collect()
}

#[tokio::test]
async fn the_header_in_either_spelling_is_carried_on_all_that_follows_from_it() {
    for spelling in ["x-gridsz-test", "X-Gridz-Test"] {
        let peer = Peer::start().await;
        let app = App::start(&peer.link()).await;
        app.post("/v1/links/gridsz/pause", "").await.ok();
        peer.hold(2, json!({"n": 2}));
        peer.indicate_with(&app, 1, &[(spelling, "TRUE")]).await;
        peer.indicate(&app, 2).await;
        app.post("/v1/links/gridsz/resume", "").await.ok();
        app.idle().await;
        assert_eq!(marks(&peer), [true, true], "though the INDICATION that had it was dropped");

        app.send(Method::PATCH, &format!("/v1/tasks/{TASK}"), &[("If-Match", "*"), (spelling, "true")], r#"{"a":1}"#)
            .await;
        app.idle().await;
        peer.accept(&app).await;
        app.idle().await;
        assert_eq!(marks(&peer), [true, true]);

        peer.hold(4, json!({"n": 4}));
        peer.indicate(&app, 4).await;
        app.idle().await;
        let status = app.status(TASK).await;
        assert_eq!((&status["test"], &status["attention"]), (&json!(true), &json!([])));
    }
}

#[tokio::test]
async fn a_test_update_to_a_real_task_raises_the_alarm() {
    let (app, peer) = in_sync_at(1, json!({"n": 1}), "").await;
    peer.hold(2, json!({"n": 2}));
    peer.indicate_with(&app, 2, &[("x-gridsz-test", "TRUE")]).await;
    app.idle().await;
    assert_eq!(
        (app.attention(TASK).await, &app.status(TASK).await["test"]),
        (vec!["test_mismatch".to_owned()], &json!(false))
    );
    assert!(event_types(&app).await.contains(&json!("task.attention")));
}

#[tokio::test]
async fn the_log_follows_each_conversation_and_quotes_only_a_test() {
    let (dir, peer) = (tempfile::tempdir().unwrap(), Peer::start().await);
    let dev = Dev::start(dir.path(), Some(&peer.link())).await;
    for (count, text, test) in [(1, "private words", "FALSE"), (2, "test words", "TRUE")] {
        peer.hold(count, json!({"text": text}));
        peer.indicate_with(&dev, count, &[("x-gridsz-test", test), ("x-correlation-id", &format!("c{count}"))]).await;
        eventually("the SYNC", async || (dev.status(TASK).await["state"] == "in_sync").then_some(())).await;
    }
    dev.kill().await;

    let log = std::fs::read_to_string(dir.path().join("log")).unwrap();
    assert!(log.contains("test words"));
    assert!(["private words", "from-peer", "to-peer"].iter().all(|secret| !log.contains(secret)), "{log}");
    let beside_the_banner = log.lines().filter(|line| !line.starts_with("  "));
    let lines: Vec<Value> = beside_the_banner.map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(lines.iter().filter(|line| line["level"] == "DEBUG").all(|line| line["correlation_id"] == "c2"));
    let first = lines.iter().filter(|line| line["correlation_id"] == "c1" && line["task"] == TASK);
    let steps: Vec<_> = first.map(|line| &line["message"]).collect();
    assert_eq!(steps, ["IndicationReceived", "FetchSent", "VersionStored", "SyncSent"]);
}
