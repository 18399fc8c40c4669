//! `move`, to an emulator of DynamoDB. A stack takes over a moved table in `tests/stack`.

use std::path::Path;
use std::process::Stdio;
use std::time::{Duration, Instant};

use aws_sdk_dynamodb::Client;
use equitri_emulator::{Emulator, client_for};
use equitri_protocol::Timestamp;
use equitri_server::Folder;
use equitri_table::dynamodb::DynamoDb;
use equitri_table::{Index, Key, Row, Table, Writes};
use tokio::process::Command;

use super::{Outside, refused};
use crate::harness::{Fault, FaultyTable, KEYS, Mock, PROFILE_KEY, Profile, Reply, Served, equitri, eventually};

const SERVE: &str = "serve --config equitri.toml --data data --listen 127.0.0.1:0";

/// An emulator that can be made to fail, and that takes the one call which it does not know itself.
struct Aws {
    entrance: Mock,
    faults: FaultyTable,
    client: Client,
    _emulator: Emulator,
}

impl Aws {
    async fn start() -> Self {
        let emulator = Emulator::start().await;
        let faults = FaultyTable::before(emulator.url()).await;
        let entrance = Mock::start().await;
        let (url, http) = (faults.url.clone(), reqwest::Client::builder().no_proxy().build().unwrap());
        entrance.answer_later(move |request| {
            let is_unknown = request.header("x-amz-target").unwrap().ends_with("UpdateContinuousBackups");
            let relayed = http.post(&url).headers(request.headers).body(request.body);
            async move {
                if is_unknown {
                    return Reply::json(200, "{}");
                }
                let answer = relayed.send().await.unwrap();
                Reply::json(answer.status().as_u16(), answer.text().await.unwrap())
            }
        });
        Self { entrance, faults, client: client_for(emulator.url()), _emulator: emulator }
    }

    fn command(&self, dir: &Path, table: &str) -> Command {
        let mut command = equitri();
        // With no retries in the SDK, each fault reaches the program's own code.
        command.current_dir(dir).env("AWS_ENDPOINT_URL", &self.entrance.url).env("AWS_MAX_ATTEMPTS", "1");
        command.args(["move", "--data", "data", "--table", table]);
        command
    }

    /// All that a move to the table `moved` prints, as an error if it fails.
    async fn run(&self, dir: &Path) -> Result<String, String> {
        let output = self.command(dir, "moved").output().await.unwrap();
        let text = String::from_utf8([output.stderr, output.stdout].concat()).unwrap();
        if output.status.success() { Ok(text) } else { Err(text) }
    }

    /// Kills a move once it has noted some progress, which it does after a second. One row never gets through, so it
    /// cannot finish. With rows of 20 KB, its pace takes it longer than that second to get there.
    async fn interrupt(&self, dir: &Path) {
        self.faults.inject(|call| String::from_utf8_lossy(&call.body).contains("row/0100").then_some(Fault::Throttled));
        let mut child = self.command(dir, "moved").stderr(Stdio::null()).spawn().unwrap();
        let progress = async || std::fs::read_to_string(dir.join("data/moving.json")).ok()?.find("row/");
        eventually("some progress", progress).await;
        child.kill().await.unwrap();
        self.faults.inject(|_| None);
    }

    async fn assert_holds(&self, expected: &[Row]) {
        let mut rows = DynamoDb::new(self.client.clone(), "moved").scan(None, usize::MAX).await.unwrap();
        rows.sort_by(|a, b| a.key.cmp(&b.key));
        assert_eq!(rows.len(), expected.len());
        rows.iter().zip(expected).for_each(|(row, expected)| assert!(row == expected, "{}", row.key));
    }
}

/// Fills the folder `data` with rows of one partition, and returns them.
async fn fill(dir: &Path, count: usize, body_bytes: usize) -> Vec<Row> {
    let row = |number: usize| Row {
        key: Key::new("é", format!("row/{number:04}")),
        format: 2,
        body: vec![number as u8; body_bytes],
        revision: Some(number.to_string()),
        expires: number.is_multiple_of(2).then_some(99_999_999_999),
        places: vec![Index::ALL[number % 3].quiet("all".to_owned()).at(Timestamp::from_millis(number as u64))],
        ..Row::default()
    };
    let rows = Vec::from_iter((0..count).map(row));
    let folder = Folder::open(&dir.join("data")).await.unwrap();
    folder.table().commit(Writes { ahead: rows.clone(), changes: Vec::new() }).await.unwrap();
    std::fs::write(dir.join("equitri.toml"), KEYS).unwrap();
    rows
}

#[tokio::test]
async fn it_moves_no_running_connector_and_fills_no_table_that_exists() {
    let (outside, dir, aws) = (Outside::start().await, tempfile::tempdir().unwrap(), Aws::start().await);
    refused(dir.path(), "move --data data --table moved", "data is not a connector's folder").await;
    let served = Served::start(dir.path(), &outside.config(), &[]).await;
    refused(dir.path(), "move --data data --table moved", "another process is using data").await;
    served.stop().await;

    let error = String::from_utf8(aws.command(dir.path(), "equitri").output().await.unwrap().stderr).unwrap();
    assert!(error.contains("the table equitri exists"), "{error}");
    Served::start(dir.path(), &outside.config(), &[]).await.stop().await;
}

