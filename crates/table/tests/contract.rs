//! What every back end promises.

use std::sync::Arc;

use equitri_table::memory::Memory;
use equitri_table::sqlite::Sqlite;
use equitri_table::{
    Change, Expected, Index, IndexRange, Key, KeyRange, Order, Position, Read, Row, Table, TableError, Writes,
};
use tokio::task::JoinSet;

use crate::{at, commit, comparable, key, put, revision, revision_of, row, sorted};
use equitri_emulator::{Emulator, table_at};

macro_rules! on_every_back_end {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            use super::*;

            #[tokio::test]
            async fn memory() {
                $test(Arc::new(Memory::new())).await;
            }

            #[tokio::test(flavor = "multi_thread")]
            async fn sqlite() {
                let dir = tempfile::tempdir().unwrap();
                $test(Arc::new(Sqlite::open(&dir.path().join("table")).unwrap())).await;
                $test(Arc::new(Sqlite::in_memory().unwrap())).await;
            }

            #[tokio::test]
            async fn dynamodb() {
                let emulator = Emulator::start().await;
                $test(Arc::new(table_at(emulator.url()))).await;
            }
        }
    )*};
}

on_every_back_end!(
    a_row_comes_back_as_it_was_written,
    each_condition_holds_only_when_it_should,
    a_commit_is_made_whole_or_not_at_all,
    writers_who_race_lose_no_update,
    a_range_is_paged_by_bytes_in_both_orders,
    large_rows_are_read_past_the_end_of_a_page,
    an_index_is_merged_and_paged_in_both_orders,
    an_index_follows_its_rows,
    what_dynamodb_refuses_is_refused,
);

async fn a_row_comes_back_as_it_was_written(table: Arc<dyn Table>) {
    let places = Vec::from(Index::ALL.map(|index| index.busy("é/x".to_owned()).at(at(7))));
    let full = Row { body: Vec::from_iter(0..=255), expires: Some(1), places, ..row("full", "r") };
    let spilled = Row { body: Vec::new(), parts: 3, ..row("spilled", "r") };
    let part = Row { revision: None, written: Some(9), body: vec![7; 390 * 1024], ..row("part", "") };
    let changes = vec![put(full.clone()), put(spilled.clone())];
    table.commit(Writes { ahead: vec![part.clone()], changes }).await.unwrap();
    table.commit(Writes::default()).await.unwrap();

    let rows = sorted([full, part, spilled]);
    for read in [Read::Plain, Read::Isolated] {
        for row in &rows {
            assert_eq!(table.get(&row.key, read).await.unwrap().map(comparable).as_ref(), Some(row));
        }
        assert_eq!(table.get(&key("missing"), read).await, Ok(None));
    }
    let missing = (0..150).map(|number| key(&number.to_string()));
    let keys = Vec::from_iter(rows.iter().map(|row| row.key.clone()).chain(missing));
    assert_eq!(sorted(table.get_many(&keys).await.unwrap()), rows);
    assert_eq!(table.get_many(&[]).await, Ok(Vec::new()));
}

