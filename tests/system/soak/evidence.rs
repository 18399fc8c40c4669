//! What the two connectors and the target show once they have come to rest. All is read through the API.

use std::collections::{BTreeMap, HashMap};
use std::time::{Duration, Instant};

use futures::{StreamExt, stream};
use serde_json::Value;

use super::backend::Write;
use super::extras::{Extra, Outcome};
use super::side::Side;
use super::target::Target;
use crate::harness::Api;

/// Work that shrinks no further for this long is stuck, and the audit will name it.
const PATIENCE: Duration = Duration::from_secs(180);
const READERS: usize = 8;

#[derive(Clone)]
pub struct Evidence {
    pub tasks: Vec<Task>,
    pub extras: Vec<Outcome>,
    /// Those of both sides.
    pub jobs: Vec<Value>,
}

#[derive(Clone)]
pub struct Task {
    pub id: String,
    /// The first made the task.
    pub writes: Vec<Write>,
    /// In the order of the roles.
    pub views: [View; 2],
    pub orders: Vec<String>,
}

/// One task, on one side.
#[derive(Clone, Default)]
pub struct View {
    pub document: Value,
    pub status: Value,
    pub operations: Vec<Value>,
    pub events: Vec<Value>,
    pub deliveries: Vec<Value>,
}

struct Reader {
    api: Api,
    link: &'static str,
    events: Vec<Value>,
    cursor: String,
}

impl Evidence {
    pub async fn gather(writes: Vec<Vec<Write>>, extras: &[Extra], sides: &[Side; 2], target: &Target) -> Self {
        let mut readers = [Reader::of(&sides[0]).await, Reader::of(&sides[1]).await];
        // An end for each write, and an arrival for each task.
        rest(&mut readers, writes.iter().map(|writes| writes.len() + 1).sum()).await;
        let ids: Vec<_> = writes.iter().map(|writes| writes[0].task_id.clone()).collect();
        let [hub, contractor] = readers;
        let (mut hub, mut contractor) = tokio::join!(hub.views(&ids), contractor.views(&ids));
        let task = |(id, writes): (String, _)| {
            let views = [&mut hub, &mut contractor].map(|views| views.remove(&id).unwrap());
            Task { orders: target.orders(&id), id, writes, views }
        };
        let tasks = ids.into_iter().zip(writes).map(task).collect();
        let extras = stream::iter(extras).map(|extra| extra.outcome(sides, target)).buffered(READERS).collect().await;
        let jobs = [sides[0].api().await.list("/v1/jobs").await, sides[1].api().await.list("/v1/jobs").await].concat();
        Self { tasks, extras, jobs }
    }

    pub fn summary(&self) -> String {
        let mut counts = BTreeMap::<String, usize>::new();
        let mut count = |what: String, number| *counts.entry(what).or_default() += number;
        for task in &self.tasks {
            count("tasks".to_owned(), 1);
            count("work orders".to_owned(), task.orders.len());
            count("writes accepted".to_owned(), task.writes.len());
            for operation in task.views.iter().flat_map(|view| &view.operations) {
                let [link, state, reason] = ["link", "state", "reason"].map(|name| text(&operation[name]));
                count(format!("writes of the {link}: {state} {reason}"), 1);
            }
            for delivery in task.views.iter().flat_map(|view| &view.deliveries) {
                count("actions that needed a lookup".to_owned(), usize::from(delivery["lookups"][0].is_object()));
            }
        }
        self.extras.iter().for_each(|outcome| count(format!("further tasks: {:?}", outcome.extra.kind), 1));
        self.jobs.iter().for_each(|job| count(format!("jobs: {} {}", text(&job["kind"]), text(&job["state"])), 1));
        counts.iter().map(|(what, count)| format!("{count:7}  {what}\n")).collect()
    }
}

/// The sides cannot be read at one instant, so they must be found at rest twice in a row.
async fn rest(readers: &mut [Reader; 2], events: usize) {
    let (mut least, mut progressed, mut calm) = (usize::MAX, Instant::now(), 0);
    while calm < 2 && progressed.elapsed() < PATIENCE {
        tokio::time::sleep(Duration::from_secs(2)).await;
        let [hub, contractor] = readers;
        let told = hub.read_feed().await + contractor.read_feed().await;
        let open = events.saturating_sub(told) + hub.open_work().await + contractor.open_work().await;
        calm = if open == 0 { calm + 1 } else { 0 };
        if open < least {
            (least, progressed) = (open, Instant::now());
        }
    }
}

impl Reader {
    async fn of(side: &Side) -> Self {
        Self { api: side.api().await, link: side.role.link(), events: Vec::new(), cursor: String::new() }
    }

    /// How many ends and arrivals it has told of so far.
    async fn read_feed(&mut self) -> usize {
        loop {
            let mut page = self.api.get(&format!("/v1/events?limit=500&after={}", self.cursor)).await.ok();
            self.cursor = text(&page["next"]).to_owned();
            match page["items"].as_array_mut().unwrap() {
                events if events.is_empty() => break,
                events => self.events.extend(events.drain(..).filter(|event| is_contested(&event["data"]))),
            }
        }
        self.events.iter().filter(|event| matches!(text(&event["type"]), "operation.ended" | "task.created")).count()
    }

    async fn open_work(&self) -> usize {
        let mut open = self.api.list("/v1/targets").await[0]["backlog"].as_u64().unwrap() as usize;
        for state in ["sending", "receiving"] {
            open += self.api.list(&format!("/v1/tasks?state={state}&limit=500")).await.len();
        }
        open + self.api.list("/v1/jobs").await.iter().filter(|job| job["state"] == "running").count()
    }

    async fn views(mut self, ids: &[String]) -> HashMap<String, View> {
        self.read_feed().await;
        let (api, link) = (&self.api, self.link);
        let view = async |id: &String| {
            let path = format!("/v1/tasks/{link}/ORG/{id}");
            let (document, operations) = (api.get(&path).await.ok(), api.list(&format!("{path}/operations")).await);
            (id.clone(), View { document, operations, ..View::default() })
        };
        let mut views: HashMap<_, _> = stream::iter(ids).map(view).buffer_unordered(READERS).collect().await;
        for status in api.list("/v1/tasks?limit=500").await.into_iter().filter(is_contested) {
            views.get_mut(text(&status["taskId"])).unwrap().status = status.clone();
        }
        for delivery in api.list("/v1/deliveries?limit=200").await.into_iter().filter(is_contested) {
            views.get_mut(text(&delivery["taskId"])).unwrap().deliveries.push(delivery.clone());
        }
        for event in self.events {
            views.get_mut(text(&event["data"]["taskId"])).unwrap().events.push(event.clone());
        }
        views
    }
}

/// Whether an item is about a task that both sides edit, and not about an [`Extra`].
fn is_contested(item: &Value) -> bool {
    text(&item["taskId"]).starts_with('T')
}

/// Empty for anything but a string.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
