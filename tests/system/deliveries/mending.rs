//! What an operator is told of a command, and what it then does.

use reqwest::Method;
use serde_json::{Value, json};

use super::erp::Fault;
use super::{HOUR, ORDERS, Site, UPDATES, assert_says, each};
use crate::harness::Reply;

fn manual() -> String {
    ORDERS.replace("\"lookup\"", "'manual'")
}

fn effect<'a>(delivery: &'a Value, command: &str) -> &'a Value {
    let found = delivery["commands"].as_array().unwrap().iter().find(|it| it["name"] == command);
    found.map_or(&Value::Null, |command| &command["effect"])
}

#[tokio::test]
async fn a_second_operator_who_resolves_from_an_old_page_is_refused() {
    let site = Site::start(&manual()).await;
    site.erp.suffers([Fault::Refuses(502); 2]);
    site.arrives("T1").await;
    let path = format!("/v1/deliveries/{}", site.delivery("").await["id"].as_str().unwrap());
    let seen = site.get(&path).await.header("etag").unwrap().to_owned();
    let post =
        async |verb, body| site.send(Method::POST, &format!("{path}/{verb}"), &[("If-Match", &seen)], body).await;
    post("resolve", json!({"state": "pending"})).await.ok();
    site.idle().await;
    assert_eq!(post("resolve", json!({"state": "pending"})).await.problem(), (412, "precondition_failed"));
    assert_eq!(post("retry", json!({})).await.problem(), (412, "precondition_failed"));
    site.advance(HOUR).await;
    assert_eq!(site.erp.calls().len(), 2);
}

#[tokio::test]
async fn an_order_that_was_rejected_for_bad_data_is_sent_again_from_the_mended_task() {
    let config =
        manual().replace("{orgId}-{taskId}", "{taskId}-{item.id}") + "for_each = '/lines'\nlinks = ['contractor']";
    let site = Site::start(&config).await;
    site.erp.suffers([Fault::Refuses(422), Fault::Refuses(502)]);
    site.arrives_as("BAD", json!({"lines": [{"id": "a"}]})).await;
    site.arrives_as("UNSURE", json!({"lines": [{"id": "a"}]})).await;
    site.patch("contractor/ORG/BAD", json!({"postcode": "1234AB", "lines": [{"id": "a", "metres": 20}]})).await;

    let latest = json!({"latest": true});
    let unsure = site.in_full("taskId=UNSURE").await;
    assert!(effect(&unsure, "retry_latest").is_null());
    assert_eq!(site.command(&unsure, "retry", latest.clone()).await.problem(), (409, "may_have_acted"));
    let answer = site.command(&site.delivery("taskId=BAD").await, "retry", latest).await.ok();
    assert_says(&answer["effect"], "sent, with the task as it is now");
    let data = &site.erp.received().pop().unwrap().json()["data"];
    assert_eq!([&data["task"]["postcode"], &data["item"]["metres"]], [&json!("1234AB"), &json!(20)]);
    assert_eq!(site.erp.orders(), ["BAD-a"]);
}

#[tokio::test]
async fn a_line_that_gave_no_key_gets_its_one_order_once_it_is_mended() {
    let config =
        manual().replace("{orgId}-{taskId}", "{taskId}-{item.id}") + "for_each = '/lines'\nlinks = ['contractor']";
    let site = Site::start(&config).await;
    let (broken, mended) = (json!({"lines": [{"id": "a"}, {}]}), json!({"lines": [{"id": "a"}, {"id": "b"}]}));
    for task in ["OURS", "THEIRS"] {
        site.arrives_as(task, &broken).await;
    }
    let (stuck, latest) = (site.deliveries("state=rejected").await, json!({"latest": true}));
    assert_eq!(site.command(&stuck[0], "retry", latest.clone()).await.problem(), (409, "cannot_rebuild"));

    site.patch("contractor/ORG/OURS", &mended).await;
    // The peer's mend is an event, which makes an action of its own behind the rejected one.
    site.changes("THEIRS", mended).await;
    for action in &stuck {
        site.command(action, "retry", latest.clone()).await.ok();
    }
    assert_eq!(site.erp.orders(), ["OURS-a", "THEIRS-a", "OURS-b", "THEIRS-b"]);
}

