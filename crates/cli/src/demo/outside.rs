//! The demo's outside world: a network that shows each message and can lose one, and a work-order system.

use std::fmt::Display;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use axum::Router;
use axum::body::Bytes;
use axum::extract::{Path, State};
use axum::http::{HeaderMap, Method, StatusCode};
use axum::routing::{any, get, post};
use equitri_protocol::{Refusal, Timestamp};
use equitri_wire::Clock;
use serde_json::Value;

const ORDER: &str = r#"{"id": "ORDER-1"}"#;

pub struct Outside {
    pub lose_next_indication: AtomicBool,
    pub orders: AtomicUsize,
    pub client: reqwest::Client,
    connector: SocketAddr,
    clock: Clock,
    start: Timestamp,
}

impl Outside {
    pub fn new(connector: SocketAddr, clock: Clock) -> reqwest::Result<Arc<Self>> {
        let (client, start) = (reqwest::Client::builder().no_proxy().build()?, clock.now());
        Ok(Arc::new(Self { lose_next_indication: false.into(), orders: 0.into(), client, connector, clock, start }))
    }

    pub fn router(self: Arc<Self>) -> Router {
        let orders = Router::new().route("/orders", post(make_order)).route("/orders/{key}", get(find_order));
        orders.route("/to/{link}/{*path}", any(relay)).with_state(self)
    }

    pub fn show(&self, who: &str, what: impl Display) {
        let seconds = self.clock.now().since(self.start).as_secs();
        println!("  {:>2}:{:02}  {who:<21}{what}", seconds / 60, seconds % 60);
    }
}

async fn relay(
    State(outside): State<Arc<Outside>>,
    Path((link, path)): Path<(String, String)>,
    method: Method,
    headers: HeaderMap,
    body: Bytes,
) -> Result<(StatusCode, Bytes), StatusCode> {
    let direction = if link == "hub" { "contractor → hub" } else { "hub → contractor" };
    let message: Value = serde_json::from_slice(&body).unwrap_or_default();
    let count = &message["updateCount"];
    if method == Method::POST && outside.lose_next_indication.swap(false, SeqCst) {
        outside.show(direction, format_args!("INDICATION {count}, lost on the way"));
        return Err(StatusCode::GATEWAY_TIMEOUT);
    }
    match (&method, Refusal::new(message["reason"].as_str(), message["clarification"].as_str())) {
        (&Method::POST, _) => outside.show(direction, format_args!("INDICATION {count}")),
        (&Method::PUT, None) => outside.show(direction, format_args!("SYNC {count}")),
        (&Method::PUT, Some(refusal)) => outside.show(direction, format_args!("SYNC {count}, refused: {refusal}")),
        _ => {}
    }

    let url = format!("http://{}/equitri/{link}/{path}", outside.connector);
    let answer = outside.client.request(method.clone(), url).headers(headers).body(body).send().await;
    let answer = answer.map_err(|_| StatusCode::BAD_GATEWAY)?;
    let (status, body) = (answer.status(), answer.bytes().await.map_err(|_| StatusCode::BAD_GATEWAY)?);
    if method == Method::GET {
        let task: Value = serde_json::from_slice(&body).unwrap_or_default();
        let state = task["status"].as_str().unwrap_or_default();
        outside.show(direction, format_args!("FETCH gets {} ({state})", task["updateCount"]));
    }
    Ok((status, body))
}

/// It makes an order for every request, as most systems do, and its first answer never arrives.
async fn make_order(State(outside): State<Arc<Outside>>) -> (StatusCode, &'static str) {
    if outside.orders.fetch_add(1, SeqCst) == 0 {
        outside.show("contractor → orders", "POST makes the work order, but the answer is lost");
        return (StatusCode::GATEWAY_TIMEOUT, "");
    }
    outside.show("contractor → orders", "POST makes another work order");
    (StatusCode::CREATED, ORDER)
}

async fn find_order(State(outside): State<Arc<Outside>>, Path(key): Path<String>) -> Result<&'static str, StatusCode> {
    let found = outside.orders.load(SeqCst) > 0;
    let result = if found { "finds it, so nothing is sent again" } else { "finds nothing" };
    outside.show("contractor → orders", format_args!("a lookup of {key} {result}"));
    found.then_some(ORDER).ok_or(StatusCode::NOT_FOUND)
}
