//! An adopted order is never made again.

use serde_json::json;

use super::{Site, TARGETS, counts, new};
use crate::deliveries::erp::Fault;
use crate::harness::{self, Call, eventually};
use crate::operate::{Shell, shows};

#[tokio::test]
async fn follow_ups_go_to_the_adopted_order_and_a_row_without_one_gets_its_own() {
    let site = Site::start(TARGETS).await;
    for id in ["007", "T2"] {
        site.peer.holds(id, new());
    }
    let rehearsal = site.end_of(site.begin_adoption("?dryRun=true", &["007;OLD-7", "T2;"]).await).await;
    assert_eq!(
        rehearsal["summary"],
        "Would adopt 2 rows; 0 needed nothing, and 0 failed. It would put 1 existing order on record. 1 task would get a new order."
    );
    assert!(site.peer.mock.received().is_empty());
    let traces = async || [site.items_with("ORG/007").await, site.items_with("OLD-7").await];
    let rows = format!("job/{} rows/000", rehearsal["id"].as_str().unwrap());
    assert_eq!(traces().await, [vec![], vec![rows.clone()]], "only the dry run's own rows are kept");

    let job = site.adopt(&["007;OLD-7", "T2;"]).await;
    assert_eq!((&job["state"], counts(&job)), (&json!("completed"), [2, 0, 0]));
    assert_eq!((site.task("gridsz/ORG/007").await, site.erp.orders()), (new(), vec!["ORG-T2".to_owned()]));
    assert_eq!(site.list("/v1/deliveries?taskId=007").await[0]["key"], "ORG-007");
    assert_eq!(site.found("reference=OLD-7").await, ["007"]);
    assert_eq!(traces().await.map(|items| items.is_empty()), [false; 2]);

    site.arrives("007", json!({"status": "PLANNED"})).await;
    assert_eq!(counts(&site.adopt(&["007;OLD-7", "T2;"]).await), [0, 2, 0]);
    assert_eq!(site.erp.calls(), ["POST /orders", "PUT /orders/OLD-7"]);
    assert_eq!(site.items_with("rows/").await, [rows]);
}

/// The job is held at each of its writes in turn, while the peer announces all its tasks.
#[tokio::test]
async fn no_order_is_made_again_wherever_an_indication_comes_between() {
    let site = Site::start(TARGETS).await;
    for held_at in 0..9 {
        let ids = ["A", "B"].map(|name| format!("{name}{held_at}"));
        let mut writes = 0;
        site.faults.inject(move |call: &Call| {
            let body = String::from_utf8_lossy(&call.body);
            let is_the_jobs = call.is_write() && (body.contains("\"job/") || body.contains("00000000e3b0c44298"));
            writes += usize::from(is_the_jobs);
            // The first two writes start it: its rows, and then the job.
            (is_the_jobs && writes > held_at + 2).then_some(harness::Fault::Conflict)
        });
        let rows = ids.each_ref().map(|id| format!("{id};OLD-{id}"));
        for id in &ids {
            site.peer.holds(id, new());
        }
        let job = site.begin_adoption("", &rows.each_ref().map(String::as_str)).await;
        for id in &ids {
            site.arrives(id, json!({"status": "PLANNED"})).await;
        }
        site.faults.inject(|_| None);
        assert_eq!(site.end_of(job).await["state"], "completed");

        site.erp.take();
        site.arrives(&ids[0], json!({"status": "ON_HOLD"})).await;
        assert_eq!(site.erp.calls(), [format!("PUT /orders/OLD-{}", ids[0])], "held at write {held_at}");
    }
    site.settle().await;
    assert_eq!(site.erp.orders(), [""; 0]);
}

#[tokio::test]
async fn an_action_that_waits_becomes_the_adopted_order_and_one_that_was_sent_is_left_to_a_person() {
    let site = Site::start(TARGETS).await;
    site.erp.suffers([Fault::Refuses(400), Fault::Refuses(503)]);
    for id in ["REJECTED", "UNKNOWN", "MADE"] {
        site.arrives(id, new()).await;
    }
    site.post("/v1/targets/orders/pause", "").await.ok();
    site.arrives("WAITING", new()).await;

    let job = site.adopt(&["REJECTED;OLD-1", "UNKNOWN;OLD-2", "MADE;OLD-3", "WAITING;OLD-4"]).await;
    assert_eq!((&job["state"], counts(&job)), (&json!("failed"), [2, 0, 2]));
    let cause = |index: usize| format!("{} {}", job["failures"][index]["row"], job["failures"][index]["cause"]);
    assert!(cause(0).starts_with("3 ") && cause(0).contains("may have made a second order"), "{job:#}");
    assert!(cause(1).starts_with("4 ") && cause(1).contains("WO-1"), "{job:#}");

    site.post("/v1/targets/orders/resume", "").await.ok();
    site.advance(3600).await;
    assert_eq!(site.erp.orders(), ["ORG-MADE"]);
    assert_eq!(site.found("attention=delivery_failed").await, ["UNKNOWN"]);
}

