//! What DynamoDB can do to a write.

use std::time::Instant;

use equitri_emulator::Emulator;
use equitri_wire::Clock;

use super::*;
use crate::harness::{Fault, FaultyTable};

async fn behind_a_faulty_table() -> (App, Peer, FaultyTable, Emulator) {
    let (peer, table) = (Peer::start().await, Emulator::start().await);
    let faulty = FaultyTable::before(table.url()).await;
    let app = App::on(&faulty.url, Clock::default(), &peer.link()).await;
    peer.hold(1, json!({"status": "NEW"}));
    peer.indicate(&app, 1).await;
    app.idle().await;
    (app, peer, faulty, table)
}

#[tokio::test]
async fn each_write_of_a_conversation_can_meet_each_fault_and_happens_once() {
    for fault in [Fault::AppliedButFailed, Fault::Failed, Fault::Throttled, Fault::Conflict] {
        let (app, peer, faulty, _table) = behind_a_faulty_table().await;
        let mut met = std::collections::HashSet::new();
        // The SDK repeats neither kind of conflict, and a document is never part of a transaction.
        let can_meet = move |body: &[u8]| fault != Fault::Conflict || !String::from_utf8_lossy(body).contains("doc/");
        faulty.inject(move |call| {
            (call.is_write() && can_meet(&call.body) && met.insert(call.body.clone())).then_some(fault)
        });

        let id = patch(&app, &[("If-Match", &etag(&app).await)], json!({"status": "PLANNED"})).await.operation();
        app.idle().await;
        peer.accept(&app).await;
        app.settle().await;
        assert_eq!(app.operation(&id).await["state"], "confirmed", "{fault:?}");
        assert_eq!(operation_count(&app).await, 1);
        let events = app.get("/v1/events").await.ok();
        let types: Vec<_> = events["items"].as_array().unwrap().iter().map(|event| &event["type"]).collect();
        assert_eq!(types, ["task.created", "operation.ended"], "{fault:?}");
    }
}

#[tokio::test]
async fn a_keyed_write_that_died_at_any_step_succeeds_once_when_it_is_repeated() {
    for (last_step, applied) in [("PutItem", false), ("TransactWriteItems", false), ("TransactWriteItems", true)] {
        let (app, _peer, faulty, _table) = behind_a_faulty_table().await;
        let etag = etag(&app).await;
        let headers = [("If-Match", etag.as_str()), ("Idempotency-Key", "k")];
        let fault = if applied { Fault::AppliedButFailed } else { Fault::Failed };
        faulty.inject(move |call| (call.operation == last_step).then_some(fault));
        let died = patch(&app, &headers, json!({"a": 1})).await;
        assert_eq!((died.problem(), died.header("retry-after")), ((503, "store_unavailable"), Some("1")));

        faulty.inject(|_| None);
        let repeated = patch(&app, &headers, json!({"a": 1})).await;
        assert_eq!((repeated.status, repeated.header("idempotent-replayed").is_some()), (202, applied));
        assert_eq!((operation_count(&app).await, &app.task(TASK).await["a"]), (1, &json!(1)));
    }
}

#[tokio::test]
async fn a_write_outwaits_a_key_that_is_throttled_for_seconds() {
    let throttle = async |operation: &'static str| {
        let (app, _peer, faulty, _table) = behind_a_faulty_table().await;
        let etag = etag(&app).await;
        let mut since = None;
        faulty.inject(move |call| {
            let is_hot = call.operation == operation && since.get_or_insert_with(Instant::now).elapsed().as_secs() < 4;
            is_hot.then_some(Fault::Throttled)
        });
        assert_eq!(patch(&app, &[("If-Match", &etag)], json!({"a": 1})).await.status, 202, "{operation}");
    };
    futures::future::join_all(["GetItem", "PutItem", "TransactWriteItems"].map(throttle)).await;
}
