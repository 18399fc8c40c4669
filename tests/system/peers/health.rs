use super::*;
use crate::harness::JOINED;

#[tokio::test]
async fn a_paused_link_takes_messages_and_writes_and_catches_up_when_it_is_resumed() {
    let (app, peer) = holding(json!({}), JOINED).await;
    assert_eq!(app.post("/v1/links/gridsz/pause", "").await.ok()["health"], "paused");
    announce(&app, &peer, 2, json!({"a": 1})).await;
    app.create("gridsz/ORG/T2", "{}").await;
    let elsewhere = app.create("hub/ORG/T1", "{}").await;
    app.advance(86_400).await;
    assert!(peer.heard().is_empty());
    assert_eq!(peer.fetch(&app).await.ok(), json!({"updateCount": 1}));
    assert_eq!(app.get(&format!("/v1/tasks/{TASK}/remote")).await.problem(), (409, "link_paused"));
    assert_eq!(app.operation(&elsewhere).await["state"], "confirmed");

    let link = app.post("/v1/links/gridsz/pause", "").await.ok();
    assert_eq!((&link["backlog"], &link["attention"]), (&json!(2), &json!(0)));
    assert_eq!(app.post("/v1/links/gridsz/resume", "").await.ok()["health"], "ok");
    app.idle().await;
    let mut heard = peer.heard();
    heard.sort();
    assert_eq!(heard, ["FETCH", "INDICATION 1", "SYNC 2"]);
    assert_eq!(app.post("/v1/links/other/pause", "").await.problem(), (404, "unknown_link"));
}

#[tokio::test]
async fn health_says_since_when_and_why_a_peer_fails_and_what_waits() {
    let (app, peer) = holding(json!({}), "").await;
    let sound = the_link(&app).await;
    assert_eq!((&sound["health"], &sound["backlog"], &sound["failure"]), (&json!("ok"), &json!(0), &Value::Null));

    peer.misbehave(|_| Some(Reply::status(502)));
    app.patch(TASK, json!({"a": 1})).await;
    app.idle().await;
    let first = the_link(&app).await;
    assert_eq!((&first["health"], &first["failure"]), (&json!("failing"), &json!("the peer answered 502 Bad Gateway")));
    assert!(first["backlog"] == 1 && first["failingSince"].is_string() && first["oldestUnanswered"].is_string());

    peer.misbehave(|_| Some(Reply::status(401)));
    app.advance(3600).await;
    let later = the_link(&app).await;
    assert_eq!(later["failure"], "the peer answered 401 Unauthorized");
    assert_eq!((&later["failingSince"], &later["attention"]), (&first["failingSince"], &json!(1)));

    peer.misbehave(|_| None);
    peer.accept(&app).await;
    app.settle().await;
    assert_eq!(the_link(&app).await, sound);
}

#[tokio::test]
async fn a_peer_that_refuses_our_address_does_not_look_healthy_after_a_fetch() {
    let (app, peer) = holding(json!({}), "").await;
    peer.misbehave(|_| Some(Reply::status(403)));
    app.create("gridsz/ORG/T2", "{}").await;
    app.idle().await;
    announce(&app, &peer, 2, json!({})).await;
    assert_eq!(the_link(&app).await["failure"], "the peer answered 403 Forbidden");
}
