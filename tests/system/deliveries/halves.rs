//! A reader sees one item of a transaction, and not yet another.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use equitri_emulator::Emulator;
use reqwest::Method;
use serde_json::json;

use super::{HOUR, NOTICES, ORDERS, Site, bodies, each};
use crate::harness::{Fault, FaultyTable};

async fn begin(config: &str) -> (Site, FaultyTable, Emulator) {
    let table = Emulator::start().await;
    let relay = FaultyTable::before(table.url()).await;
    (Site::on(&relay.url, config).await, relay, table)
}

#[tokio::test]
async fn a_key_whose_action_does_not_show_yet_makes_no_second_order() {
    let (site, relay, _table) = begin(ORDERS).await;
    relay.show_late("dlv_");
    site.arrives("T1").await;
    relay.show_late("nothing more");
    site.changes("T1", json!({"step": 1})).await;
    assert!(relay.missed() > 0);
    relay.show_all();
    site.advance(HOUR).await;
    assert_eq!(site.erp.orders(), ["ORG-T1"]);
}

#[tokio::test]
async fn a_notice_that_does_not_show_yet_is_not_overtaken_by_the_next() {
    for is_feed_read in [false, true] {
        let (site, relay, _table) = begin(NOTICES).await;
        relay.show_late("dlv_");
        site.arrives("T1").await;
        relay.show_late("nothing more");
        if is_feed_read {
            site.get("/v1/events").await.ok();
        }
        site.changes("T1", json!({"step": 1})).await;
        assert!(relay.missed() > 0);
        relay.show_all();
        site.advance(HOUR).await;
        assert_eq!(each(&bodies(&site.erp.take()), "/type"), json!(["task.created", "task.updated"]));
    }
}

#[tokio::test]
async fn a_head_whose_entry_does_not_show_yet_is_no_gap_in_the_feed() {
    let (site, relay, _table) = begin("").await;
    let start = site.get("/v1/events").await.ok()["next"].as_str().unwrap().to_owned();
    relay.show_late(" entry/");
    site.arrives("T1").await;
    let page = site.get(&format!("/v1/events?after={start}")).await.ok();
    assert!(each(page["items"].as_array().unwrap(), "/type").as_array().unwrap().contains(&json!("task.created")));
}

#[tokio::test]
async fn a_repeated_write_whose_answer_does_not_show_yet_is_no_412() {
    let (site, relay, _table) = begin("").await;
    relay.show_late("idempotency/");
    let headers = [("If-None-Match", "*"), ("Idempotency-Key", "once")];
    let write = async || site.send(Method::PUT, "/v1/tasks/hub/ORG/T1", &headers, json!({})).await.operation();
    let first = write().await;
    // DynamoDB cancels a transactional read while the transaction is under way.
    let mut cancelled = 0;
    relay.inject(move |call| {
        cancelled += usize::from(String::from_utf8_lossy(&call.body).contains("idempotency/"));
        (cancelled <= 2 && !call.is_write()).then_some(Fault::Conflict)
    });
    assert_eq!(write().await, first);
}

#[tokio::test]
async fn an_operation_that_does_not_show_yet_still_ends() {
    let (site, relay, _table) = begin("").await;
    site.arrives("T1").await;
    relay.show_late("operation/");
    let operation = site.patch("contractor/ORG/T1", json!({"crew": "A"})).await;
    site.settle().await;
    assert!(relay.missed() > 0);
    assert_eq!(site.operation(&operation).await["state"], "confirmed");
}

#[tokio::test]
async fn an_event_that_does_not_show_yet_is_not_overtaken() {
    let (site, relay, _table) = begin(super::NOTICES).await;
    relay.show_late("contractor/ORG/T1 event/0000000001");
    site.arrives("T1").await;
    site.changes("T1", json!({"step": 1})).await;
    assert!(relay.missed() > 0);
    assert_eq!(each(&super::bodies(&site.erp.received()), "/type"), json!(["task.created", "task.updated"]));
}

#[tokio::test]
async fn the_oldest_kept_event_is_found_without_walking_the_expired() {
    let (site, relay, _table) = begin("").await;
    site.post("/v1/links/hub/pause", "").await.ok();
    site.create("hub/ORG/T1", json!({})).await;
    // A write that changes nothing ends at once, with one event.
    for _ in 0..64 {
        site.patch("hub/ORG/T1", json!({})).await;
    }
    site.get("/v1/events").await.ok();
    site.clock.skip(Duration::from_secs(400 * 24 * HOUR));
    let kept = site.patch("hub/ORG/T1", json!({})).await;
    site.idle().await;

    let calls = Arc::new(AtomicUsize::new(0));
    let counter = calls.clone();
    relay.inject(move |call| {
        counter.fetch_add(String::from_utf8_lossy(&call.body).contains("feed/").into(), SeqCst);
        None
    });
    assert_eq!(site.get("/v1/events?limit=1").await.ok()["items"][0]["data"]["operationId"], kept);
    assert!(calls.load(SeqCst) <= 12, "{calls:?}");
}
