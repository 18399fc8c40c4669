//! A master that a test plays by hand. It serves the version that it is given, and decides nothing.

use std::ops::Deref;
use std::sync::{Arc, Mutex};

use reqwest::Method;
use serde_json::{Value, json};

use super::{Answer, Api, Mock, Received, Reply};

/// The one task that a [`Peer`] talks about.
pub const TASK: &str = "gridsz/ORG/T1";
const ADDRESS: &str = "/equitri/gridsz/ORG/tasks/T1";

pub struct Peer {
    mock: Mock,
    version: Arc<Mutex<Option<String>>>,
}

impl Peer {
    pub async fn start() -> Self {
        let peer = Self { mock: Mock::start().await, version: Arc::default() };
        peer.misbehave(|_| None);
        peer
    }

    /// The follower `gridsz`, with this for its peer. Lines that are appended belong to it.
    pub fn link(&self) -> String {
        let url = &self.mock.url;
        format!(
            "[links.gridsz]\nurl = '{url}'\nsystem_id = 'ERP'\naccept_tokens = ['plain:from-peer']\n\
             auth = {{ token = 'plain:to-peer' }}\nfinal_statuses = ['DELIVERED']\n"
        )
    }

    /// Where `instead` gives no reply, the usual one is sent.
    pub fn misbehave(&self, instead: impl Fn(&Received) -> Option<Reply> + Send + Sync + 'static) {
        let version = self.version.clone();
        self.mock.answer(move |request| {
            instead(request).unwrap_or_else(|| match (request.method.as_str(), &*version.lock().unwrap()) {
                ("GET", Some(body)) => Reply::json(200, body),
                ("GET", None) => Reply::status(404),
                _ => Reply::status(204),
            })
        });
    }

    pub fn hold(&self, count: u32, mut task: Value) {
        task["updateCount"] = count.into();
        self.serve(task);
    }

    /// Answers a FETCH with exactly this.
    pub fn serve(&self, body: impl ToString) {
        *self.version.lock().unwrap() = Some(body.to_string());
    }

    pub async fn indicate(&self, us: &Api, count: u32) {
        self.indicate_with(us, count, &[]).await;
    }

    pub async fn indicate_with(&self, us: &Api, count: u32, headers: &[(&str, &str)]) {
        let body = json!({"orgId": "ORG", "systemId": "GRIDSZ", "taskId": "T1", "updateCount": count});
        let answer = us.with_key("from-peer").send(Method::POST, "/equitri/gridsz/indication", headers, body).await;
        assert_eq!(answer.status, 202, "{}", answer.text);
    }

    pub async fn fetch(&self, us: &Api) -> Answer {
        us.with_key("from-peer").get(ADDRESS).await
    }

    pub async fn sync(&self, us: &Api, body: Value) {
        let answer = us.with_key("from-peer").send(Method::PUT, ADDRESS, &[], body).await;
        assert_eq!(answer.status, 204, "{}", answer.text);
    }

    /// Fetches what is on offer, makes it its own version, and says so.
    pub async fn accept(&self, us: &Api) -> Value {
        let offer = self.fetch(us).await.ok();
        self.serve(&offer);
        self.sync(us, json!({"updateCount": offer["updateCount"]})).await;
        offer
    }

    /// What it has been sent since it was last asked, such as `INDICATION 2`, `FETCH` and `SYNC 2`.
    pub fn heard(&self) -> Vec<String> {
        let name = |request: &Received| match request.method.as_str() {
            "GET" => "FETCH".to_owned(),
            "POST" => format!("INDICATION {}", request.json()["updateCount"]),
            _ => format!("SYNC {}", request.json()["updateCount"]),
        };
        self.mock.take().iter().map(name).collect()
    }
}

impl Deref for Peer {
    type Target = Mock;

    fn deref(&self) -> &Mock {
        &self.mock
    }
}
