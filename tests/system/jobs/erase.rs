//! Erasing a task leaves none of its text, and keeps the promise.

use std::collections::BTreeSet;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use equitri_store::files::FileStore;
use reqwest::Method;
use serde_json::{Value, json};

use super::{MARKER, Site, TARGETS, new};
use crate::deliveries::erp::Fault;
use crate::harness::{self, App, JOINED, Reply, eventually};
use crate::operate::{Shell, shows};

const TASK: &str = "gridsz/ORG/T1";

/// A connector with every place where a task's text can go.
const EVERYTHING: &str = r#"
index = { name = "/name" }
files = { mode = "inline", content = "/content", name = "/name" }

[callbacks]
allowed_hosts = ["127.0.0.1"]
require_https = false

[templates]
from-erp = '{"note": {{ body.note }}, "status": {{ body.state | to_peer("status") }}}'

[maps.status]
NEW = "Open"

[targets.orders]
events = ["task.created"]
url = "{ERP}/orders"
for_each = "/lines"
key = "{task.name}-{item.id}"
on_unknown = "manual"

[targets.refusing]
events = ["task.updated"]
url = "{ERP}/refusing"

[targets.files]
events = ["attachment.added"]
url = "{ERP}/orders"
key = "{taskId}-{item.id}"
on_unknown = "manual"

[targets.rehearsal]
events = ["task.created", "operation.ended"]
url = "{ERP}/rehearsal/{task.name}"
mode = "shadow"

[sources.erp]
verify = { token = "plain:hook" }
task = { target = "orders", reference = "body.order" }
when = "body.kind != 'other'"
template = "from-erp"
"#;

fn marked(text: &str) -> Value {
    let line = json!({"id": "L1", "text": MARKER});
    let file =
        json!({"id": "F1", "name": format!("{MARKER}.txt"), "content": BASE64_STANDARD.encode(MARKER.repeat(500))});
    json!({"attachments": [file], "status": MARKER, "taskType": MARKER, "name": MARKER, "lines": [line], MARKER: text, "note": text})
}

