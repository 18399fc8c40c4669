//! A task that is erased, and then refreshed.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use serde_json::{Value, json};
use tokio::sync::Notify;

use super::{Site, TARGETS, new};
use crate::harness::{Fault, eventually};

fn only_for_new_tasks() -> String {
    TARGETS.replace(r#"["task.created", "task.updated"]"#, r#"["task.created"]"#)
}

#[tokio::test]
async fn the_backends_own_task_gets_no_order() {
    let site = Site::start(&only_for_new_tasks()).await;
    site.create("gridsz/ORG/T1", new()).await;
    site.peer.holds("T1", new());
    for _ in 0..2 {
        site.erase("T1?force=true").await.ok();
        site.arrives("T1", json!({"status": "REOPENED"})).await;
        site.refresh("T1").await;
        site.settle().await;
        assert_eq!(site.task("gridsz/ORG/T1").await["status"], "REOPENED");
        assert_eq!((site.erp.calls(), site.attention("gridsz/ORG/T1").await), (vec![], vec![]));
    }
}

#[tokio::test]
async fn its_order_is_sent_the_task_as_it_is_now() {
    for config in [only_for_new_tasks(), only_for_new_tasks() + "statuses = ['NEW']"] {
        let site = Site::start(&config).await;
        site.arrives("T1", new()).await;
        site.erase("T1").await.ok();
        site.arrives("T1", json!({"status": "CANCELLED"})).await;
        site.refresh("T1").await;
        assert_eq!(site.erp.calls(), ["POST /orders", "PUT /orders/WO-1"]);
        let update = site.erp.received()[1].json();
        assert_eq!([&update["type"], &update["data"]["task"]["status"]], ["task.updated", "CANCELLED"]);
        assert_eq!(update["data"]["changed"], json!(["/status"]));
    }
}

#[tokio::test]
async fn a_fan_out_that_it_overtakes_leaves_nothing_behind_and_each_line_gets_its_order() {
    const LINES: usize = 30;
    let lines = "for_each = '/lines'\n";
    let config =
        TARGETS.replace("{taskId}\"", "{taskId}-{item.id}\"").replace("after =", &format!("{lines}after =")) + lines;
    let site = Site::start(&config).await;
    site.post("/v1/targets/orders/pause", "").await.ok();
    let task =
        |version: &str| json!({"lines": Value::from_iter((0..LINES).map(|id| json!({"id": id, "of": version})))});

    // The table throttles the fan-out at its tenth line, until the task has been erased and refreshed.
    let (keys, reached, is_held) = (AtomicUsize::new(0), Arc::new(Notify::new()), Arc::new(AtomicUsize::new(1)));
    let (notify, holds) = (reached.clone(), is_held.clone());
    site.faults.inject(move |call| {
        let takes_key = call.is_transaction() && String::from_utf8_lossy(&call.body).contains("\"key/");
        let is_late = takes_key && keys.fetch_add(1, SeqCst) >= 9 && holds.load(SeqCst) == 1;
        is_late.then(|| notify.notify_one()).map(|()| Fault::Conflict)
    });
    site.peer.announces(&site, "T1", task("erased")).await;
    reached.notified().await;
    site.erase("T1?force=true").await.ok();
    site.peer.holds("T1", task("refreshed"));
    site.post("/v1/tasks/gridsz/ORG/T1/refresh", "").await.ok();
    is_held.store(0, SeqCst);

    site.post("/v1/targets/orders/resume", "").await.ok();
    eventually("every order", async || {
        site.advance(10).await;
        (site.erp.orders().len() >= LINES).then_some(())
    })
    .await;
    site.settle().await;
    assert_eq!((site.erp.orders().len(), site.items_with(r#""of":"erased""#).await), (LINES, vec![]));
    assert_eq!(site.get("/v1/health").await.ok()["failingWork"], json!([]));
}
