//! How many calls to AWS a peer waits for.

use std::sync::mpsc;

use serde_json::{Value, json};

use super::functions::{Functions, sample};
use crate::harness::Reply;

const MOST_CALLS: usize = 3;

#[tokio::test]
async fn no_message_of_the_peer_waits_for_more_than_three_calls() {
    let functions = Functions::start().await;
    let calls = recorder(&functions);
    let message = async |function, event| {
        calls();
        functions.answer(function, event).await.ok();
        let calls = calls();
        assert!((1..=MOST_CALLS).contains(&calls.len()), "{function}: {calls:?}");
    };

    // Each is repeated until the task's item has had to shed its history.
    for _ in 0..8 {
        message("indication", indication(2)).await;
    }
    functions.outside.answer(|_| Reply::json(200, json!({"status": "NEW", "updateCount": 2})));
    functions.work("merge", sample("merge")).await;
    for _ in 0..8 {
        message("fetch", sample("fetch")).await;
    }
    functions.answer("api", sample("api")).await.operation();
    functions.work("notify", sample("notify")).await;
    for _ in 0..8 {
        message("fetch", sample("fetch")).await;
    }
    for _ in 0..8 {
        message("sync", with_count(sample("sync"), 3)).await;
    }
}

#[tokio::test]
async fn a_first_version_is_stored_without_a_read_and_its_repeat_overwrites_nothing() {
    let functions = Functions::start().await;
    let calls = recorder(&functions);
    functions.answer("indication", indication(1)).await.ok();
    assert!(matches!(calls().as_slice(), [write, _wake_up] if write == "PutItem"));
    functions.work("merge", sample("merge")).await;

    calls();
    functions.answer("indication", indication(1)).await.ok();
    assert_eq!(calls()[..3], ["PutItem", "GetItem", "PutItem"]);
    assert_eq!(functions.answer("fetch", sample("fetch")).await.ok()["status"], "NEW");
}

/// The floor of `tests/rate` makes as many.
#[tokio::test]
async fn an_inbound_conversation_with_a_webhook_makes_five_commits() {
    let functions = Functions::start().await;
    let calls = recorder(&functions);
    functions.answer("indication", indication(1)).await.ok();
    functions.work("merge", sample("merge")).await;
    let mut delivery = sample("deliver");
    delivery["Records"][0]["body"] = functions.woken().pop().unwrap().1;
    functions.work("deliver", delivery).await;

    assert_eq!(functions.called().last().map(String::as_str), Some("POST /erp"));
    let writes = Vec::from_iter(calls().into_iter().filter(|call| call.contains("Put") || call.contains("Write")));
    // The second notes the names, once for all tasks. The third is the version, which goes ahead of its commit.
    assert_eq!(writes, ["PutItem", "PutItem", "PutItem", "TransactWriteItems", "PutItem", "PutItem", "PutItem"]);
}

#[tokio::test]
async fn an_unread_message_is_noted_with_the_rights_of_the_peers_functions_and_its_repeat_writes_nothing() {
    let functions = Functions::start().await;
    let calls = recorder(&functions);
    for function in ["indication", "sync"] {
        let mut event = sample(function);
        event["body"] = json!("{}");
        for expected in [&["GetItem", "PutItem"][..], &["GetItem"]] {
            assert_eq!(functions.answer(function, event.clone()).await.status, 400);
            assert_eq!(calls(), expected);
        }
    }
}

/// Gives the calls since it was last asked. A wake-up counts as one, although those for one queue go together.
fn recorder(functions: &Functions) -> impl Fn() -> Vec<String> {
    let (log, table_calls) = mpsc::channel();
    functions.table.inject(move |call| {
        log.send(call.operation.clone()).unwrap();
        None
    });
    move || table_calls.try_iter().chain(functions.woken().into_iter().map(|(partition, _)| partition)).collect()
}

fn indication(count: u32) -> Value {
    with_count(sample("indication"), count)
}

fn with_count(mut event: Value, count: u32) -> Value {
    let mut body: Value = serde_json::from_str(event["body"].as_str().unwrap()).unwrap();
    body["updateCount"] = json!(count);
    event["body"] = json!(body.to_string());
    event
}
