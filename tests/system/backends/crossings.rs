//! Both sides edit, refuse, and lose answers.

use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::json;

use super::{BACKEND, OURS, Site, THEIRS, assert_says, without};
use crate::harness::Reply;

#[tokio::test]
async fn the_master_wins_a_crossing_and_both_values_are_shown() {
    let site = Site::with_record(&without("changed"), json!({"planned": "2026-03-02"})).await;
    site.erp.save(1, &json!({"day": "2026-03-03", "crew": "north"}));
    site.peer_sets(json!({"planned": "2026-03-04"})).await;

    assert_eq!(site.shown("overruled").await, json!([["/planned", "2026-03-04", "2026-03-03"]]));
    assert_eq!(site.erp.record(1)["day"], "2026-03-04");
    assert_eq!(site.task(THEIRS).await["crew"], "north");
}

#[tokio::test]
async fn a_planner_may_choose_a_value_that_the_peer_has_had_before() {
    let site = Site::with_record(BACKEND, json!({})).await;
    site.peer_sets(json!({"status": "PLANNED"})).await;
    site.peer_sets(json!({"status": "NEW"})).await;
    site.planner_sets(json!({"state": "Scheduled"})).await;

    assert_eq!(site.task(THEIRS).await["status"], "PLANNED");
    site.assert_needs_nobody().await;
    assert_eq!(site.erp.updates(), [json!({"state": "Scheduled"}), json!({"state": "Open"})]);
}

#[tokio::test]
async fn a_refused_date_holds_up_neither_another_field_nor_the_cancellation() {
    for status in [422, 409] {
        let site = Site::with_record(BACKEND, json!({"planned": "2026-03-02"})).await;
        site.erp.intercept(move |request, _| {
            request.json().get("day").map(|_| Reply::json(status, json!({"error": "a holiday"})))
        });
        site.peer_sets(json!({"planned": "2026-12-25", "crew": "north"})).await;
        site.peer_sets(json!({"status": "CANCELLED"})).await;

        let record = site.erp.record(1);
        assert_eq!([&record["state"], &record["crew"], &record["day"]], ["Void", "north", "2026-03-02"]);
        assert_eq!(site.shown("out_of_step").await, json!([["/planned", "2026-12-25", "2026-03-02"]]));
        assert_says(&site.status(OURS).await["attention"][0]["message"], "a holiday");
    }
}

#[tokio::test]
async fn a_status_that_the_link_refuses_is_put_right_and_the_other_edits_arrive() {
    let config = format!("transitions = {{ NEW = ['PLANNED'], PLANNED = [] }}\n{BACKEND}");
    let site = Site::with_record(&config, json!({})).await;
    site.planner_sets(json!({"state": "Running", "crew": "north"})).await;

    assert_eq!(site.attention(OURS).await, ["refused"]);
    assert_eq!(site.erp.record(1)["state"], "Open");
    assert_eq!(site.task(THEIRS).await["crew"], "north");
}

#[tokio::test]
async fn a_status_that_skips_a_step_is_not_set_back() {
    let config = format!("transitions = {{ NEW = ['PLANNED'], PLANNED = ['STARTED'] }}\n{BACKEND}");
    let site = Site::with_record(&config, json!({})).await;
    site.planner_sets(json!({"state": "Running"})).await;
    assert_eq!(site.shown("out_of_step").await, json!([["/status", "NEW", "Running"]]));

    site.resolve(json!({"keep": "record"})).await.ok();
    site.advance(60).await;
    assert_eq!(site.task(THEIRS).await["status"], "STARTED");
    assert_eq!(site.erp.updates().len(), 0);
}

#[tokio::test]
async fn a_field_that_goes_one_way_is_put_right_or_never_sent() {
    let config = format!(
        "{BACKEND}'/street' = {{ at = '/street', only = 'to_backend' }}\n'/cost' = {{ at = '/cost', only = 'to_peer' }}"
    );
    let site = Site::with_record(&config, json!({"street": "Dam 1"})).await;
    site.planner_sets(json!({"street": "Dam 2", "cost": 80})).await;
    assert_eq!((&site.task(THEIRS).await["street"], &site.task(THEIRS).await["cost"]), (&json!("Dam 1"), &json!(80)));
    site.peer_sets(json!({"cost": 70})).await;

    assert_eq!(site.erp.updates(), [json!({"street": "Dam 1"})]);
    let history = site.list(&format!("/v1/tasks/{OURS}/history")).await;
    assert_says(&history.iter().find(|it| it["kind"] == "record_put_right").unwrap()["detail"], "Dam 2");
}

#[tokio::test]
async fn an_update_whose_answer_is_lost_is_repeated_only_if_it_has_not_arrived() {
    for has_arrived in [true, false] {
        let site = Site::with_record(BACKEND, json!({})).await;
        let is_first = AtomicBool::new(true);
        site.erp.intercept(move |request, records| {
            let is_lost = request.method == "PATCH" && is_first.swap(false, Ordering::Relaxed);
            (is_lost && has_arrived).then(|| records.answer(request));
            is_lost.then(Reply::reset)
        });
        site.peer_sets(json!({"crew": "north"})).await;
        site.advance(120).await;

        assert_eq!(site.erp.record(1)["crew"], "north");
        assert_eq!(site.erp.updates().len(), if has_arrived { 1 } else { 2 });
        site.assert_needs_nobody().await;
    }
}

#[tokio::test]
async fn a_conditional_update_saves_the_edit_that_comes_between_our_read_and_our_write() {
    let site = Site::with_record(BACKEND, json!({"crew": "north"})).await;
    site.erp.intercept(|request, records| {
        if request.method == "PATCH" && records.all[0]["crew"] == "north" {
            records.save(1, &json!({"crew": "east"}));
        }
        let etag = records.all[0]["crew"].to_string();
        let is_stale = request.method == "PATCH" && request.header("if-match") != Some(&etag);
        Some(if is_stale { Reply::status(412) } else { records.answer(request).header("etag", &etag) })
    });
    site.peer_sets(json!({"crew": "south"})).await;

    assert_eq!(site.shown("overruled").await, json!([["/crew", "south", "east"]]));
    assert_eq!(site.erp.record(1)["crew"], "south");
}

#[tokio::test]
async fn the_final_status_goes_last_and_a_reopening_is_reported_once() {
    let site = Site::with_record(BACKEND, json!({})).await;
    site.peer_sets(json!({"status": "CANCELLED", "remark": "Moved house"})).await;
    assert_eq!(site.erp.updates(), [json!({"text": "Moved house"}), json!({"state": "Void"})]);

    site.planner_sets(json!({"state": "Open"})).await;
    assert_eq!(site.shown("out_of_step").await, json!([["/status", "CANCELLED", "Open"]]));
    site.post(&format!("/v1/tasks/{OURS}/dismiss"), json!({"code": "out_of_step"})).await.ok();
    site.planner_sets(json!({"unmapped": 1})).await;
    assert_eq!((site.attention(OURS).await, site.erp.updates()), (vec![], vec![]));
}