#[tokio::test]
async fn a_marker_in_every_place_is_in_no_item_and_no_file_afterwards() {
    let site = Site::start(EVERYTHING).await;
    site.erp.answer(|request| match request.path.as_str() {
        "/orders" => Reply::json(201, json!({"id": "WO-1", "for": MARKER})),
        _ => Reply::json(400, json!({"error": MARKER})),
    });
    let (callback, patch) = (format!("{}/{MARKER}", site.erp.url), format!("/v1/tasks/{TASK}"));
    // It does not compress, so that its records spill over into items of their own.
    let mut random = fastrand::Rng::with_seed(1);
    let large = format!("{MARKER}{}", String::from_iter((0..60_000).map(|_| random.alphanumeric())));
    let write = async |key| {
        let headers = [("If-Match", "*"), ("Idempotency-Key", key), ("Callback-Url", &callback)];
        site.send(Method::PATCH, &patch, &headers, json!({"note": large})).await
    };
    let message = async |body: Value| {
        site.with_key("hook").post("/v1/sources/erp", body).await.ok();
        site.idle().await;
    };
    site.arrives("T1", marked("first")).await;
    let operation = write("overruled").await.operation();
    site.arrives("T1", marked("second")).await;
    // The events so far move to the feed's entries, and the later ones stay with the task.
    site.get("/v1/events").await.ok();
    write("pending").await.operation();
    message(json!({"order": "WO-1", "note": MARKER})).await;
    message(json!({"order": "WO-1", "state": MARKER, "note": large})).await;
    message(json!({"order": "WO-1", "kind": "other", "note": MARKER})).await;
    site.send(Method::PUT, &format!("{patch}/attachments/F2?name={MARKER}.txt"), &[], MARKER).await.operation();
    site.arrives("OTHER", new()).await;
    let files = async || site.files.copy_to(&FileStore::in_memory()).await.unwrap();
    assert_eq!(files().await, 2);

    let kind = |item: &String| item.split(['/', '_', ' ']).next().unwrap().to_owned();
    let place = |item: &String| format!("{} {}", kind(item), kind(&item.split_once(' ').unwrap().1.to_owned()));
    let places = BTreeSet::from_iter(site.items_with(MARKER).await.iter().map(place));
    let expected = "dlv dlv, dlv ~spill, feed entry, feed ~spill, messages message, messages ~spill, operation ~spill, \
                    target health, task doc, task event, task failed-messages, task files, task index, task log, task mirror, \
                    task task, task ~spill";
    assert!(expected.split(", ").all(|place| places.contains(place)), "{places:?}");

    assert_eq!(site.erase("T1").await.problem(), (409, "unfinished_work"));
    assert_eq!(site.erase("T1?force=true").await.status, 204);
    assert_eq!(site.items_with(MARKER).await, [""; 0]);
    assert_eq!((site.items_with("idempotency/").await.len(), files().await), (0, 0));
    assert_eq!(site.get(&format!("{patch}/attachments/F1")).await.problem(), (410, "task_erased"));
    assert_eq!(site.get(&format!("/v1/operations/{operation}")).await.status, 404);
    assert_eq!(write("pending").await.problem(), (410, "task_erased"));

    // Nor does any of it come back with what the peer and the backend send later.
    site.arrives("T1", marked("third")).await;
    assert_eq!(files().await, 0);
    let refusal = json!({"updateCount": 3, "reason": MARKER});
    site.with_key("from-peer").send(Method::PUT, "/equitri/gridsz/ORG/tasks/T1", &[], refusal).await.ok();
    message(json!({"order": "WO-1", "note": MARKER})).await;
    site.settle().await;
    assert_eq!(site.items_with(MARKER).await, [""; 0]);
    assert!(site.items_with("erasure").await.is_empty());
    assert_eq!(site.task("gridsz/ORG/OTHER").await, new());

    site.erp.take();
    site.refresh("T1").await;
    assert_eq!((&site.task(TASK).await["note"], site.erp.calls()), (&json!("third"), vec![]));
    assert_eq!(site.get(&format!("{patch}/attachments/F1")).await.text, MARKER.repeat(500));
}

#[tokio::test]
async fn an_erased_task_that_is_announced_again_gets_its_sync_and_no_second_order() {
    let site = Site::start(TARGETS).await;
    site.arrives("T1", new()).await;
    site.arrives("T1", json!({"status": "DELIVERED"})).await;
    let shell = Shell::at(&site.url);
    assert_eq!(site.with_key("writer").send(Method::DELETE, &format!("/v1/tasks/{TASK}"), &[], "").await.status, 403);
    assert_eq!(site.erase("NONE").await.problem(), (404, "unknown_task"));
    for _ in 0..2 {
        assert_eq!(shell.ok(&format!("tasks erase {TASK}")).await, "The task is erased.\n");
    }
    assert_eq!(site.with_key("from-peer").get("/equitri/gridsz/ORG/tasks/T1").await.status, 404);
    site.peer.syncs();

    site.arrives("T1", json!({"status": "DELIVERED", "remark": "late"})).await;
    assert!(site.found("").await.is_empty() && site.attention(TASK).await.is_empty());
    site.arrives("T1", json!({"status": "PLANNED"})).await;
    assert_eq!(Vec::from_iter(site.peer.syncs().iter().map(|sync| sync["updateCount"].clone())), [3, 4]);
    assert_eq!(site.get(&format!("/v1/tasks/{TASK}")).await.problem(), (410, "task_erased"));
    shows(&shell.ok("tasks attention").await, &["gridsz/ORG/T1: reopened"]);
    assert_eq!(super::counts(&site.adopt(&["T1;WO-1"]).await), [0, 0, 1]);

    // The erasure's last sweep is still to come, and must not take what this brings.
    site.refresh("T1").await;
    site.settle().await;
    site.arrives("T1", json!({"status": "ON_HOLD"})).await;
    assert_eq!((site.found("status=ON_HOLD").await.len(), site.attention(TASK).await.len()), (1, 0));
    let told = ["POST /orders", "PUT /orders/WO-1", "PUT /orders/WO-1", "PUT /orders/WO-1"];
    assert_eq!(site.erp.calls(), told, "the order hears of the delivery, the refresh and the hold");
}