async fn each_condition_holds_only_when_it_should(table: Arc<dyn Table>) {
    let stored = Row { expires: Some(10), written: Some(5), ..row("a", "old") };
    let cases = [
        (None, Expected::Nothing(at(0)), true),
        (None, revision("old"), false),
        (None, Expected::WrittenBy(at(0)), true),
        (Some(stored.clone()), Expected::Nothing(at(9)), false),
        (Some(stored.clone()), Expected::Nothing(at(10)), true),
        (Some(row("a", "old")), Expected::Nothing(at(10)), false),
        (Some(stored.clone()), revision("old"), true),
        (Some(stored.clone()), revision("other"), false),
        (Some(stored.clone()), Expected::WrittenBy(at(4)), false),
        (Some(stored), Expected::WrittenBy(at(5)), true),
        (Some(row("a", "old")), Expected::WrittenBy(at(0)), true),
    ];
    for (stored, expected, holds) in cases {
        let before = stored.as_ref().map(|_| "old");
        for (change, after) in [
            (Change::Put(row("a", "new"), expected.clone()), Some("new")),
            (Change::Delete(key("a"), expected.clone()), None),
            (Change::Check(key("a"), expected.clone()), before),
        ] {
            commit(&*table, [stored.clone().map_or(Change::Delete(key("a"), Expected::Anything), put)]).await.unwrap();
            let outcome = commit(&*table, [change.clone()]).await;
            assert_eq!(outcome, if holds { Ok(()) } else { Err(TableError::Conflict) }, "{change:?} on {stored:?}");
            assert_eq!(revision_of(&*table, "a").await.as_deref(), if holds { after } else { before });
        }
    }
    for _ in 0..2 {
        let repeated = Change::Put(row("b", "own"), Expected::Nothing(at(0)));
        assert_eq!(commit(&*table, [repeated]).await, Ok(()));
    }
}

async fn a_commit_is_made_whole_or_not_at_all(table: Arc<dyn Table>) {
    commit(&*table, [put(row("a", "1")), put(row("b", "1"))]).await.unwrap();
    let changes = |checked| {
        [put(row("new", "2")), Change::Delete(key("a"), revision("1")), Change::Check(key("b"), revision(checked))]
    };
    assert_eq!(commit(&*table, changes("0")).await, Err(TableError::Conflict));
    assert_eq!(sorted(table.scan(None, 9).await.unwrap()), [row("a", "1"), row("b", "1")]);
    assert_eq!(commit(&*table, changes("1")).await, Ok(()));
    assert_eq!(sorted(table.scan(None, 9).await.unwrap()), [row("b", "1"), row("new", "2")]);
}

async fn writers_who_race_lose_no_update(table: Arc<dyn Table>) {
    commit(&*table, [put(Row { format: 0, ..row("counter", "first") })]).await.unwrap();
    let mut writers = JoinSet::new();
    for writer in 0..12 {
        let table = table.clone();
        writers.spawn(async move {
            loop {
                let read = table.get(&key("counter"), Read::Plain).await.unwrap().unwrap();
                let counted = Row { format: read.format + 1, ..row("counter", &format!("by {writer}")) };
                let receipt = row(&format!("receipt/{writer}/{}", counted.format), "r");
                let changes = [put(receipt), Change::Put(counted, Expected::Revision(read.revision.unwrap()))];
                match commit(&*table, changes).await {
                    Err(TableError::Conflict) => {}
                    outcome => return outcome.unwrap(),
                }
            }
        });
    }
    writers.join_all().await;
    assert_eq!(table.get(&key("counter"), Read::Isolated).await.unwrap().unwrap().format, 12);
    assert_eq!(table.scan(None, 200).await.unwrap().len(), 13);
}

