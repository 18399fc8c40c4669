//! The backend that `backend.toml` declares. A record's `site` is its task's id.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use axum::extract::{Path, Query, State};
use axum::routing::get;
use axum::{Json, Router};
use serde_json::{Map, Value, json};

use crate::outside::{Heard, Outside, text};

#[derive(Default)]
pub struct Erp(Mutex<Books>);

#[derive(Default)]
struct Books {
    orders: Vec<Value>,
    by_key: HashMap<String, usize>,
    /// The orders that a planner has saved. The list of changes shows each of them once.
    edited: Vec<usize>,
    calls: Calls,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Calls {
    pub about_records: usize,
    pub polls: usize,
}

impl Erp {
    /// Those since the last time that this was asked.
    pub fn take_calls(&self) -> Calls {
        std::mem::take(&mut self.0.lock().unwrap().calls)
    }

    /// A planner changes every order.
    pub fn edit_all(&self, state: &str) {
        let books = &mut *self.0.lock().unwrap();
        books.edited = Vec::from_iter(0..books.orders.len());
        books.orders.iter_mut().for_each(|order| save(order, Map::from_iter([("state".to_owned(), json!(state))])));
    }

    fn answer(&self, call: impl FnOnce(&mut Books) -> Value) -> Json<Value> {
        let mut books = self.0.lock().unwrap();
        books.calls.about_records += 1;
        Json(call(&mut books))
    }
}

pub fn routes() -> Router<Arc<Outside>> {
    Router::new()
        .route("/orders", get(find).post(create))
        .route("/orders/{number}", get(read).patch(update))
        .route("/changes", get(changes))
}

type Fields = Json<Map<String, Value>>;

fn save(order: &mut Value, fields: Map<String, Value>) {
    fields.into_iter().for_each(|(name, value)| order[name] = value);
    order["saved"] = jiff::Timestamp::now().to_string().into();
}

async fn find(State(outside): State<Arc<Outside>>, Query(query): Query<HashMap<String, String>>) -> Json<Value> {
    outside.erp.answer(|books| {
        json!({"orders": Vec::from_iter(books.by_key.get(&query["external"]).map(|number| &books.orders[*number]))})
    })
}

async fn create(State(outside): State<Arc<Outside>>, Json(fields): Fields) -> Json<Value> {
    outside.erp.answer(|books| {
        let number = books.orders.len();
        let mut order = json!({"number": number, "notes": []});
        save(&mut order, fields);
        let earlier = books.by_key.insert(text(&order["external"]).to_owned(), number);
        assert!(earlier.is_none(), "an order was made twice");
        outside.tell(Heard::Delivery, text(&order["site"]));
        books.orders.push(order.clone());
        order
    })
}

async fn read(State(outside): State<Arc<Outside>>, Path(number): Path<usize>) -> Json<Value> {
    outside.erp.answer(|books| books.orders[number].clone())
}

async fn update(State(outside): State<Arc<Outside>>, Path(number): Path<usize>, Json(fields): Fields) -> Json<Value> {
    outside.erp.answer(|books| {
        let order = &mut books.orders[number];
        save(order, fields);
        outside.tell(Heard::Delivery, text(&order["site"]));
        order.clone()
    })
}

async fn changes(State(outside): State<Arc<Outside>>) -> Json<Value> {
    let books = &mut *outside.erp.0.lock().unwrap();
    books.calls.polls += 1;
    Json(json!({"orders": Vec::from_iter(books.edited.drain(..).map(|number| &books.orders[number]))}))
}