#[tokio::test]
async fn a_forced_erasure_keeps_an_action_that_may_have_acted_and_drops_one_that_has_not() {
    let site = Site::start(&TARGETS.replace("\"lookup\"", "\"manual\"")).await;
    site.erp.suffers([Fault::ActsAndHangsUp, Fault::Refuses(400)]);
    for id in ["UNKNOWN", "REJECTED"] {
        site.arrives(id, new()).await;
        assert_eq!(site.erase(&format!("{id}?force=true")).await.status, 204);
    }
    site.settle().await;
    assert_eq!(site.found("attention=delivery_failed").await, ["UNKNOWN"]);
    for id in ["UNKNOWN", "REJECTED"] {
        site.refresh(id).await;
    }
    assert_eq!(site.erp.orders(), ["ORG-UNKNOWN", "ORG-REJECTED"]);
}

#[tokio::test]
async fn what_was_under_way_leaves_nothing_behind() {
    let site = Site::start(TARGETS).await;
    let (answer, answered) = tokio::sync::watch::channel(false);
    let late = move |body: Value| {
        let answered = answered.clone();
        move |request: harness::Received| {
            let (mut answered, body) = (answered.clone(), body.clone());
            async move {
                answered.wait_for(|answered| *answered).await.unwrap();
                if request.method == Method::PUT { Reply::status(204) } else { Reply::json(200, body) }
            }
        }
    };
    site.erp.answer_later(late(json!({"error": MARKER})));
    site.peer.announces(&site, "T1", json!({"name": MARKER})).await;
    eventually("the order", async || site.erp.received().pop()).await;
    eventually("the SYNC", async || (site.status(TASK).await["state"] == "in_sync").then_some(())).await;
    site.peer.mock.answer_later(late(json!({"name": MARKER, "more": MARKER, "updateCount": 2})));
    site.peer.mock.take();
    site.peer.announces(&site, "T1", new()).await;
    eventually("the FETCH", async || site.peer.mock.received().pop()).await;

    assert_eq!(site.erase("T1?force=true").await.status, 204);
    answer.send_replace(true);
    site.settle().await;
    assert_eq!(site.items_with(MARKER).await, [""; 0]);
    assert_eq!((site.peer.syncs().len(), site.list("/v1/deliveries").await[0]["state"].as_str()), (1, Some("unknown")));
}

#[tokio::test]
async fn a_worker_finishes_an_erasure_that_was_cut_short_and_the_feed_has_no_gap() {
    let site = Site::start("").await;
    for version in 0..3 {
        site.arrives("T1", json!({"status": MARKER, "version": version})).await;
    }
    site.faults.inject(|call| {
        String::from_utf8_lossy(&call.body).contains("ConditionCheck").then_some(harness::Fault::Conflict)
    });
    assert_eq!(site.erase("T1").await.status, 503);
    assert_eq!(site.get(&format!("/v1/tasks/{TASK}")).await.status, 410);
    site.faults.inject(|_| None);
    site.advance(30).await;
    assert_eq!(site.items_with(MARKER).await, [""; 0]);

    site.arrives("T1", new()).await;
    assert_eq!(site.get("/v1/events?limit=1").await.ok()["items"][0]["data"]["code"], "reopened");
}

#[tokio::test]
async fn a_master_refuses_an_edit_of_what_it_has_erased() {
    let app = App::start(JOINED).await;
    app.create("hub/ORG/T1", new()).await;
    app.settle().await;
    assert_eq!(app.send(Method::DELETE, "/v1/tasks/hub/ORG/T1", &[], "").await.status, 204);
    let operation = app.patch("contractor/ORG/T1", json!({"crew": "north"})).await;
    app.settle().await;
    let operation = app.operation(&operation).await;
    assert_eq!((&operation["state"], &operation["reason"]), (&json!("rejected"), &json!("task_erased")));
}
