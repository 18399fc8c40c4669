use std::fs;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

use reqwest::Method;
use serde_json::json;

use super::{Outside, command, delivery, refused};
use crate::harness::{Served, TASK, eventually};

#[tokio::test]
async fn a_backup_made_amid_writes_has_each_that_was_answered_whole() {
    let (outside, live, restored) =
        (Outside::start().await, tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let (config, photo) = (outside.config() + "files.mode = 'url'", "/v1/tasks/gridsz/ORG/photo/attachments/p1");
    let served = Served::start(live.path(), &config, &[]).await;
    served.create("gridsz/ORG/photo", "{}").await;
    served.send(Method::PUT, &format!("{photo}?name=p.jpg"), &[("Content-Type", "image/jpeg")], "bytes").await.ok();

    let (answered, done) = (AtomicUsize::new(0), AtomicBool::new(false));
    let write = async {
        for number in (0..5000).take_while(|_| !done.load(SeqCst)) {
            served.create(&format!("gridsz/ORG/T{number}"), json!({"number": number})).await;
            answered.fetch_add(1, SeqCst);
        }
    };
    let back_up = async {
        let before = eventually("some writes", async || Some(answered.load(SeqCst)).filter(|count| *count >= 10)).await;
        let said = command(live.path(), &format!("backup --data data --to {}/data", restored.path().display())).await;
        done.store(true, SeqCst);
        assert!(said.unwrap().ends_with("and 1 files.\n"));
        before
    };
    let ((), before) = tokio::join!(write, back_up);
    served.kill().await;

    let served = Served::start(restored.path(), &config, &[]).await;
    served.logs("the folder is a backup").await;
    let kept = served.list("/v1/tasks").await.len() - 1;
    assert!(kept >= before, "{kept} of {before}");
    for number in 0..kept {
        let task = format!("gridsz/ORG/T{number}");
        assert_eq!(served.task(&task).await, json!({"number": number}));
        assert_eq!(served.list(&format!("/v1/tasks/{task}/operations")).await.len(), 1);
    }
    assert_eq!(served.get(photo).await.text, "bytes");
}

/// For a task that came, and had its order made, after the backup.
#[tokio::test]
async fn a_restore_with_paused_actions_makes_no_order_again() {
    let (outside, live, restored) =
        (Outside::start().await, tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let served = Served::start(live.path(), &outside.config(), &[]).await;
    command(live.path(), &format!("backup --data data --to {}/data", restored.path().display())).await.unwrap();
    outside.peer.indicate(&served, 1).await;
    delivery(&served, "completed").await;
    served.kill().await;

    let served = Served::start(restored.path(), &outside.config(), &["--pause-actions"]).await;
    served.post(&format!("/v1/tasks/{TASK}/refresh"), "").await.ok();
    let waiting = delivery(&served, "pending").await;
    served.stop().await;

    // The pause is stored, so a restart without the flag does not end it.
    let served = Served::start(restored.path(), &outside.config(), &[]).await;
    assert_eq!(served.list("/v1/targets").await[0]["paused"], true);
    let resolve = format!("/v1/deliveries/{}/resolve", waiting["id"].as_str().unwrap());
    served.post(&resolve, json!({"state": "completed", "reference": "WO-1"})).await.ok();
    served.post("/v1/targets/orders/resume", "").await.ok();
    assert_eq!(delivery(&served, "completed").await["reference"], "WO-1");
    served.stop().await;
    assert_eq!(outside.erp.received().len(), 1);
}

#[tokio::test]
async fn a_backup_overwrites_nothing_and_half_of_one_is_not_opened() {
    let (outside, dir) = (Outside::start().await, tempfile::tempdir().unwrap());
    Served::start(dir.path(), &outside.config(), &[]).await.stop().await;
    command(dir.path(), "backup --data data --to copy").await.unwrap();

    refused(dir.path(), "backup --data data --to copy", "copy is not empty").await;
    refused(dir.path(), "backup --data copy --to data", "data is not empty").await;
    refused(dir.path(), "backup --data typo --to other", "typo is not a connector's folder").await;
    refused(dir.path(), "backup --data data --to data/files/copy", "is among the files").await;

    fs::rename(dir.path().join("copy/table.sqlite"), dir.path().join("copy/table.unfinished")).unwrap();
    refused(dir.path(), "serve --config equitri.toml --data copy --listen 127.0.0.1:0", "was not finished").await;
}

#[tokio::test]
async fn a_backup_that_fails_gives_its_room_back() {
    let (outside, dir) = (Outside::start().await, tempfile::tempdir().unwrap());
    Served::start(dir.path(), &outside.config(), &[]).await.stop().await;
    fs::create_dir_all(dir.path().join("data/files")).unwrap();
    std::os::unix::net::UnixListener::bind(dir.path().join("data/files/cannot-be-copied")).unwrap();

    refused(dir.path(), "backup --data data --to copy", "cannot write the backup").await;
    let left = fs::read_dir(dir.path().join("copy")).unwrap().map(|entry| entry.unwrap().file_name());
    assert_eq!(Vec::from_iter(left), ["backup.txt"]);
    refused(dir.path(), "serve --config equitri.toml --data copy --listen 127.0.0.1:0", "was not finished").await;
}
