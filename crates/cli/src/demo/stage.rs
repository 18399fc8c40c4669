//! What the demo's story is played on: a connector with both links, and a backend for each.

use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use equitri_config::Config;
use equitri_server::{Server, Setup};
use equitri_table::sqlite::Sqlite;
use equitri_wire::Clock;
use reqwest::{Method, RequestBuilder};
use serde_json::Value;
use tokio::net::TcpListener;

use super::outside::Outside;

/// More than any backoff in the story.
const PATIENCE: Duration = Duration::from_secs(3600);

pub struct Stage {
    pub outside: Arc<Outside>,
    url: String,
    server: Server,
}

impl Stage {
    pub async fn set() -> Result<Self> {
        let bind = || TcpListener::bind((Ipv4Addr::LOCALHOST, 0));
        let (ours, theirs, clock) = (bind().await?, bind().await?, Clock::default());
        let config = include_str!("equitri.toml").replace("OUTSIDE", &theirs.local_addr()?.to_string());
        let (url, outside) =
            (format!("http://{}/v1", ours.local_addr()?), Outside::new(ours.local_addr()?, clock.clone())?);
        tokio::spawn(axum::serve(theirs, outside.clone().router()).into_future());
        let table = Arc::new(Sqlite::in_memory()?);
        let server = Setup::new(Config::parse(&config, "")?, ours, table, clock).start().await?;
        Ok(Self { outside, url, server })
    }

    /// The hub's backend makes the task.
    pub async fn create(&self, story: &str, task: Value) -> Result<Value> {
        self.outside.show("hub", story);
        send(self.request(Method::PUT, &task_path("hub")).header("If-None-Match", "*").json(&task)).await
    }

    /// A link's backend reads the task, and changes it on condition that it is still the same.
    pub async fn change(&self, link: &str, story: &str, patch: Value) -> Result<Value> {
        self.outside.show(link, story);
        let read = self.request(Method::GET, &task_path(link)).send().await?.error_for_status()?;
        let etag = read.headers().get("ETag").context("the task has no ETag")?;
        send(self.request(Method::PATCH, &task_path(link)).header("If-Match", etag).json(&patch)).await
    }

    pub async fn task(&self, link: &str) -> Result<Value> {
        self.get(&task_path(link)).await
    }

    pub async fn get(&self, path: &str) -> Result<Value> {
        send(self.request(Method::GET, path)).await
    }

    /// Stops or resumes a link's calls, as an outage would.
    pub async fn link(&self, link: &str, command: &str) -> Result<()> {
        send(self.request(Method::POST, &format!("/links/{link}/{command}"))).await.map(drop)
    }

    /// Lets the conversations run to their end, and checks how each operation ended.
    pub async fn expect(&self, operations: &[(&Value, &str)]) -> Result<()> {
        let end = self.server.connector().clock.now() + PATIENCE;
        while !self.is_quiet().await? {
            ensure!(self.server.step(end).await?, "the two sides did not come to rest");
        }
        for (operation, expected) in operations {
            let operation = self.get(&format!("/operations/{}", operation["id"].as_str().unwrap_or_default())).await?;
            let [link, state] = ["link", "state"].map(|field| operation[field].as_str().unwrap_or_default());
            ensure!(state == *expected, "a write should have been {expected}: {operation}");
            self.outside.show("", format_args!("✓ the {link}'s write is {state}"));
        }
        Ok(())
    }

    async fn is_quiet(&self) -> Result<bool> {
        self.server.idle().await;
        let (tasks, deliveries) = (self.get("/tasks").await?, self.get("/deliveries").await?);
        let all =
            |list: &Value, state| list["items"].as_array().into_iter().flatten().all(|item| item["state"] == state);
        Ok(all(&tasks, "in_sync") && all(&deliveries, "completed"))
    }

    fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.outside.client.request(method, format!("{}{path}", self.url)).bearer_auth("demo")
    }
}

fn task_path(link: &str) -> String {
    format!("/tasks/{link}/FIBERNET/WO-1042")
}

async fn send(request: RequestBuilder) -> Result<Value> {
    let answer = request.send().await?;
    let (status, body) = (answer.status(), answer.json::<Value>().await?);
    ensure!(status.is_success(), "the API answered {body}");
    Ok(body)
}