async fn a_range_is_paged_by_bytes_in_both_orders(table: Arc<dyn Table>) {
    // In UTF-16, the last two would change places.
    let keys =
        ["A", "a", "a%", "a/1", "a/10", "a/2", "a/é", "a/\u{10ffff}", "a/\u{10ffff}z", "a0", "é", "\u{ff5e}", "😀"];
    let neighbours = ["o", "p/", "q"].map(|pk| Row { key: Key::new(pk, "a/1"), ..row("", "r") });
    commit(&*table, keys.map(|sk| row(sk, "r")).into_iter().chain(neighbours).map(put)).await.unwrap();
    for prefix in ["", "a", "a/", "a%", "a/\u{10ffff}", "é", "none"] {
        for (order, limit) in [(Order::OldestFirst, 2), (Order::NewestFirst, 3), (Order::OldestFirst, usize::MAX)] {
            let mut range = KeyRange { pk: "p".into(), prefix: prefix.into(), order, limit, ..KeyRange::default() };
            let mut listed = Vec::new();
            loop {
                let page = table.range(&range).await.unwrap();
                listed.extend(page.clone());
                match page.last() {
                    Some(last) if page.len() == limit => range.after = Some(last.key.sk.clone()),
                    _ => break,
                }
            }
            if order == Order::NewestFirst {
                listed.reverse();
            }
            let expected = keys.into_iter().filter(|sk| sk.starts_with(prefix)).map(|sk| row(sk, "r"));
            assert_eq!(listed, Vec::from_iter(expected), "{range:?}");
        }
    }
    let range = KeyRange { pk: "p".into(), limit: 1, keys_only: true, ..KeyRange::default() };
    assert_eq!(table.range(&range).await, Ok(vec![Row { key: key("A"), ..Row::default() }]));
    assert_eq!(table.range(&KeyRange { limit: 0, ..range }).await, Ok(Vec::new()));

    let mut scanned: Vec<Row> = Vec::new();
    for length in [5, 5, 5, 1, 0] {
        let page = table.scan(scanned.last().map(|row| &row.key), 5).await.unwrap();
        assert_eq!(page.len(), length);
        scanned.extend(page);
    }
    assert_eq!(sorted(scanned), sorted(table.scan(None, usize::MAX).await.unwrap()));
    assert_eq!(table.scan(None, 0).await, Ok(Vec::new()));
}

async fn large_rows_are_read_past_the_end_of_a_page(table: Arc<dyn Table>) {
    let ahead = Vec::from_iter((0..5).map(|part| Row { body: vec![part; 350 * 1024], ..row(&part.to_string(), "r") }));
    table.commit(Writes { ahead: ahead.clone(), changes: Vec::new() }).await.unwrap();
    let range = KeyRange { pk: "p".into(), limit: 5, ..KeyRange::default() };
    assert!(table.range(&range).await.unwrap() == ahead);
    assert!(sorted(table.scan(None, 5).await.unwrap()) == ahead);
}

async fn an_index_is_merged_and_paged_in_both_orders(table: Arc<dyn Table>) {
    let partitions = [Index::List.busy("busy".to_owned()), Index::List.quiet("quiet".to_owned())];
    let placed = |number: u64| {
        let place = partitions[usize::from(number.is_multiple_of(5))].clone().at(at(number / 3));
        Row { places: vec![place, Index::Due.busy("busy".to_owned()).at(at(0))], ..row(&format!("é{number}"), "r") }
    };
    let rows = Vec::from_iter((0..45).map(placed));
    commit(&*table, rows.iter().cloned().map(put)).await.unwrap();
    let mut all = Vec::from_iter(rows.iter().map(|row| (Position::of(&row.key, row.places[0].at), row.key.clone())));
    all.sort();

    for (order, limit) in [(Order::OldestFirst, 7), (Order::NewestFirst, 4), (Order::NewestFirst, usize::MAX)] {
        let mut range = IndexRange { order, from: Some(at(2)), until: Some(at(12)), after: None };
        let mut listed = Vec::new();
        loop {
            let page = table.index_range(&partitions, &range, limit).await.unwrap();
            listed.extend(page.iter().map(|entry| (entry.position, entry.key.clone())));
            match page.last() {
                Some(last) if page.len() == limit => range.after = Some(last.position),
                _ => break,
            }
        }
        if order == Order::NewestFirst {
            listed.reverse();
        }
        assert_eq!(listed, all[6..39]);
    }
    let backwards = IndexRange { from: Some(at(3)), until: Some(at(2)), ..IndexRange::default() };
    assert_eq!(table.index_range(&partitions, &backwards, 9).await, Ok(Vec::new()));
    assert_eq!(table.index_range(&partitions, &IndexRange::default(), 0).await, Ok(Vec::new()));
    assert_eq!(table.index_range(&[], &IndexRange::default(), 9).await, Ok(Vec::new()));
}

