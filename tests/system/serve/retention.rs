use std::path::Path;
use std::time::Duration;

use equitri_config::Config;
use equitri_server::{Folder, Server, Setup};
use equitri_wire::Clock;
use serde_json::json;
use tokio::net::TcpListener;

use super::{Outside, delivery};
use crate::harness::{Api, KEYS, TASK, eventually};

const DAY: Duration = Duration::from_secs(24 * 3600);

/// As `serve` runs it, but on a clock that the test moves.
async fn start(folder: &Folder, config: &str, clock: &Clock) -> (Server, Api) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let config = Config::parse(&format!("{config}\n{KEYS}"), "").unwrap();
    (
        Setup::in_folder(config, listener, folder, clock.clone()).unwrap().start().await.unwrap(),
        Api::new(&url, "operator"),
    )
}

async fn expired_items(folder: &Folder, clock: &Clock) -> usize {
    let rows = folder.table().scan(None, usize::MAX).await.unwrap();
    rows.iter().filter(|row| row.expires.is_some_and(|at| at <= clock.now().seconds())).count()
}

#[tokio::test]
async fn expired_records_leave_the_folder_and_what_keeps_an_order_single_stays() {
    let (outside, dir, clock) = (Outside::start().await, tempfile::tempdir().unwrap(), Clock::default());
    let (folder, config) = (Folder::open(dir.path()).await.unwrap(), outside.config());
    let (server, api) = start(&folder, &config, &clock).await;
    outside.peer.indicate(&api, 1).await;
    delivery(&api, "completed").await;
    server.idle().await;

    clock.skip(29 * DAY);
    assert_eq!(folder.table().remove_expired(clock.now()).await.unwrap(), 0);
    server.stop().await;

    clock.skip(2 * DAY);
    assert!(expired_items(&folder, &clock).await > 0);
    let (_server, api) = start(&folder, &config, &clock).await;
    eventually("the records to go", async || (expired_items(&folder, &clock).await == 0).then_some(())).await;
    assert_eq!(api.task(TASK).await, json!({"status": "NEW"}));
    assert_eq!(delivery(&api, "completed").await["reference"], "WO-1");
}

/// `docs/internals/figures.md` has the figures that this prints.
#[tokio::test(flavor = "multi_thread")]
#[ignore = "it takes minutes"]
async fn the_folder_stops_growing_but_for_what_an_erased_task_leaves() {
    let of_the_same_tasks = growth(|_, number| format!("T{number}"), &["NEW"]).await;
    assert!(of_the_same_tasks < 200, "{of_the_same_tasks}");
    let of_new_tasks = growth(|day, number| format!("T{day}-{number}"), &["NEW", "DELIVERED"]).await;
    assert!(of_new_tasks < 5000, "{of_new_tasks}");
}

/// Each day, each task gets a new 5 KB version in each status. Returns the bytes by which the table then grows for
/// each task and day, once retention has set in.
async fn growth(name: fn(usize, usize) -> String, statuses: &[&str]) -> u64 {
    const TASKS: usize = 40;
    const DAYS: usize = 10;
    const SETTLED: usize = 5;
    let (outside, dir, clock) = (Outside::start().await, tempfile::tempdir().unwrap(), Clock::default());
    let config = outside.config() + "[retention]\nrecords = '1d'\ntasks = '1d'";
    let folder = Folder::open(dir.path()).await.unwrap();
    let (server, api) = start(&folder, &config, &clock).await;
    let (mut random, mut sizes, mut count) = (fastrand::Rng::with_seed(1), Vec::new(), 0);
    for day in 0..DAYS {
        for status in statuses {
            count += 1;
            let text: String = std::iter::repeat_with(|| random.alphanumeric()).take(5000).collect();
            outside.peer.hold(count, json!({"status": status, "text": text}));
            for number in 0..TASKS {
                let body =
                    json!({"orgId": "ORG", "systemId": "GRIDSZ", "taskId": name(day, number), "updateCount": count});
                api.with_key("from-peer").post("/equitri/gridsz/indication", body).await.ok();
            }
            server.idle().await;
        }
        server.advance(DAY).await.unwrap();
        folder.table().remove_expired(clock.now()).await.unwrap();
        sizes.push(table_bytes(dir.path()));
    }
    let growth = (sizes[DAYS - 1] - sizes[SETTLED - 1]) / (TASKS * (DAYS - SETTLED)) as u64;
    println!("{statuses:?}: {growth} bytes for each task and day; the table after each day: {sizes:?}");
    growth
}

/// With the pages that are still in its log.
fn table_bytes(dir: &Path) -> u64 {
    let table = rusqlite::Connection::open(dir.join("table.sqlite")).unwrap();
    table
        .query_row("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size", [], |row| row.get(0))
        .unwrap()
}
