//! The protocol on the wire.

mod crossings;
mod failing_peers;
mod failing_work;
mod messages;
mod operator;
mod real_masters;
mod restarts;
mod smoke_tests;

use reqwest::Method;
use serde_json::{Value, json};

use crate::harness::{App, Peer, Reply, TASK};

const SILENCE: [&str; 0] = [];

/// A follower with these extra settings, which holds the same version as its peer.
async fn in_sync_at(count: u32, task: Value, settings: &str) -> (App, Peer) {
    let peer = Peer::start().await;
    let app = App::start(&(peer.link() + settings)).await;
    peer.hold(count, task);
    peer.indicate(&app, count).await;
    app.idle().await;
    assert_eq!(peer.heard(), ["FETCH".to_owned(), format!("SYNC {count}")]);
    (app, peer)
}

async fn command(app: &App, name: &str, body: impl ToString) -> crate::harness::Answer {
    app.post(&format!("/v1/tasks/{TASK}/{name}"), body).await
}

async fn event_types(app: &App) -> Vec<Value> {
    app.get("/v1/events").await.ok()["items"].as_array().unwrap().iter().map(|event| event["type"].clone()).collect()
}
