//! What a receiver is sent, and what it cannot do to us.

use std::collections::BTreeSet;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use axum::body::{Body, Bytes};
use axum::response::IntoResponse;
use equitri_engine::work::{self, Work};
use equitri_protocol::delivery::DeliveryId;
use futures::{StreamExt, stream};
use serde_json::json;
use tokio::sync::Notify;

use super::erp::Fault;
use super::{HOUR, NOTICES, ORDERS, SECRET, Site, assert_fits_schema, bodies, each, is_signed, time, wait_of};
use crate::harness::{Api, Reply, eventually};

const NEXT_SECRET: &str = "whsec_c2lnbmluZy1zZWNyZXQtb2YtdGhlLXRlc3RzLTAwMDI=";

/// A target for each name, at that path.
fn targets(names: impl IntoIterator<Item = impl std::fmt::Display>, retry: impl Fn(&str) -> String) -> String {
    let target = |name: String| {
        NOTICES.replace("notices", &name).replace(r#"mode = "constant", interval = "10m", attempts = 3"#, &retry(&name))
    };
    names.into_iter().map(|name| target(name.to_string())).collect()
}

#[tokio::test]
async fn notices_share_a_connection_and_each_order_has_a_new_one() {
    const TASKS: usize = 8;
    let site = Site::start(&[NOTICES, ORDERS].concat()).await;
    for task in 0..TASKS {
        site.arrives(&format!("T{task}")).await;
    }
    let sent = site.erp.take();
    let connections = |path| BTreeSet::from_iter(sent.iter().filter(|it| it.path == path).map(|it| it.caller));
    let (orders, notices) = (connections("/orders"), connections("/notices"));
    assert!(orders.len() == TASKS && orders.is_disjoint(&notices), "{orders:?}");
    assert!((1..TASKS).contains(&notices.len()), "{notices:?}");
}

#[tokio::test]
async fn every_attempt_verifies_with_each_secret_on_its_raw_bytes() {
    let site = Site::start(&format!("{NOTICES}secrets = ['plain:{SECRET}', 'plain:{NEXT_SECRET}']")).await;
    site.erp.suffers([Fault::Refuses(500)]);
    site.arrives_as("T1", r#"{"name":"Zoë 🚧 a/b","price":1.50}"#).await;
    site.advance(HOUR).await;

    let [first, mut second] = site.erp.take().try_into().unwrap();
    assert!(String::from_utf8_lossy(&first.body).contains(r#""task":{"name":"Zoë 🚧 a/b","price":1.50}"#));
    for secret in [SECRET, NEXT_SECRET] {
        standardwebhooks::Webhook::new(secret).unwrap().verify(&first.body, &first.headers).unwrap();
    }
    let id = site.delivery("state=completed").await["id"].clone();
    for request in [&first, &second] {
        assert!(is_signed(request, SECRET) && is_signed(request, NEXT_SECRET));
        assert_eq!(request.header("webhook-id"), id.as_str());
    }
    let [then, now] = [&first, &second].map(|it| it.header("webhook-timestamp").unwrap().parse::<u64>().unwrap());
    assert!(now >= then + 600);
    second.body = Bytes::from(String::from_utf8_lossy(&second.body).replace("1.50", "1.5"));
    assert!(!is_signed(&second, SECRET));
}

#[tokio::test]
async fn a_target_hears_only_of_its_events_links_and_statuses() {
    let config = NOTICES.replace(r#""task.created", "#, "") + "links = ['contractor']\nstatuses = ['PLANNED']";
    let site = Site::start(&config).await;
    site.arrives_as("T1", json!({"status": "PLANNED"})).await;
    site.changes("T1", json!({"status": "ON_HOLD"})).await;
    site.changes("T1", json!({"status": "PLANNED", "crew": 4})).await;
    // Only the link `hub` has this from its peer.
    site.patch("contractor/ORG/T1", json!({"crew": 5})).await;
    site.settle().await;

    let [notice] = bodies(&site.erp.take()).try_into().unwrap();
    assert_fits_schema(&notice);
    let data = json!({
        "link": "contractor", "orgId": "ORG", "taskId": "T1", "test": false, "updateCount": 3, "status": "PLANNED",
        "previousStatus": "ON_HOLD", "changed": ["/status", "/crew"], "task": {"status": "PLANNED", "crew": 4},
    });
    assert_eq!((&notice["type"], &notice["data"]), (&json!("task.updated"), &data));
}

#[tokio::test]
async fn a_target_has_its_own_headers_and_template() {
    let config = r#"
        headers = { Authorization = "plain:Bearer s3cret-of-the-erp", X-Tenant = "north" }
        template = "short"
        [variables]
        depot = "Zwolle"
        [templates]
        short = '{"depot": {{ variables.depot }}, "title": "{{ status }}: {{ task.name }}", "at": {{ task.address }}}'
    "#;
    let site = Site::start(&format!("{NOTICES}{config}")).await;
    site.erp.answer(|request| Reply::json(403, json!({"refused": request.header("authorization")})));
    site.arrives_as("T1", json!({"status": "NEW", "name": r#"x", "admin": "yes"#, "address": {"number": 7}})).await;

    let [request] = site.erp.take().try_into().unwrap();
    assert_eq!(request.json(), json!({"depot": "Zwolle", "title": r#"NEW: x", "admin": "yes"#, "at": {"number": 7}}));
    let headers = ["authorization", "x-tenant"].map(|name| request.header(name).unwrap());
    assert_eq!(headers, ["Bearer s3cret-of-the-erp", "north"]);
    assert_eq!(site.delivery("").await["attempts"][0]["detail"], r#"{"refused":"Bearer (hidden)"}"#);
}

#[tokio::test]
async fn each_retry_mode_waits_as_its_name_says() {
    let modes = ["constant", "linear", "quadratic", "exponential"];
    let site = Site::start(&targets(modes, |mode| format!("mode = '{mode}', interval = '10m', attempts = 4"))).await;
    site.erp.answer(|_| Reply::status(503));
    site.arrives("T1").await;
    site.advance(4 * HOUR).await;
    for (mode, expected) in modes.into_iter().zip([[1, 1, 1], [1, 2, 3], [1, 4, 9], [1, 2, 4]]) {
        let notice = site.delivery(&format!("target={mode}&state=exhausted")).await;
        let attempts = notice["attempts"].as_array().unwrap();
        let waits = attempts.windows(2).map(|pair| time(&pair[1]["at"]).since(time(&pair[0]["at"])).as_secs() / 600);
        assert_eq!(Vec::from_iter(waits), expected, "{mode}");
    }
    assert!(site.needs_person("T1").await);
}

#[tokio::test]
async fn retry_after_is_obeyed_within_reason() {
    let ahead = SystemTime::now() + Duration::from_secs(HOUR);
    let [date, past] = [ahead, SystemTime::UNIX_EPOCH].map(httpdate::fmt_http_date);
    let values = [&date, "120", "90.5", &past, "-3", "soon", &"9".repeat(20)].map(str::to_owned);
    let site = Site::start(&targets(0..values.len(), |_| "mode = 'constant', interval = '80s'".to_owned())).await;
    site.erp
        .answer(move |it| Reply::status(429).header("retry-after", &values[it.path[1..].parse::<usize>().unwrap()]));
    site.arrives("T1").await;

    for (target, wait) in (1..).zip([120, 91, 80, 80, 80, 4 * HOUR]) {
        assert_eq!(wait_of(&site.delivery(&format!("target={target}")).await), wait, "target {target}");
    }
    let next = time(&site.delivery("target=0").await["nextAttemptAt"]).seconds();
    let asked = ahead.duration_since(SystemTime::UNIX_EPOCH).unwrap().as_secs();
    assert!((asked..asked + 60).contains(&next));
}

#[tokio::test]
async fn a_redirect_is_not_followed() {
    let site = Site::start(NOTICES).await;
    site.erp.answer(|request| match request.path.as_str() {
        "/login" => Reply::status(200),
        _ => Reply::status(302).header("location", "/login"),
    });
    site.arrives("T1").await;
    site.advance(HOUR).await;
    assert_eq!(site.erp.calls(), ["POST /notices"]);
    assert_eq!(site.states("").await, json!(["rejected"]));
}

#[tokio::test]
async fn of_a_huge_or_endless_answer_only_the_start_is_read() {
    let site = Site::start(NOTICES).await;
    for (task, megabytes) in [("HUGE", 50), ("ENDLESS", usize::MAX)] {
        let megabyte = Ok::<_, Infallible>(Bytes::from(vec![b'x'; 1 << 20]));
        site.erp.answer(move |_| {
            Reply(Body::from_stream(stream::repeat(megabyte.clone()).take(megabytes)).into_response())
        });
        site.arrives(task).await;
        let notice = site.delivery(&format!("taskId={task}&state=completed")).await;
        assert_eq!(each(notice["attempts"].as_array().unwrap(), "/detail"), json!(["x".repeat(200)]));
    }
}

#[tokio::test]
async fn a_receiver_that_hangs_costs_its_timeout_and_calls_a_person() {
    let site = Site::start(&NOTICES.replace("50s", "1s").replace("attempts = 3", "attempts = 2")).await;
    site.erp.answer_later(|_| std::future::pending());
    site.arrives("T1").await;
    // The second answer begins, and never goes on.
    let stalled = || Body::from_stream(stream::pending::<Result<Bytes, Infallible>>());
    site.erp.answer(move |_| Reply((reqwest::StatusCode::BAD_GATEWAY, stalled()).into_response()));
    site.advance(HOUR).await;
    assert_eq!(site.states("").await, json!(["exhausted"]));
    assert!(site.needs_person("T1").await);
}

#[tokio::test]
async fn a_wake_up_during_a_slow_attempt_starts_no_second_one() {
    let (site, go_on) = (Site::start(NOTICES).await, Arc::new(Notify::new()));
    let signal = go_on.clone();
    site.erp.answer_later(move |_| {
        let signal = signal.clone();
        async move {
            signal.notified().await;
            Reply::status(204)
        }
    });
    site.create("hub/ORG/T1", json!({"status": "NEW"})).await;
    let request = eventually("the first attempt", async || site.erp.received().pop()).await;
    let id = DeliveryId::parse(request.header("webhook-id").unwrap()).unwrap();
    work::run(site.connector(), &Work::Deliver(id), work::DELIVER).await.unwrap();
    go_on.notify_one();
    site.advance(HOUR).await;
    assert_eq!((site.erp.calls().len(), site.states("").await), (1, json!(["completed"])));
}

#[tokio::test]
async fn a_receiver_that_reads_the_task_finds_the_version_that_it_was_told_of() {
    let site = Site::start(NOTICES).await;
    let api = Api::clone(&site);
    site.erp.answer_later(move |_| {
        let api = api.clone();
        async move { Reply::json(200, &api.task("contractor/ORG/T1").await["step"]) }
    });
    site.arrives_as("T1", json!({"step": 1})).await;
    site.changes("T1", json!({"step": 2})).await;
    assert_eq!(each(&site.deliveries("").await, "/attempts/0/detail"), json!(["1", "2"]));
}

#[tokio::test]
async fn nothing_goes_out_unsigned_when_a_secret_cannot_be_read() {
    let site = Site::start(&format!("{NOTICES}secrets = ['env:EQUITRI_TEST_NEVER_SET']")).await;
    site.arrives("T1").await;
    let detail = &site.delivery("state=pending").await["attempts"][0]["detail"];
    assert_eq!(detail, "not sent: the secret env:EQUITRI_TEST_NEVER_SET is not set");
    assert!(site.erp.calls().is_empty());
}
