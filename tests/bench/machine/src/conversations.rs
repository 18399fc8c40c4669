//! The conversations, and how many of them a program carries.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use futures::{StreamExt, TryStreamExt, stream};
use reqwest::Method;
use serde_json::{Value, json};
use tokio::task::JoinSet;

use crate::outside::{Heard, Outside, text};
use crate::programs::Program;

const AT_ONCE: usize = 32;
const TASK_BYTES: usize = 5000;
const LONGEST_CONVERSATION: Duration = Duration::from_secs(120);

/// A program with an outside of its own.
pub struct Rig {
    pub program: Program,
    pub outside: Arc<Outside>,
    _serving: JoinSet<std::io::Result<()>>,
}

#[derive(Clone, Copy)]
pub struct Rate {
    pub a_second: f64,
    /// The program's, for each conversation.
    pub processor_time: Duration,
}

impl Rig {
    /// `start` is given the URL of the outside.
    pub async fn start(start: impl AsyncFnOnce(&str) -> Result<Program>) -> Result<Self> {
        let (outside, serving) = Outside::start().await?;
        // Restate is known to be ready only once it has taken an INDICATION.
        outside.show("first", task_of("first", 1).to_string());
        let program = start(&outside.url).await?;
        outside.connector.get_or_init(|| program.caller.clone());
        Ok(Self { program, outside, _serving: serving })
    }

    /// Runs one conversation about each task.
    pub async fn rate(&self, tasks: Range<usize>, conversation: impl AsyncFn(&str) -> Result<()>) -> Result<Rate> {
        let (began, used, count) = (Instant::now(), self.program.processor_time()?, tasks.len());
        let in_time = async |number| {
            let task = format!("T{number}");
            tokio::time::timeout(LONGEST_CONVERSATION, conversation(&task)).await.context("a conversation hangs")?
        };
        stream::iter(tasks).map(Ok).try_for_each_concurrent(AT_ONCE, in_time).await?;
        let processor_time = (self.program.processor_time()? - used) / u32::try_from(count)?;
        Ok(Rate { a_second: count as f64 / began.elapsed().as_secs_f64(), processor_time })
    }

    /// The master has a new version. It ends when the master has our SYNC, and the backend the change.
    pub async fn inbound(&self, task: &str, count: u32) -> Result<()> {
        self.outside.show(task, task_of(task, count).to_string());
        let message = json!({"orgId": "ORG", "systemId": "GRIDSZ", "taskId": task, "updateCount": count});
        self.program.caller.call(Method::POST, &self.program.indication.replace("TASK", task), Some(message)).await?;
        self.outside.hear(Heard::Sync, task).await;
        self.outside.hear(Heard::Delivery, task).await;
        Ok(())
    }

    /// The backend writes. It ends when the API says that the write is confirmed.
    pub async fn outbound(&self, task: &str) -> Result<()> {
        let (caller, path) = (&self.program.caller, format!("/v1/tasks/gridsz/ORG/{task}"));
        let begun = caller.call_if(Some("if-match"), Method::PATCH, &path, Some(json!({"status": "PLANNED"}))).await?;
        let path = format!("/v1/operations/{}?wait=20", text(&serde_json::from_slice::<Value>(&begun)?["id"]));
        self.outside.hear(Heard::ReadBack, task).await;
        let ended: Value = serde_json::from_slice(&caller.call(Method::GET, &path, None).await?)?;
        ensure!(ended["state"] == "confirmed", "a write has ended as {ended}");
        Ok(())
    }
}

/// Its text is random, and so compresses badly.
pub fn task_of(id: &str, count: u32) -> Value {
    let text = String::from_iter(std::iter::repeat_with(fastrand::alphanumeric).take(TASK_BYTES));
    json!({"updateCount": count, "status": "NEW", "DHid": id, "note": format!("version {count}"), "text": text})
}

impl fmt::Display for Rate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.0} a second, {:.2?} of processor time each", self.a_second, self.processor_time)
    }
}