#[tokio::test]
async fn it_takes_its_credentials_from_single_sign_on_or_a_process() {
    for profile in [Profile::with_process().await, Profile::with_single_sign_on().await] {
        let (dir, aws) = (tempfile::tempdir().unwrap(), Aws::start().await);
        let rows = fill(dir.path(), 3, 100).await;
        let mut command = aws.command(dir.path(), "moved");
        profile.give_to(&mut command);
        let output = command.output().await.unwrap();
        assert!(output.status.success(), "{output:?}");
        assert!(aws.entrance.take().iter().all(|call| call.header("authorization").unwrap().contains(PROFILE_KEY)));
        aws.assert_holds(&rows).await;
    }
}

#[tokio::test]
async fn it_writes_no_faster_than_one_key_takes() {
    let (dir, aws) = (tempfile::tempdir().unwrap(), Aws::start().await);
    let rows = fill(dir.path(), 31, 100 * 1024).await;
    let start = Instant::now();
    aws.run(dir.path()).await.unwrap();
    assert!(start.elapsed() > Duration::from_secs(3), "3,000 units went before the last row");
    aws.assert_holds(&rows).await;
}

#[tokio::test]
async fn a_throttled_move_slows_down_and_copies_every_row() {
    let (dir, aws) = (tempfile::tempdir().unwrap(), Aws::start().await);
    let rows = fill(dir.path(), 400, 100).await;
    let mut faults = [Fault::Throttled, Fault::AppliedButFailed, Fault::Failed].repeat(30);
    aws.faults.inject(move |call| call.is_write().then(|| faults.pop()).flatten());
    let said = aws.run(dir.path()).await.unwrap();
    assert!(said.starts_with("Copied 0 of 400 items.\nSlowing down"), "{said}");
    assert!(said.ends_with("Moved 400 items and 0 files. Now deploy the stack with ExistingTable=moved.\n"), "{said}");
    aws.assert_holds(&rows).await;

    let table = aws.client.describe_table().table_name("moved").send().await.unwrap().table.unwrap();
    assert_eq!(table.deletion_protection_enabled, Some(true));
    refused(dir.path(), SERVE, "was moved to the table moved").await;
}

#[tokio::test]
async fn a_killed_move_goes_on_where_it_stopped_and_the_folder_is_not_served_meanwhile() {
    let (dir, aws) = (tempfile::tempdir().unwrap(), Aws::start().await);
    let rows = fill(dir.path(), 120, 20 * 1024).await;
    aws.interrupt(dir.path()).await;
    refused(dir.path(), SERVE, "remove moving.json from the folder").await;

    let said = aws.run(dir.path()).await.unwrap();
    assert!(!said.contains("Copied 0 of") && said.contains("Moved 120 items"), "{said}");
    let first_rows = aws.entrance.received().into_iter().filter(|call| call.json()["Item"]["sk"]["S"] == "row/0000");
    assert_eq!(first_rows.count(), 1);
    aws.assert_holds(&rows).await;
}

#[tokio::test]
async fn a_move_goes_on_after_a_lost_answer_at_each_step_of_making_the_table() {
    for step in ["CreateTable", "UpdateTimeToLive", "UpdateTable"] {
        let (dir, aws) = (tempfile::tempdir().unwrap(), Aws::start().await);
        let rows = fill(dir.path(), 5, 100).await;
        aws.faults.inject(move |call| (call.operation == step).then_some(Fault::AppliedButFailed));
        aws.run(dir.path()).await.unwrap_err();
        // The step would fail again if it were repeated.
        assert!(aws.run(dir.path()).await.unwrap().contains("Moved 5 items"), "{step}");
        aws.assert_holds(&rows).await;
    }
}

#[tokio::test]
async fn an_unfinished_move_refuses_another_table_of_its_name_and_starts_over_if_there_is_none() {
    let (dir, aws) = (tempfile::tempdir().unwrap(), Aws::start().await);
    let rows = fill(dir.path(), 120, 20 * 1024).await;
    aws.interrupt(dir.path()).await;

    let other_account = Aws::start().await;
    DynamoDb::new(other_account.client.clone(), "moved").create().await.unwrap();
    assert!(other_account.run(dir.path()).await.unwrap_err().contains("the table moved exists"));
    other_account.assert_holds(&[]).await;

    other_account.client.delete_table().table_name("moved").send().await.unwrap();
    assert!(other_account.run(dir.path()).await.unwrap().starts_with("Copied 0 of 120 items."));
    other_account.assert_holds(&rows).await;
}

#[tokio::test]
async fn a_move_that_was_given_up_is_not_resumed() {
    let (outside, dir, aws) = (Outside::start().await, tempfile::tempdir().unwrap(), Aws::start().await);
    fill(dir.path(), 120, 20 * 1024).await;
    aws.interrupt(dir.path()).await;
    std::fs::remove_file(dir.path().join("data/moving.json")).unwrap();
    Served::start(dir.path(), &outside.config(), &[]).await.stop().await;
    assert!(aws.run(dir.path()).await.unwrap_err().contains("the table moved exists"));
}
