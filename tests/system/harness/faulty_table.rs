//! Stands before the table and fails as DynamoDB can, which no emulator does.

use std::sync::{Arc, Mutex};

use axum::body::Bytes;
use axum::http::{HeaderMap, StatusCode};
use axum::response::IntoResponse;
use serde_json::json;
use tokio::task::JoinSet;

type Plan = Box<dyn FnMut(&Call) -> Option<Fault> + Send>;

pub struct FaultyTable {
    pub url: String,
    plan: Arc<Mutex<Plan>>,
    table_url: Arc<Mutex<Option<String>>>,
    _server: JoinSet<()>,
}

pub struct Call {
    /// Such as `PutItem`.
    pub operation: String,
    pub body: Bytes,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    Throttled,
    /// A write meets a transaction on the same item. A read is not affected.
    Conflict,
    /// The call takes effect, and is answered 500.
    AppliedButFailed,
    /// The call has no effect, and is answered 500.
    Failed,
}

impl FaultyTable {
    /// It passes everything on until it is given a plan.
    pub async fn before(table_url: &str) -> Self {
        let faults = Self::start().await;
        faults.lead_to(Some(table_url));
        faults
    }

    /// Every call fails until it is led to a table.
    pub async fn start() -> Self {
        let plan: Arc<Mutex<Plan>> = Arc::new(Mutex::new(Box::new(|_| None)));
        let table_url: Arc<Mutex<Option<String>>> = Arc::default();
        let (shared, destination) = (plan.clone(), table_url.clone());
        let client = reqwest::Client::builder().no_proxy().build().unwrap();
        let relay = async move |headers: HeaderMap, body: Bytes| {
            let operation = headers["x-amz-target"].to_str().unwrap().rsplit('.').next().unwrap().to_owned();
            let call = Call { operation, body };
            let fault = shared.lock().unwrap()(&call).filter(|fault| *fault != Fault::Conflict || call.is_write());
            let passes = matches!(fault, None | Some(Fault::AppliedButFailed));
            let table_url = destination.lock().unwrap().clone().filter(|_| passes);
            if let Some(table_url) = table_url
                && let Ok(answer) = client.post(table_url).headers(headers).body(call.body.clone()).send().await
                && let (None, status, Ok(body)) = (fault, answer.status(), answer.bytes().await)
            {
                return (status, body).into_response();
            }
            failure(fault, &call).into_response()
        };
        let router = axum::Router::new().fallback(relay).layer(axum::extract::DefaultBodyLimit::disable());
        let (listener, url) = super::listen().await;
        let mut server = JoinSet::new();
        server.spawn(async { axum::serve(listener, router).await.unwrap() });
        Self { url, plan, table_url, _server: server }
    }

    /// For a table that goes down, and comes back at another address.
    pub fn lead_to(&self, table_url: Option<&str>) {
        *self.table_url.lock().unwrap() = table_url.map(str::to_owned);
    }

    /// `plan` sees each call from now on, and chooses its fault.
    pub fn inject(&self, plan: impl FnMut(&Call) -> Option<Fault> + Send + 'static) {
        *self.plan.lock().unwrap() = Box::new(plan);
    }
}

impl Call {
    pub fn is_write(&self) -> bool {
        self.is_transaction() || ["PutItem", "DeleteItem"].contains(&self.operation.as_str())
    }

    pub fn is_transaction(&self) -> bool {
        self.operation == "TransactWriteItems"
    }
}

fn failure(fault: Option<Fault>, call: &Call) -> (StatusCode, String) {
    let (status, name) = match fault {
        Some(Fault::Throttled) => (StatusCode::BAD_REQUEST, "ProvisionedThroughputExceededException"),
        Some(Fault::Conflict) if call.is_transaction() => (StatusCode::BAD_REQUEST, "TransactionCanceledException"),
        Some(Fault::Conflict) => (StatusCode::BAD_REQUEST, "TransactionConflictException"),
        _ => (StatusCode::INTERNAL_SERVER_ERROR, "InternalServerError"),
    };
    let reasons = json!([{"Code": "None"}, {"Code": "TransactionConflict"}]);
    let kind = format!("com.amazonaws.dynamodb.v20120810#{name}");
    (status, json!({"__type": kind, "message": "injected", "CancellationReasons": reasons}).to_string())
}