#[tokio::test]
async fn an_adoption_waits_for_a_call_that_began_before_it() {
    let site = Site::start(TARGETS).await;
    let (answer, answered) = tokio::sync::watch::channel(false);
    site.erp.answer_later(move |_| {
        let mut answered = answered.clone();
        async move {
            answered.wait_for(|answered| *answered).await.unwrap();
            harness::Reply::status(429)
        }
    });
    site.peer.announces(&site, "T1", new()).await;
    eventually("the call", async || site.erp.received().pop()).await;
    let job = site.begin_adoption("", &["T1;OLD-1"]).await;
    eventually("the job to wait", async || site.job(&job).await["reason"].is_string().then_some(())).await;
    let cancel = site.post(&format!("/v1/jobs/{}/cancel", job["id"].as_str().unwrap()), "").await;
    assert_eq!(cancel.problem(), (409, "cannot_cancel"));

    answer.send_replace(true);
    assert_eq!(counts(&site.end_of(job).await), [1, 0, 0]);
    site.advance(3600).await;
    assert_eq!(site.erp.calls(), ["POST /orders"]);
}

#[tokio::test]
async fn a_row_whose_task_does_not_come_fails_alone_and_keeps_its_order() {
    let site = Site::start(&format!("required = {{ PLANNED = ['/crew'] }}\n{TARGETS}")).await;
    site.peer.holds("GOOD", new());
    site.peer.holds("INVALID", json!({"status": "PLANNED"}));
    let dir = tempfile::tempdir().unwrap();
    let file = dir.path().join("open.csv");
    let rows = "gridsz,ORG,ABSENT,OLD-1\ngridsz,ORG,GOOD,OLD-2\ngridsz,ORG,INVALID,OLD-3\nother,ORG,GOOD,OLD-4\n";
    std::fs::write(&file, format!("link,orgId,taskId,reference\n{rows}")).unwrap();

    let shell = Shell::at(&site.url);
    let ran = shell.run(&format!("adopt {} --target orders", file.display())).await;
    assert_eq!((ran.code, ran.err.as_str()), (1, "error: 3 of the job's rows failed\n"));
    let failures = [
        "2 gridsz/ORG/ABSENT OLD-1 the peer does not show",
        "4 gridsz/ORG/INVALID OLD-3 the peer's copy fails a check",
    ];
    shows(&ran.out, &[&failures[..], &["5 other/ORG/GOOD OLD-4 the configuration has no link other"]].concat());
    shows(&shell.ok("jobs").await, &["adopt orders failed", "Adopted 1 row; 0 needed nothing, and 3 failed."]);
    assert!(!site.found("").await.contains(&"ABSENT".to_owned()));

    for id in ["ABSENT", "INVALID"] {
        site.arrives(id, new()).await;
    }
    assert_eq!((site.found("status=NEW").await.len(), site.erp.orders().len()), (3, 0));
}

#[tokio::test]
async fn the_same_file_rejoins_its_job_which_says_why_it_waits_and_can_be_cancelled() {
    let site = Site::start(TARGETS).await;
    site.post("/v1/links/gridsz/pause", "").await.ok();
    let job = site.begin_adoption("", &["T1;OLD-1"]).await;
    site.advance(5).await;
    let again = site.begin_adoption("", &["T1;OLD-1"]).await;
    assert_eq!((&again["id"], &again["reason"]), (&job["id"], &json!("The link gridsz is paused.")));

    let cancel = format!("/v1/jobs/{}/cancel", job["id"].as_str().unwrap());
    assert_eq!(site.with_key("writer").post(&cancel, "").await.problem(), (403, "forbidden"));
    assert_eq!(site.post(&cancel, "").await.ok()["state"], "cancelled");
    assert_ne!(site.begin_adoption("", &["T1;OLD-1"]).await["id"], job["id"]);
}

#[tokio::test]
async fn each_line_has_its_own_order_and_a_key_may_need_the_task() {
    let per_line = TARGETS
        .replace("{orgId}-{taskId}", "{task.region}-{item.id}")
        .replace("timeout", "for_each = '/lines'\ntimeout");
    let site = Site::start(&per_line).await;
    let task = |status| json!({"status": status, "region": "north", "lines": [{"id": 1}, {"id": 2}]});
    site.peer.holds("T1", task("NEW"));
    let whole = site.post("/v1/targets/orders/adopt", "link,orgId,taskId,reference\ngridsz,ORG,T1,OLD-1").await;
    assert!(
        whole.problem() == (422, "invalid_adoption_file") && whole.text.contains("row 2 has no `item`"),
        "{}",
        whole.text
    );

    let file = "link,orgId,taskId,item,reference\ngridsz,ORG,T1,1,OLD-1";
    site.end_of(site.post("/v1/targets/orders/adopt", file).await.ok()).await;
    assert_eq!(site.erp.orders(), ["north-2"]);
    assert_eq!(site.list("/v1/deliveries?taskId=T1").await[0]["key"], "north-1");
    site.arrives("T1", task("PLANNED")).await;
    assert_eq!(site.erp.calls(), ["POST /orders", "PUT /orders/OLD-1", "PUT /orders/WO-1"]);
}

#[tokio::test]
async fn an_order_that_waits_for_its_turn_is_not_sent_once_the_file_is_accepted() {
    let site = Site::start(&format!("{TARGETS}rate_limit = 1")).await;
    site.post("/v1/targets/orders/pause", "").await.ok();
    for id in ["T1", "T2"] {
        site.arrives(id, new()).await;
    }
    site.post("/v1/targets/orders/resume", "").await.ok();
    let first = eventually("the first order", async || site.erp.orders().pop()).await;
    let row = if first == "ORG-T1" { "T2;OLD-1" } else { "T1;OLD-1" };
    let job = site.begin_adoption("", &[row]).await;
    let accepted = site.erp.orders();
    site.end_of(job).await;
    assert_eq!(site.erp.orders(), accepted);
}
