//! A server that records what it is sent, and answers as the test says.

use std::net::SocketAddr;
use std::sync::{Arc, Mutex};

use axum::body::{Body, Bytes};
use axum::extract::{ConnectInfo, Request};
use axum::http::{HeaderMap, Method, StatusCode};
use axum::response::{IntoResponse, Response};
use axum_server::tls_rustls::{RustlsAcceptor, RustlsConfig};
use futures::FutureExt;
use futures::future::BoxFuture;
use serde_json::Value;
use tokio::task::JoinSet;

type Handler = Arc<dyn Fn(Received) -> BoxFuture<'static, Reply> + Send + Sync>;

/// It answers 204 until it is told otherwise.
pub struct Mock {
    pub url: String,
    state: Arc<Mutex<State>>,
    _server: JoinSet<()>,
}

struct State {
    received: Vec<Received>,
    handler: Handler,
}

#[derive(Clone, Debug)]
pub struct Received {
    pub method: Method,
    /// With its query, and not decoded.
    pub path: String,
    pub headers: HeaderMap,
    pub body: Bytes,
    /// The other end of its connection.
    pub caller: SocketAddr,
}

pub struct Reply(pub Response);

impl Mock {
    pub async fn start() -> Self {
        Self::serve(true, None).await
    }

    /// For more requests than could be kept.
    pub async fn forgetful() -> Self {
        Self::serve(false, None).await
    }

    pub async fn secured(tls: rustls::ServerConfig) -> Self {
        Self::serve(true, Some(RustlsConfig::from_config(tls.into()))).await
    }

    async fn serve(records: bool, tls: Option<RustlsConfig>) -> Self {
        let handler: Handler = Arc::new(|_| async { Reply::status(204) }.boxed());
        let state = Arc::new(Mutex::new(State { received: Vec::new(), handler }));
        let shared = state.clone();
        let serve = async move |ConnectInfo(caller): ConnectInfo<SocketAddr>, request: Request| {
            let (head, body) = request.into_parts();
            let body = axum::body::to_bytes(body, usize::MAX).await.unwrap_or_default();
            let request =
                Received { method: head.method, path: head.uri.to_string(), headers: head.headers, body, caller };
            let handler = {
                let mut state = shared.lock().unwrap();
                state.received.extend(records.then(|| request.clone()));
                state.handler.clone()
            };
            handler(request).await.0
        };
        let (listener, url) = super::listen().await;
        let url = if tls.is_some() { url.replace("http:", "https:") } else { url };
        let service = axum::Router::new().fallback(serve).into_make_service_with_connect_info::<SocketAddr>();
        let mut server = JoinSet::new();
        match tls {
            None => server.spawn(async { axum::serve(listener, service).await.unwrap() }),
            Some(tls) => {
                let secured =
                    axum_server::Server::<SocketAddr>::from_listener(listener).acceptor(RustlsAcceptor::new(tls));
                server.spawn(async { secured.serve(service).await.unwrap() })
            }
        };
        Self { url, state, _server: server }
    }

    pub fn answer(&self, reply: impl Fn(&Received) -> Reply + Send + Sync + 'static) {
        self.answer_later(move |request| std::future::ready(reply(&request)));
    }

    /// For an answer that waits for something, or never comes.
    pub fn answer_later<F>(&self, reply: impl Fn(Received) -> F + Send + Sync + 'static)
    where
        F: Future<Output = Reply> + Send + 'static,
    {
        self.state.lock().unwrap().handler = Arc::new(move |request| reply(request).boxed());
    }

    pub fn received(&self) -> Vec<Received> {
        self.state.lock().unwrap().received.clone()
    }

    /// What it has received since the last call.
    pub fn take(&self) -> Vec<Received> {
        std::mem::take(&mut self.state.lock().unwrap().received)
    }
}

impl Received {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(|value| value.to_str().unwrap())
    }

    /// `null` if the body is not JSON.
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_default()
    }
}

impl Reply {
    pub fn status(status: u16) -> Self {
        Self(StatusCode::from_u16(status).unwrap().into_response())
    }

    pub fn json(status: u16, body: impl ToString) -> Self {
        Self(
            (StatusCode::from_u16(status).unwrap(), [("content-type", "application/json")], body.to_string())
                .into_response(),
        )
    }

    pub fn bytes(content: &[u8]) -> Self {
        Self(content.to_vec().into_response())
    }

    /// The connection is closed before any answer is sent.
    pub fn reset() -> Self {
        let broken = futures::stream::iter([Err::<Bytes, _>(std::io::Error::other("reset"))]);
        Self(Body::from_stream(broken).into_response())
    }

    pub fn header(mut self, name: &'static str, value: &str) -> Self {
        self.0.headers_mut().insert(name, value.parse().unwrap());
        self
    }
}
