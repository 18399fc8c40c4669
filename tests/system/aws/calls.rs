//! How many calls to AWS a peer waits for.

use std::sync::mpsc;

use super::functions::{Functions, sample};

const MOST_CALLS: usize = 3;

#[tokio::test]
async fn no_message_of_the_peer_waits_for_more_than_three_calls() {
    let functions = Functions::start().await;
    let (log, table_calls) = mpsc::channel();
    functions.table.inject(move |call| {
        log.send(call.operation.clone()).unwrap();
        None
    });
    // A wake-up counts as a call of its own, although those for one queue go together.
    let calls = || {
        table_calls.try_iter().chain(functions.woken().into_iter().map(|(partition, _)| partition)).collect::<Vec<_>>()
    };
    let message = async |function| {
        calls();
        functions.answer(function, sample(function)).await.ok();
        let calls = calls();
        assert!((1..=MOST_CALLS).contains(&calls.len()), "{function}: {calls:?}");
    };

    // Each is repeated until the task's item has had to shed its history.
    for _ in 0..8 {
        message("indication").await;
    }
    functions.work("merge", sample("merge")).await;
    for _ in 0..8 {
        message("fetch").await;
    }
    functions.answer("api", sample("api")).await.operation();
    functions.work("notify", sample("notify")).await;
    for function in ["fetch", "sync"] {
        for _ in 0..8 {
            message(function).await;
        }
    }
}
