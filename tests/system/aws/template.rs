//! The template, held against the code. CloudWatch accepts a metric that nobody emits, and stays silent.

use std::collections::BTreeSet;

use equitri_engine::metrics::{Metric, Metrics};
use equitri_table::Index;
use serde_json::{Value, json};

use super::functions::Functions;
use super::{read, root};
use crate::harness::repository::source;

/// A namespace, a name and the exact set of dimensions: what CloudWatch takes for one metric.
type Series = (String, String, BTreeSet<String>);

#[test]
fn every_alarm_and_widget_shows_a_metric_that_is_emitted() {
    let of_aws = [
        series("AWS/SQS", "ApproximateNumberOfMessagesVisible", ["QueueName"]),
        series("AWS/SQS", "ApproximateAgeOfOldestMessage", ["QueueName"]),
        series("AWS/ApiGateway", "Count", ["ApiId"]),
        series("AWS/ApiGateway", "4xx", ["ApiId"]),
        series("AWS/ApiGateway", "5xx", ["ApiId"]),
    ];
    let emitted: BTreeSet<_> = Metric::ALL.iter().flat_map(|metric| published(*metric)).chain(of_aws).collect();

    for shown in alarms().iter().map(|(_, alarm)| watched(alarm)).chain(drawn()) {
        assert!(emitted.contains(&shown), "nothing emits {shown:?}");
    }
}

#[test]
fn every_metric_is_recorded_by_a_function_and_drawn() {
    let code = source(&root().join("crates/engine/src")) + &source(&root().join("crates/http/src"));
    let drawn = drawn();
    for name in Metric::ALL.iter().map(|metric| metric.name()) {
        assert!(code.contains(&format!("Metric::{name}")), "no function records {name}");
        assert!(drawn.iter().any(|(_, drawn, _)| drawn == name), "no widget draws {name}");
    }
}

#[test]
fn every_alarm_calls_the_topic_and_is_on_a_dashboard_and_in_the_runbook() {
    let (runbook, widgets) = (read("docs/operating/alarms.md"), widgets());
    let on_dashboard: Vec<_> = widgets.iter().flat_map(|widget| list(&widget["properties"]["alarms"])).collect();
    let alarms = alarms();
    assert_eq!(alarms.len(), on_dashboard.len());
    for (id, alarm) in alarms {
        let name = text(&alarm["AlarmName"]["!Sub"]).trim_start_matches("${Stack}-");
        assert_eq!(alarm["AlarmActions"], json!([{"!Ref": "Topic"}]), "{name}");
        assert!(on_dashboard.contains(&&json!(format!("${{{id}.Arn}}"))), "{name} is on no dashboard");
        let mut first_cells = runbook.lines().filter_map(|line| line.split('|').nth(1));
        assert!(first_cells.any(|cell| cell.contains(&format!("`{name}`"))), "{name} is not in the runbook");
    }
}

#[test]
fn every_alarm_has_a_rule_for_one_machine() {
    let rules = template("infra/machine/alerts.yaml");
    let named: Vec<_> = list(&rules["groups"][0]["rules"]).iter().map(|rule| text(&rule["labels"]["alarm"])).collect();
    for (_, alarm) in alarms() {
        let name = text(&alarm["AlarmName"]["!Sub"]).trim_start_matches("${Stack}-");
        assert!(named.contains(&name), "{name} is not in infra/machine/alerts.yaml");
    }
}

#[test]
fn the_table_has_the_indexes_of_the_store() {
    let [(_, table)] = resources("infra/template.yaml", "AWS::DynamoDB::Table").try_into().unwrap();
    let key = |name: String, kind: &str| json!({"AttributeName": name, "KeyType": kind});
    let schema = |(pk, sk)| json!([key(pk, "HASH"), key(sk, "RANGE")]);
    let attributes = |index: Index| (format!("{}_pk", index.name()), format!("{}_sk", index.name()));
    let indexes = Index::ALL.map(|index| {
        let keys = schema(attributes(index));
        json!({"IndexName": index.name(), "KeySchema": keys, "Projection": {"ProjectionType": "KEYS_ONLY"}})
    });
    let primary = ("pk".to_owned(), "sk".to_owned());
    let names = [primary.clone()].into_iter().chain(Index::ALL.map(attributes)).flat_map(<[_; 2]>::from);
    let attributes: Value = names.map(|name| json!({"AttributeName": name, "AttributeType": "S"})).collect();

    assert_eq!(table["KeySchema"], schema(primary));
    assert_eq!(table["GlobalSecondaryIndexes"], json!(indexes));
    assert_eq!(table["AttributeDefinitions"], attributes);
    assert_eq!(table["TimeToLiveSpecification"], json!({"AttributeName": "expires", "Enabled": true}));
}

/// Without it, SQS deletes the messages that a worker reports as failed.
#[test]
fn every_queue_hears_of_failed_messages() {
    let mappings = resources("infra/template.yaml", "AWS::Lambda::EventSourceMapping");
    let reports: Vec<_> = mappings.iter().map(|(_, mapping)| &mapping["FunctionResponseTypes"]).collect();
    assert_eq!(reports, [&json!(["ReportBatchItemFailures"]); 3]);
}

