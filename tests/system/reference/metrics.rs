//! `metrics.md`: each metric under its two names. Those for Prometheus are taken from a running connector.

use equitri_engine::metrics::Metric;

use super::table;
use crate::harness::{App, JOINED};

/// The series that stand in for what AWS's own services tell CloudWatch: name, label, meaning and counterpart.
const OF_ONE_MACHINE: [[&str; 4]; 4] = [
    [
        "equitri_requests_total",
        "status",
        "Requests that were answered, by the class of their status, from `2xx` to `5xx`.",
        "`Count`, `4xx` and `5xx` of API Gateway",
    ],
    [
        "equitri_wake_ups_waiting",
        "queue",
        "Pieces of work that are due and have no worker yet.",
        "`ApproximateNumberOfMessagesVisible` of SQS",
    ],
    [
        "equitri_oldest_wake_up_seconds",
        "queue",
        "The longest wait among those. If it keeps rising, you have outgrown the machine.",
        "`ApproximateAgeOfOldestMessage` of SQS",
    ],
    [
        "equitri_wake_ups_failed_total",
        "queue",
        "Pieces of work that failed in the connector itself, and will be tried again.",
        "The queue `DeadLetters`, after five failures",
    ],
];

pub async fn generated() -> String {
    let app = App::start(JOINED).await;
    let scrape = app.get("/metrics").await.text;
    let mut series = Vec::from_iter(scrape.lines().filter_map(|line| line.strip_prefix("# TYPE ")?.split(' ').next()));
    let (mut counters, mut gauges) = (Vec::new(), Vec::new());
    for &metric in Metric::ALL {
        let name = series.remove(series.iter().position(|name| spells(name, metric)).unwrap());
        let by = metric.dimension().map_or(String::new(), |dimension| format!("`{dimension}`"));
        let meaning = metric.description().unwrap_or_else(|| panic!("{metric:?} has no comment")).replace('\n', " ");
        let row = [format!("`{}`", metric.name()), format!("`{name}`"), by, meaning];
        if metric.is_gauge() { gauges.push(row) } else { counters.push(row) }
    }
    assert_eq!(series, OF_ONE_MACHINE.map(|[name, ..]| name), "describe each series in OF_ONE_MACHINE");
    let others = OF_ONE_MACHINE
        .map(|[name, by, meaning, on_aws]| [format!("`{name}`"), format!("`{by}`"), meaning.into(), on_aws.into()]);
    format!(
        "## Counters\n\n{}## Gauges\n\n{}## Only on one machine\n\n{}",
        table(["CloudWatch", "Prometheus", "By", "What it counts"], counters),
        table(["CloudWatch", "Prometheus", "By", "What it shows"], gauges),
        table(["Prometheus", "By", "What it shows", "On AWS, look at"], others)
    )
}

fn spells(series: &str, metric: Metric) -> bool {
    let words = series.trim_start_matches("equitri").trim_end_matches("_total").trim_end_matches("_seconds");
    words.replace('_', "").eq_ignore_ascii_case(metric.name())
}
