//! Workers that die, and workers that meet. A relay before the table stops them at a chosen write.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;

use equitri_emulator::Emulator;
use equitri_wire::Clock;
use serde_json::json;
use tokio::sync::Barrier;

use super::erp::{Erp, Fault};
use super::{HOUR, ORDERS, Site, configure};
use crate::harness::{self, App, Call, FaultyTable, Mock, Received, Reply, eventually};

/// The action with its key, the event as fanned out, the claim, and the outcome.
const DELIVERY_WRITES: usize = 4;

#[tokio::test]
async fn a_crash_before_or_after_any_write_gives_one_order() {
    for fatal in 1..=DELIVERY_WRITES {
        for last_write in [harness::Fault::Failed, harness::Fault::AppliedButFailed] {
            let table = Emulator::start().await;
            let (relay, writes) = (FaultyTable::before(table.url()).await, Arc::new(AtomicUsize::new(0)));
            let counter = writes.clone();
            // From that write on, the process achieves nothing more.
            relay.inject(move |call| {
                let counts = usize::from(is_delivery_write(call));
                match counter.fetch_add(counts, SeqCst) {
                    earlier if earlier + counts < fatal => None,
                    earlier if earlier < fatal => Some(last_write),
                    _ => Some(harness::Fault::Failed),
                }
            });
            let site = begin(&relay.url, Erp::start().await).await;
            eventually("the crash", async || (writes.load(SeqCst) >= fatal).then_some(())).await;
            restart_and_expect_one_order(site, &table, &format!("write {fatal}: {last_write:?}")).await;
        }
    }
}

#[tokio::test]
async fn a_crash_during_the_call_gives_one_order() {
    for fault in [Fault::Hangs, Fault::ActsAndHangs] {
        let (table, erp) = (Emulator::start().await, Erp::start().await);
        erp.suffers([fault]);
        let site = begin(table.url(), erp).await;
        let action = eventually("the call", async || {
            site.erp.received().pop()?;
            site.deliveries("state=in_progress").await.pop()
        })
        .await;
        let path = format!("/v1/deliveries/{}/resolve", action["id"].as_str().unwrap());
        assert_eq!(site.post(&path, json!({"state": "pending"})).await.problem(), (409, "delivery_in_progress"));
        restart_and_expect_one_order(site, &table, &format!("{fault:?}")).await;
    }
}

#[tokio::test]
async fn two_workers_that_register_or_claim_at_once_make_one_order() {
    for write in ["TransactWriteItems", "PutItem"] {
        let (table, relay) = (Emulator::start().await, Mock::start().await);
        let (url, arrived, both) = (table.url().to_owned(), Arc::new(AtomicUsize::new(0)), Arc::new(Barrier::new(2)));
        let counter = arrived.clone();
        relay.answer_later(move |request| {
            let chosen = request.header("x-amz-target").unwrap().ends_with(write) && mentions(&request.body, "dlv_");
            let waits = chosen && counter.fetch_add(1, SeqCst) < 2;
            let (url, both) = (url.clone(), both.clone());
            async move {
                if waits {
                    both.wait().await;
                }
                forward(&url, request).await
            }
        });
        let site = begin(&relay.url, Erp::start().await).await;
        eventually("the first worker", async || (arrived.load(SeqCst) > 0).then_some(())).await;
        // It does not come to rest before the two have met.
        site.work_beside().await;
        site.advance(0).await;
        assert_eq!(site.erp.calls(), ["POST /orders"], "{write}");
        assert_eq!(site.states("").await, json!(["completed"]));
    }
}

async fn begin(table_url: &str, erp: Erp) -> Site {
    let site = Site { app: App::on(table_url, Clock::default(), &configure(ORDERS, &erp)).await, erp };
    site.create("hub/ORG/T1", json!({"status": "NEW"})).await;
    site
}

async fn restart_and_expect_one_order(Site { app, erp }: Site, table: &Emulator, case: &str) {
    drop(app);
    let site = Site { app: App::on(table.url(), Clock::default(), &configure(ORDERS, &erp)).await, erp };
    // The schedule's first run after the lease finds that the worker has died.
    site.advance(120).await;
    site.advance(HOUR).await;
    assert_eq!(site.erp.orders(), ["ORG-T1"], "{case}");
    assert_eq!(site.delivery("").await["reference"], "WO-1", "{case}");
    let feed = site.get("/v1/events").await.ok();
    assert_eq!(feed["items"].as_array().unwrap().iter().filter(|it| it["type"] == "task.created").count(), 1, "{case}");
}

fn is_delivery_write(call: &Call) -> bool {
    let has = |text| mentions(&call.body, text);
    call.is_write() && (has("dlv_") || (call.operation == "PutItem" && has("event/") && has("task/contractor/")))
}

fn mentions(body: &[u8], text: &str) -> bool {
    String::from_utf8_lossy(body).contains(text)
}

async fn forward(table_url: &str, request: Received) -> Reply {
    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    let answer = client.post(table_url).headers(request.headers).body(request.body).send().await.unwrap();
    Reply::json(answer.status().as_u16(), answer.text().await.unwrap())
}
