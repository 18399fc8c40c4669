//! What a link's settings make of its peer: layout, authentication, checks and pace.

pub mod callers;
mod checks;
mod health;
pub mod nested;
mod oauth;
mod pace;
mod schemas;

use reqwest::Method;
use serde_json::{Value, json};

use crate::harness::{Answer, App, Peer, Reply, TASK};

/// A follower with these extra settings, which has fetched `task` as version 1.
async fn holding(task: Value, settings: &str) -> (App, Peer) {
    let peer = Peer::start().await;
    let app = App::start(&(peer.link() + settings)).await;
    assert_eq!(announce(&app, &peer, 1, task).await, ["FETCH", "SYNC 1"]);
    (app, peer)
}

/// Returns what the peer then hears.
async fn announce(app: &App, peer: &Peer, count: u32, task: Value) -> Vec<String> {
    peer.hold(count, task);
    peer.indicate(app, count).await;
    app.idle().await;
    peer.heard()
}

async fn try_patch(app: &App, task: &str, patch: Value) -> Answer {
    app.send(Method::PATCH, &format!("/v1/tasks/{task}"), &[("If-Match", "*")], patch).await
}

/// The message of the task's one attention, which must be `invalid_task`.
async fn why_invalid(app: &App) -> String {
    assert_eq!(app.attention(TASK).await, ["invalid_task"]);
    app.status(TASK).await["attention"][0]["message"].as_str().unwrap().to_owned()
}

async fn the_link(app: &App) -> Value {
    app.list("/v1/links").await.remove(0)
}
