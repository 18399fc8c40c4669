//! A server that answers as a test tells it to, and remembers what it was asked.

use std::sync::{Arc, Mutex};

use axum::body::Body;
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use tokio::net::TcpListener;

type Answer = Box<dyn FnMut(&Request) -> Response + Send>;

pub struct Server {
    pub url: String,
    state: Arc<Mutex<(Answer, Vec<Request>)>>,
}

#[derive(Clone)]
pub struct Request {
    /// The method and the path.
    pub line: String,
    pub headers: HeaderMap,
    pub body: String,
}

impl Server {
    pub async fn start(answer: impl FnMut(&Request) -> Response + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let state = Arc::new(Mutex::new((Box::new(answer) as Answer, Vec::new())));
        let shared = state.clone();
        let handler = move |method: Method, uri: Uri, headers, body| async move {
            let request = Request { line: format!("{method} {uri}"), headers, body };
            let (answer, requests) = &mut *shared.lock().unwrap();
            requests.push(request.clone());
            answer(&request)
        };
        tokio::spawn(axum::serve(listener, axum::Router::new().fallback(handler)).into_future());
        Self { url, state }
    }

    pub async fn answering(status: u16, body: &str) -> Self {
        let server = Self::start(|_| reply(500, "")).await;
        server.answer(status, body);
        server
    }

    pub fn answer(&self, status: u16, body: &str) {
        let body = body.to_owned();
        self.state.lock().unwrap().0 = Box::new(move |_| reply(status, body.clone()));
    }

    pub fn requests(&self) -> Vec<Request> {
        self.state.lock().unwrap().1.clone()
    }
}

impl Request {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(|value| value.to_str().unwrap())
    }
}

pub fn reply(status: u16, body: impl Into<Body>) -> Response {
    (StatusCode::from_u16(status).unwrap(), body.into()).into_response()
}

/// Takes connections and never answers, for as long as the listener lives.
pub async fn silent() -> (String, TcpListener) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    (format!("http://{}", listener.local_addr().unwrap()), listener)
}
