//! What goes by itself: old versions, and tasks that have long been final.

use std::time::Duration;

use serde_json::json;

use super::{DAY, MARKER, Site, TARGETS, new};
use crate::deliveries::erp::Fault;

#[tokio::test]
async fn an_old_version_goes_with_the_history_that_names_it() {
    let site = Site::start(&format!("{TARGETS}[retention]\nrecords = '2d'")).await;
    let versions = async || site.items_with("doc/").await.len();
    site.arrives("T1", json!({"status": "NEW", "name": "first"})).await;
    site.arrives("T1", json!({"status": "NEW", "name": "second"})).await;
    site.advance(DAY).await;
    site.arrives("T1", json!({"status": "NEW", "name": "third"})).await;
    site.advance(DAY - 60).await;
    assert_eq!(versions().await, 3);
    site.advance(DAY).await;
    assert_eq!(versions().await, 2);
    site.advance(DAY).await;
    assert_eq!((versions().await, &site.task("gridsz/ORG/T1").await["name"]), (1, &json!("third")));

    site.arrives("T1", json!({"status": "PLANNED"})).await;
    let order = &site.list("/v1/deliveries?target=orders").await[0];
    site.get(&format!("/v1/deliveries/{}", order["id"].as_str().unwrap())).await.ok();
    assert_eq!((site.erp.orders().len(), site.erp.calls().pop().unwrap().as_str()), (1, "PUT /orders/WO-1"));
}

#[tokio::test]
async fn a_delivery_that_waits_keeps_its_version() {
    let site = Site::start(&format!("{TARGETS}[retention]\nrecords = '1d'")).await;
    site.erp.suffers([Fault::Refuses(400)]);
    site.arrives("T1", new()).await;
    site.arrives("T1", json!({"status": "PLANNED"})).await;
    site.advance(4 * DAY).await;
    site.post("/v1/targets/orders/retry", "").await.ok();
    site.idle().await;
    assert_eq!((site.erp.orders().len(), &site.erp.received()[1].json()["data"]["task"]), (1, &new()));
}

#[tokio::test]
async fn a_task_that_has_long_been_final_is_erased_also_if_the_setting_comes_later() {
    let site = Site::start(TARGETS).await;
    let done = |name| json!({"status": "DELIVERED", "name": name});
    for id in ["EARLY", "STUCK", "OPEN", "LATE"] {
        site.arrives(id, new()).await;
    }
    site.arrives("EARLY", done(MARKER)).await;
    site.erp.suffers([Fault::Refuses(400)]);
    site.arrives("STUCK", done("stuck")).await;
    site.advance(3 * DAY).await;

    let site = site.deploy(&format!("{TARGETS}[retention]\ntasks = '2d'")).await;
    site.arrives("LATE", done(MARKER)).await;
    site.advance(2 * DAY - 60).await;
    assert_eq!(site.found("").await, ["OPEN", "STUCK", "LATE"]);
    assert_ne!(site.items_with(MARKER).await, [""; 0]);
    site.advance(120).await;
    assert_eq!(site.found("").await, ["OPEN", "STUCK"]);
    assert_eq!(site.items_with(MARKER).await, [""; 0]);
    assert_eq!(site.list("/v1/tasks/gridsz/ORG/LATE/history").await[0]["actor"], "retention");

    site.post("/v1/targets/updates/retry", "").await.ok();
    site.advance(DAY).await;
    assert_eq!(site.found("").await, ["OPEN"]);
}

#[tokio::test]
async fn a_dry_run_that_outlives_its_rows_ends_and_says_so() {
    let site = Site::start(&format!("{TARGETS}[retention]\nrecords = '1d'")).await;
    let mut clock = Some(site.clock.clone());
    site.faults.inject(move |call| {
        let reads_rows = !call.is_write() && String::from_utf8_lossy(&call.body).contains("rows/000");
        clock.take_if(|_| reads_rows).inspect(|clock| clock.skip(Duration::from_secs(2 * DAY)));
        None
    });
    let job = site.end_of(site.begin_adoption("?dryRun=true", &["T1;WO-1"]).await).await;
    assert_eq!([&job["state"], &job["reason"]], ["failed", "Its rows have expired. Start the dry run again."]);
}
