//! The masters, the webhook's receiver and the ERP. All answer at once, and tell a conversation what they have heard.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use anyhow::Result;
use axum::body::Bytes;
use axum::extract::{Path, State};
use axum::http::header::CONTENT_TYPE;
use axum::http::{Method, StatusCode};
use axum::response::IntoResponse;
use axum::routing::{any, get, post};
use axum::serve::ListenerExt;
use axum::{Json, Router};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::sync::Notify;
use tokio::task::JoinSet;

use crate::erp::{self, Erp};
use crate::programs::Caller;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Heard {
    Sync,
    /// A webhook, or a save of the task's record.
    Delivery,
    /// The FETCH that follows the master's SYNC.
    ReadBack,
}

#[derive(Default)]
pub struct Outside {
    pub url: String,
    pub erp: Erp,
    /// The calls to the peer that never sends a SYNC.
    pub stalled_calls: AtomicUsize,
    /// Where the master answers an INDICATION.
    pub connector: OnceLock<Caller>,
    copies: Mutex<HashMap<String, MastersCopy>>,
    listeners: Mutex<HashMap<(Heard, String), Arc<Notify>>>,
}

#[derive(Clone)]
struct MastersCopy {
    text: Bytes,
    was_offered: bool,
}

impl Outside {
    /// It serves until the set is dropped.
    pub async fn start() -> Result<(Arc<Self>, JoinSet<std::io::Result<()>>)> {
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let outside = Arc::new(Self { url: format!("http://{}", listener.local_addr()?), ..Self::default() });
        let routes = Router::new()
            .route("/peer/indication", post(indication))
            .route("/peer/ORG/tasks/{task}", get(fetch).put(sync))
            .route("/stalled/{*rest}", any(stalled))
            .route("/webhook", post(webhook))
            .nest("/erp", erp::routes())
            .with_state(outside.clone());
        let listener = listener.tap_io(|socket| drop(socket.set_nodelay(true)));
        Ok((outside, JoinSet::from_iter([axum::serve(listener, routes).into_future()])))
    }

    pub fn show(&self, task: &str, text: String) {
        let copy = MastersCopy { text: text.into(), was_offered: false };
        self.copies.lock().unwrap().insert(task.to_owned(), copy);
    }

    pub fn tell(&self, heard: Heard, task: &str) {
        self.listener(heard, task).notify_one();
    }

    /// Returns once that has been heard, also if it was before this call.
    pub async fn hear(&self, heard: Heard, task: &str) {
        self.listener(heard, task).notified().await;
        self.listeners.lock().unwrap().remove(&(heard, task.to_owned()));
    }

    fn listener(&self, heard: Heard, task: &str) -> Arc<Notify> {
        self.listeners.lock().unwrap().entry((heard, task.to_owned())).or_default().clone()
    }

    async fn take_offer(self: Arc<Self>, message: Value) -> Result<()> {
        let (connector, task) = (self.connector.get().expect("it is set at the start"), text(&message["taskId"]));
        let path = format!("/equitri/gridsz/ORG/tasks/{task}");
        let copy = MastersCopy { text: connector.call(Method::GET, &path, None).await?, was_offered: true };
        self.copies.lock().unwrap().insert(task.to_owned(), copy);
        connector.call(Method::PUT, &path, Some(json!({"updateCount": message["updateCount"]}))).await.map(drop)
    }
}

pub fn text(value: &Value) -> &str {
    value.as_str().expect("the caller has sent a text")
}

async fn indication(State(outside): State<Arc<Outside>>, Json(message): Json<Value>) {
    tokio::spawn(async { outside.take_offer(message).await.expect("the offer was not taken") });
}

async fn fetch(State(outside): State<Arc<Outside>>, Path(task): Path<String>) -> impl IntoResponse {
    let copy = outside.copies.lock().unwrap()[&task].clone();
    if copy.was_offered {
        outside.tell(Heard::ReadBack, &task);
    }
    ([(CONTENT_TYPE, "application/json")], copy.text)
}

async fn sync(State(outside): State<Arc<Outside>>, Path(task): Path<String>, Json(message): Json<Value>) {
    assert!(message.get("reason").is_none(), "a version was refused: {message}");
    outside.tell(Heard::Sync, &task);
}

async fn webhook(State(outside): State<Arc<Outside>>, Json(event): Json<Value>) {
    outside.tell(Heard::Delivery, text(&event["data"]["taskId"]));
}

async fn stalled(State(outside): State<Arc<Outside>>, method: Method, _: Bytes) -> StatusCode {
    outside.stalled_calls.fetch_add(1, Ordering::Relaxed);
    if method == Method::GET { StatusCode::NOT_FOUND } else { StatusCode::ACCEPTED }
}
