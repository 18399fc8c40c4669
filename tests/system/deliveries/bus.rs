//! Events on a bus, with a mock in place of EventBridge.

use std::sync::Arc;
use std::time::Duration;

use aws_sdk_eventbridge::config::{BehaviorVersion, Credentials, Region};
use aws_sdk_eventbridge::{Client, Config};
use equitri_config::Reach;
use equitri_emulator::Emulator;
use equitri_engine::deliver::{self, DeliveryFilter};
use equitri_engine::work::{self, Work};
use equitri_engine::{Bus, Connector, Paging, Services};
use equitri_protocol::delivery::{DeliveryRecord, State};
use serde_json::{Value, json};

use super::{HOUR, Site, assert_fits_schema};
use crate::harness::{Mock, Reply, Sent, dynamodb};

const BUS: &str = "[bus]\nname = 'work'\nevents = ['task.created']\ntimeout = '50s'";

fn client(url: &str) -> Client {
    let config = Config::builder()
        .behavior_version(BehaviorVersion::latest())
        .endpoint_url(url)
        .region(Region::new("local"))
        .credentials_provider(Credentials::new("test", "test", None, None, "test"))
        .http_client(aws_smithy_http_client::Builder::new().build_http());
    Client::from_conf(config.build())
}

/// The site's workers have no bus. They make a delivery for each task, and then give way to a connector that has one.
async fn with_deliveries(table: &Emulator, tasks: usize, bus: Bus) -> (Arc<Connector>, Vec<DeliveryRecord>) {
    let site = Site::on(table.url(), BUS).await;
    site.post("/v1/targets/bus/pause", "").await.ok();
    for task in 0..tasks {
        site.arrives(&format!("T{task}")).await;
    }
    let services = Services::new(dynamodb(table.url()), Arc::new(Sent::default()), site.clock.clone());
    let connector = Connector::new(site.config(), Services { bus: Some(bus), ..services });
    drop(site);
    deliver::target::resume(&connector, "bus").await.unwrap();
    let page = deliver::list(&connector, &DeliveryFilter::default(), &Reach::Everything, &Paging::oldest(10)).await;
    (connector, page.unwrap().items)
}

async fn attempt(connector: &Connector, record: &DeliveryRecord) -> State {
    work::run(connector, &Work::Deliver(record.id().clone()), work::DELIVER).await.unwrap();
    deliver::find(connector, record.id(), &Reach::Everything).await.unwrap().unwrap().delivery.state()
}

fn failed_entry(code: &str) -> Value {
    json!({"FailedEntryCount": 1, "Entries": [{"ErrorCode": code, "ErrorMessage": "no"}]})
}

#[tokio::test]
async fn each_entry_is_judged_by_its_own_result() {
    let accepted = json!({"FailedEntryCount": 0, "Entries": [{"EventId": "e-1"}]});
    let cases = [
        (200, accepted.clone(), State::Completed),
        (200, failed_entry("ThrottlingException"), State::Pending),
        (200, failed_entry("NotAuthorizedForSourceException"), State::Rejected),
        (200, json!({"FailedEntryCount": 1, "Entries": []}), State::Pending),
        (500, json!({"__type": "InternalException"}), State::Pending),
        (400, json!({"__type": "AccessDeniedException"}), State::Rejected),
    ];
    let (table, bus) = (Emulator::start().await, Mock::start().await);
    let (connector, records) =
        with_deliveries(&table, cases.len(), Bus { client: client(&bus.url), deployed: None }).await;
    assert_eq!(records.len(), cases.len());
    for (record, (status, answer, state)) in records.iter().zip(cases) {
        let attempt = async |status, answer: Value| {
            bus.answer(move |_| Reply::json(status, &answer));
            let reached = attempt(&connector, record).await;
            let [request] = bus.take().try_into().expect("no retry hides in the SDK");
            (request.json()["Entries"][0].clone(), reached)
        };
        let (entry, reached) = attempt(status, answer.clone()).await;
        assert_eq!(reached, state, "{answer}");
        assert_eq!(
            ["EventBusName", "Source", "DetailType"].map(|name| &entry[name]),
            ["work", "equitri", "task.created"]
        );
        let detail: Value = serde_json::from_str(entry["Detail"].as_str().unwrap()).unwrap();
        assert_fits_schema(&detail);
        assert!(detail["id"].is_string() && detail["data"].get("task").is_none(), "{detail}");
        if state == State::Pending {
            connector.clock.skip(Duration::from_secs(HOUR));
            assert_eq!(attempt(200, accepted.clone()).await, (entry, State::Completed));
        }
    }
}

#[tokio::test]
async fn a_bus_that_the_deployment_has_not_checked_gets_nothing() {
    let (table, bus) = (Emulator::start().await, Mock::start().await);
    let unchecked = Bus { client: client(&bus.url), deployed: Some(String::new()) };
    let (connector, records) = with_deliveries(&table, 1, unchecked).await;
    let state = attempt(&connector, &records[0]).await;
    assert_eq!((state, bus.received().len()), (State::Rejected, 0));
}

#[tokio::test]
async fn without_eventbridge_nothing_piles_up() {
    let site = Site::start(BUS).await;
    site.arrives("T1").await;
    site.changes("T1", json!({"note": "not among its events"})).await;
    assert_eq!(site.states("kind=bus").await, json!(["skipped"]));
    assert!(!site.needs_person("T1").await);
}
