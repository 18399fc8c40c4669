//! Jobs and erasures stay within what one key of DynamoDB takes, and a job is started once.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use futures::future::join_all;
use serde_json::{Value, json};

use super::{Site, TARGETS};
use crate::harness::{Call, Fault};

/// A key takes 1,000 units a second, and a KB in a transaction costs two.
const MAX_TRANSACTION_BYTES: usize = 500 * 1024;

/// Watches the table's calls, and weighs each transaction as DynamoDB does: a delete counts with the size of its item.
#[derive(Default)]
struct Scales {
    sizes: HashMap<(String, String), usize>,
    /// The most that one transaction has written under one key.
    heaviest: usize,
}

impl Scales {
    fn watch(site: &Site) -> Arc<Mutex<Self>> {
        let scales = Arc::<Mutex<Self>>::default();
        let shared = scales.clone();
        site.faults.inject(move |call| {
            shared.lock().unwrap().weigh(call);
            None
        });
        scales
    }

    fn weigh(&mut self, call: &Call) {
        let request: Value = serde_json::from_slice(&call.body).unwrap();
        let parts = request["TransactItems"].as_array().into_iter().flatten();
        let mut by_key = HashMap::<String, usize>::new();
        for write in parts.flat_map(|part| part.as_object().unwrap().values()).chain([&request]) {
            let item = write.get("Item").unwrap_or(&write["Key"]);
            let [pk, sk] = ["pk", "sk"].map(|name| item[name]["S"].as_str().unwrap_or_default().to_owned());
            let size = self.sizes.entry((pk.clone(), sk)).or_default();
            *size = (*size).max(item["body"]["B"].as_str().map_or(0, |base64| base64.len() / 4 * 3));
            *by_key.entry(pk).or_default() += *size;
        }
        if call.is_transaction() {
            self.heaviest = by_key.into_values().fold(self.heaviest, usize::max);
        }
    }

    fn stored(&self, pk_prefix: &str) -> usize {
        self.sizes.iter().filter(|((pk, _), _)| pk.starts_with(pk_prefix)).map(|(_, size)| size).sum()
    }
}

/// Text that hardly compresses.
fn noise(length: usize) -> String {
    std::iter::repeat_with(fastrand::alphanumeric).take(length).collect()
}

/// A target in shadow mode keeps each request, so its deliveries have large bodies outside the task's partition.
const REHEARSAL: &str = "[targets.rehearsal]\nevents = ['task.created']\nurl = '{ERP}/orders'\nmode = 'shadow'";

#[tokio::test]
async fn a_large_task_is_erased_in_transactions_that_one_key_takes() {
    let site = Site::start(REHEARSAL).await;
    let scales = Scales::watch(&site);
    site.arrives("T1", json!({"status": "NEW", "notes": noise(900_000)})).await;
    assert!(scales.lock().unwrap().stored("task/") > MAX_TRANSACTION_BYTES);

    site.erase("T1?force=true").await.ok();
    site.settle().await;
    assert!(scales.lock().unwrap().heaviest <= MAX_TRANSACTION_BYTES);
    assert_eq!(site.items_with("doc/").await, [""; 0]);
    assert_eq!(site.items_with("~spill").await, [""; 0]);
}

#[tokio::test]
async fn a_large_body_is_erased_although_the_sweep_dies_after_its_record() {
    let site = Site::start(REHEARSAL).await;
    site.arrives("T1", json!({"status": "NEW", "notes": noise(200_000)})).await;
    let deletes_part =
        |call: &Call| call.operation == "DeleteItem" && String::from_utf8_lossy(&call.body).contains("dlv_");
    site.faults.inject(move |call| deletes_part(call).then_some(Fault::Failed));
    assert_eq!(site.erase("T1?force=true").await.status, 503);
    assert!(site.items_with("~spill").await.iter().any(|key| key.starts_with("dlv_")));

    site.faults.inject(|_| None);
    site.settle().await;
    assert_eq!(site.items_with("~spill").await, [""; 0]);
}

#[tokio::test]
async fn a_large_adoption_is_started_in_a_transaction_that_one_key_takes() {
    let site = Site::start(TARGETS).await;
    let scales = Scales::watch(&site);
    let rows = Vec::from_iter((0..25_000).map(|number| format!("T{number};R{}", noise(28))));
    let job = site.begin_adoption("", &Vec::from_iter(rows.iter().map(String::as_str))).await;
    assert_eq!(job["state"], "running");
    let scales = scales.lock().unwrap();
    assert!(scales.stored("job/") > MAX_TRANSACTION_BYTES && scales.heaviest <= MAX_TRANSACTION_BYTES);
}

#[tokio::test]
async fn starts_of_one_job_at_once_make_one_job_and_a_later_start_makes_another() {
    let site = Site::start(TARGETS).await;
    site.peer.holds("T1", super::new());
    // The job cannot end while its link is paused.
    site.post("/v1/links/gridsz/pause", "").await.ok();
    let jobs = join_all((0..6).map(|_| site.begin_adoption("", &["T1;WO-1"]))).await;
    assert!(jobs.iter().all(|job| job["id"] == jobs[0]["id"]), "{jobs:?}");
    assert_eq!(site.items_with("rows/").await.len(), 1);

    site.post("/v1/links/gridsz/resume", "").await.ok();
    assert_eq!(site.end_of(jobs[0].clone()).await["state"], "completed");
    assert_ne!(site.begin_adoption("", &["T1;WO-1"]).await["id"], jobs[0]["id"]);
}
