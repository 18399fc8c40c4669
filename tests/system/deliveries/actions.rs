//! Which actions are made, and how they fit the target.

use reqwest::Method;
use serde_json::json;

use super::erp::Fault;
use super::{HOUR, NOTICES, ORDERS, Site, UPDATES, assert_fits_schema, bodies, each};
use crate::harness::Reply;

fn for_each_line() -> String {
    ORDERS.replace("{orgId}-{taskId}", "{taskId}-{item.id}") + "for_each = '/lines'"
}

#[tokio::test]
async fn equal_messages_and_new_ones_about_the_same_state_make_one_order() {
    let site = Site::start(ORDERS).await;
    site.arrives("T1").await;
    let indication = json!({"orgId": "ORG", "systemId": "HUB", "taskId": "T1", "updateCount": 1});
    for _ in 0..2 {
        assert_eq!(site.with_key("from-hub").post("/equitri/contractor/indication", &indication).await.status, 202);
        site.idle().await;
    }
    site.changes("T1", json!({"note": "ring twice"})).await;
    // A key outlives every other record.
    site.clock.skip(std::time::Duration::from_secs(400 * 24 * HOUR));
    site.changes("T1", json!({"note": "ring once"})).await;
    assert_eq!(site.task("contractor/ORG/T1").await["note"], "ring once");

    assert_eq!(site.erp.orders(), ["ORG-T1"]);
    assert_fits_schema(&site.erp.received()[0].json());
    let action = site.delivery("kind=action").await;
    let stored = ["state", "taskId", "key", "reference"].map(|name| &action[name]);
    assert_eq!(stored, ["completed", "T1", "ORG-T1", "WO-1"]);
}

#[tokio::test]
async fn two_tasks_that_spell_the_same_key_get_an_order_each() {
    let site = Site::start(ORDERS).await;
    for task in ["hub/A-B/C", "hub/A/B-C"] {
        site.create(task, json!({"status": "NEW"})).await;
        site.idle().await;
        site.patch(task, json!({"note": 1})).await;
        site.advance(11).await;
    }
    let orders = site.erp.orders();
    assert!(orders.len() == 2 && orders[0] == "A-B-C" && orders[1].starts_with("A-B-C~"), "{orders:?}");
}

#[tokio::test]
async fn each_element_of_an_array_gets_one_order_and_its_own_updates() {
    let site = Site::start(&format!("{}{UPDATES}for_each = '/lines'", for_each_line())).await;
    site.arrives_as("T1", json!({"lines": [{"id": "a"}, {"id": 7}]})).await;
    site.changes("T1", json!({"lines": [{"id": "c"}, {"id": 7}, {"id": "a", "metres": 20}]})).await;
    assert_eq!(site.erp.orders(), ["T1-a", "T1-7", "T1-c"]);

    let updates: Vec<_> = site.erp.received().into_iter().filter(|request| request.method == Method::PUT).collect();
    assert_eq!(Vec::from_iter(updates.iter().map(|it| &it.path)), ["/orders/WO-3", "/orders/WO-2", "/orders/WO-1"]);
    assert_eq!(each(&bodies(&updates), "/data/item/id"), json!(["c", 7, "a"]));
    assert_fits_schema(&updates[0].json());
}

#[tokio::test]
async fn more_elements_than_a_transaction_holds_are_ordered_in_their_order() {
    let site = Site::start(&for_each_line()).await;
    site.arrives_as("T1", json!({"lines": Vec::from_iter((0..101).map(|id| json!({"id": id})))})).await;
    assert_eq!(site.erp.orders(), Vec::from_iter((0..101).map(|id| format!("T1-{id}"))));
}

#[tokio::test]
async fn an_array_that_gives_no_keys_calls_a_person() {
    let site = Site::start(&for_each_line()).await;
    let too_many = Vec::from_iter((0..251).map(|id| json!({"id": id})));
    for (task, lines, cause) in [
        ("T1", json!([{"name": "a"}]), "{item.id} has no value"),
        ("T2", json!("a"), "is not an array"),
        ("T3", json!(too_many), "up to 250 elements"),
    ] {
        site.arrives_as(task, json!({"lines": lines})).await;
        let action = site.delivery(&format!("taskId={task}&state=rejected")).await;
        assert!(action["attempts"][0]["detail"].as_str().unwrap().contains(cause), "{action}");
        assert!(site.needs_person(task).await);
    }
    assert!(site.erp.calls().is_empty());
}

