//! The system that makes work orders. It makes one for every request, so only the connector can keep them single.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde_json::json;

use super::faults::{Faults, Mishap};
use crate::harness::{Mock, Received, Reply};

/// A lookup shows an order only after this, so a connector that believed the first "not found" would make two.
const LOOKUP_LAG: Duration = Duration::from_secs(3);

pub struct Target {
    pub faults: Faults<Mishap>,
    mock: Mock,
    books: Arc<Mutex<Books>>,
}

#[derive(Default)]
struct Books {
    /// By `taskId`: the reference of each order, and when it was made.
    orders: HashMap<String, Vec<(String, Instant)>>,
    made: usize,
}

impl Target {
    pub async fn start(random: fastrand::Rng, fault_rate: f64) -> Self {
        let faults = Faults::new(random, fault_rate, &Mishap::ALL);
        let target = Self { faults: faults.clone(), mock: Mock::forgetful().await, books: Arc::default() };
        let books = target.books.clone();
        target.mock.answer_later(move |request| {
            let books = books.clone();
            Mishap::befall(faults.draw(|_| true), async move { books.lock().unwrap().handle(&request) })
        });
        target
    }

    pub fn url(&self) -> String {
        format!("{}/orders", self.mock.url)
    }

    /// Gives its reference.
    pub fn make_by_hand(&self, task_id: &str) -> String {
        self.books.lock().unwrap().make(task_id.to_owned())
    }

    /// The references of a task's orders.
    pub fn orders(&self, task_id: &str) -> Vec<String> {
        let books = self.books.lock().unwrap();
        books.orders.get(task_id).into_iter().flatten().map(|(reference, _)| reference.clone()).collect()
    }
}

impl Books {
    fn handle(&mut self, request: &Received) -> Reply {
        if let Some(task_id) = request.path.strip_prefix("/orders/") {
            let found = self.orders.get(task_id).map(|orders| &orders[0]).filter(|(_, at)| at.elapsed() > LOOKUP_LAG);
            return found.map_or(Reply::status(404), |(reference, _)| Reply::json(200, json!({"id": reference})));
        }
        // A request that a kill cut short names no task.
        let Some(task_id) = request.json()["data"]["taskId"].as_str().map(str::to_owned) else {
            return Reply::status(400);
        };
        Reply::json(201, json!({"id": self.make(task_id)}))
    }

    fn make(&mut self, task_id: String) -> String {
        self.made += 1;
        let reference = format!("WO-{}", self.made);
        self.orders.entry(task_id).or_default().push((reference.clone(), Instant::now()));
        reference
    }
}
