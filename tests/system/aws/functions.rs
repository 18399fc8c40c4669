//! The functions as Lambda calls them. Nothing runs unless the test hands over an event.

use std::sync::Arc;

use equitri_config::Config;
use equitri_emulator::{Emulator, table_at};
use equitri_engine::work;
use equitri_engine::{Connector, Services};
use equitri_wire::Clock;
use lambda_runtime::{Context, LambdaEvent};
use serde_json::{Value, json};

use crate::harness::{Answer, FaultyTable, Mock, Reply, Sent};

const CONFIG: &str = r#"
[api.keys]
backend = { secret = "plain:backend-key", access = "write" }

[links.gridsz]
url = "{OUTSIDE}/peer"
system_id = "ERP"
accept_tokens = ["plain:peer-token"]
accept_from = ["203.0.113.0/24"]
auth = { token = "plain:our-token" }
timeout = "25s"

[targets.erp]
events = ["task.created"]
url = "{OUTSIDE}/erp"
secrets = ["plain:whsec_c2lnbmluZy1zZWNyZXQtb2YtdGhlLXRlc3Rz"]
"#;

pub struct Functions {
    pub connector: Arc<Connector>,
    /// The peer, which has version 1 of every task, and the target.
    pub outside: Mock,
    pub table: FaultyTable,
    sent: Arc<Sent>,
    _table: Emulator,
}

/// The function's payload in `events/`.
pub fn sample(function: &str) -> Value {
    serde_json::from_str(&super::read(&format!("events/{function}.json"))).unwrap()
}

impl Functions {
    pub async fn start() -> Self {
        let (table, outside) = (Emulator::start().await, Mock::start().await);
        outside.answer(|_| Reply::json(200, json!({"status": "NEW", "updateCount": 1})));
        let config = Config::parse(&CONFIG.replace("{OUTSIDE}", &outside.url), super::root()).unwrap();
        let (clock, sent) = (Clock::default(), Arc::new(Sent::default()));
        let relay = FaultyTable::before(table.url()).await;
        let connector = Connector::new(config, Services::new(Arc::new(table_at(&relay.url)), sent.clone(), clock));
        Self { connector, outside, table: relay, sent, _table: table }
    }

    /// Hands a gateway's event to the function.
    pub async fn answer(&self, function: &str, event: Value) -> Answer {
        let router = match function {
            "indication" => equitri_http::peer::indication,
            "fetch" => equitri_http::peer::fetch,
            "sync" => equitri_http::peer::sync,
            "api" => equitri_http::api::router,
            other => panic!("the gateway does not call {other}"),
        };
        let event = LambdaEvent::new(serde_json::from_value(event).unwrap(), Context::default());
        let router = equitri_http::complete(router(self.connector.clone()));
        let answer = json!(equitri_aws::answer(router, event).await.unwrap());
        assert_eq!(answer["isBase64Encoded"], false);
        let header =
            |(name, value): (&String, &Value)| (name.parse().unwrap(), value.as_str().unwrap().parse().unwrap());
        let text = answer["body"].as_str().unwrap_or_default().to_owned();
        Answer {
            status: serde_json::from_value(answer["statusCode"].clone()).unwrap(),
            headers: answer["headers"].as_object().unwrap().iter().map(header).collect(),
            json: serde_json::from_str(&text).unwrap_or_default(),
            text,
        }
    }

    /// Hands a queue's event to the function. Returns the ids of the messages that it reports as failed.
    pub async fn work(&self, function: &str, event: Value) -> Vec<Value> {
        let (queue, batch) = (function.parse().unwrap(), serde_json::from_value(event).unwrap());
        let answer = equitri_aws::work_batch(&self.connector, queue, work::ANY, batch);
        let answer = json!(answer.await);
        answer["batchItemFailures"].as_array().unwrap().iter().map(|it| it["itemIdentifier"].clone()).collect()
    }

    /// The wake-ups since the last call: each one's partition, and the body of its message.
    pub fn woken(&self) -> Vec<(String, Value)> {
        let sent = self.sent.take();
        sent.iter()
            .map(|wake_up| (wake_up.partition.to_string(), json!(json!(wake_up.work.key()).to_string())))
            .collect()
    }

    /// The requests that went out since the last call.
    pub fn called(&self) -> Vec<String> {
        self.outside.take().iter().map(|request| format!("{} {}", request.method, request.path)).collect()
    }
}
