//! Which record is a task's, and what happens where there is no agreement.

use reqwest::Method;
use serde_json::{Value, json};

use super::{BACKEND, OURS, Site, THEIRS, assert_says, with_settings, without};
use crate::harness::Reply;

impl Site {
    /// Gives the counts of the job that adopts record 1 for `T1`.
    async fn adopt(&self, query: &str) -> Value {
        let file = "link,orgId,taskId,reference\ncontractor,ORG,T1,1";
        let job = self.post(&format!("/v1/targets/erp/adopt{query}"), file).await.ok();
        self.advance(60).await;
        self.get(&format!("/v1/jobs/{}", job["id"].as_str().unwrap())).await.ok()["counts"].take()
    }

    fn creates(&self) -> usize {
        self.erp.received().iter().filter(|request| request.method == "POST").count()
    }
}

#[tokio::test]
async fn a_create_whose_answer_is_lost_is_found_by_our_key() {
    let site = Site::start(BACKEND).await;
    site.erp.intercept(|request, records| {
        (request.method == "POST").then(|| records.answer(request)).map(|_| Reply::reset())
    });
    site.arrives("T1", json!({"crew": "north"})).await;
    site.advance(300).await;

    assert_eq!((site.creates(), &site.erp.record(1)["external"]), (1, &json!("ORG-T1")));
    site.assert_needs_nobody().await;
    assert_eq!(site.list("/v1/tasks?reference=1").await[0]["taskId"], "T1");
}

#[tokio::test]
async fn a_search_that_also_finds_another_tasks_record_binds_neither_to_it() {
    let site = Site::start(BACKEND).await;
    site.arrives("T10", json!({})).await;
    site.arrives("T1", json!({})).await;
    assert_eq!(site.record().await["reference"], "2");
}

#[tokio::test]
async fn a_field_that_the_create_has_not_taken_gets_one_update_and_a_default_gets_none() {
    let site = Site::start(BACKEND).await;
    site.erp.intercept(|request, records| {
        let defaults = json!({"external": "ORG-T1", "state": "Open", "crew": "pool"});
        (request.method == "POST").then(|| Reply::json(201, records.save(1, &defaults)))
    });
    site.arrives("T1", json!({"remark": "Mind the dog"})).await;
    site.advance(300).await;

    assert_eq!(site.erp.updates(), [json!({"text": "Mind the dog"})]);
    assert_eq!(site.task(THEIRS).await.get("crew"), None);
    site.assert_needs_nobody().await;
}

#[tokio::test]
async fn an_adopted_record_that_differs_is_counted_and_neither_side_is_written() {
    let site = Site::start(&with_settings("mode = 'shadow'")).await;
    site.erp.save(1, &json!({"state": "Open", "crew": "old crew", "text": "MIND THE DOG"}));
    site.arrives("T1", json!({"crew": "north", "remark": "Mind the dog"})).await;
    assert_eq!(site.erp.take().len(), 0, "a backend in shadow mode gets no call");

    assert_eq!(site.adopt("?dryRun=true").await["differing"], 1);
    assert_eq!(site.adopt("").await["changed"], 1);
    let site = site.deploy(BACKEND).await;
    site.advance(300).await;
    assert_eq!(site.shown("out_of_step").await, json!([["/crew", "north", "old crew"]]));
    assert_eq!((site.creates(), site.erp.updates()), (0, vec![json!({"external": "ORG-T1"})]));
    assert_eq!(site.task(THEIRS).await["crew"], "north");

    site.resolve(json!({"keep": "task"})).await.ok();
    assert_eq!(site.erp.record(1)["crew"], "north");
    site.assert_needs_nobody().await;
}

#[tokio::test]
async fn a_backfill_makes_the_records_that_shadow_mode_has_not() {
    let site = Site::with_record(&with_settings("mode = 'shadow'"), json!({})).await.deploy(BACKEND).await;
    assert_eq!(site.record().await["state"], "none");
    site.post("/v1/targets/erp/backfill", "").await.ok();
    site.advance(60).await;
    assert_eq!(site.creates(), 1);
    site.assert_needs_nobody().await;
}

