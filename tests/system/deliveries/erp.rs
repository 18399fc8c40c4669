//! A backend that counts its orders. It makes one for every request, so only the connector can keep them single.

use std::collections::VecDeque;
use std::ops::Deref;
use std::sync::{Arc, Mutex};

use serde_json::json;

use crate::harness::{Mock, Received, Reply};

/// `POST /orders` makes the order `WO-n`, and `GET /orders/by-key/KEY` finds it. Any other path gets 204.
pub struct Erp {
    mock: Mock,
    books: Arc<Mutex<Books>>,
}

/// What can happen to a request that is not a lookup.
#[derive(Clone, Copy, Debug)]
pub enum Fault {
    /// It gets this status, and has no effect.
    Refuses(u16),
    /// It has its effect, and gets this status.
    ActsAndAnswers(u16),
    ActsAndHangsUp,
    ActsAndHangs,
    Hangs,
}

#[derive(Default)]
struct Books {
    /// The key of each order.
    orders: Vec<String>,
    faults: VecDeque<Fault>,
}

impl Erp {
    pub async fn start() -> Self {
        let erp = Self { mock: Mock::start().await, books: Arc::default() };
        erp.recover();
        erp
    }

    /// Undoes [`Mock::answer`].
    pub fn recover(&self) {
        let books = self.books.clone();
        self.mock.answer_later(move |request| {
            let reply = books.lock().unwrap().handle(&request);
            async move {
                match reply {
                    Some(reply) => reply,
                    None => std::future::pending().await,
                }
            }
        });
    }

    /// One for each of the next requests.
    pub fn suffers(&self, faults: impl IntoIterator<Item = Fault>) {
        self.books.lock().unwrap().faults.extend(faults);
    }

    pub fn make_by_hand(&self, key: &str) {
        self.books.lock().unwrap().orders.push(key.to_owned());
    }

    pub fn orders(&self) -> Vec<String> {
        self.books.lock().unwrap().orders.clone()
    }

    /// The method and path of each request.
    pub fn calls(&self) -> Vec<String> {
        self.received().iter().map(|request| format!("{} {}", request.method, request.path)).collect()
    }
}

impl Deref for Erp {
    type Target = Mock;

    fn deref(&self) -> &Mock {
        &self.mock
    }
}

impl Books {
    /// `None` if it never answers.
    fn handle(&mut self, request: &Received) -> Option<Reply> {
        let order = |status, index: usize| Reply::json(status, json!({"id": format!("WO-{}", index + 1)}));
        if let Some(key) = request.path.strip_prefix("/orders/by-key/") {
            let found = self.orders.iter().position(|order| order == key);
            return Some(found.map_or(Reply::status(404), |index| order(200, index)));
        }
        let fault = self.faults.pop_front();
        let acts = request.path == "/orders" && !matches!(fault, Some(Fault::Refuses(_) | Fault::Hangs));
        if acts {
            self.orders.push(request.header("idempotency-key").unwrap().to_owned());
        }
        match fault {
            Some(Fault::Refuses(status) | Fault::ActsAndAnswers(status)) => Some(Reply::status(status)),
            Some(Fault::ActsAndHangsUp) => Some(Reply::reset()),
            Some(Fault::ActsAndHangs | Fault::Hangs) => None,
            None if acts => Some(order(201, self.orders.len() - 1)),
            None => Some(Reply::status(204)),
        }
    }
}
