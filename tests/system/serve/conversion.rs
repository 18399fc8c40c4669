//! A folder of the release that kept its table in dynoxide is converted at the first start, and loses nothing.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::Stdio;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use equitri_protocol::Timestamp;
use equitri_server::Folder;
use equitri_table::{Index, Key, Position, Row};
use serde_json::{Value, from_value, json};
use tempfile::TempDir;

use super::{command, refused};
use crate::harness::{KEYS, equitri, isolated, released_folder};

const FIXTURE: &str = include_str!("../../fixtures/format-2/items.jsonl");
/// It opens the folder, and then ends since it has nowhere to move it. `serve` would begin to change the rows.
const OPEN: &str = "move --data data --table moved";
const OPENED: &str = "cannot make moved";
const SERVE: &str = "serve --config equitri.toml --data data --listen 127.0.0.1:0";
const ERASED: &str = "a-name-that-was-erased";

/// A folder `data`, as the earlier release leaves it when it is killed: its last commits are only in the log.
struct OldFolder {
    dir: TempDir,
    rows: Vec<Row>,
}

impl OldFolder {
    fn with_bulk(count: usize) -> Self {
        let (live, dir) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let fixture = FIXTURE.lines().map(|line| serde_json::from_str(line).unwrap());
        let items = Vec::from_iter((0..count).map(bulk_item).chain(fixture));
        let erased = json!({"pk": {"S": ERASED}, "sk": {"S": "task"}});
        let database = released_folder::fill(live.path(), &[&items, std::slice::from_ref(&erased)].concat());
        database.delete_item(from_value(json!({"TableName": "equitri", "Key": erased})).unwrap()).unwrap();

        copy_files(live.path(), &dir.path().join("data"));
        assert!(length(&dir.path().join("data/table.sqlite-wal")) > 0);
        let mut rows = Vec::from_iter(items.iter().map(row_of));
        rows.sort_by(|a, b| a.key.cmp(&b.key));
        Self { dir, rows }
    }

    /// A directory with a copy of the folder, and a configuration.
    fn copy(&self) -> TempDir {
        let dir = tempfile::tempdir().unwrap();
        copy_files(&self.dir.path().join("data"), &dir.path().join("data"));
        fs::write(dir.path().join("equitri.toml"), KEYS).unwrap();
        dir
    }

    async fn assert_whole(&self, data: &Path) {
        let mut rows = Folder::open(data).await.unwrap().table().scan(None, usize::MAX).await.unwrap();
        // A backup gains the note that it is one.
        rows.retain(|row| row.key.sk != "provenance");
        assert_eq!(rows.len(), self.rows.len());
        rows.iter().zip(&self.rows).for_each(|(row, expected)| assert_eq!(row, expected));
        let mut names = Vec::from_iter(fs::read_dir(data).unwrap().map(|entry| entry.unwrap().file_name()));
        names.retain(|name| name != "files" && name != "lock");
        assert_eq!(names, ["table.sqlite"]);
    }
}

fn bulk_item(number: usize) -> Value {
    let key = Key::new(format!("bulk/é{}", number / 3), number.to_string());
    let position = Position::of(&key, Timestamp::from_millis(number as u64));
    let mut body = vec![0; 50_000];
    fastrand::Rng::with_seed(number as u64).fill(&mut body);
    json!({
        "pk": {"S": key.pk}, "sk": {"S": key.sk}, "v": {"N": "2"}, "body": {"B": BASE64_STANDARD.encode(body)},
        "parts": {"N": "3"}, "written": {"N": "17"}, "expires": {"N": "99999999999"},
        "list_pk": {"S": "bulk"}, "list_sk": {"S": position.to_string()},
    })
}

fn row_of(item: &Value) -> Row {
    let text = |name: &str| item[name]["S"].as_str().map(str::to_owned);
    let number = |name: &str| item[name]["N"].as_str().map(|digits| digits.parse::<u64>().unwrap());
    let key = Key::new(text("pk").unwrap(), text("sk").unwrap());
    let place = |index: Index| {
        let position = Position::parse(&text(&format!("{}_sk", index.name()))?).unwrap();
        assert_eq!(position, Position::of(&key, position.at), "a cursor that was given out stays valid");
        let shard = text(&format!("{}_pk", index.name())).unwrap();
        Some(index.quiet(shard.split('#').next().unwrap().to_owned()).at(position.at))
    };
    Row {
        format: number("v").unwrap(),
        body: BASE64_STANDARD.decode(item["body"]["B"].as_str().unwrap_or_default()).unwrap(),
        parts: number("parts").unwrap_or(0) as u32,
        revision: text("rev"),
        expires: number("expires"),
        written: number("written"),
        places: Index::ALL.into_iter().filter_map(place).collect(),
        key,
    }
}

fn copy_files(from: &Path, to: &Path) {
    fs::create_dir(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        fs::copy(entry.path(), to.join(entry.file_name())).unwrap();
    }
}

/// 0 if there is no such file.
fn length(file: &Path) -> u64 {
    file.metadata().map_or(0, |file| file.len())
}

