//! A backend with a plain API, whose habits a test can add to.

use std::ops::Deref;
use std::sync::{Arc, Mutex, MutexGuard};

use equitri_protocol::Timestamp;
use equitri_wire::Clock;
use serde_json::{Value, json};

use crate::harness::{Mock, Received, Reply};

const PAGE_SIZE: usize = 2;

type Interception = Arc<dyn Fn(&Received, &mut Records) -> Option<Reply> + Send + Sync>;

pub struct Erp {
    mock: Mock,
    records: Arc<Mutex<Records>>,
}

pub struct Records {
    /// The first has the id 1. One that is null has been deleted.
    pub all: Vec<Value>,
    /// The bytes of the files of all records. The first has the id 1.
    pub contents: Vec<Vec<u8>>,
    clock: Clock,
    at_each_save: fn(&mut Value),
    instead: Interception,
}

impl Erp {
    pub async fn start() -> Self {
        let records = Records {
            all: Vec::new(),
            contents: Vec::new(),
            clock: Clock::default(),
            at_each_save: |_| {},
            instead: Arc::new(|_, _| None),
        };
        let erp = Self { mock: Mock::start().await, records: Arc::new(records.into()) };
        let shared = erp.records.clone();
        erp.mock.answer(move |request| {
            let mut records = shared.lock().unwrap();
            records.instead.clone()(request, &mut records).unwrap_or_else(|| records.answer(request))
        });
        erp
    }

    pub fn keep_time_by(&self, clock: &Clock) {
        self.records().clock = clock.clone();
    }

    pub fn at_each_save(&self, habit: fn(&mut Value)) {
        self.records().at_each_save = habit;
    }

    /// Where `instead` gives no reply, the usual one is sent.
    pub fn intercept(&self, instead: impl Fn(&Received, &mut Records) -> Option<Reply> + Send + Sync + 'static) {
        self.records().instead = Arc::new(instead);
    }

    pub fn records(&self) -> MutexGuard<'_, Records> {
        self.records.lock().unwrap()
    }

    pub fn record(&self, id: usize) -> Value {
        self.records().all[id - 1].clone()
    }

    pub fn save(&self, id: usize, values: &Value) {
        self.records().save(id, values);
    }

    /// The words of the first record's notes.
    pub fn notes(&self) -> Vec<String> {
        super::texts(&self.record(1)["notes"], "text")
    }

    /// The bodies of the updates since the requests were last taken.
    pub fn updates(&self) -> Vec<Value> {
        self.take().iter().filter(|request| request.method == "PATCH").map(Received::json).collect()
    }
}

impl Records {
    /// The id after the last makes a record.
    pub fn save(&mut self, id: usize, values: &Value) -> &Value {
        self.all.resize(self.all.len().max(id), json!({"id": id}));
        let record = &mut self.all[id - 1];
        values.as_object().unwrap().iter().for_each(|(name, value)| record[name] = value.clone());
        record["updated"] = Timestamp::from_millis(self.clock.now().seconds() * 1000).to_string().into();
        if record["created"].is_null() {
            record["created"] = record["updated"].clone();
        }
        (self.at_each_save)(record);
        record
    }

    pub fn note(&mut self, id: usize, mut note: Value) -> Value {
        note["id"] = (100 + self.all[id - 1]["notes"].as_array().map_or(0, Vec::len)).into();
        self.append(id, "notes", note)
    }

    pub fn attach(&mut self, id: usize, name: &str, content: &[u8]) -> Value {
        self.contents.push(content.to_vec());
        self.append(id, "files", json!({"id": self.contents.len(), "name": name, "size": content.len(), "version": 1}))
    }

    fn append(&mut self, id: usize, list: &str, member: Value) -> Value {
        let members = self.all[id - 1][list].as_array().into_iter().flatten().chain([&member]);
        self.save(id, &json!({list: Vec::from_iter(members)}));
        member
    }

    pub fn answer(&mut self, request: &Received) -> Reply {
        let url = url::Url::parse(&format!("http://erp{}", request.path)).unwrap();
        let parameter = |name| url.query_pairs().find(|(given, _)| given == name).map(|(_, it)| it.into_owned());
        match (request.method.as_str(), &Vec::from_iter(url.path().split('/').skip(1))[..]) {
            ("GET", ["orders", id, list]) => {
                return Reply::json(200, json!({"value": self.all[id.parse::<usize>().unwrap() - 1][list]}));
            }
            ("POST", ["orders", id, "notes"]) => {
                return Reply::json(201, self.note(id.parse().unwrap(), request.json()));
            }
            ("POST", ["orders", id, "files"]) => {
                return Reply::json(201, self.attach(id.parse().unwrap(), &parameter("name").unwrap(), &request.body));
            }
            ("GET", ["files", id]) => return Reply::bytes(&self.contents[id.parse::<usize>().unwrap() - 1]),
            _ => {}
        }
        let id = url.path().strip_prefix("/orders/").and_then(|id| id.parse::<usize>().ok());
        match (request.method.as_str(), id) {
            (_, Some(id)) if self.all.get(id - 1).is_none_or(Value::is_null) => Reply::status(404),
            ("GET", Some(id)) => Reply::json(200, &self.all[id - 1]),
            (_, Some(id)) => Reply::json(200, self.save(id, &request.json())),
            ("POST", None) => Reply::json(201, self.save(self.all.len() + 1, &request.json())),
            _ => match (parameter("external"), parameter("since")) {
                (Some(key), _) => {
                    let has_key = |record: &&Value| record["external"].as_str().is_some_and(|it| it.contains(&key));
                    Reply::json(200, json!({"value": Vec::from_iter(self.all.iter().filter(has_key))}))
                }
                (_, since) => self.changed(&since.unwrap(), parameter("skip").map_or(0, |it| it.parse().unwrap())),
            },
        }
    }

    fn changed(&self, since: &str, skip: usize) -> Reply {
        let time = |record: &Value| record["updated"].as_str().and_then(Timestamp::parse);
        let changed = Vec::from_iter(self.all.iter().filter(|it| time(it) >= Timestamp::parse(since)).skip(skip));
        let next = (changed.len() > PAGE_SIZE).then(|| format!("/orders?since={since}&skip={}", skip + PAGE_SIZE));
        Reply::json(200, json!({"value": changed[..changed.len().min(PAGE_SIZE)], "next": next}))
    }
}

impl Deref for Erp {
    type Target = Mock;

    fn deref(&self) -> &Mock {
        &self.mock
    }
}
