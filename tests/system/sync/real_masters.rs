//! Masters that respell, stamp, lag and go back, on the wire and through the API.

use std::sync::atomic::{AtomicBool, Ordering};

use equitri_emulator::Emulator;
use equitri_wire::Clock;

use super::*;

const COMPARE: &str = r#"
[links.gridsz.compare]
master_owned = ["/lines/*/price"]
fetch_only = ["/sla"]
keyed = { "/lines" = "/id" }
unordered = ["/tags"]
advances = { PLANNED = ["SCHEDULED"] }
"#;

/// The peer fetches the offer, stores this in its place, and accepts. It gives the offer.
async fn accept_as(app: &App, peer: &Peer, count: u32, stored: Value) -> Value {
    app.advance(11).await;
    let offer = peer.fetch(app).await.ok();
    peer.hold(count, stored);
    peer.sync(app, json!({"updateCount": offer["updateCount"]})).await;
    app.idle().await;
    offer
}

#[tokio::test]
async fn what_the_master_stores_in_its_own_form_is_confirmed_with_adjustments() {
    let (app, peer) = in_sync_at(1, json!({"status": "NEW", "sla": 5}), COMPARE).await;
    let write = json!({
        "status": "PLANNED", "planned": "2026-03-04T09:00:00+01:00", "tags": ["b", "a"], "lines": [{"id": 1}],
        "comments": [{"text": "dug"}],
    });
    let id = app.patch(TASK, write).await;
    let stored = json!({
        "status": "SCHEDULED", "sla": 4, "planned": "2026-03-04T08:00:00Z", "tags": ["a", "b"],
        "lines": [{"id": 1, "price": 9}], "comments": [{"text": "dug", "id": 7}],
    });
    let offer = accept_as(&app, &peer, 3, stored.clone()).await;
    assert_eq!(offer.get("sla"), None);

    let operation = app.operation(&id).await;
    let paths: Vec<_> = operation["adjustments"].as_array().unwrap().iter().map(|it| it["path"].clone()).collect();
    assert_eq!(paths, ["/status", "/planned", "/tags", "/lines/0/price", "/comments/0/id"], "{operation}");
    assert_eq!(operation["adjustments"][0], json!({"path": "/status", "ours": "PLANNED", "theirs": "SCHEDULED"}));
    assert_eq!((&operation["state"], app.task(TASK).await), (&json!("confirmed"), stored));
    assert_eq!(app.attention(TASK).await, SILENCE);
}

