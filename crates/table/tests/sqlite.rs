//! The file: commits that share a flush, its log, its copies, and what it refuses to open.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use equitri_table::sqlite::Sqlite;
use equitri_table::{Change, Expected, KeyRange, Row, Table, TableError, Writes};
use futures::future::join_all;
use rusqlite::Connection;
use tempfile::TempDir;

use crate::{at, commit, key, put, revision, revision_of, row};

fn open() -> (TempDir, PathBuf, Sqlite) {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("table");
    let table = Sqlite::open(&path).unwrap();
    (dir, path, table)
}

/// Holds up the writer until all are waiting, so that they fall into at most two batches.
async fn commit_together(table: &Sqlite, other: &Connection, commits: Vec<Writes>) -> Vec<Result<(), TableError>> {
    other.execute_batch("BEGIN IMMEDIATE").unwrap();
    let mut outcomes = join_all(commits.into_iter().map(|writes| table.commit(writes)));
    assert!(futures::poll!(&mut outcomes).is_pending());
    assert_eq!(table.scan(None, 1).await, Ok(Vec::new()), "a reader does not wait, and sees nothing early");
    other.execute_batch("COMMIT").unwrap();
    outcomes.await
}

#[tokio::test]
async fn a_conflict_fails_only_its_own_commit_and_what_was_answered_is_there_after_reopening() {
    let (dir, path, table) = open();
    // Each pair competes for one row, and writes others before it gets there.
    let writes = |number: usize| {
        let contested =
            Change::Put(row(&format!("pair/{}", number / 2), &number.to_string()), Expected::Nothing(at(0)));
        let changes = vec![put(row(&format!("own/{number}"), "r")), contested];
        Writes { ahead: vec![row(&format!("ahead/{number}"), "r")], changes }
    };
    let outcomes = commit_together(&table, &Connection::open(&path).unwrap(), (0..20).map(writes).collect()).await;
    drop(table);
    assert_eq!(dir.path().read_dir().unwrap().count(), 1, "the file is closed, and its log is gone");

    let table = Sqlite::open(&path).unwrap();
    for (number, outcome) in outcomes.into_iter().enumerate() {
        let is_first = number % 2 == 0;
        assert_eq!(outcome, if is_first { Ok(()) } else { Err(TableError::Conflict) });
        assert_eq!(revision_of(&table, &format!("own/{number}")).await.is_some(), is_first);
        assert_eq!(revision_of(&table, &format!("pair/{}", number / 2)).await == Some(number.to_string()), is_first);
    }
}

#[tokio::test]
async fn an_error_fails_its_whole_batch_and_the_table_goes_on() {
    // SQLite leaves the transaction open after the first kind, and ends it after the second, as on a full disk.
    for kind in ["ABORT", "ROLLBACK"] {
        let (_dir, path, table) = open();
        let other = Connection::open(&path).unwrap();
        let fail = format!("SELECT RAISE({kind}, 'no room')");
        other
            .execute_batch(&format!("CREATE TRIGGER t AFTER INSERT ON rows WHEN new.sk = 'c' BEGIN {fail}; END"))
            .unwrap();
        let keys = ["a", "b", "c", "d"];
        let outcomes = commit_together(&table, &other, keys.map(|sk| put(row(sk, "r")).into()).into()).await;
        assert_eq!(outcomes[2], Err(TableError::Failed("no room".to_owned())));
        for (sk, outcome) in keys.into_iter().zip(outcomes) {
            assert_eq!(revision_of(&table, sk).await.is_some(), outcome.is_ok());
        }
        other.execute_batch("DROP TRIGGER t").unwrap();
        assert_eq!(commit(&table, [put(row("c", "r"))]).await, Ok(()));
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
async fn the_log_stays_short_under_steady_readers() {
    let (dir, _, table) = open();
    let is_done = Arc::new(AtomicBool::new(false));
    let readers = [10, 10, 1000].map(|limit| {
        let (table, is_done) = (table.clone(), is_done.clone());
        tokio::spawn(async move {
            while !is_done.load(Relaxed) {
                let rows = table.range(&KeyRange { pk: "p".into(), limit, ..KeyRange::default() }).await.unwrap();
                assert!(rows.iter().all(|row| row.format == rows[0].format), "half of a commit shows");
            }
        })
    });
    let mut longest = 0;
    for round in 0..60 {
        let large = |sk: u8| Row { format: round.into(), body: vec![round; 300_000], ..row(&sk.to_string(), "r") };
        commit(&table, (0..10).map(large).map(put)).await.unwrap();
        longest = longest.max(dir.path().join("table-wal").metadata().unwrap().len());
    }
    is_done.store(true, Relaxed);
    join_all(readers).await.into_iter().for_each(Result::unwrap);
    assert!(longest < 120_000_000, "of 180 MB that were written, the log held {longest} bytes");
}

#[tokio::test]
async fn a_copy_has_what_is_only_in_the_log_and_nothing_that_was_deleted() {
    let (dir, path, table) = open();
    commit(&table, [put(row("kept", "r")), put(row("gone", "a secret"))]).await.unwrap();
    commit(&table, [Change::Delete(key("gone"), revision("a secret"))]).await.unwrap();
    let copy = dir.path().join("copy");
    Sqlite::copy_file(&path, &copy).unwrap();
    assert!(!String::from_utf8_lossy(&std::fs::read(&copy).unwrap()).contains("a secret"));
    assert_eq!(Sqlite::open(&copy).unwrap().scan(None, 9).await, Ok(vec![row("kept", "r")]));
}

#[test]
fn a_file_of_a_later_release_or_of_another_kind_is_refused() {
    for (sql, reason) in [("PRAGMA user_version = 2", "a later release"), ("CREATE TABLE other (a)", "another kind")] {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("table");
        Connection::open(&path).unwrap().execute_batch(sql).unwrap();
        let error = Sqlite::open(&path).err().unwrap().to_string();
        assert!(error.contains(reason), "{error}");
    }
}
