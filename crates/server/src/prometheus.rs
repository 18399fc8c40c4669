//! In place of CloudWatch: `GET /metrics`, in Prometheus's text format.

use std::fmt::Display;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use axum::Router;
use axum::extract::State;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::routing::get;
use equitri_config::Reach;
use equitri_engine::Connector;
use equitri_engine::metrics::{BySubject, Metric};
use equitri_engine::work::{Queue, schedule};
use equitri_http::api::{Filtered, Reader};

use crate::queues::Queues;

/// How many requests were answered 2xx, 3xx, 4xx and 5xx.
#[derive(Default)]
pub struct Answers([AtomicU64; 4]);

impl Answers {
    pub fn count(&self, status: StatusCode) {
        self.0[usize::from(status.as_u16() / 100).clamp(2, 5) - 2].fetch_add(1, Ordering::Relaxed);
    }
}

pub fn router(connector: Arc<Connector>, queues: Arc<Queues>, answers: Arc<Answers>) -> Router {
    let scrape = async move |Filtered(Reader(caller)): Filtered<Reader>, State(connector): State<Arc<Connector>>| {
        // The counters matter most when the store fails, so they are given all the same.
        if let Err(error) = schedule::publish_gauges(&connector).await {
            tracing::error!(%error, "the gauges keep their last values");
        }
        // A key that is limited to some links sees only the series of those.
        let sees_all = caller.reach == Reach::Everything;
        let shown = Metric::ALL.iter().filter(|metric| sees_all || metric.dimension() == Some("Link"));
        let of_engine = shown.map(|metric| of_engine(&connector, *metric, &caller.reach));
        let text: String = of_engine.chain(sees_all.then(|| of_services(&queues, &answers))).collect();
        ([(CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], text)
    };
    Router::new().route("/metrics", get(scrape)).with_state(connector)
}

/// `TasksOutOfSync` by `Link` is `equitri_tasks_out_of_sync{link="…"}`.
fn of_engine(connector: &Connector, metric: Metric, reach: &Reach) -> String {
    let words =
        metric.name().chars().flat_map(|letter| letter.is_uppercase().then_some('_').into_iter().chain([letter]));
    let unit = if metric.unit() == "Seconds" { "_seconds" } else { "" };
    let name = format!("equitri{}{unit}", String::from_iter(words).to_lowercase());

    // A counter starts at 0, or Prometheus would not see its first step as a rise.
    let config = &connector.config;
    let subjects: Vec<_> = match metric.dimension() {
        Some("Link") => config.links.keys().map(ToString::to_string).collect(),
        Some("Target") => config.deliveries.names.in_use.keys().map(ToString::to_string).collect(),
        Some("Source") => config.sources.keys().map(ToString::to_string).collect(),
        _ => vec![String::new()],
    };
    let mut values: BySubject = subjects.into_iter().map(|it| (it, 0)).chain(connector.metrics.kept(metric)).collect();
    values.retain(|subject, _| reach.includes(subject));
    let label = metric.dimension().unwrap_or_default().to_lowercase();
    family(&if metric.is_gauge() { name } else { name + "_total" }, &label, values)
}

/// What API Gateway and SQS tell CloudWatch by themselves.
fn of_services(queues: &Queues, answers: &Answers) -> String {
    let classes = ["2xx", "3xx", "4xx", "5xx"].into_iter().zip(answers.0.iter().map(|it| it.load(Ordering::Relaxed)));
    let loads = Queue::ALL.map(|queue| (queue, queues.load(queue)));
    [
        family("equitri_requests_total", "status", classes),
        family("equitri_wake_ups_waiting", "queue", loads.map(|(name, it)| (name, it.waiting))),
        family("equitri_oldest_wake_up_seconds", "queue", loads.map(|(name, it)| (name, it.longest_wait.as_secs()))),
        family("equitri_wake_ups_failed_total", "queue", loads.map(|(name, it)| (name, it.failed))),
    ]
    .concat()
}

/// The configuration allows no character in a name that a label would have to escape.
fn family(name: &str, label: &str, values: impl IntoIterator<Item = (impl Display, u64)>) -> String {
    let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
    let samples = values.into_iter().map(|(subject, value)| match label {
        "" => format!("{name} {value}\n"),
        _ => format!("{name}{{{label}=\"{subject}\"}} {value}\n"),
    });
    std::iter::once(format!("# TYPE {name} {kind}\n")).chain(samples).collect()
}
