//! What becomes of a message.

use equitri_emulator::Emulator;
use equitri_wire::Clock;
use reqwest::Method;
use serde_json::json;

use super::{ERP, OURS, Site, THEIRS};
use crate::harness::App;

#[tokio::test]
async fn a_message_becomes_one_write_and_what_it_lacks_is_left_alone() {
    let site = Site::with_order("id = 'body.event'\nwhen = \"body.kind != 'invoice'\"").await;
    let message = site.hook(json!({"event": 1, "state": "scheduled"})).await;
    assert_eq!(site.outcome(&message).await["state"], "confirmed");
    assert_eq!(site.task(THEIRS).await, json!({"status": "PLANNED", "window": "early"}));
    assert!(site.list(&format!("/v1/tasks/{OURS}/history")).await.iter().any(|entry| entry["actor"] == "source:erp"));

    assert_eq!(site.hook(json!({"event": 1, "state": "Open"})).await["id"], message["id"]);
    assert_eq!(site.hook(json!({"event": 2, "kind": "invoice", "state": "Open"})).await["state"], "ignored");
    site.hook(json!({"event": 3, "window": null})).await;
    assert_eq!(site.task(THEIRS).await, json!({"status": "PLANNED"}));
    assert_eq!(site.list("/v1/sources/erp/messages").await.len(), 3);
    assert_eq!(site.list("/v1/tasks?reference=WO-1").await[0]["link"], "contractor");
    assert!(site.list("/v1/tasks?reference=WO-2").await.is_empty());
}

#[tokio::test]
async fn a_value_that_the_peer_has_replaced_is_reported_once_and_the_rest_is_written() {
    let site = Site::with_order("").await;
    site.peer_changes(json!({"window": "noon"})).await;
    let message = site.hook(json!({"state": "Scheduled", "window": "early", "noteId": 7, "note": "Moved"})).await;
    assert_eq!(site.outcome(&message).await["state"], "confirmed");
    let task = json!({"status": "PLANNED", "window": "noon", "comments": [{"id": 7, "text": "Moved"}]});
    assert_eq!(site.task(THEIRS).await, task);
    assert_eq!(site.attention(OURS).await, ["overruled"]);

    assert_eq!(site.hook(json!({"state": "Scheduled", "window": "early"})).await["state"], "ignored");
    let operations = site.list(&format!("/v1/tasks/{OURS}/operations")).await;
    let lost = Vec::from_iter(operations.iter().filter(|it| it["state"] == "overruled").map(|it| &it["differences"]));
    assert_eq!(json!(lost), json!([[{"path": "/window", "ours": "early", "theirs": "noon"}]]));

    // Once the sender has shown the task's value, an earlier one is its own choice.
    site.hook(json!({"window": "noon"})).await;
    site.hook(json!({"window": "early"})).await;
    assert_eq!(site.task(THEIRS).await["window"], "early");
}

#[tokio::test]
async fn a_sender_that_repeats_itself_sets_nothing_back_and_can_undo_its_own_edit() {
    let site = Site::with_order("").await;
    for window in ["noon", "late", "early"] {
        site.hook(json!({"window": window})).await;
        assert_eq!(site.task(THEIRS).await["window"], window);
    }
    site.peer_changes(json!({"window": "dusk"})).await;
    assert_eq!(site.hook(json!({"window": "early"})).await["state"], "ignored");
    assert_eq!((&site.task(THEIRS).await["window"], site.attention(OURS).await), (&json!("dusk"), vec![]));
}

#[tokio::test]
async fn a_form_of_the_tasks_value_is_passed_over() {
    let site = Site::with_order("").await;
    let window = "Enter by the back door. Do not drill & mind the dog";
    site.peer_changes(json!({"window": window})).await;
    for form in ["Enter by the back door.", "<p>ENTER BY THE BACK DOOR. DO NOT DRILL &amp; MIND THE DOG</p>"] {
        assert_eq!(site.hook(json!({"window": form})).await["state"], "ignored");
    }
    assert_eq!((&site.task(THEIRS).await["window"], site.attention(OURS).await), (&json!(window), vec![]));
}

#[tokio::test]
async fn the_version_from_which_the_order_was_made_is_known_after_the_history_has_expired() {
    let site = Site::with_order("").await;
    site.peer_changes(json!({"window": "noon"})).await;
    site.advance(40 * 24 * 3600).await;
    site.advance(60).await;
    assert_eq!(site.outcome(&site.hook(json!({"window": "early"})).await).await["state"], "overruled");
}

#[tokio::test]
async fn an_older_message_is_passed_over_but_for_its_comment() {
    let site = Site::with_order("order = 'body.at'").await;
    site.hook(json!({"at": "2026-03-04T10:00:00Z", "window": "late"})).await;
    assert_eq!(site.hook(json!({"at": "2026-03-04T10:30:00+01:00", "window": "noon"})).await["state"], "ignored");
    site.hook(json!({"at": "2026-03-04T08:00:00Z", "window": "dawn", "note": "Called"})).await;
    assert_eq!(site.task(THEIRS).await, json!({"status": "NEW", "window": "late", "comments": [{"text": "Called"}]}));
    assert_eq!(site.hook(json!({"at": "4 March", "window": "dusk"})).await["state"], "failed");
}

