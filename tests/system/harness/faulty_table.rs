//! Stands before the table and fails as DynamoDB can, which no emulator does.

use std::sync::{Arc, Mutex};

use axum::body::Bytes;
use axum::http::{HeaderMap, StatusCode};
use axum::response::IntoResponse;
use serde_json::{Value, json};
use tokio::task::JoinSet;

type Plan = Box<dyn FnMut(&Call) -> Option<Fault> + Send>;

pub struct FaultyTable {
    pub url: String,
    plan: Arc<Mutex<Plan>>,
    table_url: Arc<Mutex<String>>,
    halves: Arc<Mutex<Halves>>,
    _server: JoinSet<()>,
}

/// Items that a transaction has written and that plain reads do not show yet.
#[derive(Default)]
struct Halves {
    /// A part of `pk sk`, which chooses the items.
    late: Option<&'static str>,
    unseen: Vec<String>,
    /// How many items plain reads have missed.
    missed: usize,
}

pub struct Call {
    /// Such as `PutItem`.
    pub operation: String,
    pub body: Bytes,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    Throttled,
    /// A write or a transactional read meets a transaction on the same item. A plain read is not affected.
    Conflict,
    /// The call takes effect, and is answered 500.
    AppliedButFailed,
    /// The call has no effect, and is answered 500.
    Failed,
}

impl FaultyTable {
    /// It passes everything on until it is given a plan.
    pub async fn before(table_url: &str) -> Self {
        let plan: Arc<Mutex<Plan>> = Arc::new(Mutex::new(Box::new(|_| None)));
        let table_url = Arc::new(Mutex::new(table_url.to_owned()));
        let (shared, destination) = (plan.clone(), table_url.clone());
        let halves: Arc<Mutex<Halves>> = Arc::default();
        let shown = halves.clone();
        let client = reqwest::Client::builder().no_proxy().build().unwrap();
        let relay = async move |headers: HeaderMap, body: Bytes| {
            let operation = headers["x-amz-target"].to_str().unwrap().rsplit('.').next().unwrap().to_owned();
            let call = Call { operation, body };
            let fault = shared.lock().unwrap()(&call).filter(|fault| *fault != Fault::Conflict || call.can_conflict());
            shown.lock().unwrap().before(&call);
            let passes = matches!(fault, None | Some(Fault::AppliedButFailed));
            let table_url = destination.lock().unwrap().clone();
            if passes
                && let Ok(answer) = client.post(table_url).headers(headers).body(call.body.clone()).send().await
                && let (None, status, Ok(body)) = (fault, answer.status(), answer.bytes().await)
            {
                return (status, shown.lock().unwrap().filter(&call, body)).into_response();
            }
            failure(fault, &call).into_response()
        };
        let router = axum::Router::new().fallback(relay).layer(axum::extract::DefaultBodyLimit::disable());
        let (listener, url) = super::listen().await;
        let mut server = JoinSet::new();
        server.spawn(async { axum::serve(listener, router).await.unwrap() });
        Self { url, plan, table_url, halves, _server: server }
    }

    /// From now on, it stands before another table.
    pub fn lead_to(&self, table_url: &str) {
        table_url.clone_into(&mut self.table_url.lock().unwrap());
    }

    /// From now on, shows transactions by halves. An item of one that has `late` in its `pk sk` is missing from plain
    /// reads until a write or a transactional read names it, since those wait for the transaction to end.
    pub fn show_late(&self, late: &'static str) {
        self.halves.lock().unwrap().late = Some(late);
    }

    /// Ends the transactions that are half shown.
    pub fn show_all(&self) {
        self.halves.lock().unwrap().unseen.clear();
    }

    /// How many items plain reads have missed.
    pub fn missed(&self) -> usize {
        self.halves.lock().unwrap().missed
    }

    /// `plan` sees each call from now on, and chooses its fault.
    pub fn inject(&self, plan: impl FnMut(&Call) -> Option<Fault> + Send + 'static) {
        *self.plan.lock().unwrap() = Box::new(plan);
    }
}

impl Halves {
    fn before(&mut self, call: &Call) {
        let Some(late) = self.late.filter(|_| call.can_conflict()) else { return };
        let request: Value = serde_json::from_slice(&call.body).unwrap();
        let parts = request["TransactItems"].as_array().into_iter().flatten();
        for part in parts.flat_map(|part| part.as_object().unwrap().values()).chain([&request]) {
            let name = name_of(part.get("Item").unwrap_or(&part["Key"]));
            let is_new = part["ConditionExpression"].as_str().is_none_or(|it| it.contains("attribute_not_exists"));
            match self.unseen.iter().position(|unseen| *unseen == name) {
                Some(index) => drop(self.unseen.remove(index)),
                None if call.is_transaction() && part.get("Item").is_some() && is_new && name.contains(late) => {
                    self.unseen.push(name);
                }
                None => {}
            }
        }
    }

    fn filter(&mut self, call: &Call, answer: Bytes) -> Bytes {
        if self.unseen.is_empty() || !["GetItem", "BatchGetItem", "Query"].contains(&call.operation.as_str()) {
            return answer;
        }
        let mut answer: Value = serde_json::from_slice(&answer).unwrap();
        let mut shows = |item: &Value| {
            let unseen = self.unseen.contains(&name_of(item));
            self.missed += usize::from(unseen);
            !unseen
        };
        let members = answer.as_object_mut().unwrap();
        members.retain(|name, item| name != "Item" || shows(item));
        for (name, found) in members {
            let lists = match name.as_str() {
                "Items" => vec![found],
                "Responses" => found.as_object_mut().unwrap().values_mut().collect(),
                _ => Vec::new(),
            };
            lists.into_iter().for_each(|list| list.as_array_mut().unwrap().retain(&mut shows));
        }
        answer.to_string().into()
    }
}

fn name_of(item: &Value) -> String {
    ["pk", "sk"].map(|name| item[name]["S"].as_str().unwrap_or_default()).join(" ")
}

impl Call {
    pub fn is_write(&self) -> bool {
        self.is_transaction() || ["PutItem", "DeleteItem"].contains(&self.operation.as_str())
    }

    pub fn can_conflict(&self) -> bool {
        self.is_write() || self.operation == "TransactGetItems"
    }

    pub fn is_transaction(&self) -> bool {
        self.operation == "TransactWriteItems"
    }
}

fn failure(fault: Option<Fault>, call: &Call) -> (StatusCode, String) {
    let (status, name) = match fault {
        Some(Fault::Throttled) if call.is_transaction() => (StatusCode::BAD_REQUEST, "TransactionCanceledException"),
        Some(Fault::Throttled) => (StatusCode::BAD_REQUEST, "ProvisionedThroughputExceededException"),
        Some(Fault::Conflict) if call.operation.starts_with("Transact") => {
            (StatusCode::BAD_REQUEST, "TransactionCanceledException")
        }
        Some(Fault::Conflict) => (StatusCode::BAD_REQUEST, "TransactionConflictException"),
        _ => (StatusCode::INTERNAL_SERVER_ERROR, "InternalServerError"),
    };
    let reason = if fault == Some(Fault::Throttled) { "ThrottlingError" } else { "TransactionConflict" };
    let reasons = json!([{"Code": "None"}, {"Code": reason}]);
    let kind = format!("com.amazonaws.dynamodb.v20120810#{name}");
    (status, json!({"__type": kind, "message": "injected", "CancellationReasons": reasons}).to_string())
}
