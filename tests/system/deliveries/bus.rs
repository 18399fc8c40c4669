//! Events on a bus, with a mock in place of EventBridge.

use std::time::Duration;

use aws_sdk_eventbridge::config::{BehaviorVersion, Credentials, Region};
use aws_sdk_eventbridge::{Client, Config};
use equitri_engine::Deliverer;
use equitri_protocol::delivery::State;
use equitri_server::Table;
use equitri_store::Record;
use equitri_store::deliveries::DeliveryFilter;
use equitri_wire::Clock;
use serde_json::{Value, json};

use super::erp::Erp;
use super::{HOUR, Site, assert_fits_schema, configure};
use crate::harness::{App, Mock, Reply};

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
    // The local workers have no bus. They make the deliveries, and then stop.
    let (table, erp, bus) = (Table::in_memory().await.unwrap(), Erp::start().await, Mock::start().await);
    let site = Site { app: App::on(table.url(), Clock::default(), &configure(BUS, &erp)).await, erp };
    site.post("/v1/targets/bus/pause", "").await.ok();
    for task in 0..cases.len() {
        site.arrives(&format!("T{task}")).await;
    }
    let connector = site.connector().clone();
    drop(site);
    let (deliveries, deliverer) = (connector.deliveries(), Deliverer::new(connector.clone(), Some(client(&bus.url))));
    deliveries.resume("bus").await.unwrap();

    let (records, _) = deliveries.list(&DeliveryFilter::default(), None, 10).await.unwrap();
    assert_eq!(records.len(), cases.len());
    for (record, (status, answer, state)) in records.iter().zip(cases) {
        let attempt = async |status, answer: Value| {
            bus.answer(move |_| Reply::json(status, &answer));
            deliverer.handle(&record.key()).await.unwrap();
            let [request] = bus.take().try_into().expect("no retry hides in the SDK");
            (
                request.json()["Entries"][0].clone(),
                deliveries.delivery(record.id()).await.unwrap().unwrap().delivery.state(),
            )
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
    let (table, bus) = (Table::in_memory().await.unwrap(), Mock::start().await);
    let site = Site::on(table.url(), BUS).await;
    site.post("/v1/targets/bus/pause", "").await.ok();
    site.arrives("T1").await;
    let connector = site.connector().clone();
    drop(site);
    let deliveries = connector.deliveries();
    deliveries.resume("bus").await.unwrap();
    let (records, _) = deliveries.list(&DeliveryFilter::default(), None, 1).await.unwrap();
    let deliverer = Deliverer::new(connector, Some(client(&bus.url))).deployed_with_bus(Some(String::new()));
    deliverer.handle(&records[0].key()).await.unwrap();
    let state = deliveries.delivery(records[0].id()).await.unwrap().unwrap().delivery.state();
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
