//! The clock jumps.

use std::sync::Arc;
use std::time::Duration;

use equitri_emulator::Emulator;
use equitri_wire::Clock;
use serde_json::json;
use tokio::sync::Notify;

use super::erp::Fault;
use super::{HOUR, ORDERS, Site, assert_says, configure};
use crate::harness::{App, Reply, eventually};

#[tokio::test]
async fn a_jump_ahead_during_an_attempt_makes_no_second_order() {
    let (site, slow) = (Site::start(&ORDERS.replace("20m", "60s").replace("10m", "1s")).await, Arc::new(Notify::new()));
    let done = slow.clone();
    site.erp.answer_later(move |request| {
        let done = done.clone();
        async move {
            if request.path != "/orders" {
                return Reply::status(404);
            }
            done.notified().await;
            Reply::json(201, json!({"id": "WO-1"}))
        }
    });
    site.create("hub/ORG/T1", json!({"status": "NEW"})).await;
    eventually("the call", async || site.erp.received().pop()).await;
    site.clock.skip(Duration::from_secs(180));
    site.work_beside().await;
    eventually("the wait after a lookup", async || {
        site.deliveries("").await.pop().filter(|action| action["waitingBecause"]["code"] == "settling")
    })
    .await;
    slow.notify_one();
    site.advance(HOUR).await;
    assert_eq!(site.erp.calls(), ["POST /orders", "GET /orders/by-key/ORG-T1"]);
    assert_eq!(site.delivery("state=completed").await["reference"], "WO-1");
}

#[tokio::test]
async fn after_a_jump_back_new_work_goes_on_and_health_says_why_the_rest_waits() {
    let table = Emulator::start().await;
    let site = Site::on(table.url(), ORDERS).await;
    site.advance(HOUR).await;
    site.erp.suffers([Fault::Refuses(429)]);
    site.arrives("BEFORE").await;
    let Site { app, erp } = site;
    drop(app);
    let site = Site { app: App::on(table.url(), Clock::default(), &configure(ORDERS, &erp)).await, erp };
    site.arrives("AFTER").await;
    site.advance(900).await;
    assert_eq!(site.erp.orders(), ["ORG-AFTER"]);
    assert_says(&site.target("orders").await["stranded"], "the clock has gone back");
    assert_says(&site.list("/v1/links").await[0]["stranded"], "the clock has gone back");
    assert_eq!(site.delivery("taskId=BEFORE").await["waitingBecause"]["code"], "clock_behind");

    site.advance(HOUR).await;
    assert_eq!(site.erp.orders(), ["ORG-AFTER", "ORG-BEFORE"]);
    assert!(site.target("orders").await["stranded"].is_null());
}
