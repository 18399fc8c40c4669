//! Each way in which the table in memory can be unkind. The clock is paused.

use std::collections::BTreeSet;
use std::time::Duration;

use equitri_table::memory::{Memory, Unkindness};
use equitri_table::{Change, Index, IndexRange, Read, Row, Table, TableError};
use tokio::time::{Instant, advance, timeout};

use crate::{at, commit, key, put, revision, revision_of, row};

const SECOND: Duration = Duration::from_secs(1);

#[tokio::test(start_paused = true)]
async fn an_index_lags_and_can_show_a_moving_row_twice_or_not_at_all() {
    let table = Memory::unkind(1, Unkindness { index_lag: SECOND, ..Unkindness::default() });
    let due = [Index::Due.busy("work".to_owned())];
    let entries = async || table.index_range(&due, &IndexRange::default(), 9).await.unwrap();
    let mut counts = BTreeSet::new();
    for time in 0..30 {
        commit(&table, [put(Row { places: vec![due[0].clone().at(at(time))], ..row("a", "r") })]).await.unwrap();
        advance(SECOND / 2).await;
        counts.extend((time > 0).then_some(entries().await.len()));
        advance(SECOND / 2).await;
        assert_eq!(Vec::from_iter(entries().await.iter().map(|entry| entry.position.at)), [at(time)]);
    }
    assert_eq!(counts, [0, 1, 2].into());
    let quiet = [Index::Due.quiet("work".to_owned())];
    assert_eq!(table.index_range(&quiet, &IndexRange::default(), 9).await, Ok(Vec::new()));
}

#[tokio::test(start_paused = true)]
async fn a_commit_shows_by_halves_to_plain_reads_only_and_outlives_its_caller() {
    let mut seen = BTreeSet::new();
    for seed in 0..30 {
        let table = Memory::unkind(seed, Unkindness { commit_time: SECOND, ..Unkindness::default() });
        let is_answered = timeout(SECOND / 2, commit(&table, [put(row("a", "1")), put(row("b", "1"))])).await.is_ok();
        let shown = [revision_of(&table, "a").await.is_some(), revision_of(&table, "b").await.is_some()];
        assert!(!is_answered || shown == [true, true]);
        seen.insert(shown);
        assert_eq!(table.get(&key("a"), Read::Isolated).await, Ok(Some(row("a", "1"))));
        assert_eq!(commit(&table, [Change::Put(row("b", "2"), revision("1"))]).await, Ok(()));
    }
    assert_eq!(seen.len(), 4);
}

#[tokio::test(start_paused = true)]
async fn a_write_can_be_made_and_reported_as_failed() {
    let table = Memory::unkind(1, Unkindness { lost_answers: 1.0, ..Unkindness::default() });
    assert!(matches!(commit(&table, [put(row("a", "1"))]).await, Err(TableError::Failed(_))));
    assert_eq!(revision_of(&table, "a").await.as_deref(), Some("1"));
}

#[tokio::test(start_paused = true)]
async fn a_throttled_partition_refuses_calls_for_a_while_and_the_others_go_on() {
    let table = Memory::unkind(1, Unkindness { throttling: 1.0, throttle_time: SECOND, ..Unkindness::default() });
    assert!(matches!(commit(&table, [put(row("a", "1"))]).await, Err(TableError::Failed(_))));
    table.set_unkindness(Unkindness::default());
    assert!(table.get(&key("b"), Read::Plain).await.is_err());
    assert_eq!(table.get(&equitri_table::Key::new("other", "a"), Read::Plain).await, Ok(None));
    advance(SECOND).await;
    assert_eq!(revision_of(&table, "a").await, None);
}

#[tokio::test(start_paused = true)]
async fn a_seed_always_gives_the_same_run() {
    let run = async |seed| {
        let table = Memory::unkind(seed, Unkindness::ALL);
        let start = Instant::now();
        let keys = [key("a"), key("b")];
        let mut history = Vec::new();
        for number in 0..200 {
            let changes = ["a", "b"].map(|sk| put(row(sk, &number.to_string())));
            history.push((tokio::join!(commit(&table, changes), table.get_many(&keys)), start.elapsed()));
        }
        history
    };
    assert_eq!(run(1).await, run(1).await);
    assert_ne!(run(1).await, run(2).await);
}
