//! Targets that are down, and the operator's routes.

use serde_json::{Value, json};

use super::erp::Fault;
use super::{HOUR, NOTICES, ORDERS, Site, bodies, each};
use crate::harness::Reply;

async fn target(site: &Site) -> Value {
    site.list("/v1/targets").await.remove(0)
}

/// The counts that the receiver has got for a task, in their order.
fn counts(site: &Site, task_id: &str) -> Value {
    each(bodies(&site.erp.received()).iter().filter(|body| body["data"]["taskId"] == task_id), "/data/updateCount")
}

#[tokio::test]
async fn after_an_hour_of_401_one_bulk_retry_delivers_all_in_order() {
    let site = Site::start(NOTICES).await;
    site.erp.answer(|_| Reply::status(401));
    for task in ["T1", "T2"] {
        site.arrives(task).await;
        site.changes(task, json!({"step": 1})).await;
        site.changes(task, json!({"step": 2})).await;
    }
    site.advance(HOUR).await;
    assert_eq!(site.erp.take().len(), 2);
    assert!(site.needs_person("T1").await && site.needs_person("T2").await);
    let failing = target(&site).await;
    assert_eq!(["backlog", "attention", "rejected"].map(|name| &failing[name]), [4, 2, 2]);

    site.erp.recover();
    site.arrives("T3").await;
    assert_eq!(site.states("taskId=T3").await, json!(["completed"]), "another task is not held back");
    assert_eq!(
        site.post("/v1/targets/notices/retry", "").await.ok(),
        json!({"retried": 2, "more": false, "failures": []})
    );
    site.idle().await;
    for task in ["T1", "T2"] {
        assert_eq!(counts(&site, task), json!([1, 2, 3]));
        assert!(!site.needs_person(task).await);
    }
    assert_eq!(target(&site).await["oldestAt"], Value::Null);
}

#[tokio::test]
async fn a_target_that_is_down_is_held_probed_and_drained() {
    let site = Site::start(&NOTICES.replace("attempts = 3", "attempts = 2")).await;
    site.erp.answer(|_| Reply::status(503));
    let tasks = ["T1", "T2", "T3", "T4", "T5", "T6"];
    for task in tasks {
        site.arrives(task).await;
    }
    site.changes("T1", json!({"step": 1})).await;
    assert_eq!((site.erp.take().len(), &target(&site).await["health"]), (5, &json!("held")));

    // Without the hold, this would use up every attempt.
    site.advance(HOUR).await;
    assert!((6..=12).contains(&site.erp.take().len()), "one probe in five minutes");
    assert_eq!(site.deliveries("state=pending").await.len(), 7);

    site.erp.recover();
    site.advance(HOUR).await;
    assert_eq!(site.deliveries("state=completed").await.len(), 7);
    assert_eq!((counts(&site, "T1"), &target(&site).await["health"]), (json!([1, 2]), &json!("ok")));
}

#[tokio::test]
async fn a_held_action_target_makes_each_order_once_when_it_is_back() {
    let site = Site::start(ORDERS).await;
    // Its lookups keep working, which must not pass for a recovery.
    site.erp.suffers([Fault::Refuses(503); 12]);
    for task in 1..=6 {
        site.arrives(&format!("T{task}")).await;
    }
    site.advance(1500).await;
    assert_eq!(target(&site).await["health"], "held");
    site.advance(3 * HOUR).await;
    let mut orders = site.erp.orders();
    orders.sort();
    assert_eq!(orders, Vec::from_iter((1..=6).map(|task| format!("ORG-T{task}"))));
}

#[tokio::test]
async fn a_paused_target_is_not_called_until_it_is_resumed() {
    let site = Site::start(NOTICES).await;
    assert_eq!(site.post("/v1/targets/notices/pause", "").await.ok()["health"], "paused");
    site.arrives("T1").await;
    site.changes("T1", json!({"step": 1})).await;
    site.advance(HOUR).await;
    assert_eq!((site.erp.calls().len(), &target(&site).await["backlog"]), (0, &json!(2)));

    assert_eq!(site.post("/v1/targets/notices/resume", "").await.ok()["health"], "ok");
    site.idle().await;
    assert_eq!(counts(&site, "T1"), json!([1, 2]));
}

