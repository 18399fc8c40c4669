use serde_json::Value;

use super::*;
use crate::harness::JOINED;

fn ids(tasks: &[Value]) -> Vec<String> {
    tasks
        .iter()
        .map(|task| format!("{}/{}", task["link"].as_str().unwrap(), task["taskId"].as_str().unwrap()))
        .collect()
}

#[tokio::test]
async fn tasks_are_filtered_and_paged_with_none_missed_or_repeated() {
    let app = App::start(&format!("{JOINED}loop_limit = 3")).await;
    for id in ["A1", "A2", "B1"] {
        app.create(&format!("hub/ORG/{id}"), json!({"n": 1})).await;
        app.advance(20).await;
    }
    let since = app.clock.now();
    for n in [2, 3] {
        app.patch("contractor/ORG/A2", json!({"n": n})).await;
        app.advance(20).await;
    }
    app.post("/v1/links/hub/pause", "").await.ok();
    app.patch("hub/ORG/B1", json!({"n": 2})).await;

    let with_zone = since.to_string().replace('Z', "+00:00");
    for (query, expected) in [
        ("link=hub", &["hub/A1", "hub/A2", "hub/B1"][..]),
        ("link=hub&order=newest", &["hub/B1", "hub/A2", "hub/A1"]),
        ("state=sending", &["hub/B1"]),
        ("state=halted", &["contractor/A2"]),
        ("state=in_sync&link=contractor", &["contractor/A1", "contractor/B1"]),
        ("attention=true", &["contractor/A2"]),
        ("attention=loop_limit", &["contractor/A2"]),
        ("attention=refused", &[]),
        ("attention=false&search=org/a", &["hub/A1", "contractor/A1", "hub/A2"]),
        (&format!("changedSince={with_zone}"), &["hub/A2", "contractor/A2", "hub/B1"]),
        ("changedSince=2999-01-01", &[]),
    ] {
        for limit in [1, 2, 1000] {
            assert_eq!(ids(&app.list(&format!("/v1/tasks?{query}&limit={limit}")).await), expected, "{query}, {limit}");
        }
    }
    let links = app.list("/v1/links?limit=1").await;
    let health: Vec<_> =
        links.iter().map(|link| json!([link["name"], link["health"], link["backlog"], link["attention"]])).collect();
    assert_eq!(health, [json!(["contractor", "ok", 0, 1]), json!(["hub", "paused", 1, 0])]);
}

#[tokio::test]
async fn a_query_that_cannot_be_meant_is_refused() {
    let (app, _peer) = holding_a_task().await;
    for query in ["limit=0", "limit=x", "state=done", "attention=maybe", "changedSince=monday", "stat=halted"] {
        assert_eq!(app.get(&format!("/v1/tasks?{query}")).await.problem(), (400, "invalid_query"), "{query}");
    }
    for list in ["/v1/tasks", "/v1/links", &format!("{PATH}/history"), &format!("{PATH}/operations")] {
        for cursor in ["x", "1-", "%00", "99999999999999999999-1"] {
            assert_eq!(app.get(&format!("{list}?cursor={cursor}")).await.problem(), (400, "invalid_cursor"), "{list}");
        }
    }
}

#[tokio::test]
async fn the_history_has_each_message_and_version_with_its_actor() {
    let peer = Peer::start().await;
    let app = App::start(&peer.link()).await;
    peer.hold(1, json!({"status": "NEW"}));
    let trace = [("x-request-id", "r1"), ("x-correlation-id", "c1"), ("requesttime", "noon"), ("x-unknown", "?")];
    peer.indicate_with(&app, 1, &trace).await;
    app.idle().await;
    app.with_key("writer").patch(TASK, json!({"status": "PLANNED"})).await;
    app.idle().await;
    peer.accept(&app).await;
    app.idle().await;

    let history = app.list(&format!("{PATH}/history")).await;
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let told: Vec<_> = history.iter().map(|entry| text(&entry["actor"]) + " " + &text(&entry["kind"])).collect();
    let expected = [
        "peer indication_received",
        "connector fetch_sent",
        "connector version_stored",
        "connector sync_sent",
        "writer written",
        "connector offered",
        "connector indication_sent",
        "peer fetch_received",
        "peer sync_received",
        "connector fetch_sent",
        "connector version_stored",
        "connector operation_ended",
    ];
    assert_eq!(told, expected);
    assert_eq!(["requestId", "correlationId", "requestTime"].map(|name| text(&history[0][name])), ["r1", "c1", "noon"]);
    let first = app.get(&format!("{PATH}/versions/{}", text(&history[2]["version"]))).await;
    assert_eq!(first.ok(), json!({"status": "NEW"}));
    assert_eq!(app.get(&format!("{PATH}/versions/{}.1", "0".repeat(32))).await.problem(), (404, "unknown_version"));

    for limit in [1, 5] {
        assert_eq!(app.list(&format!("{PATH}/history?limit={limit}")).await, history);
        let newest_first = app.list(&format!("{PATH}/history?limit={limit}&order=newest")).await;
        assert!(newest_first.iter().eq(history.iter().rev()));
    }
}