#[tokio::test]
async fn updates_wait_for_the_order_and_go_to_its_reference() {
    let site = Site::start(&format!("{ORDERS}{UPDATES}")).await;
    site.erp.suffers([Fault::Refuses(429)]);
    site.arrives("T1").await;
    site.changes("T1", json!({"step": 1})).await;
    site.changes("T1", json!({"step": 2})).await;
    assert_eq!(site.erp.take().len(), 1);
    assert_eq!(site.deliveries("target=updates").await[0]["waitsFor"], site.delivery("target=orders").await["id"]);

    site.advance(HOUR).await;
    assert_eq!(site.erp.calls(), ["POST /orders", "PUT /orders/WO-1", "PUT /orders/WO-1"]);
    assert_eq!(each(&bodies(&site.erp.received()), "/data/task/step"), json!([null, 1, 2]));
}

#[tokio::test]
async fn an_update_without_a_reference_waits_for_a_person_to_supply_it() {
    let site = Site::start(&format!("{ORDERS}{UPDATES}")).await;
    site.erp.suffers([Fault::ActsAndAnswers(204)]);
    site.arrives("T1").await;
    site.changes("T1", json!({"step": 1})).await;
    let update = site.delivery("target=updates&state=rejected").await;

    let found = json!({"state": "completed", "reference": "WO 1/a"});
    site.command(&site.delivery("target=orders").await, "resolve", found).await.ok();
    site.command(&update, "retry", json!({})).await.ok();
    assert_eq!(site.erp.calls(), ["POST /orders", "PUT /orders/WO%201%2Fa"]);
}

#[tokio::test]
async fn the_method_the_reference_and_what_counts_as_found_are_settings() {
    let config = ORDERS.replace("/orders/by-key/{key}", "/search?key={key}")
        + "method = 'PUT'\nreference = 'header:X-Order'\nlookup_first = true\n\
           lookup_found = '/hits'\nlookup_reference = '/number'";
    let site = Site::start(&config).await;
    site.erp.answer(|request| match request.path.as_str() {
        "/search?key=ORG-NEW" => Reply::json(200, json!({"hits": []})),
        "/search?key=ORG-OLD" => Reply::json(200, json!({"hits": [{"number": 41}]})),
        "/search?key=ORG-ODD" => Reply::json(200, json!({"error": "sign in"})),
        _ => Reply::json(201, json!({"id": "not this"})).header("x-order", "42"),
    });
    for task in ["NEW", "OLD", "ODD"] {
        site.arrives(task).await;
    }
    site.advance(HOUR).await;
    let actions = site.deliveries("").await;
    assert_eq!(each(&actions, "/state"), json!(["completed", "completed", "rejected"]));
    assert_eq!(each(&actions, "/reference"), json!(["42", "41", null]));
    let sends: Vec<_> = site.erp.calls().into_iter().filter(|call| !call.starts_with("GET")).collect();
    assert_eq!(sends, ["PUT /orders"]);
}

#[tokio::test]
async fn an_unsent_order_is_skipped_once_its_task_is_final_unless_it_asks_for_that_status() {
    let invoices = ORDERS.replace("targets.orders", "targets.invoices").replace("/orders\"", "/invoices\"");
    let site = Site::start(&format!("{ORDERS}{UPDATES}{invoices}statuses = ['CANCELLED']")).await;
    site.erp.suffers([Fault::Refuses(429)]);
    site.arrives("T1").await;
    site.changes("T1", json!({"status": "CANCELLED"})).await;
    site.advance(HOUR).await;
    assert_eq!(site.erp.calls(), ["POST /orders", "POST /invoices"]);
    assert_eq!(each(&site.deliveries("state=skipped").await, "/target"), json!(["orders", "updates"]));
}

#[tokio::test]
async fn a_test_starts_no_action_except_at_a_test_url() {
    let rehearsed = ORDERS.replace("targets.orders", "targets.rehearsed") + "test_url = '{ERP}/sandbox'";
    let site = Site::start(&format!("{ORDERS}{rehearsed}{NOTICES}")).await;
    let headers = [("If-None-Match", "*"), ("x-gridsz-test", "TRUE")];
    site.send(Method::PUT, "/v1/tasks/hub/ORG/T1", &headers, json!({"status": "NEW"})).await.operation();
    site.idle().await;
    site.changes("T1", json!({"note": "without the header"})).await;

    let mut calls = site.erp.calls();
    calls.sort();
    assert_eq!(calls, ["POST /notices", "POST /notices", "POST /sandbox"]);
    for request in site.erp.received() {
        assert_eq!((request.header("x-gridsz-test"), &request.json()["data"]["test"]), (Some("TRUE"), &json!(true)));
    }
    assert_eq!(site.states("target=orders").await, json!(["skipped", "skipped"]));
}
