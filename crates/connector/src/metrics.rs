//! CloudWatch metrics, written as log lines in the embedded metric format.

use serde_json::{Map, Value, json};

use crate::Clock;

pub const NAMESPACE: &str = "Equitri";

macro_rules! metrics {
    ($($(#[$doc:meta])* $name:ident: $unit:literal, $dimension:expr;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Metric { $($(#[$doc])* $name,)* }

        impl Metric {
            pub const ALL: &[Self] = &[$(Self::$name,)*];

            pub fn name(self) -> &'static str {
                match self { $(Self::$name => stringify!($name),)* }
            }

            fn unit(self) -> &'static str {
                match self { $(Self::$name => $unit,)* }
            }

            /// Every metric is published by `Stack`. Some are also published by `Stack` and this.
            pub fn dimension(self) -> Option<&'static str> {
                match self { $(Self::$name => $dimension,)* }
            }
        }
    };
}

const LINK: Option<&str> = Some("Link");
const TARGET: Option<&str> = Some("Target");

metrics! {
    IndicationsReceived: "Count", None;
    IndicationsSent: "Count", None;
    /// Versions from a peer that changed a task.
    VersionsStored: "Count", None;
    OperationsConfirmed: "Count", None;
    OperationsRejected: "Count", None;
    OperationsOverruled: "Count", None;
    /// Calls to a peer that got no answer, or a bad one.
    PeerFailures: "Count", LINK;
    /// A peer or its token endpoint refused our credentials.
    OurTokenRefused: "Count", None;
    /// A caller's token, key or address was refused by us.
    CallerRefused: "Count", None;
    LoopLimits: "Count", None;
    TestMismatches: "Count", None;
    InvalidTasks: "Count", None;
    /// Tasks whose FETCH has just failed for the third time in a row.
    FetchesFailing: "Count", None;
    DeliveriesCompleted: "Count", None;
    /// Deliveries that ended rejected or exhausted.
    DeliveriesFailed: "Count", None;
    /// Actions whose outcome is unknown and that wait for a person.
    UnknownOutcomes: "Count", None;
    /// Attempts that a target failed.
    TargetFailures: "Count", TARGET;
    /// Each minute: 1 while a target is held, else 0.
    TargetHeld: "Count", TARGET;
    /// Each minute: tasks that are sending or receiving, counted up to 1,000 for a link.
    TasksOutOfSync: "Count", LINK;
    /// Each minute: tasks that need a person, counted up to 1,000 for a link.
    TasksNeedingAttention: "Count", LINK;
    /// Each minute: the age of the oldest offer that has no answer, or 0.
    OldestUnansweredOffer: "Seconds", LINK;
    /// One for each run of the schedule that finished.
    ScheduleRuns: "Count", None;
}

/// Publishes the metrics of one stack. The default publishes nothing.
#[derive(Clone, Debug, Default)]
pub struct Metrics {
    stack: Option<String>,
}

impl Metrics {
    pub fn for_stack(stack: String) -> Self {
        Self { stack: Some(stack) }
    }

    /// Counts one. `subject` is the link or target concerned, or empty if there is none.
    pub fn count(&self, metric: Metric, subject: &str) {
        self.record(metric, subject, 1);
    }

    pub fn record(&self, metric: Metric, subject: &str, value: u64) {
        if let Some(line) = self.line(metric, subject, value) {
            println!("{line}");
        }
    }

    /// The log line that CloudWatch turns into the metric.
    pub fn line(&self, metric: Metric, subject: &str, value: u64) -> Option<Value> {
        let mut line = Map::from_iter([("Stack".to_owned(), json!(self.stack.as_ref()?))]);
        let mut dimensions = vec![vec!["Stack"]];
        if let Some(dimension) = metric.dimension() {
            dimensions.push(vec!["Stack", dimension]);
            line.insert(dimension.to_owned(), json!(subject));
        }
        let definition = json!({
            "Namespace": NAMESPACE,
            "Dimensions": dimensions,
            "Metrics": [{"Name": metric.name(), "Unit": metric.unit()}],
        });
        let now = Clock::default().now().millis();
        line.insert("_aws".to_owned(), json!({"Timestamp": now, "CloudWatchMetrics": [definition]}));
        line.insert(metric.name().to_owned(), json!(value));
        Some(line.into())
    }
}
