//! A data folder that `equitri serve` left at `kill -9` opens in every later release.
//!
//! `tests/fixtures/folder-N` has the folder of format N, its configuration, and what the API said of it. Its database
//! and the database's log are gzipped. The later half of the work is only in that log.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use equitri_store::formats::FORMAT;
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use reqwest::Method;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::fixture::{copy_files, fixtures};
use super::outside::{Knowledge, Outside};
use super::{answers_to, assert_same_answers};
use crate::harness::{Answer, Api, Served, eventually};

/// The first release that has `serve` writes this format.
const FIRST_FORMAT: u64 = 2;
const DATABASE: [&str; 2] = ["table.sqlite", "table.sqlite-wal"];

#[derive(Serialize, Deserialize)]
struct Account {
    /// By path.
    answers: Map<String, Value>,
    /// The operation that [`keyed_write`] began.
    pending: String,
    outside: Knowledge,
}

#[tokio::test]
async fn serve_opens_a_folder_that_was_killed_and_finishes_its_work() {
    for format in FIRST_FORMAT..=FORMAT {
        let fixture = fixture(format);
        let account: Account = serde_json::from_slice(&fs::read(fixture.join("account.json")).unwrap()).unwrap();
        let outside = Outside::start(account.outside).await;
        let config = outside.fill_in(&fs::read_to_string(fixture.join("equitri.toml")).unwrap());
        let dir = tempfile::tempdir().unwrap();
        unpack(&fixture, &dir.path().join("data"));

        let served = Served::start(dir.path(), &config, &[]).await;
        assert_same_answers(&served, &account.answers, &format!("folder-{format}")).await;
        assert_eq!(served.get("/v1/tasks/field/ORG/PHOTO/attachments/F1").await.text, "words");
        let replay = keyed_write(&served).await;
        assert_eq!(replay.header("idempotent-replayed"), Some("true"));
        assert_eq!(replay.operation(), account.pending);

        for paused in ["links/field", "targets/crm"] {
            served.post(&format!("/v1/{paused}/resume"), "").await.ok();
        }
        eventually("the INDICATION", async || outside.heard("INDICATION").pop()).await;
        assert_eq!(outside.accept(&served, "ORDERED").await["status"], "PLANNED");
        let is_confirmed = async || (served.operation(&account.pending).await["state"] == "confirmed").then_some(());
        eventually("the write's confirmation", is_confirmed).await;
        // This version fits the target `work` too, so only the stored order keeps it from making another.
        outside.announce(&served, "ORDERED", json!({"status": "NEW", "taskType": "INSTALL"})).await;
        completed_deliveries(&served, 3).await;
        served.stop().await;

        // What was done since the folder was first opened is still there at the next start.
        let served = Served::start(dir.path(), &config, &[]).await;
        assert_eq!(served.operation(&account.pending).await["state"], "confirmed");
        assert_eq!(served.list("/v1/deliveries").await.len(), 3);
        served.stop().await;
        assert_eq!(outside.heard("crm"), ["CHANGED", "ORDERED"]);
        assert_eq!(outside.orders(), ["ORDERED"]);
    }
}

/// `cargo test --workspace --test system stored::folder::record -- --ignored`
#[tokio::test]
#[ignore = "it writes a fixture, once for each format"]
async fn record() {
    let fixture = fixture(FORMAT);
    assert!(!fixture.join("account.json").exists(), "a fixture never changes: raise FORMAT if what is stored has");
    let config = fs::read_to_string(fixture.join("equitri.toml")).expect("first give the fixture its equitri.toml");
    let outside = Outside::start(Knowledge::default()).await;
    let config = outside.fill_in(&config);
    let dir = tempfile::tempdir().unwrap();

    let served = Served::start(dir.path(), &config, &[]).await;
    announce(&served, &outside, "ORDERED", json!({"status": "NEW", "taskType": "INSTALL"})).await;
    announce(&served, &outside, "CHANGED", json!({"status": "NEW", "customer": "Zoë 🚧"})).await;
    completed_deliveries(&served, 1).await;
    // A clean stop moves the work so far from the log into the database.
    served.stop().await;

    let served = Served::start(dir.path(), &config, &[]).await;
    served.post("/v1/targets/crm/pause", "").await.ok();
    announce(&served, &outside, "CHANGED", json!({"status": "PLANNED", "customer": "Zoë 🚧"})).await;
    let file = json!({"id": "F1", "name": "note.txt", "content": "d29yZHM="});
    announce(&served, &outside, "PHOTO", json!({"status": "NEW", "postcode": "1234 AB", "attachments": [file]})).await;
    let has_all_events = async || (served.get("/v1/events").await.ok()["items"].as_array()?.len() == 5).then_some(());
    eventually("the events of four versions and a file", has_all_events).await;
    served.post("/v1/links/field/pause", "").await.ok();
    let pending = keyed_write(&served).await.operation();
    let answers = answers_to(&served, paths()).await;
    served.kill().await;

    pack(&dir.path().join("data"), &fixture);
    let account = Account { answers, pending, outside: outside.knowledge() };
    fs::write(fixture.join("account.json"), json!(account).to_string() + "\n").unwrap();
}

fn fixture(format: u64) -> PathBuf {
    fixtures().join(format!("folder-{format}"))
}

fn paths() -> Vec<String> {
    let lists = ["tasks", "tasks?where=postcode:1234AB", "links", "targets", "deliveries", "events"];
    let parts = ["", "/status", "/history", "/operations", "/attachments"];
    let tasks = ["ORDERED", "CHANGED", "PHOTO"].map(|id| parts.map(|part| format!("tasks/field/ORG/{id}{part}")));
    lists.map(str::to_owned).into_iter().chain(tasks.into_iter().flatten()).collect()
}

/// Returns when the conversation has ended.
async fn announce(api: &Api, outside: &Outside, id: &str, task: Value) {
    outside.announce(api, id, task).await;
    let task = format!("field/ORG/{id}");
    eventually(id, async || (api.status(&task).await["state"] == "in_sync").then_some(())).await;
}

async fn completed_deliveries(api: &Api, count: usize) {
    let are_there = async || (api.list("/v1/deliveries?state=completed").await.len() == count).then_some(());
    eventually(&format!("{count} completed deliveries"), are_there).await;
}

async fn keyed_write(api: &Api) -> Answer {
    let headers = [("If-Match", "*"), ("Idempotency-Key", "plan-it")];
    api.send(Method::PATCH, "/v1/tasks/field/ORG/ORDERED", &headers, json!({"status": "PLANNED"})).await
}

fn pack(data: &Path, fixture: &Path) {
    for name in DATABASE {
        let mut packed = GzEncoder::new(File::create(fixture.join(format!("{name}.gz"))).unwrap(), Compression::best());
        let size = io::copy(&mut File::open(data.join(name)).unwrap(), &mut packed).unwrap();
        assert!(size > 0, "{name} is empty");
        packed.finish().unwrap();
    }
    copy_files(data, fixture);
}

fn unpack(fixture: &Path, data: &Path) {
    copy_files(fixture, data);
    for name in DATABASE {
        let mut packed = GzDecoder::new(File::open(fixture.join(format!("{name}.gz"))).unwrap());
        io::copy(&mut packed, &mut File::create(data.join(name)).unwrap()).unwrap();
    }
}
