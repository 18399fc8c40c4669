//! A master that is an ordinary web application. It takes each version that it is offered, in its own way.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use equitri_protocol::Timestamp;
use serde_json::{Value, json};

use super::run::{FOLLOWERS_TOKEN, Relay};
use crate::harness::{Mock, Received, Reply};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quirk {
    StoresUtc,
    StoresFloats,
    TrimsText,
    DropsNulls,
    HasColumns,
    NumbersComments,
    SignsComments,
    ConfirmsNewTasks,
    ReadsFromReplica,
    HidesNewVersions,
    Sorts,
    PricesLines,
    StampsTasks,
    CountsDown,
    RefusesItsOwnField,
    Truncates,
    RefusesAll,
}

pub struct Master {
    pub mock: Mock,
    /// Leads to its follower.
    pub relay: Relay,
}

struct Application {
    quirks: Vec<Quirk>,
    follower: String,
    /// By path.
    tasks: Mutex<HashMap<String, Row>>,
}

#[derive(Default)]
struct Row {
    task: Value,
    earlier: Option<Value>,
    /// Since the last version was stored.
    fetches: u32,
}

impl Master {
    pub async fn with(quirks: &[Quirk]) -> Self {
        let (mock, relay) = (Mock::start().await, Relay::start().await);
        let follower = relay.mock.url.clone();
        let application = Arc::new(Application { quirks: quirks.to_vec(), follower, tasks: Mutex::default() });
        mock.answer(move |request| match request.method.as_str() {
            "GET" => application.show(&request.path),
            "POST" => {
                tokio::spawn(application.clone().take(request.clone()));
                Reply::status(202)
            }
            _ => Reply::status(204),
        });
        Self { mock, relay }
    }
}

impl Application {
    fn has(&self, quirk: Quirk) -> bool {
        self.quirks.contains(&quirk)
    }

    fn show(&self, path: &str) -> Reply {
        let mut tasks = self.tasks.lock().unwrap();
        let Some(row) = tasks.get_mut(path) else { return Reply::status(404) };
        row.fetches += 1;
        let mut task = match &row.earlier {
            None if row.fetches == 1 && self.has(Quirk::HidesNewVersions) => return Reply::status(404),
            Some(_) if row.fetches == 1 && self.has(Quirk::HidesNewVersions) => return Reply::status(403),
            Some(earlier) if row.fetches <= 2 && self.has(Quirk::ReadsFromReplica) => earlier.clone(),
            _ => row.task.clone(),
        };
        if self.has(Quirk::CountsDown) {
            task["sla"] = json!({"secondsLeft": 1000 - row.fetches});
        }
        Reply::json(200, task)
    }

    async fn take(self: Arc<Self>, indication: Received) {
        let (mut message, client) = (indication.json(), reqwest::Client::builder().no_proxy().build().unwrap());
        let path = format!("/{}/tasks/{}", message["orgId"].as_str().unwrap(), message["taskId"].as_str().unwrap());
        let url = format!("{}{path}", self.follower);
        let offer: Value = client.get(&url).bearer_auth(FOLLOWERS_TOKEN).send().await.unwrap().json().await.unwrap();
        message["updateCount"] = offer["updateCount"].clone();
        if self.has(Quirk::RefusesAll) {
            message["reason"] = "no such\u{1b}[2J network".into();
        } else if self.has(Quirk::RefusesItsOwnField) && offer.get("region").is_some() {
            message["reason"] = "region is read-only".into();
        } else {
            let mut tasks = self.tasks.lock().unwrap();
            let earlier = tasks.remove(&path).map(|row| row.task);
            tasks.insert(path, Row { task: self.stored(offer), earlier, fetches: 0 });
        }
        client.put(url).bearer_auth(FOLLOWERS_TOKEN).json(&message).send().await.unwrap();
    }

    fn stored(&self, mut task: Value) -> Value {
        self.respell(&mut task);
        let count = task["updateCount"].as_u64().unwrap();
        for quirk in &self.quirks {
            match quirk {
                Quirk::HasColumns => drop(task.as_object_mut().unwrap().entry("remark").or_insert(Value::Null)),
                Quirk::NumbersComments => each(&mut task, "comments", |index, comment| comment["id"] = index.into()),
                Quirk::SignsComments => each(&mut task, "comments", |_, comment| {
                    (comment["author"], comment["created"]) = ("api".into(), "2030-01-01T00:00:00Z".into());
                }),
                Quirk::ConfirmsNewTasks if task["status"] == "NEW" => {
                    (task["status"], task["updateCount"]) = ("CONFIRMED".into(), (count + 1).into());
                }
                Quirk::PricesLines => each(&mut task, "lines", |_, line| line["price"] = 10.into()),
                Quirk::StampsTasks => (task["modified"], task["assignee"]) = (count.into(), "Ada".into()),
                Quirk::RefusesItsOwnField => task["region"] = "north".into(),
                Quirk::Truncates => {
                    task["metres"] = 12.into();
                    task.as_object_mut().unwrap().remove("tags");
                }
                _ => {}
            }
        }
        task
    }

    fn respell(&self, value: &mut Value) {
        match value {
            Value::String(text) => match Timestamp::parse(text) {
                Some(instant) if self.has(Quirk::StoresUtc) => *text = instant.to_string(),
                _ if self.has(Quirk::TrimsText) => *text = text.trim().replace('\r', "").replace("e\u{308}", "ë"),
                _ => {}
            },
            Value::Number(number) if number.is_f64() && self.has(Quirk::StoresFloats) => {
                *value = number.as_f64().into()
            }
            Value::Array(items) => {
                items.iter_mut().for_each(|item| self.respell(item));
                if self.has(Quirk::Sorts) {
                    items.sort_by_key(Value::to_string);
                }
            }
            Value::Object(members) => {
                members.retain(|_, member| !(member.is_null() && self.has(Quirk::DropsNulls)));
                members.values_mut().for_each(|member| self.respell(member));
            }
            _ => {}
        }
    }
}

fn each(task: &mut Value, array: &str, change: impl Fn(usize, &mut Value)) {
    let elements = task.get_mut(array).and_then(Value::as_array_mut).into_iter().flatten();
    elements.enumerate().for_each(|(index, element)| change(index, element));
}
