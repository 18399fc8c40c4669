use std::collections::BTreeMap;

use equitri_emulator::Emulator;
use equitri_engine::metrics::Metric;
use reqwest::Method;
use serde_json::json;

use super::{Outside, delivery};
use crate::harness::{Api, Fault, FaultyTable, Served, TASK, equitri, eventually, isolated};

async fn health_becomes(api: &Api, status: u16) {
    eventually("a change of health", async || (api.with_key("").get("/healthz").await.status == status).then_some(()))
        .await;
}

async fn samples(api: &Api) -> BTreeMap<String, u64> {
    let answer = api.with_key("reader").get("/metrics").await;
    assert_eq!(answer.header("content-type"), Some("text/plain; version=0.0.4; charset=utf-8"));
    let samples = answer.text.lines().filter(|line| !line.starts_with("# TYPE "));
    samples.map(|line| line.split_once(' ').unwrap()).map(|(name, it)| (name.to_owned(), it.parse().unwrap())).collect()
}

#[tokio::test]
async fn health_fails_while_the_table_takes_no_writes_and_the_counters_are_still_given() {
    let (outside, dir, emulator) = (Outside::start().await, tempfile::tempdir().unwrap(), Emulator::start().await);
    let table = FaultyTable::before(emulator.url()).await;
    let served = Served::run(equitri(), dir.path(), &outside.config(), &[], Some(&table)).await;
    health_becomes(&served, 200).await;

    table.inject(|call| call.is_write().then_some(Fault::Failed));
    health_becomes(&served, 503).await;
    table.inject(|_| Some(Fault::Failed));
    assert!(samples(&served).await[r#"equitri_requests_total{status="5xx"}"#] > 0);

    table.inject(|_| None);
    health_becomes(&served, 200).await;
}

/// A limit on the size of files stands in for the full disk.
#[tokio::test]
async fn health_fails_on_a_full_disk_and_no_answered_write_is_lost() {
    let (outside, dir) = (Outside::start().await, tempfile::tempdir().unwrap());
    let mut limited = isolated("/bin/sh");
    limited.args(["-c", r#"trap '' XFSZ; ulimit -f 2048; exec "$0" "$@""#, env!("CARGO_BIN_EXE_equitri")]);
    let served = Served::run(limited, dir.path(), &outside.config(), &[], None).await;

    let mut answered = 0;
    loop {
        let path = format!("/v1/tasks/gridsz/ORG/T{answered}");
        let answer = served.send(Method::PUT, &path, &[("If-None-Match", "*")], json!({"status": "NEW"})).await;
        if answer.status != 202 {
            break assert_eq!(answer.problem(), (503, "store_unavailable"));
        }
        answered += 1;
        assert!(answered < 1000, "the limit has no effect");
    }
    assert_eq!(served.get("/healthz").await.problem(), (503, "store_unavailable"));
    served.kill().await;

    let served = Served::start(dir.path(), &outside.config(), &[]).await;
    assert!(answered > 0);
    assert_eq!(served.list("/v1/tasks").await.len(), answered);
    health_becomes(&served, 200).await;
}

#[tokio::test]
async fn metrics_need_a_key_and_have_all_that_cloudwatch_gets() {
    let (outside, dir) = (Outside::start().await, tempfile::tempdir().unwrap());
    let served = Served::start(dir.path(), &outside.config(), &[]).await;
    assert_eq!(served.with_key("from-peer").get("/metrics").await.problem(), (401, "unauthenticated"));
    outside.peer.indicate(&served, 1).await;
    delivery(&served, "completed").await;
    served.patch(TASK, json!({"status": "PLANNED"})).await;

    let expected = [
        ("equitri_indications_received_total", 1),
        ("equitri_deliveries_completed_total", 1),
        ("equitri_caller_refused_total", 1),
        ("equitri_unknown_outcomes_total", 0),
        (r#"equitri_peer_failures_total{link="gridsz"}"#, 0),
        (r#"equitri_tasks_out_of_sync{link="gridsz"}"#, 1),
        (r#"equitri_target_held{target="orders"}"#, 0),
        (r#"equitri_requests_total{status="4xx"}"#, 1),
        (r#"equitri_wake_ups_failed_total{queue="deliver"}"#, 0),
    ];
    // Twice, since a gauge must not add up.
    for _ in 0..2 {
        let are_right = |found: &BTreeMap<_, _>| expected.iter().all(|(name, value)| found[*name] == *value);
        eventually("the expected samples", async || Some(samples(&served).await).filter(are_right)).await;
    }
    let text = served.get("/metrics").await.text;
    let rules = include_str!("../../../infra/machine/alerts.yaml");
    for watched in rules.split(|c: char| !c.is_ascii_lowercase() && c != '_').filter(|it| it.starts_with("equitri_")) {
        assert!(text.contains(&format!("# TYPE {watched} ")), "an alert watches {watched}");
    }
    let text = text.replace('_', "");
    for metric in Metric::ALL {
        assert!(text.contains(&format!("# TYPE equitri{}", metric.name().to_lowercase())), "{metric:?}");
    }
}

#[tokio::test]
async fn a_key_for_one_link_sees_only_the_series_of_that_link() {
    let (outside, dir) = (Outside::start().await, tempfile::tempdir().unwrap());
    let key = "[api.keys.sub]\nsecret = 'plain:sub'\naccess = 'read'\nlinks = ['theirs']\n";
    let config = outside.config() + &outside.peer.link().replace("gridsz", "theirs") + key;
    let text = Served::start(dir.path(), &config, &[]).await.with_key("sub").get("/metrics").await.text;
    let samples: Vec<_> = text.lines().filter(|line| !line.starts_with('#')).collect();
    assert!(!samples.is_empty() && samples.iter().all(|line| line.contains(r#"{link="theirs"}"#)), "{text}");
}
