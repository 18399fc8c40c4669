//! Answers that look like a success, or like a failure, and are none.

use axum::response::IntoResponse;
use serde_json::json;

use super::erp::Fault;
use super::{HOUR, ORDERS, Site, UPDATES, assert_says, each};
use crate::harness::{Received, Reply};

fn page() -> Reply {
    Reply(axum::response::Html("<html><body>Back soon</body></html>").into_response())
}

fn task_id(request: &Received) -> String {
    request.json()["data"]["taskId"].as_str().unwrap().to_owned()
}

#[tokio::test]
async fn a_page_or_an_error_under_200_is_no_order() {
    let site = Site::start(&ORDERS.replace("\"lookup\"", "'manual'")).await;
    site.erp.answer(|request| match task_id(request).as_str() {
        "PAGE" => page(),
        "ERROR" => Reply::json(200, json!({"error": "depot is closed"})),
        _ => Reply::status(200),
    });
    for task in ["PAGE", "ERROR", "EMPTY"] {
        site.arrives(task).await;
    }
    let actions = site.deliveries("").await;
    assert_eq!(each(&actions, "/state"), json!(["unknown", "unknown", "completed"]));
    assert_says(&actions[0]["lastCause"], "200: the answer is a web page");
    assert_says(&actions[1]["lastCause"], "depot is closed");
}

#[tokio::test]
async fn a_maintenance_page_delays_an_order_and_its_update_and_loses_neither() {
    let site = Site::start(&format!("{ORDERS}{UPDATES}")).await;
    site.erp.answer(|_| page());
    site.arrives("T1").await;
    site.erp.recover();
    site.advance(HOUR).await;
    assert_eq!(site.erp.orders(), ["ORG-T1"]);

    site.erp.answer(|_| page());
    site.changes("T1", json!({"step": 1})).await;
    assert_eq!(site.states("target=updates").await, json!(["pending"]));
    site.erp.recover();
    site.advance(60).await;
    assert_eq!(site.states("target=updates").await, json!(["completed"]));
}

#[tokio::test]
async fn a_redirect_after_a_create_makes_one_order_although_the_rejected_are_retried() {
    let site = Site::start(ORDERS).await;
    site.erp.suffers([Fault::ActsAndAnswers(302)]);
    site.arrives("T1").await;
    site.post("/v1/targets/orders/retry", "").await.ok();
    site.advance(HOUR).await;
    assert_eq!(site.erp.orders(), ["ORG-T1"]);
    assert_eq!(site.delivery("state=completed").await["reference"], "WO-1");
}

#[tokio::test]
async fn success_when_rejects_what_it_finds_false_and_nothing_that_it_cannot_read() {
    let site = Site::start(&(ORDERS.replace("\"lookup\"", "'manual'") + "success_when = 'answer.body.made'")).await;
    site.erp.answer(|request| match task_id(request).as_str() {
        "YES" => Reply::json(200, json!({"made": true, "error": "only a warning"})),
        "NO" => Reply::json(200, json!({"made": false})),
        "PAGE" => page(),
        _ => Reply::json(502, json!({"made": false})),
    });
    for task in ["YES", "NO", "PAGE", "PROXY"] {
        site.arrives(task).await;
    }
    assert_eq!(site.states("").await, json!(["completed", "rejected", "unknown", "unknown"]));
}

#[tokio::test]
async fn an_odata_service_is_asked_in_its_syntax_and_gives_its_reference_in_a_header() {
    let config = ORDERS.replace("/by-key/{key}", "?$filter=key eq '{key:odata}'").replace("{orgId}-", "")
        + "reference = 'header:OData-EntityId'\nreference_pattern = '\\((.+)\\)$'\n\
           lookup_first = true\nlookup_found = '/value'\nlookup_reference = '/id'";
    let site = Site::start(&config).await;
    site.erp.answer(|request| match request.path.as_str() {
        "/orders" => Reply::status(204).header("odata-entityid", "https://erp.example/orders(7f3a)"),
        "/orders?$filter=key%20eq%20%27%27%27t%20Zand%27" => Reply::json(200, json!({"value": [{"id": "9c1e"}]})),
        _ => Reply::json(200, json!({"value": []})),
    });
    for task in ["NEW", "'t Zand"] {
        site.arrives(task).await;
    }
    site.advance(0).await;
    assert_eq!(each(&site.deliveries("state=completed").await, "/reference"), json!(["7f3a", "9c1e"]));
}

#[tokio::test]
async fn a_status_in_another_case_gets_its_order_and_a_line_in_another_form_no_second() {
    let config =
        ORDERS.replace("{orgId}-{taskId}", "{taskId}-{item.id}") + "for_each = '/lines'\nstatuses = ['received']";
    let site = Site::start(&config).await;
    site.erp.answer(|_| Reply::status(201));
    site.arrives_as("T1", json!({"status": "RECEIVED", "lines": [{"id": "\u{e9}"}]})).await;
    site.changes("T1", json!({"lines": [{"id": "e\u{301}", "metres": 20}]})).await;
    assert_eq!(site.task("contractor/ORG/T1").await["lines"][0]["metres"], 20);
    assert_eq!(site.erp.calls(), ["POST /orders"]);
}
