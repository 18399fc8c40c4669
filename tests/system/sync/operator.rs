use super::*;

#[tokio::test]
async fn a_loop_halts_before_500_and_goes_on_when_it_is_released() {
    let (app, peer) = in_sync_at(497, json!({}), "").await;
    assert_eq!(command(&app, "release", "").await.problem(), (409, "task_not_halted"));
    app.patch(TASK, json!({"ours": 1})).await;
    app.idle().await;
    peer.accept(&app).await;
    app.idle().await;
    peer.hold(499, json!({"ours": 1, "theirs": 1}));
    peer.indicate(&app, 499).await;
    app.idle().await;
    app.patch(TASK, json!({"ours": 2})).await;
    app.settle().await;
    assert_eq!(peer.heard(), ["INDICATION 498", "FETCH", "FETCH", "SYNC 499"]);
    assert_eq!(
        (&app.status(TASK).await["state"], app.attention(TASK).await),
        (&json!("halted"), vec!["loop_limit".to_owned()])
    );
    assert_eq!(command(&app, "resend", "").await.problem(), (409, "task_halted"));

    command(&app, "release", "").await.ok();
    app.idle().await;
    assert_eq!((peer.heard().pop().unwrap().as_str(), app.attention(TASK).await.len()), ("INDICATION 500", 0));
    let history = app.list(&format!("/v1/tasks/{TASK}/history")).await;
    assert!(history.iter().any(|entry| entry["kind"] == "released" && entry["actor"] == "operator"));
}

#[tokio::test]
async fn remote_only_looks_and_refresh_adopts() {
    let (app, peer) = in_sync_at(5, json!({"n": 5}), "").await;
    let remote = async || app.get(&format!("/v1/tasks/{TASK}/remote")).await;
    peer.hold(3, json!({"n": 3}));
    assert_eq!(remote().await.ok(), json!({"n": 3, "updateCount": 3}));
    app.settle().await;
    assert_eq!((peer.heard(), app.task(TASK).await), (vec!["FETCH".to_owned()], json!({"n": 5})));

    command(&app, "refresh", "").await.ok();
    app.idle().await;
    assert_eq!((app.task(TASK).await, &app.status(TASK).await["updateCount"]), (json!({"n": 3}), &json!(3)));

    for (status, expected) in [(404, (404, "unknown_to_peer")), (500, (502, "peer_failed"))] {
        peer.misbehave(move |_| Some(Reply::status(status)));
        assert_eq!(remote().await.problem(), expected);
    }
}

#[tokio::test]
async fn resend_cuts_a_long_wait_short_but_not_the_protocols_ten_seconds() {
    let (app, peer) = in_sync_at(1, json!({}), "retry = { interval = '4h' }").await;
    app.patch(TASK, json!({"a": 1})).await;
    app.idle().await;
    command(&app, "resend", "").await.ok();
    app.advance(60).await;
    let history = app.list(&format!("/v1/tasks/{TASK}/history")).await;
    let sent = history.iter().filter(|entry| entry["kind"] == "indication_sent");
    let times: Vec<_> =
        sent.map(|entry| equitri_protocol::Timestamp::parse(entry["at"].as_str().unwrap()).unwrap()).collect();
    assert!(times[1].since(times[0]).as_secs() >= 10);
    assert_eq!(peer.heard(), ["INDICATION 2", "FETCH", "INDICATION 2"]);
}

#[tokio::test]
async fn a_quiet_task_is_fetched_each_day_until_it_is_final() {
    let (app, peer) = in_sync_at(1, json!({"status": "NEW"}), "").await;
    peer.hold(2, json!({"status": "DELIVERED"}));
    app.advance(23 * 3600).await;
    assert_eq!(peer.heard(), SILENCE);
    app.advance(72 * 3600).await;
    assert_eq!(peer.heard().iter().filter(|message| *message == "FETCH").count(), 1);
    assert_eq!(app.task(TASK).await["status"], "DELIVERED");
}
