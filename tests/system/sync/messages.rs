use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use super::*;

#[tokio::test]
async fn our_three_messages_have_the_address_token_and_fields_that_the_peer_expects() {
    let (app, peer) = in_sync_at(1, json!({"status": "NEW"}), "").await;
    peer.hold(2, json!({"status": "ACCEPTED"}));
    peer.indicate(&app, 2).await;
    app.idle().await;
    app.patch(TASK, json!({"status": "PLANNED"})).await;
    app.idle().await;

    let sent: Vec<_> =
        peer.received().iter().map(|request| json!([request.method.as_str(), request.path, request.json()])).collect();
    let ids = |count| json!({"orgId": "ORG", "systemId": "ERP", "taskId": "T1", "updateCount": count});
    let expected = [
        json!(["GET", "/ORG/tasks/T1", null]),
        json!(["PUT", "/ORG/tasks/T1", ids(2)]),
        json!(["POST", "/indication", ids(3)]),
    ];
    assert_eq!(sent, expected);
    assert!(peer.received().iter().all(|request| request.header("authorization") == Some("Bearer to-peer")));
    assert_eq!(peer.fetch(&app).await.ok(), json!({"status": "PLANNED", "updateCount": 3}));
}

#[tokio::test]
async fn a_first_fetch_that_an_indication_overtakes_is_made_once_more_however_many_follow() {
    let (app, peer) = in_sync_at(1, json!({"status": "NEW"}), "").await;
    let (fetches, connector) = (Arc::new(AtomicU32::new(0)), app.with_key("from-peer"));
    peer.answer_later(move |request| {
        let count = (request.method == Method::GET).then(|| fetches.fetch_add(1, Ordering::SeqCst) + 2);
        let connector = connector.clone();
        async move {
            let Some(count) = count else { return Reply::status(204) };
            if count < 4 {
                let next = json!({"orgId": "ORG", "systemId": "GRIDSZ", "taskId": "T1", "updateCount": count + 1});
                connector.post("/equitri/gridsz/indication", next).await.ok();
            }
            Reply::json(200, json!({"step": count, "updateCount": count}))
        }
    });
    peer.indicate(&app, 2).await;
    app.idle().await;
    assert_eq!(peer.heard()[..3], ["FETCH", "FETCH", "SYNC 3"]);
    assert_eq!((&app.task(TASK).await["step"], &app.status(TASK).await["state"]), (&json!(4), &json!("in_sync")));
}

#[tokio::test]
async fn a_bad_message_is_refused_with_its_cause_and_nothing_is_stored() {
    let peer = Peer::start().await;
    let app = App::start(&peer.link()).await;
    let from_peer = app.with_key("from-peer");
    let with = |field: &str, value: Value| {
        let mut body = json!({"orgId": "ORG", "systemId": "S", "taskId": "T1", "updateCount": 1});
        body[field] = value;
        (body.to_string(), field.to_owned())
    };
    let counts = [json!(null), json!(0), json!(-1), json!(1.5), json!("1"), json!(2_147_483_648_u64)];
    let ids = [json!(null), json!(""), json!(".."), json!("WO/12"), json!("a\u{ffff}"), json!("x".repeat(129))];
    let mut bad = vec![("{".to_owned(), "JSON".to_owned()), ("[".repeat(60_000), "levels deep".to_owned())];
    bad.extend(counts.map(|count| with("updateCount", count)).into_iter().chain(ids.map(|id| with("taskId", id))));
    for (body, cause) in bad {
        let answer = from_peer.post("/equitri/gridsz/indication", &body).await;
        assert_eq!(answer.problem(), (400, "invalid_message"), "{body}");
        assert!(answer.text.contains(&cause), "{}", answer.text);
    }
    let (huge, _) = with("padding", "x".repeat(100_000).into());
    assert_eq!(from_peer.post("/equitri/gridsz/indication", huge).await.problem(), (413, "too_large"));
    assert_eq!(from_peer.post("/equitri/other/indication", "{}").await.problem(), (404, "unknown_link"));
    assert_eq!(peer.fetch(&app).await.problem(), (404, "unknown_task"));
    let sync = from_peer.send(Method::PUT, "/equitri/gridsz/ORG/tasks/T1", &[], json!({"updateCount": 1})).await;
    assert_eq!(sync.problem(), (404, "unknown_task"));

    app.settle().await;
    assert_eq!((app.list("/v1/tasks").await.len(), peer.heard().len()), (0, 0));
}

