//! `serve` on a backup, with no flag.

use std::path::Path;
use std::process::Stdio;

use serde_json::json;
use tempfile::TempDir;

use super::{Outside, command, delivery};
use crate::harness::{Reply, Served, TASK, equitri, eventually};

/// The task comes, and gets its order, after the backup. Gives the restored connector, once the task has changed.
async fn restored(outside: &Outside, config: &str, before_indication: impl AsyncFn(&Served)) -> (Served, TempDir) {
    let (live, restored) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let served = Served::start(live.path(), config, &[]).await;
    command(live.path(), &format!("backup --data data --to {}/data", restored.path().display())).await.unwrap();
    outside.peer.indicate(&served, 1).await;
    delivery(&served, "completed").await;
    let cursor = served.get("/v1/events").await.ok()["next"].clone();
    served.kill().await;

    // It knows also at its second start, when the folder's mark has gone.
    Served::start(restored.path(), config, &[]).await.stop().await;
    let served = Served::start(restored.path(), config, &[]).await;
    let stale = served.get(&format!("/v1/events?after={}", cursor.as_str().unwrap())).await;
    assert_eq!(stale.problem(), (410, "cursor_expired"));
    outside.peer.hold(2, json!({"status": "PLANNED"}));
    before_indication(&served).await;
    outside.peer.indicate(&served, 2).await;
    (served, restored)
}

async fn operate(served: &Served, dir: &Path, arguments: &str) -> String {
    let mut program = equitri();
    program.current_dir(dir).env("EQUITRI_URL", &served.url).env("EQUITRI_API_KEY", "operator");
    String::from_utf8(program.args(arguments.split(' ')).stdin(Stdio::null()).output().await.unwrap().stdout).unwrap()
}

fn calls(outside: &Outside) -> Vec<String> {
    outside.erp.received().iter().map(|request| request.method.to_string()).collect()
}

/// With a follow-up, and with these further lines for the target `orders`.
fn with_updates(outside: &Outside, lines: &str) -> String {
    let config = outside.config().replace("[targets.orders]", &format!("[targets.orders]\n{lines}"));
    let updates = "events = ['task.updated']\nafter = 'orders'\nmethod = 'PUT'";
    format!("{config}[targets.updates]\n{updates}\nurl = '{}/{{reference}}'", outside.erp.url)
}

#[tokio::test]
async fn it_looks_an_order_up_and_sends_it_what_it_has_missed() {
    let outside = Outside::start().await;
    outside.erp.answer(|_| Reply::json(200, json!({"id": "WO-1"})));
    let config = with_updates(&outside, &format!("lookup_url = '{}/{{key}}'", outside.erp.url));
    let _restored = restored(&outside, &config, async |_| {}).await;
    eventually("the follow-up", async || (calls(&outside).len() == 3).then_some(())).await;
    assert_eq!(calls(&outside), ["POST", "GET", "PUT"]);
    assert_eq!(outside.erp.received()[2].json()["data"]["task"]["status"], "PLANNED");
}

#[tokio::test]
async fn an_adopted_order_catches_up_although_its_task_would_no_longer_get_one() {
    let outside = Outside::start().await;
    let adopt = async |served: &Served| {
        let dir = tempfile::tempdir().unwrap();
        let row = TASK.replace('/', ",");
        std::fs::write(dir.path().join("open.csv"), format!("link,orgId,taskId,reference\n{row},WO-1\n")).unwrap();
        operate(served, dir.path(), "adopt --target orders open.csv").await;
    };
    let _restored = restored(&outside, &with_updates(&outside, "statuses = ['NEW']"), adopt).await;
    eventually("the follow-up", async || (calls(&outside).len() == 2).then_some(())).await;
    assert_eq!(calls(&outside), ["POST", "PUT"]);
    assert_eq!(outside.erp.received()[1].json()["data"]["task"]["status"], "PLANNED");
}

#[tokio::test]
async fn without_a_lookup_an_order_waits_for_a_person() {
    for word in ["completed", "pending", "settle"] {
        let outside = Outside::start().await;
        let (served, dir) = restored(&outside, &outside.config(), async |_| {}).await;
        let waiting = delivery(&served, "unknown").await;
        eventually("attention", async || (served.attention(TASK).await == ["delivery_failed"]).then_some(())).await;
        let id = waiting["id"].as_str().unwrap();
        assert_eq!(served.post(&format!("/v1/deliveries/{id}/retry"), "").await.problem(), (409, "outcome_unknown"));
        assert!(served.get("/metrics").await.text.contains("equitri_restore_unsettled 1"));
        assert!(served.list("/v1/targets").await[0]["stranded"].as_str().unwrap().contains("settle the restore"));
        assert!(operate(&served, dir.path(), "health").await.contains("equitri restore settle"));
        assert_eq!(served.with_key("writer").post("/v1/restore/settle", "").await.status, 403);
        operate(&served, dir.path(), "restore settle").await;
        assert_eq!(served.get("/v1/health").await.ok()["restore"]["state"], "unsettled", "nobody has said yes");
        assert_eq!(calls(&outside), ["POST"]);

        let arguments = if word == "settle" {
            "restore settle --yes".to_owned()
        } else {
            format!("deliveries resolve {id} {word}")
        };
        operate(&served, dir.path(), &arguments).await;
        delivery(&served, "completed").await;
        assert_eq!(calls(&outside).len(), if word == "completed" { 1 } else { 2 });
        let state = if word == "settle" { "settled" } else { "unsettled" };
        assert_eq!(served.get("/v1/health").await.ok()["restore"]["state"], state);
    }
}

#[tokio::test]
async fn a_table_that_was_never_restored_has_nothing_to_settle() {
    let (outside, dir) = (Outside::start().await, tempfile::tempdir().unwrap());
    let served = Served::start(dir.path(), &outside.config(), &[]).await;
    assert_eq!(served.get("/v1/health").await.ok(), json!({"restore": null, "failingWork": [], "alerts": []}));
    assert_eq!(served.post("/v1/restore/settle", "").await.problem(), (409, "not_restored"));
}
