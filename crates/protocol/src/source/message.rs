//! One message of a source: its place among the others, and how far it has come.

use std::cmp::Ordering;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::history::clip;
use crate::time::instant;
use crate::{OperationId, Timestamp};

const MAX_CAUSE_CHARS: usize = 500;
const WAIT_FOR_FILE: Duration = Duration::from_secs(10);
const SHORTEST_WAIT: Duration = Duration::from_secs(1);
const LONGEST_WAIT: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum MessageState {
    Pending,
    /// It has become an operation.
    Applied,
    /// It had nothing to write.
    Ignored,
    /// It waits for a person.
    Failed,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    pub state: MessageState,
    /// When it came into that state.
    pub since: Timestamp,
    pub cause: Option<String>,
    /// The last that it began.
    pub operation: Option<OperationId>,
    /// How many of the files that it names have been dealt with.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub files: usize,
    /// Why the first of those has failed, and how many have.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    bad_files: Option<(String, usize)>,
}

/// What tells an earlier message from a later one: the source's `order`, and then the time at which it came.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Rank {
    order: Option<Position>,
    pub received: Timestamp,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Position {
    /// The whole part, and the digits of the fraction.
    Number(u64, String),
    /// Seconds and nanoseconds since 1970.
    Time(i64, i32),
}

impl MessageState {
    pub fn as_str(self) -> &'static str {
        self.into()
    }
}

impl Progress {
    pub fn new(state: MessageState, cause: Option<&str>, now: Timestamp) -> Self {
        Self {
            state,
            since: now,
            cause: cause.map(|cause| clip(cause, MAX_CAUSE_CHARS)),
            operation: None,
            files: 0,
            bad_files: None,
        }
    }

    /// Whether a download that has failed is worth another try. The rest of the message waits meanwhile.
    pub fn may_wait_for_file(&self, patience: Duration, now: Timestamp) -> bool {
        now.since(self.since) < WAIT_FOR_FILE.min(patience / 2)
    }

    /// Gives up the next file.
    pub fn fail_file(&mut self, cause: &str) {
        self.files += 1;
        self.bad_files.get_or_insert_with(|| (clip(cause, MAX_CAUSE_CHARS), 0)).1 += 1;
    }

    /// Ends a message once all of it has been looked at. `operation` is the one that it has just begun.
    ///
    /// One with a bad file fails, so that a person can retry that. If it has just written, that is left to its next turn.
    pub fn end(&mut self, operation: Option<OperationId>, cause: Option<&str>, now: Timestamp) {
        let (has_written, earlier) = (operation.is_some(), self.operation.take());
        let cause = cause.filter(|_| has_written || earlier.is_none());
        let operation = operation.or(earlier);
        *self = match &self.bad_files {
            Some(_) if has_written => Self { operation, ..self.clone() },
            Some((cause, count)) => {
                let others = if *count > 1 { format!(", and {} more have failed", count - 1) } else { String::new() };
                let cause = format!("{cause}{others}. The rest of the message has been applied");
                Self { operation, ..Self::new(MessageState::Failed, Some(&cause), now) }
            }
            None if operation.is_some() => Self { operation, ..Self::new(MessageState::Applied, cause, now) },
            None => Self::new(MessageState::Ignored, cause, now),
        };
    }

    /// For a message that may have come too early. Gives the time of the next try, or fails it.
    pub fn wait(&mut self, cause: &str, patience: Duration, now: Timestamp) -> Option<Timestamp> {
        let waited = now.since(self.since);
        if waited >= patience {
            *self = Self::new(MessageState::Failed, Some(cause), now);
            return None;
        }
        (self.state, self.cause) = (MessageState::Pending, Some(clip(cause, MAX_CAUSE_CHARS)));
        Some((now + (waited / 2).clamp(SHORTEST_WAIT, LONGEST_WAIT)).min(self.since + patience))
    }
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}

impl Rank {
    /// `None` if `order` is neither null, a number from 0 on, nor an ISO 8601 time. Other text would sort wrongly.
    pub fn new(order: &Value, received: Timestamp) -> Option<Self> {
        let text = match order {
            Value::Null => return Some(Self { order: None, received }),
            Value::Number(number) => number.as_str(),
            other => other.as_str()?.trim(),
        };
        let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
        let position = match whole.parse() {
            Ok(whole) if fraction.len() < 30 && fraction.bytes().all(|digit| digit.is_ascii_digit()) => {
                Position::Number(whole, fraction.trim_end_matches('0').to_owned())
            }
            _ => instant(text).map(|time| Position::Time(time.as_second(), time.subsec_nanosecond()))?,
        };
        Some(Self { order: Some(position), received })
    }

    pub(super) fn is_before(&self, other: &Self) -> bool {
        // The setting may have changed from a number to a time. Those two say nothing about each other.
        let by_order = match (&self.order, &other.order) {
            (Some(a), Some(b)) if std::mem::discriminant(a) == std::mem::discriminant(b) => a.cmp(b),
            _ => Ordering::Equal,
        };
        by_order.then(self.received.cmp(&other.received)).is_lt()
    }
}
