//! A worker asks a gate before each call to a peer or a target, and tells it afterwards how the call went.

use equitri_config::Link;
use equitri_protocol::health::{Denial, Health, LATE, Limits, PeerCall};
use equitri_protocol::{TaskKey, Timestamp, Trace};
use equitri_store::health::{Callee, HealthRecord};
use equitri_store::{StoreError, Stored};
use equitri_wire::{FetchAnswer, PeerFailure};
use reqwest::StatusCode;

use crate::connector::Connector;
use crate::metrics::Metric;

/// How many deliveries are woken as soon as a target is back. The schedule drains the rest.
const FIRST_DRAINED: usize = 100;

pub(crate) struct Gate<'a> {
    connector: &'a Connector,
    name: String,
    limits: Limits,
    pub record: Stored<HealthRecord>,
    /// Whether the call that is yet to be reported took longer than usual.
    was_late: bool,
}

impl<'a> Gate<'a> {
    pub async fn of_link(connector: &'a Connector, link: &'a Link) -> Result<Self, StoreError> {
        let record = connector.store.health(&Callee::Link(link.name.to_string())).await?;
        let limits = Limits { per_second: link.rate_limit, timeout: link.timeout, is_double: false };
        Ok(Self { connector, name: link.name.to_string(), limits, record, was_late: false })
    }

    /// The bus and the callbacks have one too.
    pub async fn of_target(connector: &'a Connector, name: &str) -> Result<Self, StoreError> {
        let record = connector.store.health(&Callee::Target(name.to_owned())).await?;
        let per_second = connector.config.deliveries.target(name).and_then(|target| target.rate_limit);
        let limits = Limits { per_second, ..Limits::default() };
        Ok(Self { connector, name: name.to_owned(), limits, record, was_late: false })
    }

    pub fn health(&self) -> &Health {
        &self.record.health
    }

    /// Has each further admission cover two calls, of which the second follows the first at once.
    pub fn take_two_turns(&mut self, is_double: bool) {
        self.limits.is_double = is_double;
    }

    /// Returns `None` at the moment when one call may be made.
    pub async fn admit(&mut self) -> Result<Option<Denial>, StoreError> {
        self.await_turn(Health::admit).await
    }

    /// As [`Self::admit`], for work that stores the turn which it is put off to. `call` tells it from other calls.
    pub async fn admit_or_queue(&mut self, call: &str) -> Result<Option<Denial>, StoreError> {
        self.await_turn(|health, limits, now| health.admit_or_queue(call, limits, now)).await
    }

    /// Returns at the moment when a call may be made that cannot be put off, such as a SYNC or a read-back.
    pub async fn admit_reply(&mut self) -> Result<(), StoreError> {
        self.await_turn(Health::admit_reply).await.map(drop)
    }

    /// Stores a change, if it is one. A target that it opens starts to drain.
    pub async fn change<T>(&mut self, change: impl Fn(&mut Health, Timestamp) -> T) -> Result<T, StoreError> {
        let connector = self.connector;
        let changing = connector.transact_from(&mut self.record, async |record, commit| {
            let before = record.health.clone();
            let result = change(&mut record.health, connector.clock.now());
            if record.health != before {
                commit.put(record)?;
            }
            Ok::<_, StoreError>((result, before))
        });
        let (result, before) = changing.await?;
        let (HealthRecord { callee, health }, mut opened) = (&self.record.value, Vec::new());
        if matches!(callee, Callee::Target(_)) && health.is_open() && !before.is_open() {
            opened = connector.store.due_partitions(callee, false);
        }
        let is_backend = matches!(callee, Callee::Target(name) if connector.config.deliveries.backend(name).is_some());
        let is_resumed = before.is_stopped() && !health.is_stopped();
        if is_backend && (is_resumed || (health.takes_pairs() && !before.takes_pairs())) {
            opened.extend(connector.store.pair_partitions(&self.name));
        }
        connector.wake_partitions(&opened, FIRST_DRAINED).await?;
        Ok(result)
    }

    /// Makes a call to the peer. If that is late, the other workers are told while it still lasts.
    pub async fn watch<T>(&mut self, call: impl Future<Output = T>) -> T {
        let mut call = std::pin::pin!(call);
        if !self.connector.waker.partitions_share_workers() {
            return call.await;
        }
        if let Ok(answer) = tokio::time::timeout(LATE, &mut call).await {
            return answer;
        }
        self.was_late = true;
        tokio::join!(call, self.note(Health::count_late_call)).0
    }

    /// Keeps how a call to the peer has ended, and the wait that it asked for.
    pub async fn report(&mut self, task: &TaskKey, trace: &Trace, failure: Option<&PeerFailure>) {
        if let Some(failure) = failure {
            tracing::warn!(%task, correlation_id = trace.correlation_id, %failure, "a call to the peer failed");
            self.connector.metrics.count(Metric::PeerFailures, &self.name);
            if failure.credentials_refused {
                self.connector.metrics.count(Metric::OurTokenRefused, &self.name);
            }
        }
        let call = PeerCall {
            failure: failure.map(|failure| failure.cause.as_str()),
            retry_after: failure.and_then(|failure| failure.retry_after),
            was_late: std::mem::take(&mut self.was_late),
            was_answered: failure.is_none_or(|failure| failure.status.is_some()),
        };
        self.note(|health, now| health.observe_peer(call, now)).await;
    }

    /// As [`Self::report`]. A 403 says nothing of the link's health: it may be for this task, or for our address.
    pub async fn report_fetch(&mut self, task: &TaskKey, trace: &Trace, answer: &FetchAnswer) {
        match answer {
            FetchAnswer::Gone(StatusCode::FORBIDDEN) => {}
            FetchAnswer::Failed(failure) => self.report(task, trace, Some(failure)).await,
            _ => self.report(task, trace, None).await,
        }
    }

    /// A failure to store the change is only logged, since the task's own outcome matters more.
    async fn note(&mut self, change: impl Fn(&mut Health, Timestamp)) {
        if let Err(error) = self.change(change).await {
            tracing::warn!(link = self.name, %error, "the link's health was not stored");
        }
    }

    async fn await_turn(
        &mut self,
        take: impl Fn(&mut Health, Limits, Timestamp) -> Result<Timestamp, Denial>,
    ) -> Result<Option<Denial>, StoreError> {
        let limits = self.limits;
        let turn = self.change(|health, now| take(health, limits, now)).await?;
        // Even a sleep of no time would wait for the timer's next tick.
        if let Some(wait) = turn.ok().map(|at| at.since(self.connector.clock.now())).filter(|wait| !wait.is_zero()) {
            tokio::time::sleep(wait).await;
            // A pause or an adoption that has begun meanwhile holds for this call too.
            self.connector.store.reload(&mut self.record).await?;
            return Ok(self.health().is_stopped().then_some(Denial::Paused));
        }
        Ok(turn.err())
    }
}