#[tokio::test]
async fn a_corrected_reference_is_noted_and_used_by_what_waits() {
    let site = Site::start(&format!("{ORDERS}{UPDATES}")).await;
    site.post("/v1/targets/updates/pause", "").await.ok();
    site.arrives("T1").await;
    site.changes("T1", json!({"step": 1})).await;
    assert_eq!(site.delivery("target=updates").await["waitingBecause"]["code"], "target_paused");
    let action = site.in_full("target=orders").await;
    assert_eq!(each(action["commands"].as_array().unwrap(), "/name"), json!(["correct_reference"]));

    let corrected = site.command(&action, "resolve", json!({"state": "completed", "reference": "WO-9"})).await.ok();
    assert_eq!(corrected["notes"][0]["did"], "corrected the reference from WO-1 to WO-9");
    site.post("/v1/targets/updates/resume", "").await.ok();
    site.idle().await;
    assert_eq!(site.erp.calls(), ["POST /orders", "PUT /orders/WO-9"]);
}

#[tokio::test]
async fn the_effect_of_a_command_is_the_same_before_and_after_and_comes_true() {
    let site = Site::start(&format!("{}{UPDATES}", manual())).await;
    for (task, status, state, words, outcome) in [
        ("T1", "PLANNED", "skipped", "Its 2 follow-ups will be skipped with it", "skipped"),
        ("T2", "CANCELLED", "pending", "not be sent but skipped, since its task reached a final status", "skipped"),
        ("T3", "PLANNED", "pending", "It will be sent", "completed"),
    ] {
        site.erp.suffers([Fault::Refuses(502)]);
        site.arrives(task).await;
        site.changes(task, json!({"step": 1})).await;
        site.changes(task, json!({"status": status})).await;
        let action = site.in_full(&format!("taskId={task}&target=orders")).await;
        let foretold = effect(&action, &format!("resolve_{state}"));
        assert_says(foretold, words);
        assert_eq!(action["followUps"], 2);
        assert_eq!(site.command(&action, "resolve", json!({"state": state})).await.ok()["effect"], *foretold);
        assert_eq!(site.states(&format!("taskId={task}")).await, json!([outcome, outcome, outcome]));
    }
}

#[tokio::test]
async fn resuming_a_target_that_still_fails_spends_one_action() {
    let site = Site::start(&manual()).await;
    site.erp.answer(|_| Reply::status(502));
    for task in 1..=9 {
        site.arrives(&format!("T{task}")).await;
    }
    assert_eq!(site.erp.take().len(), 5);
    assert_eq!(site.deliveries("state=pending").await[0]["waitingBecause"]["code"], "target_held");
    assert_says(&site.post("/v1/targets/orders/resume", "").await.ok()["effect"], "one delivery probes it");
    site.idle().await;
    assert_eq!((site.erp.take().len(), site.deliveries("state=pending").await.len()), (1, 3));

    site.erp.recover();
    site.post("/v1/targets/orders/resume", "").await.ok();
    site.idle().await;
    assert_eq!((site.erp.orders().len(), &site.target("orders").await["health"]), (3, &json!("ok")));
}

#[tokio::test]
async fn a_target_that_rejects_everything_is_failing_with_the_latest_cause() {
    let site = Site::start(ORDERS).await;
    site.erp.suffers([Fault::Refuses(401), Fault::Refuses(403)]);
    site.arrives("T1").await;
    site.arrives("T2").await;
    let target = site.target("orders").await;
    assert_eq!([&target["health"], &target["failure"]], ["failing", "it answered 403"]);
    site.arrives("T3").await;
    assert_eq!(site.target("orders").await["health"], "ok");
}

#[tokio::test]
async fn a_list_counts_the_attempts_that_it_leaves_out() {
    let site = Site::start(&ORDERS.replace("attempts = 3", "attempts = 23")).await;
    site.erp.answer(|_| Reply::status(429));
    site.arrives("T1").await;
    site.advance(4 * HOUR).await;
    let action = site.delivery("state=exhausted").await;
    assert_eq!((&action["attemptCount"], action["attempts"].as_array().unwrap().len()), (&json!(23), 20));
}

#[tokio::test]
async fn a_bulk_retry_names_what_it_could_not_retry() {
    let table = equitri_emulator::Emulator::start().await;
    let relay = crate::harness::FaultyTable::before(table.url()).await;
    let site = Site::on(&relay.url, ORDERS).await;
    site.erp.suffers([Fault::Refuses(401); 2]);
    site.arrives("T1").await;
    site.arrives("T2").await;
    let id = site.delivery("taskId=T1").await["id"].as_str().unwrap().to_owned();
    let unlucky = id.clone();
    relay.inject(move |call| {
        (call.is_write() && String::from_utf8_lossy(&call.body).contains(&unlucky))
            .then_some(crate::harness::Fault::Failed)
    });
    let answer = site.post("/v1/targets/orders/retry", "").await.ok();
    assert_eq!((&answer["retried"], each(answer["failures"].as_array().unwrap(), "/id")), (&json!(1), json!([id])));
}
