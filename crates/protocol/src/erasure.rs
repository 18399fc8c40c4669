//! What an erasure takes of a task, and what survives it.
//!
//! The task's own record is emptied first, in one commit with an [`Erasure`]. Sweeps then remove the rest.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::delivery::{DeliveryRecord, Purpose};
use crate::source::MessageState;
use crate::{Pointer, State, Task, TaskKey, TaskRecord, Timestamp};

/// A worker that had read the task before it was erased can still write for as long as a function runs, and an index
/// can lag. So there is one more sweep after this time.
const SECOND_SWEEP: Duration = Duration::from_secs(150);
/// An upload must begin before its URL expires, and on a slow line it ends up to this much later.
const SLOWEST_UPLOAD: Duration = Duration::from_secs(45 * 60);
/// Whoever erases a task sweeps it at once. Should that process stop, a worker takes over after this time.
const FIRST_SWEEP: Duration = Duration::from_secs(20);

#[derive(Clone, Serialize, Deserialize)]
pub struct Erasure {
    pub task: TaskKey,
    pub at: Timestamp,
    pub due: Timestamp,
    /// How many event records and log records the task had had. Later ones hold no content, and stay.
    events: u64,
    logs: u64,
    /// Nobody asked for it: the task has outlived its retention.
    has_expired: bool,
    /// The last entry of the feed that has been searched.
    pub feed_read: Option<u64>,
}

impl Erasure {
    /// Empties the record. Its events and its history are numbered on, so that no id is used twice.
    /// Without an `actor`, the task has outlived its retention.
    pub fn begin(record: &mut TaskRecord, actor: Option<&str>, now: Timestamp) -> Self {
        let TaskRecord { was_erased, events, logs, .. } = *record;
        // If the backend's creation has come to nothing, a task that the peer makes under its id is new.
        let made_by_backend = record.made_by_backend && (record.view.is_some() || was_erased);
        let (task, entry) = record.task.erased(actor.unwrap_or("retention"), now);
        let unlogged = Vec::from_iter(entry.map_document(|_| Err(())).ok());
        let blank = TaskRecord::new(record.key.clone(), task.role(), now);
        *record = TaskRecord { task, unlogged, made_by_backend, was_erased, events, logs, ..blank };
        let due = now + FIRST_SWEEP;
        Self { task: record.key.clone(), at: now, due, events, logs, has_expired: actor.is_none(), feed_read: None }
    }

    /// For a task that is erased already. A restore can have brought that state back, and left later files in place.
    pub fn again(task: TaskKey, now: Timestamp) -> Self {
        let (due, feed_read) = (now + FIRST_SWEEP, None);
        Self { task, at: now, due, events: 0, logs: 0, has_expired: false, feed_read }
    }

    /// Whether it takes the event record with this number, its deliveries and its entry in the feed.
    pub fn takes_event(&self, seq: u64) -> bool {
        seq <= self.events
    }

    pub fn takes_log(&self, seq: u64) -> bool {
        seq <= self.logs
    }

    /// Entries expire with the history. That spares most tasks that outlive their retention a search of the feed.
    pub fn can_skip_feed(&self, has_history: bool) -> bool {
        self.feed_read.is_none() && self.has_expired && !has_history
    }

    /// When the next sweep is due, after one that `began` then. `None` if that was the last.
    ///
    /// `uploads` is for how long a signed URL takes a file, where there are such URLs. One that was given out before
    /// the erasure cannot be withdrawn, so a further sweep waits for it.
    pub fn next_sweep(
        &self,
        began: Timestamp,
        took_all: bool,
        uploads: Option<Duration>,
        now: Timestamp,
    ) -> Option<Timestamp> {
        if !took_all {
            return Some(now);
        }
        // A task that has outlived its retention has long had a final status, which allows no upload.
        let after_uploads = uploads.filter(|_| !self.has_expired).map(|lifetime| lifetime + SLOWEST_UPLOAD);
        [SECOND_SWEEP].into_iter().chain(after_uploads).map(|wait| self.at + wait).find(|due| began < *due)
    }
}

impl DeliveryRecord {
    /// The least that keeps an action from being made again, and lets follow-ups find its order. `None` if nothing
    /// need stay.
    ///
    /// `id_fields` are the target's, for an action that has none of its own. `spell_key` gives the key that the
    /// target's pattern spells without the task's content. Any other key may quote the task, and goes.
    pub fn erased(
        &self,
        id_fields: &[Pointer],
        spell_key: impl FnOnce(&Self) -> Option<String>,
        now: Timestamp,
    ) -> Option<Self> {
        let key = self.key.as_ref()?;
        let delivery = self.delivery.erased(now)?;
        let mut bare = Self::bare_action(delivery, &self.target, self.task.clone(), self.at, self.event.is_test());
        bare.id_fields = if self.id_fields.is_empty() { id_fields } else { &self.id_fields }.to_vec();
        bare.item = Purpose { id_fields: &bare.id_fields, ..self.purpose() }.bare_item();
        bare.link.clone_from(&self.link);
        bare.defect = Some("its task has been erased".to_owned());

        let suffix = spell_key(&bare).and_then(|plain| key.strip_prefix(&plain));
        if suffix.is_some_and(|suffix| suffix.is_empty() || suffix.starts_with('~')) {
            bare.key = Some(key.clone());
        }
        Some(bare)
    }
}

impl Task {
    /// What an erasure would give up between the task and the peer, if anything.
    pub fn unfinished_with_peer(&self) -> Option<&'static str> {
        match self.summary() {
            summary if summary.pending_operations > 0 => Some("a write waits for the peer"),
            summary if matches!(summary.state, State::Sending | State::Receiving) => {
                Some("a conversation with the peer is open")
            }
            _ => None,
        }
    }
}

/// What an erasure would give up between a task and the backend, if anything.
pub fn unfinished_with_backend<'a>(
    has_waiting_event: bool,
    has_unfinished_pair: bool,
    mut deliveries: impl Iterator<Item = &'a DeliveryRecord>,
    mut messages: impl Iterator<Item = MessageState>,
) -> Option<&'static str> {
    match () {
        () if has_waiting_event => Some("an event is on its way"),
        () if has_unfinished_pair => Some("its record in a backend has yet to be brought in step"),
        () if deliveries.any(|record| !record.delivery.is_finished()) => Some("a delivery has not finished"),
        () if messages.any(|state| matches!(state, MessageState::Pending | MessageState::Failed)) => {
            Some("a source's message has not been applied")
        }
        () => None,
    }
}
