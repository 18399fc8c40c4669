//! The payloads in `events/`, each handed to its function.

use equitri_engine::PeerAccess;
use serde_json::{Value, json};

use super::functions::{Functions, sample};

const PEERS_TASK: &str = "/peer/ORG/tasks/WO-1";
const NO_FAILURES: [Value; 0] = [];

#[tokio::test]
async fn the_samples_in_turn_take_a_task_both_ways() {
    let functions = Functions::start().await;
    let answer = async |function| functions.answer(function, sample(function)).await;
    let work = async |function| assert_eq!(functions.work(function, sample(function)).await, NO_FAILURES);

    assert_eq!(answer("indication").await.status, 202);
    assert_eq!(functions.woken(), [wake_up("merge/gridsz", "merge")]);

    work("merge").await;
    assert_eq!(functions.called(), [format!("GET {PEERS_TASK}"), format!("PUT {PEERS_TASK}")]);
    assert_eq!(functions.woken(), [wake_up("deliver/events/gridsz", "deliver")]);

    work("deliver").await;
    let [(partition, delivery)] = functions.woken().try_into().unwrap();
    assert_eq!(partition, "deliver/target/erp");
    assert_eq!(functions.work("deliver", batch([("notice", delivery)])).await, NO_FAILURES);
    assert_eq!(functions.called(), ["POST /erp"]);

    functions.woken();
    answer("api").await.operation();
    assert_eq!(functions.woken(), [wake_up("notify/gridsz", "notify")]);

    // The schedule reads nothing of its event. It finds the same work again, and once has the names noted.
    equitri_engine::schedule::handle(&functions.connector).await.unwrap();
    let [_, (_, names)] = functions.woken().try_into().unwrap();
    assert_eq!(functions.work("deliver", batch([("names", names)])).await, NO_FAILURES);
    equitri_engine::schedule::handle(&functions.connector).await.unwrap();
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
    // Pausing a link stores a record that cannot be read as a task.
    let mut access = PeerAccess::load(&functions.connector, functions.connector.link("gridsz").unwrap()).await.unwrap();
    access.pause().await.unwrap();
    access.resume().await.unwrap();
    let key = |pk, sk| json!(json!({"pk": pk, "sk": sk}).to_string());

    let messages = batch([
        ("not-json", json!("{")),
        ("good", key("task/gridsz/ORG/WO-1", "task")),
        ("unreadable", key("link/gridsz", "link")),
        ("repeated", key("task/gridsz/ORG/WO-1", "task")),
        ("about-nothing", key("task/gridsz/ORG/none", "task")),
        ("empty", Value::Null),
    ]);

    assert_eq!(functions.work("merge", messages).await, ["not-json", "unreadable", "empty"]);
    assert_eq!(functions.called(), [format!("GET {PEERS_TASK}"), format!("PUT {PEERS_TASK}")]);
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
