//! Whether a link's peer may be called now, and what each call says of the link's health.

use std::time::Duration;

use equitri_config::Link;
use equitri_protocol::{TaskKey, Timestamp, Trace};
use equitri_store::links::LinkRecord;
use equitri_store::wakeup::{DuePartition, PARTITION_SHARE};
use equitri_store::{Commit, Race, Revision, StoreError};
use equitri_wire::{FetchAnswer, PeerFailure};
use futures::future::try_join_all;
use reqwest::StatusCode;

use crate::Connector;
use crate::metrics::Metric;

/// A worker waits this long for its turn under the rate limit. A later turn is not worth holding a function for.
const MAX_WAIT: Duration = Duration::from_secs(1);

/// A worker asks this before each call to the peer, and reports to it afterwards.
pub struct PeerAccess<'a> {
    connector: &'a Connector,
    link: &'a Link,
    record: LinkRecord,
    revision: Option<Revision>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Admission {
    Granted,
    /// The next turn under the rate limit is too far off to wait for.
    NextTurn(Timestamp),
    /// The peer's `Retry-After` lasts until then, unless the link is resumed.
    NotBefore(Timestamp),
    Paused,
}

impl<'a> PeerAccess<'a> {
    pub async fn load(connector: &'a Connector, link: &'a Link) -> Result<Self, StoreError> {
        let (name, never) = (link.name.clone(), Timestamp::default());
        let fresh = LinkRecord { name, paused: false, not_before: never, failing: None, next_turn: never };
        // It stays under the name with which it was first stored, so that a rename keeps a pause.
        let keys: Vec<_> = link.names().map(LinkRecord::key_of).collect();
        let stored = connector.store.get_many::<LinkRecord>(&keys).await?.into_iter().next();
        let (record, revision) = stored.map(|stored| (stored.value, stored.revision)).unzip();
        Ok(Self { connector, link, record: record.unwrap_or(fresh), revision })
    }

    pub fn record(&self) -> &LinkRecord {
        &self.record
    }

    /// Returns at the moment when a call may be made, unless that is too far off.
    pub async fn admit(&mut self) -> Result<Admission, StoreError> {
        if self.record.paused {
            return Ok(Admission::Paused);
        }
        if self.connector.clock.now() < self.record.not_before {
            return Ok(Admission::NotBefore(self.record.not_before));
        }
        self.take_turn(MAX_WAIT).await
    }

    /// For a SYNC, which cannot be put off. It is behind few turns, since other calls take none far ahead.
    pub async fn admit_reply(&mut self) -> Result<(), StoreError> {
        self.take_turn(Duration::MAX).await.map(drop)
    }

    pub async fn pause(&mut self) -> Result<(), StoreError> {
        self.change(|record, _| record.paused = true).await
    }

    /// Ends a pause and a wait for `Retry-After`, and wakes the tasks that either held back.
    pub async fn resume(&mut self) -> Result<(), StoreError> {
        self.change(|record, _| (record.paused, record.not_before) = (false, Timestamp::default())).await?;
        let wake = |partition| self.connector.store.wake_partition(partition, PARTITION_SHARE);
        try_join_all(self.link.names().flat_map(DuePartition::of_link).map(wake)).await.map(drop)
    }

    /// Keeps the link's health, and the wait that the peer asked for. A failure to store them is only logged,
    /// since the task's own outcome matters more.
    pub async fn report(&mut self, task: &TaskKey, trace: &Trace, failure: Option<&PeerFailure>) {
        if let Some(failure) = failure {
            tracing::warn!(%task, correlation_id = trace.correlation_id, %failure, "a call to the peer failed");
            self.connector.metrics.count(Metric::PeerFailures, self.link.name.as_str());
            if failure.credentials_refused {
                self.connector.metrics.count(Metric::OurTokenRefused, self.link.name.as_str());
            }
        }
        let note = |record: &mut LinkRecord, now| {
            let since = record.failing.as_ref().map_or(now, |(since, _)| *since);
            record.failing = failure.map(|failure| (since, failure.cause.clone()));
            if let Some(wait) = failure.and_then(|failure| failure.retry_after) {
                record.not_before = record.not_before.max(now + wait);
            }
        };
        if let Err(error) = self.change(note).await {
            tracing::warn!(link = %self.link.name, %error, "the link's health was not stored");
        }
    }

    /// As [`Self::report`]. A 403 says nothing of the link's health: it may be for this task, or for our address.
    pub async fn report_fetch(&mut self, task: &TaskKey, trace: &Trace, answer: &FetchAnswer) {
        match answer {
            FetchAnswer::Gone(StatusCode::FORBIDDEN) => {}
            FetchAnswer::Failed(failure) => self.report(task, trace, Some(failure)).await,
            _ => self.report(task, trace, None).await,
        }
    }

    async fn take_turn(&mut self, patience: Duration) -> Result<Admission, StoreError> {
        let Some(per_second) = self.link.rate_limit else { return Ok(Admission::Granted) };
        let gap = Duration::from_millis(1000_u64.div_ceil(per_second.into()));
        let take = |record: &mut LinkRecord, now| {
            let turn = record.next_turn.max(now);
            let near = turn.since(now) <= patience;
            if near {
                record.next_turn = turn + gap;
            }
            (turn, near)
        };
        let (turn, taken) = self.change(take).await?;
        if !taken {
            return Ok(Admission::NextTurn(turn));
        }
        tokio::time::sleep(turn.since(self.connector.clock.now())).await;
        Ok(Admission::Granted)
    }

    async fn change<T>(&mut self, change: impl Fn(&mut LinkRecord, Timestamp) -> T) -> Result<T, StoreError> {
        let mut race = Race::default();
        loop {
            let mut record = self.record.clone();
            let result = change(&mut record, self.connector.clock.now());
            if record == self.record {
                return Ok(result);
            }
            let mut commit = Commit::default();
            let revision = commit.put(&record, self.revision.as_ref())?;
            if race.won(self.connector.store.commit(commit).await).await? {
                (self.record, self.revision) = (record, Some(revision));
                return Ok(result);
            }
            *self = Self::load(self.connector, self.link).await?;
        }
    }
}
