//! The backend's API.

mod access;
mod company;
mod documents;
mod idempotency;
mod lists;
mod operations;
mod patches;
mod preconditions;
mod reach;
mod sign_on;
mod store_faults;

use reqwest::Method;
use serde_json::json;

use crate::harness::{Answer, App, Peer, TASK};

const PATH: &str = "/v1/tasks/gridsz/ORG/T1";
const ANY: (&str, &str) = ("If-Match", "*");
const NEW: (&str, &str) = ("If-None-Match", "*");

/// A connector that holds version 1 of the peer's task.
async fn holding_a_task() -> (App, Peer) {
    let peer = Peer::start().await;
    let app = App::start(&peer.link()).await;
    peer.hold(1, json!({"DHid": "DH1", "taskType": "FTTH", "status": "NEW", "comments": [{"id": 1, "text": "a"}]}));
    peer.indicate(&app, 1).await;
    app.idle().await;
    (app, peer)
}

async fn patch(app: &App, headers: &[(&str, &str)], body: impl ToString) -> Answer {
    app.send(Method::PATCH, PATH, headers, body).await
}

async fn put(app: &App, headers: &[(&str, &str)], body: impl ToString) -> Answer {
    app.send(Method::PUT, PATH, headers, body).await
}

async fn etag(app: &App) -> String {
    app.get(PATH).await.header("etag").unwrap().to_owned()
}

async fn operation_count(app: &App) -> usize {
    app.list(&format!("/v1/tasks/{TASK}/operations")).await.len()
}