#[tokio::test]
async fn an_erased_task_that_is_refreshed_has_its_record_and_no_agreement() {
    let site = Site::with_record(BACKEND, json!({"crew": "north"})).await;
    site.send(Method::DELETE, &format!("/v1/tasks/{OURS}?force=true"), &[], "").await.ok();
    site.planner_sets(json!({"crew": "east"})).await;
    site.post(&format!("/v1/tasks/{OURS}/refresh"), "").await.ok();
    site.advance(300).await;

    assert_eq!(site.shown("out_of_step").await, json!([["/crew", "north", "east"]]));
    assert_eq!((site.creates(), site.erp.updates()), (1, vec![]));
    assert_eq!(site.task(THEIRS).await["crew"], "north");
}

#[tokio::test]
async fn a_backend_that_is_restored_overwrites_nothing() {
    let site = Site::with_record(BACKEND, json!({"crew": "north"})).await;
    let backup = site.erp.record(1);
    site.peer_sets(json!({"crew": "south"})).await;
    site.erp.records().all[0] = backup;
    site.with_key("hook").post("/v1/sources/erp", json!({"order": 1})).await.ok();
    site.advance(600).await;

    assert_eq!(site.shown("out_of_step").await, json!([["/crew", "south", "north"]]));
    assert_eq!(site.task(THEIRS).await["crew"], "south");
}

#[tokio::test]
async fn a_record_that_is_gone_is_reported_and_never_made_again() {
    let site = Site::with_record(BACKEND, json!({})).await;
    site.erp.records().all[0] = Value::Null;
    site.peer_sets(json!({"crew": "south"})).await;
    site.advance(600).await;

    assert_says(&site.status(OURS).await["attention"][0]["message"], "the record is gone");
    assert_eq!(site.creates(), 1);
}

#[tokio::test]
async fn a_field_that_is_new_in_the_declaration_is_compared_at_once() {
    let site = Site::with_record(&without("\"/crew\""), json!({"crew": "north"})).await;
    site.planner_sets(json!({"crew": "east"})).await;
    let site = site.deploy(BACKEND).await;
    site.advance(120).await;
    assert_eq!(site.shown("out_of_step").await, json!([["/crew", "north", "east"]]));
}

#[tokio::test]
async fn a_renamed_backend_keeps_its_records_and_their_agreements() {
    let site = Site::with_record(BACKEND, json!({"crew": "north"})).await;
    site.erp.save(1, &json!({"crew": "east"}));
    let renamed = with_settings("formerly = ['erp']").replace("backends.erp", "backends.field");
    let site = site.deploy(&renamed.replace(r#"backend = "erp""#, r#"backend = "field""#)).await;
    site.advance(300).await;

    assert_eq!((site.creates(), site.task(THEIRS).await["crew"].take()), (1, json!("east")));
    assert_eq!(site.record().await["backend"], "field");
    site.assert_needs_nobody().await;
}

#[tokio::test]
async fn the_orders_of_a_target_become_the_records_of_the_backend_that_replaces_it() {
    let target = "[templates]\norder = '{\"state\": \"Open\"}'\n[targets.orders]\nevents = ['task.created']\n\
        links = ['contractor']\nurl = '{ERP}/orders'\ntemplate = 'order'\nkey = '{orgId}-{taskId}'\non_unknown = 'manual'";
    let site = Site::with_record(target, json!({})).await.deploy(&with_settings("formerly = ['orders']")).await;
    site.advance(120).await;
    site.planner_sets(json!({"state": "Scheduled"})).await;

    assert_eq!((site.creates(), site.task(THEIRS).await["status"].take()), (1, json!("PLANNED")));
}

#[tokio::test]
async fn a_test_task_gets_a_record_only_behind_test_url() {
    for (settings, records) in [("", 0), ("test_url = '{ERP}'", 1)] {
        let site = Site::start(&with_settings(settings)).await;
        let headers = [("If-None-Match", "*"), ("x-gridsz-test", "TRUE")];
        site.send(Method::PUT, &format!("/v1/tasks/{THEIRS}"), &headers, json!({"status": "NEW"})).await.ok();
        site.advance(30).await;

        assert_eq!(site.creates(), records);
        let about_records = site.erp.take().into_iter().filter(|request| !request.path.contains("since"));
        assert!(about_records.into_iter().all(|request| request.header("x-gridsz-test") == Some("TRUE")));
    }
}