/// Lambda's default quota for an account is 1,000 instances. The peer's routes must have room among them.
#[test]
fn requests_that_wait_cannot_use_up_the_accounts_concurrency() {
    const LONGEST_WAIT_S: u64 = 20;
    let template = template("infra/template.yaml");
    let default = |limit: &Value| template["Parameters"][text(&limit["!Ref"])]["Default"].as_u64().unwrap();
    let (api, mut held) = (json!(equitri_http::api::description()), 0);
    for (path, item) in api["paths"].as_object().unwrap() {
        if list(&item["get"]["parameters"]).iter().any(|parameter| parameter["name"] == "wait") {
            let key = format!("GET {path}");
            let routes = resources("infra/template.yaml", "AWS::ApiGatewayV2::Route");
            assert!(
                routes.iter().any(|(_, route)| route["RouteKey"] == key),
                "{key} waits, and needs a throttled route"
            );
            let limits = &template["Resources"]["Stage"]["Properties"]["RouteSettings"][key];
            held += default(&limits["ThrottlingRateLimit"]) * LONGEST_WAIT_S + default(&limits["ThrottlingBurstLimit"]);
        }
    }
    let workers = resources("infra/template.yaml", "AWS::Lambda::EventSourceMapping").into_iter();
    let workers: u64 = workers.map(|(_, it)| it["ScalingConfig"]["MaximumConcurrency"].as_u64().unwrap()).sum();
    assert!(held > 0 && held + workers <= 600, "{held} and {workers}");
}

#[tokio::test]
async fn each_function_in_a_network_can_always_leave_it_and_takes_its_daily_call() {
    let (functions, template) = (Functions::start().await, template("infra/template.yaml"));
    let [(_, rule)] = resources("infra/keep-awake.yaml", "AWS::Events::Rule").try_into().unwrap();
    let mut in_network = resources("infra/template.yaml", "AWS::Serverless::Function");
    in_network.retain(|(_, function)| function.get("VpcConfig").is_some());
    assert_eq!(in_network.len(), list(&rule["Targets"]).len());

    for (id, _) in in_network {
        let rights = &template["Resources"][format!("{id}Role")]["Properties"]["ManagedPolicyArns"];
        assert!(list(rights).contains(&json!({"!Ref": "JoinNetwork"})), "{id}");
        assert!(list(rights).len() <= 8, "{id} leaves no room among the ten policies that IAM allows");
        let target = list(&rule["Targets"]).iter().find(|target| target["Arn"]["!Ref"] == id).unwrap();
        let (name, event) = (id.to_lowercase(), serde_json::from_str(text(&target["Input"])).unwrap());
        match name.as_str() {
            "api" => assert_eq!(functions.answer("api", event).await.problem(), (404, "not_found")),
            worker => assert!(functions.work(worker, event).await.is_empty()),
        }
    }
}

/// What CloudWatch makes of the metric's log line.
fn published(metric: Metric) -> Vec<Series> {
    let line = Metrics::for_stack("stack".to_owned()).line(metric, "subject", 1).unwrap();
    let definition = &line["_aws"]["CloudWatchMetrics"][0];
    let name = text(&definition["Metrics"][0]["Name"]);
    assert!(line[name].is_number() && line["_aws"]["Timestamp"].is_u64(), "{line}");
    let by = |dimensions: &Value| {
        let dimensions = list(dimensions).iter().map(text).inspect(|name| assert!(line[name].is_string(), "{line}"));
        series(text(&definition["Namespace"]), name, dimensions)
    };
    list(&definition["Dimensions"]).iter().map(by).collect()
}

fn watched(alarm: &Value) -> Series {
    let dimensions = list(&alarm["Dimensions"]).iter().map(|dimension| text(&dimension["Name"]));
    series(text(&alarm["Namespace"]), text(&alarm["MetricName"]), dimensions)
}

/// A widget's row is a namespace, a name, and each dimension with its value; or else a search.
fn drawn() -> Vec<Series> {
    let of_row = |row: &Value| match row[0]["expression"].as_str() {
        None => series(text(&row[0]), text(&row[1]), list(row)[2..].iter().step_by(2).map(text)),
        Some(search) => {
            let between = |start, end| search.split_once(start).unwrap().1.split_once(end).unwrap().0;
            let mut schema = between("SEARCH('{", "}").split(',');
            series(schema.next().unwrap(), between("MetricName=\"", "\""), schema)
        }
    };
    widgets().iter().flat_map(|widget| list(&widget["properties"]["metrics"])).map(of_row).collect()
}

fn widgets() -> Vec<Value> {
    let dashboards = resources("infra/monitoring.yaml", "AWS::CloudWatch::Dashboard");
    let body = |dashboard: &Value| serde_json::from_str::<Value>(text(&dashboard["DashboardBody"]["!Sub"])).unwrap();
    dashboards.iter().flat_map(|(_, dashboard)| list(&body(dashboard)["widgets"]).to_vec()).collect()
}

fn alarms() -> Vec<(String, Value)> {
    resources("infra/monitoring.yaml", "AWS::CloudWatch::Alarm")
}

/// `!Ref X` becomes `{"!Ref": "X"}`.
fn template(file: &str) -> Value {
    json!(serde_norway::from_str::<serde_norway::Value>(&read(file)).unwrap())
}

/// Each one's id and properties.
fn resources(file: &str, kind: &str) -> Vec<(String, Value)> {
    let template = template(file);
    let of_kind = template["Resources"].as_object().unwrap().iter().filter(|(_, resource)| resource["Type"] == kind);
    of_kind.map(|(id, resource)| (id.clone(), resource["Properties"].clone())).collect()
}

fn series<'a>(namespace: &str, name: &str, dimensions: impl IntoIterator<Item = &'a str>) -> Series {
    (namespace.to_owned(), name.to_owned(), dimensions.into_iter().map(str::to_owned).collect())
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is not text"))
}
