//! What the check's scenarios and its server share.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use axum::http::StatusCode;
use equitri_config::SyncMessage;
use equitri_protocol::{Count, Id, TaskKey};
use equitri_wire::{Auth, Clock, Internet, Peers, Secrets};
use serde_json::Value;
use tokio::sync::watch;

use super::Options;
use super::link::Links;
use super::rules::RuleResults;
use super::sample::Sample;

pub(super) struct Checker {
    pub links: Links,
    pub peers: Peers,
    pub auth: Auth,
    pub clock: Clock,
    pub sample: Sample,
    pub org_id: Id,
    pub wait: Duration,
    pub watch: Duration,
    pub results: RuleResults,
    pub state: watch::Sender<State>,
}

#[derive(Default)]
pub(super) struct State {
    pub tasks: BTreeMap<TaskKey, TaskState>,
    /// The last request that was none of the three messages, and why. It may explain one that is missing.
    pub stray: Option<String>,
}

/// How the server answers about a task, and what it has heard of it.
#[derive(Default)]
pub(super) struct TaskState {
    pub shown: Shown,
    /// `None` to take a SYNC.
    pub sync_failure: Option<StatusCode>,
    /// Every version that it has had.
    pub versions: Vec<Value>,
    /// This and the next two count from our last INDICATION.
    pub fetched: bool,
    pub first_sync: Option<SyncMessage>,
    pub syncs: usize,
    /// The peer's first few, and when they came.
    pub indications: Vec<(Count, Instant)>,
    pub edit_taken: bool,
}

/// The answer to a FETCH.
#[derive(Clone, Default)]
pub(super) enum Shown {
    Version(Count, Value),
    BrokenJson,
    #[default]
    Outage,
}

impl Checker {
    pub fn new(options: &Options) -> anyhow::Result<Self> {
        let (links, clock) = (Links::new(options)?, Clock::default());
        let secrets = Secrets::new(clock.clone());
        Ok(Self {
            sample: Sample::new(options.task.as_deref(), &links.usual, &options.org)?,
            links,
            peers: Peers::new(Internet::shared(), secrets.clone(), clock.clone()),
            auth: Auth::new(Internet::shared(), secrets, clock.clone()),
            clock,
            org_id: options.org.clone(),
            wait: Duration::from_secs(options.wait),
            watch: Duration::from_secs(options.watch),
            results: RuleResults::default(),
            state: watch::Sender::default(),
        })
    }

    /// Changes a task's state, and wakes whoever waits on it. `None` if the task is not the check's.
    pub fn change<T>(&self, key: &TaskKey, change: impl FnOnce(&mut TaskState) -> T) -> Option<T> {
        let mut result = None;
        self.state.send_modify(|state| result = state.tasks.get_mut(key).map(change));
        result
    }
}