#[tokio::test]
async fn a_write_between_the_peers_fetch_and_its_sync_goes_out_next() {
    let (app, peer) = in_sync_at(1, json!({}), "").await;
    let first = app.patch(TASK, json!({"a": 1})).await;
    app.idle().await;
    peer.serve(peer.fetch(&app).await.text);
    let second = app.patch(TASK, json!({"b": 2})).await;
    peer.sync(&app, json!({"updateCount": 2, "reason": ""})).await;
    app.advance(11).await;
    assert_eq!(
        [&app.operation(&first).await["state"], &app.operation(&second).await["state"]],
        ["confirmed", "pending"]
    );
    assert_eq!(peer.heard(), ["INDICATION 2", "FETCH", "INDICATION 3"]);
    assert_eq!(peer.fetch(&app).await.ok(), json!({"a": 1, "b": 2, "updateCount": 3}));
}

#[tokio::test]
async fn an_echo_of_our_comment_is_neither_doubled_nor_announced() {
    let (app, peer) = in_sync_at(1, json!({}), "").await;
    app.patch(TASK, json!({"comments": [{"id": "c1", "text": "dug"}]})).await;
    app.idle().await;
    peer.accept(&app).await;
    app.idle().await;
    peer.heard();

    peer.hold(3, json!({"comments": [{"text": "dug", "id": "c1"}]}));
    peer.indicate(&app, 3).await;
    app.settle().await;
    assert_eq!(peer.heard(), ["FETCH", "SYNC 3"]);
    app.patch(TASK, json!({"comments": [{"id": "c2", "text": "dug"}]})).await;
    assert_eq!(peer.accept(&app).await["comments"], json!([{"id": "c1", "text": "dug"}, {"id": "c2", "text": "dug"}]));
}

#[tokio::test]
async fn a_sync_that_is_reset_is_not_retried_and_the_next_indication_brings_another() {
    let (app, peer) = in_sync_at(1, json!({"n": 1}), "").await;
    peer.misbehave(|request| (request.method == Method::PUT).then(Reply::reset));
    peer.hold(2, json!({"n": 2}));
    peer.indicate(&app, 2).await;
    app.settle().await;
    assert_eq!(peer.heard(), ["FETCH", "SYNC 2"]);

    peer.misbehave(|_| None);
    peer.indicate(&app, 2).await;
    app.settle().await;
    assert_eq!(peer.heard(), ["FETCH", "SYNC 2"]);
    assert_eq!(event_types(&app).await, ["task.created", "task.updated"]);
    let history = app.list(&format!("/v1/tasks/{TASK}/history")).await;
    assert_eq!(history.iter().filter(|entry| entry["kind"] == "version_stored").count(), 2);
}

#[tokio::test]
async fn of_several_indications_only_the_highest_is_answered() {
    let (app, peer) = in_sync_at(1, json!({}), "").await;
    app.post("/v1/links/gridsz/pause", "").await.ok();
    peer.serve("\u{feff}{\"n\": 4, \"updateCount\": 4}");
    for count in [3, 4, 2] {
        peer.indicate(&app, count).await;
    }
    assert_eq!(app.status(TASK).await["state"], "receiving");
    app.post("/v1/links/gridsz/resume", "").await.ok();
    app.settle().await;
    assert_eq!(peer.heard(), ["FETCH", "SYNC 4"]);
    assert_eq!((app.task(TASK).await, &app.status(TASK).await["state"]), (json!({"n": 4}), &json!("in_sync")));
}
