//! How long finished things are kept. Open work never expires.

use std::collections::HashMap;
use std::time::Duration;

use crate::delivery::{DeliveryRecord, EventRecord};
use crate::{DocumentRef, Entry, Task, TaskRecord, Timestamp};

/// A task is looked at no more often, since each look reads all of it.
const BETWEEN_LOOKS: Duration = Duration::from_secs(12 * 3600);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Retention {
    /// Finished operations, history, events and deliveries. Default 30 days. At least a day, for
    /// which an idempotency key is promised to hold.
    pub records: Duration,
    /// A task in a final status is erased this long after its last change. Default: never.
    pub tasks: Option<Duration>,
}

/// Until when something names each version of one task.
///
/// A document is written once, and nobody knows then how long it will be needed. So it has no expiry of its own, and
/// a worker deletes it once no record names it.
pub struct NeededVersions {
    by_digest: HashMap<String, Timestamp>,
    /// What is unfinished now cannot have expired before this.
    earliest_expiry: Timestamp,
}

impl Default for Retention {
    fn default() -> Self {
        Self { records: Duration::from_secs(30 * 24 * 3600), tasks: None }
    }
}

impl Retention {
    /// Whether the task is to be erased, unless it has unfinished work. One that needs a person stays until somebody
    /// has seen to it.
    pub fn has_outlived(&self, task: &Task, now: Timestamp) -> bool {
        self.end_of(task).is_some_and(|end| end <= now) && task.losses().is_empty()
    }

    /// The time at which a worker has to look at a task that is changing, if that is sooner than was planned.
    pub fn sooner_look(&self, before: &TaskRecord, after: &TaskRecord, now: Timestamp) -> Option<Timestamp> {
        let kept = after.documents();
        // A version goes when the history that names it has expired. None is planned until a task is first indexed.
        let old_version_goes = match before.task.summary() {
            summary if before.indexed.is_none() && summary.revision > 1 => Some(summary.changed_at + self.records),
            _ => before.documents().iter().any(|version| !kept.contains(version)).then(|| now + self.records),
        };
        let soonest = old_version_goes.into_iter().chain(self.end_of(&after.task)).min();
        soonest.filter(|at| after.expiry.is_none_or(|planned| *at < planned))
    }

    /// When a worker has to look again, after a look that has found that the next version can go at `next_version`.
    pub fn next_look(&self, task: &Task, next_version: Option<Timestamp>, now: Timestamp) -> Option<Timestamp> {
        next_version.into_iter().chain(self.end_of(task)).min().map(|next| next.max(now + BETWEEN_LOOKS))
    }

    /// A document that nothing names may go if it was written by this time. A record that names a later one may be
    /// about to follow.
    pub fn cutoff(&self, now: Timestamp) -> Timestamp {
        Timestamp::from_millis(now.millis().saturating_sub(self.records.as_secs() * 1000))
    }

    fn end_of(&self, task: &Task) -> Option<Timestamp> {
        self.tasks.filter(|_| task.is_finished()).map(|kept| task.summary().changed_at + kept)
    }
}

impl NeededVersions {
    /// Those that the task's own record names.
    pub fn of(record: &TaskRecord, retention: Retention, now: Timestamp) -> Self {
        let mut needed = Self { by_digest: HashMap::new(), earliest_expiry: now + retention.records };
        needed.add(&record.documents(), Timestamp::MAX);
        needed.add_history(&record.unlogged, needed.earliest_expiry);
        needed
    }

    pub fn add<'a>(&mut self, versions: impl IntoIterator<Item = &'a DocumentRef>, until: Timestamp) {
        for version in versions {
            let known = self.by_digest.entry(version.digest().to_owned()).or_default();
            *known = until.max(*known);
        }
    }

    pub fn add_history(&mut self, entries: &[Entry<DocumentRef>], until: Timestamp) {
        self.add(entries.iter().flat_map(|entry| entry.document.iter().chain(&entry.previous)), until);
    }

    pub fn add_events(&mut self, record: &EventRecord) {
        let versions = record.events.iter().filter_map(|event| event.document()).chain(&record.document);
        self.add(versions, record.kept_until.unwrap_or(self.earliest_expiry));
    }

    pub fn add_delivery(&mut self, record: &DeliveryRecord, has_sources: bool) {
        let until = match record.expires {
            Some(expires) => expires,
            None if !record.delivery.is_finished() => self.earliest_expiry,
            // A source judges the backend's first message by the version from which its order was made.
            None if has_sources => Timestamp::MAX,
            None => return,
        };
        self.add(record.task_document(), until);
    }

    /// `None` if nothing names the version with this digest.
    pub fn until(&self, digest: &str) -> Option<Timestamp> {
        self.by_digest.get(digest).copied()
    }
}