#[tokio::test]
async fn a_remedy_names_the_setting_for_a_path_that_keeps_losing() {
    let (app, peer) = in_sync_at(1, json!({}), "").await;
    for count in [2, 3] {
        app.patch(TASK, json!({"tags": [count, 1]})).await;
        accept_as(&app, &peer, count, json!({"tags": [1, count]})).await;
    }
    let remedy = &app.status(TASK).await["attention"][0]["remedy"];
    assert!(remedy.as_str().unwrap().ends_with(r#"unordered = ["/tags"]"#), "{remedy}");
}

#[tokio::test]
async fn a_comment_that_is_lost_after_its_write_was_overruled_joins_the_differences() {
    let (app, peer) = in_sync_at(1, json!({"crew": "none"}), "").await;
    let id = app.patch(TASK, json!({"crew": "A", "comments": [{"id": 1, "text": "dug"}]})).await;
    for (count, status) in [(2, "NEW"), (3, "DELIVERED")] {
        peer.hold(count, json!({"crew": "B", "status": status}));
        peer.indicate(&app, count).await;
        app.idle().await;
    }
    let lost = json!({"path": "/comments", "ours": {"id": 1, "text": "dug"}, "theirs": null});
    assert_eq!(app.operation(&id).await["differences"], json!([{"path": "/crew", "ours": "A", "theirs": "B"}, lost]));
    assert_eq!(event_types(&app).await.last().unwrap(), "task.attention");
}

#[tokio::test]
async fn a_read_back_outlasts_a_passing_403_or_404() {
    for status in [403, 404] {
        let (app, peer) = in_sync_at(1, json!({}), "").await;
        let id = app.patch(TASK, json!({"crew": "A"})).await;
        app.idle().await;
        let first = AtomicBool::new(true);
        peer.misbehave(move |it| {
            (it.method == Method::GET && first.swap(false, Ordering::Relaxed)).then(|| Reply::status(status))
        });
        accept_as(&app, &peer, 2, json!({"note": "crossed"})).await;
        app.advance(15).await;
        assert_eq!(app.operation(&id).await["state"], "pending");
        assert_eq!(peer.accept(&app).await, json!({"note": "crossed", "crew": "A", "updateCount": 3}));
    }
}

#[tokio::test]
async fn a_master_that_never_shows_what_it_accepted_raises_unverified() {
    let (app, peer) = in_sync_at(1, json!({}), "read_back_patience = '2m'").await;
    let id = app.patch(TASK, json!({"crew": "A"})).await;
    accept_as(&app, &peer, 1, json!({})).await;
    app.advance(60).await;
    assert_eq!(app.operation(&id).await["state"], "pending");
    app.advance(150).await;
    let operation = app.operation(&id).await;
    assert_eq!((&operation["state"], &operation["verified"]), (&json!("confirmed"), &json!(false)));
    assert_eq!(app.attention(TASK).await, ["unverified"]);
}

#[tokio::test]
async fn a_restored_master_is_not_overwritten_until_a_person_chooses() {
    for (choice, offer) in [
        ("refresh", json!({"note": "restored", "crew": "A", "updateCount": 4})),
        ("resend", json!({"note": "ours", "crew": "A", "updateCount": 6})),
    ] {
        let (app, peer) = in_sync_at(5, json!({"note": "ours"}), "fetch_before_offer = true").await;
        peer.hold(3, json!({"note": "restored"}));
        app.patch(TASK, json!({"crew": "A"})).await;
        app.advance(300).await;
        assert_eq!(app.attention(TASK).await, ["peer_behind"]);
        assert!(peer.heard().iter().all(|message| message == "FETCH"));
        command(&app, choice, "").await.ok();
        app.idle().await;
        assert_eq!((peer.accept(&app).await, app.attention(TASK).await.len()), (offer, 0));
    }
}

#[tokio::test]
async fn a_pending_write_that_a_tightened_schema_forbids_ends_and_the_next_flows() {
    let (table, clock, peer) = (Emulator::start().await, Clock::default(), Peer::start().await);
    let folder = tempfile::tempdir().unwrap();
    let schema = folder.path().join("task.json");
    std::fs::write(&schema, json!({"properties": {"crew": {"maxLength": 1}}}).to_string()).unwrap();
    let app = App::on(table.url(), clock.clone(), &peer.link()).await;
    peer.hold(1, json!({}));
    peer.indicate(&app, 1).await;
    app.idle().await;
    let ids = [app.patch(TASK, json!({"crew": "North"})).await, app.patch(TASK, json!({"note": "later"})).await];
    app.idle().await;
    drop(app);

    let app = App::on(table.url(), clock, &format!("{}schema = {}", peer.link(), json!(schema))).await;
    app.advance(120).await;
    let first = app.operation(&ids[0]).await;
    assert!(first["state"] == "rejected" && first["reason"].to_string().contains("/crew"), "{first}");
    assert_eq!(peer.accept(&app).await, json!({"note": "later", "updateCount": 2}));
}

#[tokio::test]
async fn many_writes_that_lose_to_a_large_value_end_without_waiting_for_the_schedule() {
    let (app, peer) = in_sync_at(1, json!({}), "").await;
    let mut ids = Vec::new();
    for n in 0..170 {
        ids.push(app.patch(TASK, json!({"note": n})).await);
    }
    let large = "x".repeat(200_000);
    peer.hold(2, json!({"note": large}));
    peer.indicate(&app, 2).await;
    app.idle().await;

    let listed = app.list(&format!("/v1/tasks/{TASK}/operations?limit=500")).await;
    assert_eq!(listed.iter().filter(|operation| operation["state"] == "overruled").count(), ids.len());
    assert_eq!(listed.iter().filter(|operation| operation["differences"][0]["theirs"] == large).count(), 1);
    assert_eq!(app.operation(&ids[169]).await["differences"], json!([{"path": "/note", "ours": 169, "theirs": large}]));
}
