//! Makes the fixture of a new format: `cargo test --workspace --test system stored::record -- --ignored`

use std::fs;
use std::time::Duration;

use equitri_server::Folder;

use super::fixture::{Account, copy_files};
use super::outside::{Knowledge, Outside};
use super::*;
use crate::harness::{Resting, dynamodb};

/// A test can only move its clock ahead. A recording that lies in the future is therefore always opened at its own time.
const AHEAD: Duration = Duration::from_secs(50 * 365 * 24 * 3600);
/// After this time every lease and every backoff has run out, so the answers no longer depend on the second.
const DOWNTIME: Duration = Duration::from_secs(600);

pub const TASKS: [&str; 5] = ["ODD", "LARGE", "LOST", "CROSSED", "WAITING"];
pub const ODD_JSON: &str =
    r#"{"z":1.10,"a":9007199254740993,"big":1234567890123456789012345678901234567890123,"e":"","n":null}"#;

/// It takes two items.
pub fn large_task() -> Value {
    json!({"status": "NEW", "survey": "duct ".repeat(80_000)})
}

#[tokio::test]
#[ignore = "it writes a fixture, once for each format"]
async fn the_current_format() {
    let dir = Fixture::CURRENT.dir();
    assert!(!dir.exists(), "a fixture never changes: raise FORMAT if what is stored has");
    let (table, erp) = (Emulator::start().await, Mock::start().await);
    let outside = Outside::start(Knowledge::default()).await;
    let config = unfinished::config(&config(&erp), &outside);
    let files = tempfile::tempdir().unwrap();
    let folder = Folder::open(files.path()).await.unwrap();
    let clock = Clock::default();
    clock.skip(AHEAD);
    let first_config = unfinished::record::first_config(&config);
    let app = App::with_files(dynamodb(table.url()), &folder, clock.clone(), &first_config).await;
    erp.answer(|request| match request.header("idempotency-key") {
        Some("LOST") => Reply::status(500),
        key => Reply::json(201, json!({"id": format!("WO-{}", key.unwrap_or_default())})),
    });

    let keyed = finish_some_work(&app).await;
    use_the_rest(&app).await;
    unfinished::record::prepare(&app, &outside).await;
    let pending = leave_some_unfinished(&app).await;
    // This numbers every event, which settles their order across tasks.
    let feed_cursor = app.get("/v1/events").await.ok()["next"].as_str().unwrap().to_owned();
    let mut answers = answers_to(&app, vec!["events?limit=1".to_owned()]).await;
    // This write ends at once, and its event has yet to get a number in the feed.
    app.patch("contractor/ORG/LARGE", "{}").await;
    unfinished::record::interrupt(&app, &outside).await;
    drop(app);

    let faults = table::hiding_erasures(table.url()).await;
    let resting = Resting::with_files(dynamodb(&faults.url), &folder, clock.clone(), &config).await;
    unfinished::record::leave_untouched(&resting, &outside).await;
    faults.inject(|_| None);
    clock.skip(DOWNTIME);
    answers.extend(answers_to(&resting, [paths(), unfinished::record::paths()].concat()).await);

    let account = Account { at: clock.now(), answers, keyed, pending, feed_cursor, outside: outside.knowledge() };
    // With the table's own id in it, each copy would be a restored table.
    let items = table::scan(table.url()).await.into_iter().filter(|item| table::sort_key(item) != "provenance");
    let items: String = items.map(|item| item.to_string() + "\n").collect();
    fs::create_dir_all(&dir).unwrap();
    fs::write(dir.join("items.jsonl"), items).unwrap();
    fs::write(dir.join("account.json"), json!(account).to_string() + "\n").unwrap();
    copy_files(files.path(), &dir);
    tokens::record().await;
}

/// Returns the id of the keyed write.
async fn finish_some_work(app: &App) -> String {
    app.post("/v1/targets/notices/pause", "").await.ok();
    app.create("hub/ORG/ODD", ODD_JSON).await;
    // The feed's first event is in the account, and must not be that of the large task.
    app.advance(1).await;
    app.create("hub/ORG/LARGE", large_task()).await;
    for id in ["LOST", "CROSSED", "WAITING"] {
        app.create(&format!("hub/ORG/{id}"), json!({"status": "NEW", "taskType": "INSTALL", "DHid": id})).await;
    }
    app.settle().await;

    links(app, "pause").await;
    app.patch("hub/ORG/CROSSED", json!({"depot": "north"})).await;
    let overruled = app.patch("contractor/ORG/CROSSED", json!({"depot": "south"})).await;
    let keyed = keyed_write(app).await.operation();
    links(app, "resume").await;
    app.settle().await;
    assert_eq!(app.operation(&overruled).await["state"], "overruled");
    keyed
}

/// A file, a source's messages, a job and an erased task.
async fn use_the_rest(app: &App) {
    let file = json!({"id": "F1", "name": "note.txt", "content": "d29yZHM="});
    app.create("hub/ORG/FILE", json!({"status": "PLANNED", "attachments": [file]})).await;
    app.create("hub/ORG/ERASED", json!({"status": "DELIVERED"})).await;
    app.settle().await;
    for state in ["Scheduled", "Waiting"] {
        app.with_key("hook").post("/v1/sources/erp", json!({"order": "WO-FILE", "state": state})).await.ok();
    }
    app.post("/v1/targets/orders/backfill?dryRun=true", "").await.ok();
    app.send(Method::DELETE, "/v1/tasks/contractor/ORG/ERASED", &[], "").await.ok();
    app.settle().await;
}

/// Returns the pending operations.
async fn leave_some_unfinished(app: &App) -> Vec<String> {
    links(app, "pause").await;
    let masters = app.patch("hub/ORG/ODD", json!({"status": "PLANNED"})).await;
    // It does not compress, so the record of pending writes spills into an item of its own.
    let photo: String = std::iter::repeat_with(fastrand::alphanumeric).take(46_000).collect();
    let first = app.patch("contractor/ORG/WAITING", json!({"photo": photo})).await;
    // Nothing can listen on port 0.
    let headers = [("If-Match", "*"), ("Depends-On", &first), ("Callback-Url", "http://127.0.0.1:0/done")];
    let second = app.send(Method::PATCH, "/v1/tasks/contractor/ORG/WAITING", &headers, r#"{"status":"PLANNED"}"#).await;
    let indication = json!({"orgId": "ORG", "systemId": "HUB", "taskId": "ODD", "updateCount": 2});
    app.with_key("from-hub").post("/equitri/contractor/indication", indication).await.ok();
    app.idle().await;
    vec![masters, first, second.operation()]
}

async fn links(app: &App, verb: &str) {
    for link in ["hub", "contractor"] {
        app.post(&format!("/v1/links/{link}/{verb}"), "").await.ok();
    }
}

fn paths() -> Vec<String> {
    let lists = ["tasks?link=hub", "tasks?attention=true", "links", "targets", "deliveries"];
    let rest = [
        "sources",
        "sources/erp/messages",
        "jobs",
        "tasks/contractor/ORG/FILE/attachments",
        "tasks/contractor/ORG/ERASED/status",
    ];
    let tasks = ["hub/ORG/ODD", "contractor/ORG/CROSSED", "contractor/ORG/WAITING"];
    let parts =
        tasks.iter().flat_map(|task| ["status", "history", "operations"].map(|it| format!("tasks/{task}/{it}")));
    lists.into_iter().chain(rest).map(str::to_owned).chain(parts).collect()
}
