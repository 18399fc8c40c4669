//! The name of a delivery.

use std::fmt;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::{TaskKey, Timestamp};

const PREFIX: &str = "dlv_";
const GROUP_END: usize = PREFIX.len() + 10;
const SEQUENCE_END: usize = GROUP_END + 12;
const LENGTH: usize = SEQUENCE_END + 18;

/// Follows from a delivery's cause, so that two workers give it one name.
///
/// The ids of one task id share a beginning, their *group*. Those of one task and target share a
/// longer one, their *sequence*, and sort in the order in which they must go out.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct DeliveryId(String);

/// The place of a delivery's cause among the events of its task.
#[derive(Clone, Copy, Debug)]
pub struct EventPosition {
    pub record: u32,
    pub event: u16,
    /// Where a target gets one delivery for each element of an array.
    pub element: u8,
    /// Keeps a receiver from taking a delivery for one that it had before the table was restored.
    pub time: Timestamp,
}

impl DeliveryId {
    pub fn new(task: &TaskKey, target: &str, at: EventPosition) -> Self {
        let sequence = Self::sequence_of(task, target);
        let salt = at.time.millis() & 0xffff;
        Self(format!("{sequence}{:08x}{:04x}{:02x}{salt:04x}", at.record, at.event, at.element))
    }

    /// The id of an adopted order, which no event has caused. It comes before all others of its sequence.
    /// `element` is what the order's element of `for_each` is known by.
    pub fn adopted(task: &TaskKey, target: &str, element: Option<&str>) -> Self {
        let element = hex::encode(&Sha256::digest(element.unwrap_or_default())[..5]);
        Self(format!("{}00000000{element}", Self::sequence_of(task, target)))
    }

    pub fn parse(text: &str) -> Option<Self> {
        let digits = text.strip_prefix(PREFIX)?;
        (text.len() == LENGTH && digits.bytes().all(|byte| byte.is_ascii_hexdigit())).then(|| Self(text.to_owned()))
    }

    /// The group of every delivery whose task has this id. Other task ids may share it.
    pub fn group_of(task_id: &str) -> String {
        format!("{PREFIX}{}", hex::encode(&Sha256::digest(task_id)[..5]))
    }

    pub fn sequence_of(task: &TaskKey, target: &str) -> String {
        Self::group_of(task.task_id.as_str()) + &hex::encode(&Sha256::digest(format!("{task}/{target}"))[..6])
    }

    pub fn group(&self) -> &str {
        &self.0[..GROUP_END]
    }

    pub fn sequence(&self) -> &str {
        &self.0[..SEQUENCE_END]
    }

    /// The beginning that the ids of one event's elements share.
    pub fn event(&self) -> &str {
        &self.0[..SEQUENCE_END + 12]
    }

    /// Its [`EventPosition::record`].
    pub fn record(&self) -> u64 {
        u64::from_str_radix(&self.0[SEQUENCE_END..SEQUENCE_END + 8], 16).unwrap_or_default()
    }

    /// Its [`EventPosition::element`].
    pub fn element(&self) -> usize {
        usize::from_str_radix(&self.0[LENGTH - 6..LENGTH - 4], 16).unwrap_or_default()
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for DeliveryId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}
