//! The template, held against the code. CloudWatch accepts a metric that nobody emits, and stays silent.

use std::collections::BTreeSet;
use std::path::Path;

use equitri_engine::metrics::{Metric, Metrics};
use equitri_store::Index;
use serde_json::{Value, json};

use super::{read, root};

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
    let (runbook, widgets) = (read("docs/runbook.md"), widgets());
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
fn the_table_has_the_indexes_of_the_store() {
    let [(_, table)] = resources("infra/template.yaml", "AWS::DynamoDB::Table").try_into().unwrap();
    let key = |name: String, kind: &str| json!({"AttributeName": name, "KeyType": kind});
    let schema = |(pk, sk)| json!([key(pk, "HASH"), key(sk, "RANGE")]);
    let indexes = Index::ALL.map(|index| {
        let keys = schema(index.attributes());
        json!({"IndexName": index.name(), "KeySchema": keys, "Projection": {"ProjectionType": "KEYS_ONLY"}})
    });
    let primary = ("pk".to_owned(), "sk".to_owned());
    let names = [primary.clone()].into_iter().chain(Index::ALL.map(Index::attributes)).flat_map(<[_; 2]>::from);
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

/// Each one's id and properties. `!Ref X` becomes `{"!Ref": "X"}`.
fn resources(file: &str, kind: &str) -> Vec<(String, Value)> {
    let template = json!(serde_norway::from_str::<serde_norway::Value>(&read(file)).unwrap());
    let of_kind = template["Resources"].as_object().unwrap().iter().filter(|(_, resource)| resource["Type"] == kind);
    of_kind.map(|(id, resource)| (id.clone(), resource["Properties"].clone())).collect()
}

fn source(path: &Path) -> String {
    match std::fs::read_dir(path) {
        Ok(entries) => entries.map(|entry| source(&entry.unwrap().path())).collect(),
        Err(_) if path.extension().is_some_and(|it| it == "rs") => std::fs::read_to_string(path).unwrap(),
        Err(_) => String::new(),
    }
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