#[tokio::test]
async fn every_row_is_converted_and_nothing_else_stays() {
    let old = OldFolder::with_bulk(20);
    let dir = old.copy();
    let (data, file) = (dir.path().join("data"), dir.path().join("data/table.sqlite"));
    let holds_erased = |file: &Path| String::from_utf8_lossy(&fs::read(file).unwrap()).contains(ERASED);
    assert!(holds_erased(&data.join("table.sqlite-wal")));

    refused(dir.path(), OPEN, OPENED).await;
    old.assert_whole(&data).await;
    assert!(!holds_erased(&file));
    assert!(length(&file) < old.rows.iter().map(Row::size).sum::<usize>() as u64 * 5 / 4);
}

#[tokio::test]
async fn a_conversion_that_is_killed_at_any_moment_is_completed_by_the_next_start() {
    let old = OldFolder::with_bulk(300);
    let moments: [fn(&Path, u64) -> bool; 5] = [
        |data, _| data.join("lock").exists(),
        |data, _| !data.join("table.sqlite-wal").exists(),
        |data, _| length(&data.join("table.converting")) > 0,
        |data, _| length(&data.join("table.converting")) > 10_000_000,
        |data, old_inode| data.join("table.sqlite").metadata().unwrap().ino() != old_inode,
    ];
    let mut cut_short = 0;
    for has_come in moments {
        let dir = old.copy();
        let data = dir.path().join("data");
        let old_inode = data.join("table.sqlite").metadata().unwrap().ino();
        let mut child = equitri().current_dir(&dir).args(OPEN.split(' ')).stderr(Stdio::null()).spawn().unwrap();
        // Some of the moments are too short to be caught by a test that pauses.
        while !has_come(&data, old_inode) && child.try_wait().unwrap().is_none() {
            std::thread::yield_now();
        }
        child.kill().await.ok();
        cut_short += usize::from(data.join("table.converting").exists());

        refused(dir.path(), OPEN, OPENED).await;
        old.assert_whole(&data).await;
    }
    assert!(cut_short > 0, "no kill met a conversion that was under way");
}

#[tokio::test]
async fn a_conversion_without_room_fails_and_is_completed_once_there_is_room() {
    let old = OldFolder::with_bulk(100);
    // With the log still there, room runs out while that is moved into the old file. Else it runs out in the new file.
    for has_log in [true, false] {
        let dir = old.copy();
        let data = dir.path().join("data");
        if !has_log {
            drop(released_folder::open(&data).unwrap());
        }
        // With the signal ignored, a write past the limit fails as on a full disk.
        let script = format!("trap '' XFSZ; ulimit -f 2000; exec \"$0\" {SERVE}");
        let mut limited = isolated("/bin/sh");
        let output = limited.current_dir(&dir).args(["-c", &script, env!("CARGO_BIN_EXE_equitri")]).output().await;
        let error = String::from_utf8(output.unwrap().stderr).unwrap();
        assert!(error.contains(if has_log { "on a full disk" } else { "needs free room" }), "{error}");
        assert!(!data.join("table.converting").exists());

        refused(dir.path(), OPEN, OPENED).await;
        old.assert_whole(&data).await;
    }
}

#[tokio::test]
async fn a_backup_beside_the_earlier_release_converts_nothing() {
    let old = OldFolder::with_bulk(0);
    let dir = old.copy();
    let running = released_folder::open(&dir.path().join("data")).unwrap();
    command(dir.path(), "backup --data data --to copy").await.unwrap();
    drop(running);
    for folder in ["data", "copy"].map(|name| dir.path().join(name)) {
        assert!(released_folder::open(&folder).is_ok());
        old.assert_whole(&folder).await;
    }
}

#[tokio::test]
async fn the_earlier_release_refuses_a_converted_folder_its_backup_and_a_new_folder() {
    let dir = OldFolder::with_bulk(0).copy();
    for folder in ["data", "new"] {
        Folder::open(&dir.path().join(folder)).await.unwrap();
    }
    command(dir.path(), "backup --data data --to copy").await.unwrap();
    for folder in ["data", "copy", "new"] {
        let error = released_folder::open(&dir.path().join(folder)).err().unwrap().to_string();
        assert!(error.contains("written by a newer version"), "{error}");
    }
}

#[tokio::test]
async fn what_is_not_understood_is_refused_and_left_as_it_is() {
    let old = OldFolder::with_bulk(0);
    for (damage, reason) in [
        ("UPDATE equitri SET item_json = json_set(item_json, '$.other.S', 'x')", "its attribute other is not known"),
        ("UPDATE equitri SET item_json = '[' WHERE rowid = 9", "it is not a JSON object"),
        ("ALTER TABLE equitri RENAME TO other", "a database of another kind"),
        ("PRAGMA user_version = 2", "a later release wrote the file"),
    ] {
        let dir = old.copy();
        let file = dir.path().join("data/table.sqlite");
        rusqlite::Connection::open(&file).unwrap().execute_batch(damage).unwrap();
        let before = length(&file);
        refused(dir.path(), SERVE, reason).await;
        assert_eq!(length(&file), before);
        assert!(released_folder::open(&dir.path().join("data")).is_ok());
    }
}
