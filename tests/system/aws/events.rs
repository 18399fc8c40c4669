//! The payloads in `events/`, each handed to its function.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use equitri_engine::find::{self, TaskFilter};
use equitri_engine::{Order, Paging, sync};
use equitri_protocol::State;
use futures::future::join_all;
use serde_json::{Value, json};
use tokio::sync::watch;

use super::functions::{Functions, sample};
use crate::harness::{Mock, Reply, eventually};

const PEERS_TASK: &str = "/peer/ORG/tasks/WO-1";
const NO_FAILURES: [Value; 0] = [];

#[tokio::test]
async fn the_samples_in_turn_take_a_task_both_ways() {
    let functions = Functions::start().await;
    let answer = async |function| functions.answer(function, sample(function)).await;
    let work = async |function| assert_eq!(functions.work(function, sample(function)).await, NO_FAILURES);

    // The schedule reads nothing of its event. Its first run has the table, the indexes and the names noted.
    equitri_engine::work::schedule::run(&functions.connector).await.unwrap();
    let [(_, table), (_, indexes), (_, names)] = functions.woken().try_into().unwrap();
    let noting = batch([("table", table), ("indexes", indexes), ("names", names)]);
    assert_eq!(functions.work("deliver", noting).await, NO_FAILURES);

    assert_eq!(answer("indication").await.status, 202);
    assert_eq!(functions.woken(), [wake_up("merge/first/gridsz", "merge")]);

    work("merge").await;
    assert_eq!(functions.called(), [format!("GET {PEERS_TASK}"), format!("PUT {PEERS_TASK}")]);
    let [(partition, delivery)] = functions.woken().try_into().unwrap();
    assert_eq!(partition, "deliver/first/target/erp");

    // The notice was stored with its event, so a wake-up for that event finds nothing to do.
    work("deliver").await;
    assert_eq!(functions.woken(), []);
    assert_eq!(functions.work("deliver", batch([("notice", delivery)])).await, NO_FAILURES);
    assert_eq!(functions.called(), ["POST /erp"]);

    functions.woken();
    answer("api").await.operation();
    assert_eq!(functions.woken(), [wake_up("notify/gridsz", "notify")]);

    // A later run finds the same work again.
    equitri_engine::work::schedule::run(&functions.connector).await.unwrap();
    assert_eq!(functions.woken(), [wake_up("notify/gridsz", "notify")]);

    work("notify").await;
    assert_eq!(functions.called(), ["POST /peer/indication"]);
    assert_eq!(answer("fetch").await.ok(), json!({"status": "PLANNED", "updateCount": 2}));

    functions.woken();
    assert_eq!(answer("sync").await.status, 204);
    assert_eq!(functions.woken(), [wake_up("merge/gridsz", "merge")]);
}

#[tokio::test]
async fn a_batch_reports_its_failed_messages_and_does_the_others() {
    let functions = Functions::start().await;
    functions.answer("indication", sample("indication")).await.ok();
    let of_a_later_format = json!({"pk": {"S": "task/gridsz/ORG/later"}, "sk": {"S": "task"}, "v": {"N": "99"}});
    crate::stored::table::put(&functions.table.url, &of_a_later_format).await;
    let key = |pk, sk| json!(json!({"pk": pk, "sk": sk}).to_string());

    let messages = batch([
        ("not-json", json!("{")),
        ("good", key("task/gridsz/ORG/WO-1", "task")),
        ("unreadable", key("task/gridsz/ORG/later", "task")),
        ("no-work", key("link/gridsz", "link")),
        ("repeated", key("task/gridsz/ORG/WO-1", "task")),
        ("about-nothing", key("task/gridsz/ORG/none", "task")),
        ("empty", Value::Null),
    ]);

    assert_eq!(functions.work("merge", messages).await, ["not-json", "no-work", "empty", "unreadable"]);
    assert_eq!(functions.called(), [format!("GET {PEERS_TASK}"), format!("PUT {PEERS_TASK}")]);
}

