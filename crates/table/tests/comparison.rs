//! Random calls, to which every back end must give the same answers.

use equitri_table::memory::Memory;
use equitri_table::sqlite::Sqlite;
use equitri_table::{Change, Expected, Index, IndexRange, Key, KeyRange, Order, Partition, Position, Row, Table};
use fastrand::Rng;

use crate::{at, commit, comparable, revision, sorted};
use equitri_emulator::{Emulator, table_at};

const SORT_KEYS: [&str; 6] = ["a", "a/1", "a/é", "ab", "b", "😀"];

#[tokio::test]
async fn all_back_ends_answer_random_calls_alike() {
    for seed in 0..3 {
        let emulator = Emulator::start().await;
        let expected = answers(&table_at(emulator.url()), seed).await;
        for words in ["Ok(())", "Err(Conflict)", "IndexEntry"] {
            assert!(expected.iter().any(|answer| answer.contains(words)), "no answer has {words}");
        }
        for table in [&Memory::new() as &dyn Table, &Sqlite::in_memory().unwrap()] {
            for (step, (answer, expected)) in answers(table, seed).await.iter().zip(&expected).enumerate() {
                assert_eq!(answer, expected, "seed {seed}, step {step}");
            }
        }
    }
}

async fn answers(table: &dyn Table, seed: u64) -> Vec<String> {
    let random = &mut Rng::with_seed(seed);
    let mut answers = Vec::new();
    for _ in 0..250 {
        let order = if random.bool() { Order::OldestFirst } else { Order::NewestFirst };
        let limit = random.usize(..5);
        let keys = keys(random);
        answers.push(match random.u8(..6) {
            0 => format!("{:?}", sorted(table.get_many(&keys).await.unwrap())),
            1 => {
                let prefix = random.choice(["", "a", "a/"]).unwrap().to_owned();
                let after = Some(keys[0].sk.clone()).filter(|sk| random.bool() && sk.starts_with(&prefix));
                let range = KeyRange { pk: keys[0].pk.clone(), prefix, after, order, limit, keys_only: random.bool() };
                format!("{:?}", Vec::from_iter(table.range(&range).await.unwrap().into_iter().map(comparable)))
            }
            2 => {
                let [from, until, after] = [(); 3].map(|()| (random.u8(..3) == 0).then(|| at(random.u64(..4))));
                let range = IndexRange { order, from, until, after: after.map(|time| Position::of(&keys[0], time)) };
                let partitions = partitions(random.choice(Index::ALL).unwrap());
                format!("{:?}", table.index_range(&partitions[random.usize(..2)..], &range, limit).await.unwrap())
            }
            _ => format!("{:?}", commit(table, keys.into_iter().map(|key| change(random, key))).await),
        });
    }
    answers.push(format!("{:?}", sorted(table.scan(None, 99).await.unwrap())));
    answers
}

/// One to three, all different.
fn keys(random: &mut Rng) -> Vec<Key> {
    let mut keys = Vec::from_iter(["p", "q"].into_iter().flat_map(|pk| SORT_KEYS.map(|sk| Key::new(pk, sk))));
    random.shuffle(&mut keys);
    keys.truncate(random.usize(1..=3));
    keys
}

fn partitions(index: Index) -> [Partition; 2] {
    [index.quiet("quiet".to_owned()), index.busy("busy".to_owned())]
}

fn change(random: &mut Rng, key: Key) -> Change {
    let expected = match random.u8(..3) {
        0 => Expected::Nothing(at(random.u64(..4))),
        1 => Expected::WrittenBy(at(random.u64(..4))),
        _ => revision(&random.u8(..2).to_string()),
    };
    match random.u8(..6) {
        0 => Change::Check(key, expected),
        1 => Change::Delete(key, expected),
        2 | 3 => Change::Put(row(random, key), expected),
        _ => Change::Put(row(random, key), Expected::Anything),
    }
}

fn row(random: &mut Rng, key: Key) -> Row {
    let [revision, expires, written] = [2, 4, 4].map(|below| random.bool().then(|| random.u64(..below)));
    let place = |index| Some(partitions(index).get(random.usize(..3))?.clone().at(at(random.u64(..4))));
    let places = Index::ALL.into_iter().filter_map(place).collect();
    let body = vec![random.u8(..); random.usize(..3)];
    let revision = revision.map(|number| number.to_string());
    Row { key, format: random.u64(..3), body, parts: random.u32(..2), revision, expires, written, places }
}