#[tokio::test]
async fn attention_stays_until_no_delivery_of_the_task_needs_a_person() {
    let site = Site::start(&format!("{NOTICES}{ORDERS}")).await;
    site.erp.suffers([Fault::Refuses(400); 2]);
    site.arrives("T1").await;
    for (target, still) in [("notices", true), ("orders", false)] {
        site.command(&site.delivery(&format!("target={target}")).await, "retry", json!({})).await.ok();
        assert_eq!(site.needs_person("T1").await, still);
    }
}

#[tokio::test]
async fn deliveries_are_filtered_and_paged() {
    let site = Site::start(&format!("{NOTICES}{ORDERS}")).await;
    site.arrives("T1").await;
    site.arrives("T2").await;
    site.erp.suffers([Fault::Refuses(400)]);
    site.changes("T1", json!({"step": 1})).await;
    for (query, tasks) in [
        ("", json!(["T1", "T1", "T2", "T2", "T1"])),
        ("kind=action&order=newest", json!(["T2", "T1"])),
        ("kind=callback", json!([])),
        ("target=notices&state=completed", json!(["T1", "T2"])),
        ("state=rejected", json!(["T1"])),
        ("taskId=T1", json!(["T1", "T1", "T1"])),
        ("taskId=T1&kind=notice&order=newest", json!(["T1", "T1"])),
    ] {
        for limit in [1, 100] {
            assert_eq!(each(&site.deliveries(&format!("{query}&limit={limit}")).await, "/taskId"), tasks, "{query}");
        }
    }
    let listed = site.delivery("state=rejected").await;
    let mut single = site.in_full("state=rejected").await;
    for only_in_full in ["commands", "followUps", "sentRequest", "sentRequestIsExact"] {
        single[only_in_full] = Value::Null;
    }
    assert_eq!(single, listed);
    assert_eq!(each(&site.list("/v1/targets?limit=1").await, "/kind"), json!(["notice", "action"]));
}

#[tokio::test]
async fn a_bad_request_names_its_cause_and_changes_nothing() {
    let site = Site::start(NOTICES).await;
    site.erp.suffers([Fault::Refuses(400)]);
    site.arrives("T1").await;
    let before = site.in_full("").await;
    let path = format!("/v1/deliveries/{}", before["id"].as_str().unwrap());

    for (query, code) in [
        ("state=done", "invalid_query"),
        ("taskid=T1", "invalid_query"),
        ("taskId=a%2Fb", "invalid_query"),
        ("cursor=x", "invalid_cursor"),
        ("taskId=T1&cursor=dlv_%C3%A9", "invalid_cursor"),
    ] {
        assert_eq!(site.get(&format!("/v1/deliveries?{query}")).await.problem(), (400, code), "{query}");
    }
    let blank = json!({"state": "completed", "reference": " "});
    let long = json!({"state": "completed", "reference": "x".repeat(1025)});
    for body in [json!({}), json!({"state": "unknown"}), json!({"state": "skipped", "reference": "a"}), long, blank] {
        assert_eq!(site.command(&before, "resolve", body).await.problem(), (400, "invalid_body"));
    }
    assert_eq!(site.command(&before, "resolve", json!(["skipped", null])).await.problem(), (400, "invalid_body"));
    for id in ["x".to_owned(), format!("dlv_{}", "0".repeat(40))] {
        assert_eq!(site.post(&format!("/v1/deliveries/{id}/retry"), "").await.problem(), (404, "unknown_delivery"));
    }
    for verb in ["pause", "resume", "retry"] {
        assert_eq!(site.post(&format!("/v1/targets/bus/{verb}"), "").await.problem(), (404, "unknown_target"));
        assert_eq!(site.with_key("writer").post(&format!("/v1/targets/notices/{verb}"), "").await.status, 403);
    }
    for verb in ["retry", "resolve"] {
        assert_eq!(site.with_key("writer").post(&format!("{path}/{verb}"), r#"{"state":"skipped"}"#).await.status, 403);
    }
    assert_eq!(site.with_key("reader").get(&path).await.ok(), before);

    site.command(&before, "resolve", json!({"state": "skipped"})).await.ok();
    assert_eq!(site.command(&before, "retry", json!({})).await.problem(), (409, "delivery_finished"));
}
