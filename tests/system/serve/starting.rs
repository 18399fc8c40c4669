use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::Value;

use super::{Outside, delivery, refused};
use crate::harness::Served;

#[tokio::test]
async fn it_makes_an_order_logs_only_json_and_keeps_its_folder_to_itself() {
    let (outside, dir) = (Outside::start().await, tempfile::tempdir().unwrap());
    let served = Served::start(dir.path(), &outside.config(), &[]).await;
    outside.peer.indicate(&served, 1).await;
    assert_eq!(delivery(&served, "completed").await["reference"], "WO-1");
    assert_eq!(served.with_key("dev").get("/v1/tasks").await.status, 401);

    assert_eq!(fs::metadata(dir.path().join("data")).unwrap().permissions().mode() & 0o777, 0o700);
    for second in ["serve --config equitri.toml", "dev"] {
        refused(dir.path(), &format!("{second} --data data --listen 127.0.0.1:0"), "another process is using data")
            .await;
    }

    served.stop().await;
    let log = fs::read_to_string(dir.path().join("log")).unwrap();
    let lines: Vec<Value> = log.lines().map(|line| serde_json::from_str(line).expect(line)).collect();
    assert_eq!(lines[0]["message"], "the folder had no table, so the connector starts with no tasks");
    assert_eq!(lines.last().unwrap()["message"], "stopped");
}

#[tokio::test]
async fn it_does_not_start_without_a_configuration_whose_secrets_can_be_read() {
    let dir = tempfile::tempdir().unwrap();
    fs::write(dir.path().join("a.toml"), "[api.keys.erp]\nsecret = 'env:ERP_KEY'\naccess = 'read'").unwrap();
    refused(dir.path(), "serve --data data", "--config").await;
    let serve = "serve --config a.toml --data data --listen 127.0.0.1:0";
    refused(dir.path(), serve, "api.keys.erp.secret: the secret env:ERP_KEY is not set").await;
    refused(dir.path(), &format!("{serve} --trust-proxy proxy.example"), "10.0.0.0/24").await;
    refused(dir.path(), &format!("{serve} --tls-key key.pem"), "--tls-certificate").await;
    assert!(!dir.path().join("data").exists());
}

#[tokio::test]
async fn a_secret_in_a_file_is_rotated_without_a_restart() {
    let dir = tempfile::tempdir().unwrap();
    let file = dir.path().join("key");
    fs::write(&file, "\u{feff}first\r\n").unwrap();
    let config = format!("[api.keys.erp]\nsecret = 'file:{}'\naccess = 'read'\n", file.display());
    // The harness opens the table `api.keys` once more, which TOML allows after one of its members.
    let served = Served::start(dir.path(), &config, &[]).await;
    let status = async |key| served.with_key(key).get("/v1/key").await.status;
    assert_eq!((status("first").await, status("second").await), (200, 401));

    fs::write(&file, "second").unwrap();
    assert_eq!((status("first").await, status("second").await), (401, 200));
}
