//! An adoption by the program itself, with `kill -9` in the middle and then the same command again.

use std::time::{Duration, Instant};

use super::{Master, TARGETS, new};
use crate::deliveries::erp::Erp;
use crate::harness::{Dev, equitri, eventually, isolated};
use crate::operate::Shell;

#[tokio::test]
async fn an_adoption_survives_a_kill() {
    adopt(60, 5).await;
}

#[tokio::test]
#[ignore = "takes minutes"]
async fn ten_thousand_rows() {
    let setting = |name, default| std::env::var(name).map_or(default, |text| text.parse().unwrap());
    adopt(setting("ROWS", 10_000), setting("RATE_LIMIT", 20)).await;
}

/// Every tenth row has no order yet.
async fn adopt(rows: usize, rate_limit: usize) {
    let (peer, erp, dir) = (Master::start().await, Erp::start().await, tempfile::tempdir().unwrap());
    let config = peer.configure(&erp, &format!("rate_limit = {rate_limit}\n{TARGETS}"));
    let mut file = "link;orgId;taskId;reference\n".to_owned();
    for number in 0..rows {
        peer.holds(&format!("{number:05}"), new());
        file += &format!(
            "gridsz;ORG;{number:05};{}\n",
            if number % 10 == 0 { String::new() } else { format!("OLD-{number}") }
        );
    }
    std::fs::write(dir.path().join("open.csv"), file).unwrap();
    let command = format!("adopt {} --target orders", dir.path().join("open.csv").display());
    let start =
        async || Dev::run(std::env::var_os("PROGRAM").map_or_else(equitri, isolated), dir.path(), Some(&config)).await;

    let (dev, began) = (start().await, Instant::now());
    let mut first = Shell::at(&dev.url).command(&command).spawn().unwrap();
    let (mut fetches, mut first_fetch) = (0, None);
    while fetches < rows / 2 {
        assert!(first.try_wait().unwrap().is_none(), "the command ended early");
        tokio::time::sleep(Duration::from_millis(20)).await;
        fetches += peer.mock.take().len();
        first_fetch = first_fetch.or((fetches > 0).then(Instant::now));
    }
    let (recording, fetching) = (first_fetch.unwrap() - began, first_fetch.unwrap().elapsed());
    dev.kill().await;
    first.kill().await.unwrap();

    let dev = start().await;
    // The peer announces a task that the job has yet to come to.
    peer.announces(&dev, &format!("{:05}", rows - 1), serde_json::json!({"status": "PLANNED"})).await;
    let job = Shell::at(&dev.url).json(&command).await;
    assert_eq!((job["counts"]["done"].as_u64(), dev.list("/v1/jobs").await.len()), (Some(rows as u64), 1));
    let tasks = dev.list("/v1/tasks?limit=500").await;
    assert_eq!(tasks.iter().filter(|task| task["status"].is_string()).count(), rows);

    // An order whose call the kill has cut off waits for its lookups.
    let cut_off = eventually("the orders", async || {
        let mut actions = dev.list("/v1/deliveries?target=orders&limit=200").await;
        let is_all =
            actions.len() >= rows && actions.iter().all(|it| it["state"] == "completed" || it["state"] == "unknown");
        actions.retain(|action| action["state"] == "unknown");
        is_all.then_some(actions)
    })
    .await;
    let orders = erp.orders();
    for number in 0..rows {
        let key = format!("ORG-{number:05}");
        let (made, may_be_owed) = (orders.iter().filter(|order| **order == key).count(), number % 10 == 0);
        assert!(
            made == usize::from(may_be_owed) || (made == 0 && cut_off.iter().any(|it| it["key"] == key)),
            "{key}: {made}"
        );
    }
    let rate = fetches as f64 / fetching.as_secs_f64();
    println!(
        "{rows} rows: orders recorded in {recording:.1?}, then {rate:.1} tasks a second under a limit of {rate_limit}"
    );
    println!("{:.0?} in all; {} orders were made, and {} cut off", began.elapsed(), orders.len(), cut_off.len());
}
