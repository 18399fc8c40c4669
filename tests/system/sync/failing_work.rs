//! Work that fails in the connector itself.

use equitri_server::Folder;
use equitri_table::{Change, Expected, Key, Read, Row};
use equitri_wire::Clock;
use serde_json::json;

use crate::harness::{App, Peer, Resting, TASK};

const FAILURES: &str = r#"equitri_wake_ups_failed_total{queue="merge"}"#;

async fn sample(app: &App, series: &str) -> u64 {
    let text = app.get("/metrics").await.text;
    text.lines().find_map(|line| line.strip_prefix(series)?.trim().parse().ok()).unwrap()
}

#[tokio::test]
async fn it_is_tried_ever_more_seldom_and_goes_on_once_it_is_mended() {
    let (peer, dir) = (Peer::start().await, tempfile::tempdir().unwrap());
    let folder = Folder::open(dir.path()).await.unwrap();
    let (table, app) = (folder.table(), App::with_files(folder.table(), &folder, Clock::default(), &peer.link()).await);
    let put = async |row| table.commit(Change::Put(row, Expected::Anything).into()).await.unwrap();
    app.post("/v1/links/gridsz/pause", "").await.ok();
    peer.hold(1, json!({"status": "NEW"}));
    peer.indicate(&app, 1).await;
    app.idle().await;
    let task = table.get(&Key::new(format!("task/{TASK}"), "task"), Read::Plain).await.unwrap().unwrap();
    put(Row { body: b"damaged".to_vec(), ..task.clone() }).await;

    app.post("/v1/links/gridsz/resume", "").await.ok();
    app.idle().await;
    let at_first = sample(&app, FAILURES).await;
    app.advance(3600).await;
    // Nine waits double from 2 s to 512 s, and two of 15 minutes follow. No run of the schedule adds a try.
    assert_eq!((sample(&app, FAILURES).await - at_first, sample(&app, "equitri_work_failing").await), (11, 1));

    let record = app.get("/v1/health").await.ok()["failingWork"][0].take();
    assert_eq!([&record["task"], &record["record"]], [TASK, &task.key.to_string()]);
    assert!(app.list("/v1/links").await[0]["stranded"].as_str().unwrap().contains(&task.key.to_string()));
    app.create("gridsz/ORG/T2", "{}").await;
    assert_eq!(app.list("/v1/tasks").await.len(), 1, "the list has the other task");

    put(task).await;
    app.advance(900).await;
    assert_eq!((app.task(TASK).await, sample(&app, "equitri_work_failing").await), (json!({"status": "NEW"}), 0));
}

#[tokio::test]
async fn a_damaged_record_of_one_links_health_stops_no_other_link() {
    let (peer, dir) = (Peer::start().await, tempfile::tempdir().unwrap());
    let (folder, config) =
        (Folder::open(dir.path()).await.unwrap(), peer.link() + &peer.link().replace("gridsz", "other"));
    let health = Row { key: Key::new("link/other", "link"), format: 3, body: b"damaged".to_vec(), ..Row::default() };
    folder.table().commit(Change::Put(health, Expected::Anything).into()).await.unwrap();

    // Its wake-up is lost, so only the schedule can find this task.
    peer.hold(1, json!({"status": "NEW"}));
    peer.indicate(&*Resting::with_files(folder.table(), &folder, Clock::default(), &config).await, 1).await;
    let app = App::with_files(folder.table(), &folder, Clock::default(), &config).await;
    app.advance(1).await;
    assert_eq!(app.task(TASK).await, json!({"status": "NEW"}));
}