#[tokio::test]
async fn a_peer_that_begins_to_hang_gets_no_more_workers_until_it_answers() {
    let functions = Functions::start().await;
    let announce = async |task: &str| {
        let event = sample("indication").to_string().replace("WO-1", task);
        functions.answer("indication", serde_json::from_str(&event).unwrap()).await.ok();
        batch([(task, functions.woken().pop().unwrap().1)])
    };
    let (answer, answering) = tokio::sync::watch::channel(false);
    functions.outside.answer_later(move |_| {
        let mut answering = answering.clone();
        async move {
            answering.wait_for(|answers| *answers).await.unwrap();
            Reply::json(200, json!({"status": "NEW", "updateCount": 1}))
        }
    });
    let mut events = Vec::new();
    for task in ["A", "B", "C", "D", "E"] {
        events.push(announce(task).await);
    }
    let (turned_away, one_more) = (events.pop().unwrap(), events.pop().unwrap());
    let link = functions.connector.link("gridsz").unwrap();
    let health = async || json!(sync::link::health(&functions.connector, link).await.unwrap());
    let calls = async |count| {
        eventually("the calls", async || (functions.outside.received().len() == count).then_some(())).await
    };
    let meanwhile = async {
        eventually("the hang to be noticed", async || (health().await["late_calls"] == 3).then_some(())).await;
        let last = async {
            calls(4).await;
            // This would wait for the peer if it called it.
            assert_eq!(functions.work("merge", turned_away.clone()).await, NO_FAILURES);
            answer.send(true).unwrap();
        };
        tokio::join!(functions.work("merge", one_more), last);
    };
    tokio::join!(join_all(events.into_iter().map(|event| functions.work("merge", event))), meanwhile);

    assert!(!functions.called().iter().any(|call| call.ends_with("/E")));
    functions.work("merge", turned_away).await;
    assert_eq!(functions.called(), ["GET /peer/ORG/tasks/E", "PUT /peer/ORG/tasks/E"]);
}

#[tokio::test]
async fn a_list_merges_the_shards_in_order_from_either_end() {
    let functions = Functions::start().await;
    let tasks = Vec::from_iter((0..40).map(|number| format!("T{number}")));
    for task in &tasks {
        let event = sample("indication").to_string().replace("WO-1", task);
        functions.answer("indication", serde_json::from_str(&event).unwrap()).await.ok();
        functions.connector.clock.skip(Duration::from_secs(1));
    }
    let filter =
        TaskFilter { links: vec!["gridsz".parse().unwrap()], state: Some(State::Receiving), ..TaskFilter::default() };
    for (filter, limit) in [(filter.clone(), 100), (TaskFilter { state: None, ..filter }, 3)] {
        for order in [Order::OldestFirst, Order::NewestFirst] {
            let (mut listed, mut cursor) = (Vec::new(), None);
            while listed.is_empty() || cursor.is_some() {
                let paging = Paging { order, after: cursor, limit };
                let page = find::tasks(&functions.connector, &filter, None, &paging).await.unwrap().page;
                listed.extend(page.items.iter().map(|task| task.key.task_id.to_string()));
                cursor = page.next;
            }
            if order == Order::NewestFirst {
                listed.reverse();
            }
            assert_eq!(listed, tasks);
        }
    }
}

#[test]
fn every_function_has_a_sample() {
    for function in std::fs::read_dir(super::root().join("functions")).unwrap() {
        assert!(sample(function.unwrap().file_name().to_str().unwrap()).is_object());
    }
}

/// The wake-up that the function's sample carries.
fn wake_up(partition: &str, function: &str) -> (String, Value) {
    (partition.to_owned(), sample(function)["Records"][0]["body"].clone())
}

fn batch<const N: usize>(messages: [(&str, Value); N]) -> Value {
    let records = messages.map(|(id, body)| {
        let mut record = sample("merge")["Records"][0].clone();
        (record["messageId"], record["body"]) = (json!(id), body);
        record
    });
    json!({"Records": records.as_slice()})
}

#[tokio::test]
async fn the_schedule_opens_few_connections_however_many_shards_it_reads() {
    let functions = Functions::start().await;
    let (table, queries) = (Mock::start().await, Arc::new(watch::Sender::new(0)));
    let (arrived, open, most) = (queries.clone(), Arc::new(()), Arc::new(AtomicUsize::new(0)));
    let seen = most.clone();
    table.answer_later(move |request| {
        let is_query = request.json()["IndexName"] == "due";
        let (open, mut arrivals) = (open.clone(), arrived.subscribe());
        seen.fetch_max(Arc::strong_count(&open) - 1, SeqCst);
        arrived.send_modify(|count| *count += usize::from(is_query));
        async move {
            arrivals.wait_for(|count| !is_query || *count >= 16).await.unwrap();
            drop(open);
            Reply::json(200, r#"{"Table": {}}"#)
        }
    });
    functions.table.lead_to(&table.url);
    equitri_engine::work::schedule::wake_what_is_due(&functions.connector).await.unwrap();
    assert_eq!((most.load(SeqCst), *queries.borrow() > 32), (16, true));
}
