//! The two backends. Each repeats a write, under its `Idempotency-Key`, until it is accepted.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use reqwest::Method;
use serde_json::{Value, json};
use tokio::time::sleep;

use super::side::{Role, Side};
use crate::harness::Answer;

const PAUSE: Duration = Duration::from_secs(2);
/// About the least time between two INDICATIONs, so that some edits cross and others follow each other.
const LONGEST_THOUGHT_MS: u64 = 12_000;

/// A write that was answered 202. Each adds one comment and sets one field.
#[derive(Clone, Debug)]
pub struct Write {
    pub task_id: String,
    pub role: Role,
    pub operation: String,
    pub comment: Value,
    pub field: String,
    pub value: Value,
    /// What the field held in the version whose ETag the write named.
    pub replaced: Value,
}

/// One side creates the task, and then both edit it, neither waiting for the other.
pub async fn life(number: usize, sides: &[Side; 2], mut random: fastrand::Rng, done: &AtomicUsize) -> Vec<Write> {
    let task_id = format!("T{number}");
    let creator = &sides[usize::from(random.u8(..4) == 0)];
    sleep(Duration::from_millis(random.u64(..LONGEST_THOUGHT_MS / 4))).await;
    let creation = write(creator, &task_id, "creation", "status", json!("NEW")).await;
    done.fetch_add(1, Ordering::Relaxed);
    let [hub, contractor] = sides.each_ref().map(|side| edit(side, &task_id, random.fork()));
    let (hub, contractor) = tokio::join!(hub, contractor);
    done.fetch_add(1, Ordering::Relaxed);
    [vec![creation], hub, contractor].concat()
}

async fn edit(side: &Side, task_id: &str, mut random: fastrand::Rng) -> Vec<Write> {
    let mut writes = Vec::new();
    for number in 0..if random.u8(..4) == 0 { 2 } else { 1 } {
        let name = format!("{}-{number}", side.role.link());
        let (field, value) = match (random.u8(..10), side.role) {
            (0, Role::Master) if number == 0 => ("status", "PLANNED"),
            // The master refuses this.
            (0, Role::Follower) if number == 0 => ("status", "BUILT"),
            (0..5, _) => ("contested", name.as_str()),
            _ => (name.as_str(), "set"),
        };
        sleep(Duration::from_millis(random.u64(..LONGEST_THOUGHT_MS))).await;
        writes.push(write(side, task_id, &name, field, json!(value)).await);
    }
    writes
}

async fn write(side: &Side, task_id: &str, name: &str, field: &str, value: Value) -> Write {
    let (path, key) = (format!("/v1/tasks/{}/ORG/{task_id}", side.role.link()), format!("{task_id}-{name}"));
    let comment = json!({"id": name, "text": format!("{field} of {task_id} is now {value}")});
    let body = json!({field: value, "comments": [comment]});
    loop {
        let (method, precondition, replaced) = if name == "creation" {
            (Method::PUT, ("If-None-Match", "*".to_owned()), Value::Null)
        } else {
            let read = read(side, &path).await;
            (Method::PATCH, ("If-Match", read.header("etag").unwrap().to_owned()), read.json[field].clone())
        };
        let headers = [(precondition.0, precondition.1.as_str()), ("Idempotency-Key", &key)];
        let answer = insist(side, method.clone(), &path, &headers, Some(&body)).await;
        if answer.status != 412 || method == Method::PUT {
            let (task_id, field, operation) = (task_id.to_owned(), field.to_owned(), answer.operation());
            return Write { task_id, role: side.role, operation, comment, field, value, replaced };
        }
    }
}

/// Waits for the task to arrive.
pub async fn read(side: &Side, path: &str) -> Answer {
    loop {
        let answer = insist(side, Method::GET, path, &[], None).await;
        if answer.status != 404 {
            assert_eq!(answer.status, 200, "{}", answer.text);
            return answer;
        }
        sleep(2 * PAUSE).await;
    }
}

/// Repeats a request until it has an answer that is no 5xx.
pub async fn insist(side: &Side, method: Method, path: &str, headers: &[(&str, &str)], body: Option<&Value>) -> Answer {
    let headers = [headers, &[("Content-Type", "application/json")]].concat();
    insist_with(side, method, path, &headers, body.map(Value::to_string).unwrap_or_default().into()).await
}

/// As [`insist`], with any bytes.
pub async fn insist_with(side: &Side, method: Method, path: &str, headers: &[(&str, &str)], body: Vec<u8>) -> Answer {
    loop {
        let request = side.api().await.request(method.clone(), path).body(body.clone());
        let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        match Answer::try_of(request).await {
            Ok(answer) if answer.status < 500 => return answer,
            _ => sleep(PAUSE).await,
        }
    }
}