async fn an_index_follows_its_rows(table: Arc<dyn Table>) {
    let due = Index::Due.busy("work".to_owned());
    let times = async || {
        let entries = table.index_range(std::slice::from_ref(&due), &IndexRange::default(), 9).await.unwrap();
        Vec::from_iter(entries.iter().map(|entry| entry.position.at))
    };
    for time in [Some(at(1)), Some(at(1)), Some(at(2)), None, Some(at(3))] {
        let places = Vec::from_iter(time.map(|time| due.clone().at(time)));
        commit(&*table, [put(Row { places, ..row("a", "r") })]).await.unwrap();
        assert_eq!(times().await, Vec::from_iter(time));
    }
    let read_back = table.get(&key("a"), Read::Plain).await.unwrap().unwrap();
    commit(&*table, [put(read_back)]).await.unwrap();
    assert_eq!(times().await, [at(3)]);
    commit(&*table, [Change::Delete(key("a"), Expected::Anything)]).await.unwrap();
    assert_eq!(times().await, []);
}

async fn what_dynamodb_refuses_is_refused(table: Arc<dyn Table>) {
    let rows = |count: usize, bytes| {
        Vec::from_iter((0..count).map(|number| put(Row { body: vec![0; bytes], ..row(&number.to_string(), "r") })))
    };
    let placed = |names: &[&str]| {
        let places = names.iter().map(|name| Index::Due.quiet(name.to_string()).at(at(0))).collect();
        vec![put(Row { places, ..row("a", "r") })]
    };
    for (changes, reason) in [
        (rows(101, 1), "too many changes"),
        (rows(1, 400 * 1024), "a row is too large"),
        (rows(11, 390 * 1024), "a commit is too large"),
        (vec![put(row("a", "r")), Change::Check(key("a"), revision("r"))], "given twice"),
        (vec![Change::Check(key("a"), Expected::Anything)], "no condition"),
        (vec![put(row("", "r"))], "empty or too long"),
        (vec![put(row(&"k".repeat(1025), "r"))], "empty or too long"),
        (vec![put(Row { expires: Some(u64::MAX), ..row("a", "r") })], "a number is too large"),
        (placed(&["a", "b"]), "two places"),
        (placed(&["a#1"]), "holds a #"),
    ] {
        let error = table.commit(Writes { ahead: vec![row("ahead", "r")], changes }).await.unwrap_err().to_string();
        assert!(error.contains(reason), "{error}");
    }
    assert_eq!(table.scan(None, 1).await, Ok(Vec::new()));
    assert!(table.get(&key(""), Read::Plain).await.is_err());
    assert!(table.get_many(&[key("a"), key("a")]).await.is_err());
    let outside =
        KeyRange { pk: "p".into(), prefix: "a".into(), after: Some("b".into()), limit: 1, ..KeyRange::default() };
    assert!(table.range(&outside).await.is_err());
    assert_eq!(commit(&*table, rows(100, 1)).await, Ok(()));
}

#[tokio::test]
async fn expired_rows_are_removed_where_the_back_end_does_not_do_that_by_itself() {
    let due = [Index::Due.quiet("work".to_owned())];
    let expiring = |sk: &str, expires| Row { expires, places: vec![due[0].clone().at(at(0))], ..row(sk, "r") };
    for table in [&Memory::new() as &dyn Table, &Sqlite::in_memory().unwrap()] {
        let ahead = Vec::from_iter((0..300).map(|number| expiring(&number.to_string(), Some(10))));
        table.commit(Writes { ahead, changes: Vec::new() }).await.unwrap();
        let kept = [expiring("0", Some(11)), expiring("1", None)];
        commit(table, kept.clone().map(put)).await.unwrap();
        assert_eq!(table.remove_expired(at(9)).await, Ok(0));
        assert_eq!(table.remove_expired(at(10)).await, Ok(298));
        assert_eq!(table.scan(None, 9).await.unwrap(), kept);
        assert_eq!(table.index_range(&due, &IndexRange::default(), 9).await.unwrap().len(), 2);
    }
}
