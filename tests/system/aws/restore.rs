//! What the manual says of a restore from a backup.

use std::fs;
use std::path::Path;

use equitri_emulator::Emulator;
use equitri_server::Folder;
use equitri_table::{Change, Expected};
use equitri_wire::Clock;
use serde_json::{Value, json};

use crate::deliveries::erp::Erp;
use crate::harness::{App, Mock, Reply, dynamodb};

const LINK: &str = r#"
[links.peer]
url = "{PEER}"
system_id = "ERP"
accept_tokens = ["plain:from-peer"]
auth = { token = "plain:ours" }
timeout = "25s"
"#;

const ORDERS: &str = r#"
[targets.orders]
events = ["task.created"]
url = "{TARGET}/orders"
key = "{taskId}"
on_unknown = "lookup"
lookup_url = "{TARGET}/orders/by-key/{key}"
timeout = "50s"
"#;

#[tokio::test]
async fn a_copy_of_the_table_is_known_by_its_id_and_looks_up_before_it_sends() {
    let (peer, erp, live, copy) =
        (Mock::start().await, Erp::start().await, Emulator::start().await, Emulator::start().await);
    let config = format!("{LINK}{ORDERS}").replace("{PEER}", &peer.url).replace("{TARGET}", &erp.url);
    let app = App::on(live.url(), Clock::default(), &config).await;
    app.advance(0).await;
    for row in dynamodb(live.url()).scan(None, 100).await.unwrap() {
        dynamodb(copy.url()).commit(Change::Put(row, Expected::Anything).into()).await.unwrap();
    }
    announce(&app, &peer, json!({"updateCount": 1})).await;
    assert_eq!(app.get("/v1/health").await.ok()["restore"], Value::Null);

    let restored = App::on(copy.url(), app.clock.clone(), &config).await;
    announce(&restored, &peer, json!({"updateCount": 2})).await;
    assert_eq!(restored.get("/v1/health").await.ok()["restore"]["state"], "unsettled");
    assert_eq!(restored.list("/v1/deliveries").await[0]["reference"], "WO-1");
    restored.post("/v1/tasks/peer/ORG/T2/refresh", "").await.ok();
    restored.settle().await;
    assert_eq!(erp.calls(), ["POST /orders", "GET /orders/by-key/T1", "GET /orders/by-key/T2", "POST /orders"]);
}

#[tokio::test]
async fn a_restored_task_takes_the_peers_higher_count_in_either_role() {
    for role in ["follower", "master"] {
        let (peer, live, backup) = (Mock::start().await, tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let config = format!("{LINK}role = {role:?}").replace("{PEER}", &peer.url);
        let folder = Folder::open(live.path()).await.unwrap();
        let app = App::with_files(folder.table(), &folder, Clock::default(), &config).await;
        announce(&app, &peer, json!({"updateCount": 1, "depot": "north"})).await;
        copy(live.path(), backup.path());
        let latest = json!({"updateCount": 5, "depot": "south"});
        announce(&app, &peer, latest.clone()).await;

        let folder = Folder::open(backup.path()).await.unwrap();
        let restored = App::with_files(folder.table(), &folder, app.clock.clone(), &config).await;
        assert_eq!(restored.task("peer/ORG/T1").await, json!({"depot": "north"}));
        match role {
            "follower" => restored.advance(24 * 60 * 60).await,
            _ => announce(&restored, &peer, latest).await,
        }

        assert_eq!(restored.task("peer/ORG/T1").await, json!({"depot": "south"}), "{role}");
        assert_eq!(restored.status("peer/ORG/T1").await["updateCount"], 5, "{role}");
    }
}

async fn announce(app: &App, peer: &Mock, task: Value) {
    let message = json!({"orgId": "ORG", "systemId": "PEER", "taskId": "T1", "updateCount": task["updateCount"]});
    peer.answer(move |_| Reply::json(200, &task));
    app.with_key("from-peer").post("/equitri/peer/indication", message).await.ok();
    app.settle().await;
}

fn copy(from: &Path, to: &Path) {
    for file in fs::read_dir(from).unwrap().map(Result::unwrap).filter(|entry| entry.path().is_file()) {
        fs::copy(file.path(), to.join(file.file_name())).unwrap();
    }
}
