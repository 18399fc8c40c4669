//! How a planner's edits are found: the poll, and the reread.

use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::json;

use super::{BACKEND, Site, THEIRS, assert_says, with_settings, without};
use crate::harness::Reply;

#[tokio::test]
async fn a_poll_that_fails_in_the_middle_and_a_restart_lose_no_page() {
    let site = Site::start(BACKEND).await;
    for id in 1..=5 {
        site.arrives(&format!("T{id}"), json!({})).await;
    }
    site.advance(300).await;
    let is_first = AtomicBool::new(true);
    site.erp.intercept(move |request, _| {
        (request.path.contains("skip=2") && is_first.swap(false, Ordering::Relaxed)).then(Reply::reset)
    });
    (1..=5).for_each(|id| site.erp.save(id, &json!({"crew": format!("crew {id}")})));
    site.advance(60).await;
    let site = site.deploy(BACKEND).await;
    site.advance(200).await;

    for id in 1..=5 {
        assert_eq!(site.task(&format!("hub/ORG/T{id}")).await["crew"], format!("crew {id}"));
    }
}

#[tokio::test]
async fn a_poll_without_news_is_one_call() {
    let site = Site::with_record(BACKEND, json!({})).await;
    site.advance(300).await;
    site.erp.take();
    site.advance(600).await;

    let requests = site.erp.take();
    assert!(requests.iter().all(|request| request.path.starts_with("/orders?since=")), "{requests:#?}");
    assert!((9..=11).contains(&requests.len()), "{}", requests.len());
}

#[tokio::test]
async fn an_edit_that_no_list_shows_is_found_by_the_reread() {
    let hourly = BACKEND.replace("create = ", "reread = '1h'\ncreate = ");
    for (config, seconds) in [(without("changed"), 15 * 60), (hourly, 3600)] {
        let site = Site::with_record(&config, json!({})).await;
        site.erp.intercept(|request, _| request.path.contains("since").then(|| Reply::json(200, json!({"value": []}))));
        assert_eq!(site.backend().await["rereadSeconds"], seconds);
        site.erp.save(1, &json!({"crew": "east"}));
        site.advance(seconds + 30).await;
        assert_eq!(site.task(THEIRS).await["crew"], "east");
    }
}

#[tokio::test]
async fn a_poll_that_has_stopped_shows_in_health_and_catches_up() {
    let site = Site::with_record(BACKEND, json!({})).await;
    assert_eq!((&site.backend().await["poll"], &site.backend().await["health"]), (&json!("ok"), &json!("ok")));
    site.erp.intercept(|request, _| request.path.contains("since").then(|| Reply::json(200, json!({"rows": []}))));
    site.planner_sets(json!({"crew": "east"})).await;
    site.advance(600).await;

    let backend = site.backend().await;
    assert_eq!((&backend["poll"], &backend["health"]), (&json!("stopped"), &json!("failing")));
    assert_says(&backend["failure"], "no list at `items`");

    site.erp.intercept(|_, _| None);
    site.advance(400).await;
    assert_eq!((&site.backend().await["poll"], &site.task(THEIRS).await["crew"]), (&json!("ok"), &json!("east")));
}

#[tokio::test]
async fn polls_reads_and_updates_share_the_rate_limit() {
    let site = Site::start(&with_settings("rate_limit = 1")).await;
    for id in 1..=6 {
        site.arrives(&format!("T{id}"), json!({})).await;
    }
    site.post("/v1/backends/erp/pause", "").await.ok();
    for id in 1..=6 {
        site.patch(&format!("hub/ORG/T{id}"), json!({"crew": "south"})).await;
    }
    site.erp.take();
    site.advance(120).await;
    assert_eq!((site.erp.take().len(), site.backend().await["backlog"].take()), (0, json!(6)));

    let began = site.clock.now();
    site.post("/v1/backends/erp/resume", "").await.ok();
    while site.backend().await["backlog"] != 0 {
        site.advance(1).await;
        assert!(site.clock.now().since(began).as_secs() < 300);
    }
    // A read and its update take two turns at once.
    assert!(site.erp.received().len() as u64 <= site.clock.now().since(began).as_secs() + 3);
    assert_eq!(site.erp.updates().len(), 6);
}

#[tokio::test]
async fn an_outage_gets_few_calls_and_loses_nothing() {
    let site = Site::with_record(BACKEND, json!({})).await;
    site.erp.intercept(|_, _| Some(Reply::status(503)));
    site.planner_sets(json!({"crew": "east"})).await;
    site.peer_sets(json!({"remark": "Mind the dog"})).await;
    site.erp.take();
    site.advance(3600).await;
    assert!(site.erp.take().len() < 40);

    site.erp.intercept(|_, _| None);
    site.advance(3600).await;
    assert_eq!([&site.task(THEIRS).await["crew"], &site.erp.record(1)["text"]], ["east", "Mind the dog"]);
    site.assert_needs_nobody().await;
}
