//! Failed attempts of an action, and the three ways to settle an unknown outcome.

use serde_json::json;

use super::erp::Fault;
use super::{HOUR, ORDERS, Site, each, time};
use crate::harness::Reply;

fn settled_by(way: &str) -> String {
    ORDERS.replace("\"lookup\"", way)
}

#[tokio::test]
async fn an_order_whose_answer_says_nothing_is_found_and_not_made_again() {
    let site = Site::start(ORDERS).await;
    let faults = [Fault::ActsAndHangsUp, Fault::ActsAndAnswers(500), Fault::ActsAndAnswers(409)];
    for (number, fault) in (1..).zip(faults) {
        site.erp.suffers([fault]);
        site.arrives(&format!("T{number}")).await;
    }
    site.advance(HOUR).await;
    assert_eq!(site.erp.orders(), ["ORG-T1", "ORG-T2", "ORG-T3"]);
    let actions = site.deliveries("state=completed").await;
    assert_eq!(each(&actions, "/reference"), json!(["WO-1", "WO-2", "WO-3"]));
    assert_eq!(each(&actions, "/attempts/0/outcome"), json!(["unknown", "unknown", "unknown"]));
    assert_eq!(each(&actions, "/attempts/0/status"), json!([null, 500, 409]));
}

#[tokio::test]
async fn not_found_is_believed_only_after_the_settle_time() {
    let site = Site::start(ORDERS).await;
    site.erp.suffers([Fault::Refuses(504), Fault::Refuses(504)]);
    site.arrives("LATE").await;
    site.arrives("NEVER").await;
    site.advance(900).await;
    let waiting = site.deliveries("state=unknown").await;
    assert_eq!(each(&waiting, "/lookups/0/outcome"), json!(["not_found", "not_found"]));
    site.command(&waiting[0], "retry", json!({})).await.ok();
    assert!(site.erp.orders().is_empty());

    site.erp.make_by_hand("ORG-LATE");
    site.advance(HOUR).await;
    assert_eq!(site.erp.orders(), ["ORG-LATE", "ORG-NEVER"]);
    let sends = &site.delivery("taskId=NEVER&state=completed").await["attempts"];
    assert!(time(&sends[1]["at"]).since(time(&sends[0]["at"])).as_secs() >= 1200);
}

#[tokio::test]
async fn while_lookups_fail_nothing_is_sent_again() {
    let site = Site::start(ORDERS).await;
    site.erp.answer(|_| Reply::status(503));
    site.arrives("T1").await;
    site.advance(HOUR).await;
    let lookup = "GET /orders/by-key/ORG-T1";
    assert_eq!(site.erp.calls(), ["POST /orders", lookup, lookup, lookup]);
    assert!(site.needs_person("T1").await);

    site.erp.recover();
    site.erp.make_by_hand("ORG-T1");
    site.command(&site.delivery("state=unknown").await, "retry", json!({})).await.ok();
    assert_eq!(site.delivery("state=completed").await["reference"], "WO-1");
    assert!(!site.needs_person("T1").await);
}

#[tokio::test]
async fn an_idempotent_target_gets_the_same_request_again_but_only_while_it_remembers_the_key() {
    let site = Site::start(&settled_by("'retry'\nkey_lifetime = '1h'").replace("attempts = 3", "attempts = 50")).await;
    site.erp.answer(|_| Reply::reset());
    site.arrives("T1").await;
    site.changes("T1", json!({"note": "this must not change the request"})).await;
    site.advance(3 * HOUR).await;

    let requests = site.erp.take();
    assert!(requests.len() > 2);
    assert!(requests.iter().all(|it| it.body == requests[0].body && it.header("idempotency-key") == Some("ORG-T1")));
    let action = site.delivery("state=unknown").await;
    let sends = action["attempts"].as_array().unwrap();
    assert!(time(&sends.last().unwrap()["at"]).since(time(&sends[0]["at"])).as_secs() < HOUR);
    assert_eq!(site.command(&action, "retry", json!({})).await.problem(), (409, "outcome_unknown"));
    assert!(site.needs_person("T1").await && site.erp.calls().is_empty());
}

#[tokio::test]
async fn only_a_person_settles_a_manual_target() {
    let site = Site::start(&settled_by("'manual'")).await;
    site.erp.suffers([Fault::ActsAndHangsUp, Fault::Refuses(502), Fault::Refuses(502)]);
    let tasks = ["MADE", "NOT-MADE", "UNWANTED"];
    for task in tasks {
        site.arrives(task).await;
    }
    site.advance(HOUR).await;
    assert_eq!(site.post("/v1/targets/orders/retry", "").await.ok()["retried"], 0);

    let findings =
        [json!({"state": "completed", "reference": "WO-1"}), json!({"state": "pending"}), json!({"state": "skipped"})];
    for (task, finding) in tasks.into_iter().zip(findings) {
        let action = site.delivery(&format!("taskId={task}&state=unknown")).await;
        assert!(site.needs_person(task).await);
        assert_eq!(site.command(&action, "retry", json!({})).await.problem(), (409, "outcome_unknown"));
        assert_eq!(site.command(&action, "resolve", finding).await.ok()["notes"][0]["actor"], "operator");
        assert!(!site.needs_person(task).await);
    }
    assert_eq!(site.erp.orders(), ["ORG-MADE", "ORG-NOT-MADE"]);
    assert_eq!(each(&site.deliveries("").await, "/reference"), json!(["WO-1", "WO-2", null]));

    // The skipped action may exist, so only a person's word makes it after all.
    site.changes("UNWANTED", json!({"note": "wanted after all"})).await;
    assert_eq!(site.states("taskId=UNWANTED").await, json!(["skipped"]));
    let skipped = site.delivery("taskId=UNWANTED").await;
    site.command(&skipped, "resolve", json!({"state": "pending"})).await.ok();
    assert_eq!(site.states("taskId=UNWANTED").await, json!(["completed"]));
}

#[tokio::test]
async fn a_temporary_failure_is_retried_a_few_times_and_bad_data_not_at_all() {
    let site = Site::start(&settled_by("'manual'")).await;
    site.erp.suffers([422, 429, 408, 429].map(Fault::Refuses));
    site.arrives("BAD").await;
    site.arrives("BUSY").await;
    site.advance(2 * HOUR).await;
    assert_eq!(site.erp.calls().len(), 4);
    assert_eq!(site.states("").await, json!(["rejected", "exhausted"]));

    for action in site.deliveries("").await {
        site.command(&action, "retry", json!({})).await.ok();
    }
    assert_eq!(site.erp.orders(), ["ORG-BAD", "ORG-BUSY"]);
}

#[tokio::test]
async fn a_request_that_found_no_connection_is_known_to_have_had_no_effect() {
    let deaf = tokio::net::TcpSocket::new_v4().unwrap();
    deaf.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let site =
        Site::start(&settled_by("'manual'").replace("{ERP}", &format!("http://{}", deaf.local_addr().unwrap()))).await;
    site.arrives("T1").await;
    assert_eq!(site.delivery("state=pending").await["attempts"][0]["outcome"], "unavailable");
}