#[tokio::test]
async fn messages_that_come_too_early_wait_in_order_and_fail_in_the_end() {
    let site = Site::start(ERP).await;
    let first = site.hook(json!({"window": "noon"})).await;
    assert_eq!(first["state"], "pending");
    let form = [("content-type", "application/x-www-form-urlencoded")];
    let post = async |body| site.with_key("hook").send(Method::POST, "/v1/sources/erp", &form, body).await.operation();
    post("order=WO-1&window=tea+time").await;
    let stray = post("order=WO-9&window=never").await;
    site.arrives().await;
    site.advance(1000).await;
    assert_eq!(site.message(first["id"].as_str().unwrap()).await["state"], "applied");
    assert_eq!(site.task(THEIRS).await["window"], "tea time");
    assert_eq!(site.message(&stray).await["cause"], "no action of orders has the reference WO-9");
    assert_eq!(site.list("/v1/sources").await[0]["failed"], 1);

    let ignore = format!("/v1/sources/erp/messages/{stray}/ignore");
    assert_eq!(site.with_key("writer").post(&ignore, "").await.status, 403);
    assert_eq!(site.post(&ignore, "").await.ok()["state"], "ignored");
    assert_eq!(site.post(&ignore, "").await.problem(), (409, "message_not_failed"));
}

#[tokio::test]
async fn a_word_that_the_map_lacks_fails_the_message_until_the_map_is_mended() {
    let (table, erp) = (Emulator::start().await, Site::erp().await);
    let site = Site { app: App::on(table.url(), Clock::default(), &Site::config(ERP, &erp)).await, erp };
    site.arrives().await;
    let failed = site.hook(json!({"state": "Waiting", "window": "noon"})).await;
    assert!(failed["cause"].as_str().unwrap().contains(r#"lacks the word "Waiting""#), "{failed}");
    assert_eq!(site.attention(OURS).await, ["source_failed"]);
    site.hook(json!({"window": "late"})).await;

    let (clock, Site { app, erp }) = (site.clock.clone(), site);
    drop(app);
    let mended = Site::config(&ERP.replace("[maps.status]", "[maps.status]\nON_HOLD = 'Waiting'"), &erp);
    let site = Site { app: App::on(table.url(), clock, &mended).await, erp };
    assert_eq!(site.post("/v1/sources/erp/retry", "").await.ok(), json!({"retried": 1, "more": false}));
    site.advance(30).await;
    assert_eq!(site.task(THEIRS).await, json!({"status": "ON_HOLD", "window": "late"}));
    assert!(site.attention(OURS).await.is_empty());
}

#[tokio::test]
async fn the_same_message_at_once_is_stored_once() {
    let by_ids = r#"task = { link = "contractor", org_id = "'ORG'", task_id = "headers['x-task']" }"#;
    let config = ERP.replace(r#"task = { target = "orders", reference = "body.order" }"#, by_ids);
    let site = Site::start(&format!("{config}id = 'body.event'")).await;
    site.arrives().await;
    let (hook, body) = (site.with_key("hook"), json!({"event": "e1", "note": "Called"}));
    let posts = (0..6).map(|_| hook.send(Method::POST, "/v1/sources/erp", &[("X-Task", "T1")], &body));
    let ids: std::collections::BTreeSet<_> =
        futures::future::join_all(posts).await.iter().map(|it| it.operation()).collect();
    site.advance(30).await;
    assert_eq!(ids.len(), 1);
    assert_eq!(site.task(THEIRS).await["comments"], json!([{"text": "Called"}]));
}

#[tokio::test]
async fn a_renamed_source_keeps_its_messages_and_its_mirror_or_says_that_they_are_stranded() {
    let (table, erp) = (Emulator::start().await, Site::erp().await);
    let config = format!("{ERP}id = 'body.event'\n");
    let deploy = async |clock, erp, config: &str| Site {
        app: App::on(table.url(), clock, &Site::config(config, &erp)).await,
        erp,
    };
    let redeploy = async |Site { app, erp }, config: &str| {
        let clock = app.clock.clone();
        drop(app);
        deploy(clock, erp, config).await
    };
    let site = deploy(Clock::default(), erp, &config).await;
    site.arrives().await;
    let first = site.hook(json!({"event": 1, "window": "noon"})).await;
    site.hook(json!({"event": 2, "state": "Waiting"})).await;
    site.peer_changes(json!({"window": "late"})).await;

    let renamed = config.replace("[sources.erp]", "[sources.new]").replace("NEW =", "ON_HOLD = 'Waiting'\nNEW =");
    let site = redeploy(site, &renamed).await;
    let gone = &site.list("/v1/sources").await[0];
    assert_eq!([&gone["name"], &gone["health"], &gone["failed"]], [&json!("erp"), &json!("gone"), &json!(1)]);
    assert!(gone["stranded"].as_str().unwrap().contains(r#"formerly = ["erp"]"#), "{gone}");

    let site = redeploy(site, &format!("{renamed}formerly = ['erp']")).await;
    assert_eq!(site.post("/v1/sources/new/retry", "").await.ok()["retried"], 1);
    let repeat = site.hook(json!({"event": 1, "window": "noon"})).await;
    assert_eq!([&repeat["id"], &repeat["source"]], [&first["id"], &json!("new")]);
    assert_eq!(site.hook(json!({"event": 3, "window": "noon"})).await["state"], "ignored");
    assert_eq!(site.task(THEIRS).await, json!({"status": "ON_HOLD", "window": "late"}));
    assert_eq!(site.list("/v1/sources/new/messages").await.len(), 3);
}
