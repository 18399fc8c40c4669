//! A reference names one task's order. What happens when a second task comes by it.

use serde::{Deserialize, Serialize};

use super::{Call, CallPermit, CallResult, Delivery, DeliveryRecord, Rules, State, Verdict};
use crate::Timestamp;

/// Who says that an action has a reference.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Witness {
    /// The target, in its answer to the action's own request.
    Send,
    Lookup,
    /// By a command, or in the file of an adoption.
    Person,
}

impl Witness {
    /// A search can match loosely, and a person can slip. A target that itself gives two tasks one name has meant it.
    pub fn may_share_with(self, other: Self) -> bool {
        self == Self::Send && other == Self::Send
    }
}

impl From<Call> for Witness {
    fn from(call: Call) -> Self {
        if call == Call::Send { Self::Send } else { Self::Lookup }
    }
}

impl DeliveryRecord {
    /// Whether its reference must be its task's alone. What follows an order, such as a line or a photo, is often
    /// numbered within that order.
    pub fn owns_reference(&self) -> bool {
        self.key.is_some() && self.after.is_none() && !self.event.is_test()
    }

    pub fn holds_reference(&self, reference: &str) -> bool {
        self.owns_reference() && self.delivery.reference() == Some(reference)
    }
}

impl Delivery {
    /// As [`Self::finish`], for a success that names another task's order. It proves nothing, and a person is called.
    pub fn finish_with_foreign_reference(
        &mut self,
        permit: CallPermit,
        outcome: CallResult,
        rules: &Rules,
        now: Timestamp,
    ) {
        let reason =
            format!("the target has named {}, which another task holds", outcome.reference.unwrap_or_default());
        let verdict = if permit.call == Call::Send { Verdict::Unknown } else { Verdict::Refused };
        self.finish(permit, CallResult { status: outcome.status, ..CallResult::new(verdict, &reason) }, rules, now);
        match permit.call {
            Call::Send if self.state != State::InProgress => self.leave_to_person(&reason, now),
            Call::Lookup if self.needs_person() => self.reason = Some(reason),
            _ => {}
        }
    }
}
