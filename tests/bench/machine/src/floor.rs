//! The floor: the calls of an inbound conversation with a webhook, and as many flushed commits as `serve` makes.
//! It checks nothing, decides nothing and has no index.

use std::sync::Arc;

use anyhow::Result;
use axum::body::Bytes;
use axum::extract::State;
use axum::http::{Method, StatusCode};
use axum::routing::{get, post};
use axum::serve::ListenerExt;
use axum::{Json, Router};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::sync::{mpsc, oneshot};

use crate::outside::text;
use crate::programs::Caller;

struct Floor {
    outside: Caller,
    commits: mpsc::UnboundedSender<Commit>,
}

struct Commit {
    key: String,
    body: Bytes,
    flushed: oneshot::Sender<()>,
}

/// With a thread for each core, as `serve` has.
pub async fn serve(outside: &str, port: u16) -> Result<()> {
    let (commits, waiting) = mpsc::unbounded_channel();
    let floor = Arc::new(Floor { outside: Caller::new(outside.to_owned())?, commits });
    let routes = Router::new().route("/healthz", get(())).route("/equitri/gridsz/indication", post(indication));
    let serving = async move {
        let listener = TcpListener::bind(("127.0.0.1", port)).await?.tap_io(|socket| drop(socket.set_nodelay(true)));
        axum::serve(listener, routes.with_state(floor)).await
    };
    std::thread::spawn(|| tokio::runtime::Runtime::new()?.block_on(serving));
    tokio::task::spawn_blocking(|| write(waiting)).await?
}

/// All commits that are waiting share one flush.
fn write(mut waiting: mpsc::UnboundedReceiver<Commit>) -> Result<()> {
    let mut table = rusqlite::Connection::open("floor.sqlite")?;
    table.execute_batch(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA wal_autocheckpoint = 4000;
         CREATE TABLE rows (key TEXT PRIMARY KEY, body BLOB)",
    )?;
    let mut batch = Vec::new();
    while waiting.blocking_recv_many(&mut batch, usize::MAX) > 0 {
        let transaction = table.transaction()?;
        for Commit { key, body, .. } in &batch {
            let put = "INSERT INTO rows VALUES (?1, ?2) ON CONFLICT DO UPDATE SET body = ?2";
            transaction.prepare_cached(put)?.execute((key, &body[..]))?;
        }
        transaction.commit()?;
        batch.drain(..).for_each(|commit| commit.flushed.send(()).unwrap_or_default());
    }
    Ok(())
}

async fn indication(State(floor): State<Arc<Floor>>, Json(message): Json<Value>) -> StatusCode {
    let task = text(&message["taskId"]).to_owned();
    floor.commit(&task, "task", "announced".into()).await.expect("the table has failed");
    tokio::spawn(async move { floor.converse(&task).await.expect("a conversation has failed") });
    StatusCode::ACCEPTED
}

impl Floor {
    async fn converse(&self, task: &str) -> Result<()> {
        let path = format!("/peer/ORG/tasks/{task}");
        let version = self.outside.call(Method::GET, &path, None).await?;
        let parsed: Value = serde_json::from_slice(&version)?;
        self.commit(task, "version", version).await?;
        let sync = async {
            self.outside.call(Method::PUT, &path, Some(json!({"updateCount": parsed["updateCount"]}))).await?;
            self.commit(task, "task", "synced".into()).await
        };
        let webhook = async {
            self.commit(task, "delivery", "claimed".into()).await?;
            self.outside
                .call(Method::POST, "/webhook", Some(json!({"data": {"taskId": task, "task": parsed}})))
                .await?;
            self.commit(task, "delivery", "completed".into()).await
        };
        tokio::try_join!(sync, webhook).map(drop)
    }

    async fn commit(&self, task: &str, item: &str, body: Bytes) -> Result<()> {
        let (flushed, is_flushed) = oneshot::channel();
        self.commits.send(Commit { key: format!("{task}/{item}"), body, flushed })?;
        Ok(is_flushed.await?)
    }
}
