//! Metrics. A stack writes them as log lines in CloudWatch's embedded format, and one process keeps them in memory.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use equitri_wire::Clock;
use serde_json::{Map, Value, json};
use strum::{EnumMessage, IntoStaticStr, VariantArray};

pub const NAMESPACE: &str = "Equitri";

/// The comment on each is its description in `docs/reference/metrics.md`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, EnumMessage, IntoStaticStr, VariantArray)]
pub enum Metric {
    /// INDICATIONs that peers have sent us.
    IndicationsReceived,
    /// INDICATIONs that we have sent to peers.
    IndicationsSent,
    /// Versions from a peer that changed a task.
    VersionsStored,
    /// Writes of which every change took.
    OperationsConfirmed,
    /// Writes that the peer refused, or that no longer fitted on the master's copy.
    OperationsRejected,
    /// Writes of which some change lost to the master's version.
    OperationsOverruled,
    /// Calls to a peer that got no answer, or a bad one.
    PeerFailures,
    /// Calls for which a peer or its token endpoint refused our credentials.
    OurTokenRefused,
    /// Calls that we refused for their token, key or address.
    CallerRefused,
    /// Tasks that were halted because their count reached the link's `loop_limit`.
    LoopLimits,
    /// Real tasks that got an update which was marked as a test.
    TestMismatches,
    /// Tasks whose version from the peer failed one of the link's checks.
    InvalidTasks,
    /// Tasks whose FETCH has just failed for the third time in a row.
    FetchesFailing,
    /// Tasks whose master has not shown what it accepted, or has gone back to an earlier count.
    CopiesInDoubt,
    /// Deliveries that an attempt or a lookup completed.
    DeliveriesCompleted,
    /// Deliveries that ended rejected or exhausted.
    DeliveriesFailed,
    /// Actions whose outcome is unknown and that wait for a person.
    UnknownOutcomes,
    /// Calls to a target or a backend that failed, and records that could not become a task because its id was taken.
    TargetFailures,
    /// Messages that sources have taken.
    MessagesReceived,
    /// Messages that could not be applied, and wait for a person.
    MessagesFailed,
    /// 1 while a target is held, or the calls about a backend's records keep failing, else 0.
    TargetHeld,
    /// 1 while a backend's poll has not ended for five minutes beyond its pace, else 0.
    PollStopped,
    /// The names of links and targets that have work stored, and have left the configuration unexplained.
    WorkStranded,
    /// The pieces of work that have failed in the connector itself, and wait for their next try.
    WorkFailing,
    /// 1 while the table is a restored one and nobody has settled that, else 0.
    RestoreUnsettled,
    /// Tasks that are sending or receiving, counted up to 1,000 for a link.
    TasksOutOfSync,
    /// Tasks that need a person, counted up to 1,000 for a link.
    TasksNeedingAttention,
    /// The age of the oldest offer that has no answer, or 0.
    OldestUnansweredOffer,
    /// The longest time that a task has now been waiting for a person, or 0.
    OldestAttention,
    /// The channels of alerts whose latest message did not get through.
    AlertsFailing,
    /// Runs of the schedule that finished. The schedule wakes the work that is due.
    ScheduleRuns,
}

impl Metric {
    pub const ALL: &[Self] = Self::VARIANTS;

    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn description(self) -> Option<&'static str> {
        self.get_documentation()
    }

    /// Every metric is published by `Stack`. Some are also published by `Stack` and this.
    pub fn dimension(self) -> Option<&'static str> {
        match self {
            Self::PeerFailures | Self::TasksOutOfSync | Self::TasksNeedingAttention | Self::OldestUnansweredOffer => {
                Some("Link")
            }
            Self::TargetFailures | Self::TargetHeld | Self::PollStopped => Some("Target"),
            Self::MessagesReceived | Self::MessagesFailed => Some("Source"),
            _ => None,
        }
    }

    /// Whether a value says how things stand. Else it adds to those before it.
    pub fn is_gauge(self) -> bool {
        use Metric::*;
        let of_links = [TasksOutOfSync, TasksNeedingAttention, OldestUnansweredOffer];
        of_links.contains(&self)
            || [TargetHeld, PollStopped, WorkStranded, WorkFailing, RestoreUnsettled].contains(&self)
            || [OldestAttention, AlertsFailing].contains(&self)
    }

    /// Whether a stack leaves it out while it is 0. CloudWatch bills a metric for each hour in which it has a value.
    pub fn is_silent_at_zero(self) -> bool {
        use Metric::*;
        matches!(self, PollStopped | WorkFailing | RestoreUnsettled | OldestAttention | AlertsFailing)
    }

    pub fn unit(self) -> &'static str {
        if matches!(self, Self::OldestUnansweredOffer | Self::OldestAttention) { "Seconds" } else { "Count" }
    }
}

/// Where the metrics go. Clones share what is kept.
#[derive(Clone, Debug, Default)]
pub struct Metrics(Sink);

#[derive(Clone, Debug, Default)]
enum Sink {
    #[default]
    Nowhere,
    Stack(String),
    Memory(Arc<Mutex<BTreeMap<Metric, BySubject>>>),
}

/// A metric without a dimension has one value, under the empty name.
pub type BySubject = BTreeMap<String, u64>;

impl Metrics {
    pub fn for_stack(stack: String) -> Self {
        Self(Sink::Stack(stack))
    }

    pub fn in_memory() -> Self {
        Self(Sink::Memory(Arc::default()))
    }

    /// Counts one. `subject` is the link, target or source concerned, or empty if there is none.
    pub fn count(&self, metric: Metric, subject: &str) {
        self.record(metric, subject, 1);
    }

    pub fn record(&self, metric: Metric, subject: &str, value: u64) {
        if let Sink::Memory(kept) = &self.0 {
            let mut kept = kept.lock().unwrap_or_else(PoisonError::into_inner);
            let subject = if metric.dimension().is_some() { subject } else { "" };
            let held = kept.entry(metric).or_default().entry(subject.to_owned()).or_default();
            *held = if metric.is_gauge() { value } else { *held + value };
        } else if (value > 0 || !metric.is_silent_at_zero())
            && let Some(line) = self.line(metric, subject, value)
        {
            println!("{line}");
        }
    }

    /// What is kept in memory: a gauge's last values, or a counter's sums.
    pub fn kept(&self, metric: Metric) -> BySubject {
        let Sink::Memory(kept) = &self.0 else { return BySubject::new() };
        kept.lock().unwrap_or_else(PoisonError::into_inner).get(&metric).cloned().unwrap_or_default()
    }

    /// The log line that CloudWatch turns into the metric.
    pub fn line(&self, metric: Metric, subject: &str, value: u64) -> Option<Value> {
        let Sink::Stack(stack) = &self.0 else { return None };
        let mut line = Map::from_iter([("Stack".to_owned(), json!(stack))]);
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
