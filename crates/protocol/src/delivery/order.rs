//! Which delivery waits for which.
//!
//! A delivery that must wait signs up with the one that it waits for, and is due no more. Both
//! changes are stored together, so the other cannot finish without waking it.

use serde::{Deserialize, Serialize};

use super::{Delivery, DeliveryId, State};
use crate::Timestamp;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Waits {
    /// The latest earlier delivery of the same task and target that is not known to have finished.
    previous: Option<DeliveryId>,
    /// An action that is not yet known to have completed.
    action: Option<DeliveryId>,
    /// It is a follow-up whose action has not been found yet.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    seeking: bool,
    /// The action in whose favour this one was skipped. Its follow-ups pass to that one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) replaced_by: Option<DeliveryId>,
    waiters: Vec<DeliveryId>,
    /// The same event has made the delivery before it, for another element.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    is_further_element: bool,
}

impl Delivery {
    /// Puts a new delivery behind the last one of its task and target.
    pub fn follow(&mut self, last: &Self) {
        self.order.previous = if last.is_finished() { last.order.previous.clone() } else { Some(last.id.clone()) };
        self.order.is_further_element = last.id.event() == self.id.event();
    }

    /// Whether the actions that its own event has made can be left out of the search for its rivals. They were
    /// compared with each other when they were made, and only an operator can have changed that since.
    pub fn is_cleared_within_event(&self) -> bool {
        self.order.is_further_element && self.notes.is_empty()
    }

    /// Those that are due no more until it has finished.
    pub fn waiters(&self) -> &[DeliveryId] {
        &self.order.waiters
    }

    /// Holds a new delivery until an action has completed. It is skipped if the action is.
    ///
    /// If none is known, it is sought once more when the delivery's turn comes: a rename may hide it for now.
    pub fn after(&mut self, action: Option<DeliveryId>) {
        (self.order.seeking, self.order.action) = (action.is_none(), action);
    }

    /// Skips a follow-up whose task has no action. `meant` is whether it should have had one.
    pub fn lacks_action(&mut self, meant: bool, now: Timestamp) {
        self.skip("the task has no action for it to follow", now);
        self.orphaned = meant;
    }

    /// The action that has yet to complete before this one is sent.
    pub fn action(&self) -> Option<&DeliveryId> {
        self.order.action.as_ref()
    }

    /// Whether it is a follow-up whose action has not been found yet.
    pub fn is_seeking(&self) -> bool {
        self.order.seeking && self.state == State::Pending
    }

    /// The delivery that has to finish first.
    pub fn awaited(&self) -> Option<&DeliveryId> {
        self.order.previous.as_ref().or(self.order.action.as_ref()).filter(|_| !self.is_finished())
    }

    /// Passes the awaited delivery if it has finished or expired, and otherwise waits for it.
    pub fn meet(&mut self, awaited: Option<&mut Self>, now: Timestamp) {
        match awaited {
            Some(other) if !other.is_finished() => {
                if !other.order.waiters.contains(&self.id) {
                    other.order.waiters.push(self.id.clone());
                }
                self.wake = None;
            }
            // An operator can finish a delivery out of turn: what it still waited for, we wait for.
            other if self.order.previous.is_some() => {
                self.order.previous = other.and_then(|other| other.order.previous.clone());
            }
            Some(action) if action.state == State::Completed => self.order.action = None,
            Some(action) if action.order.replaced_by.is_some() => self.order.action = action.order.replaced_by.clone(),
            _ => self.skip("the action that it had to follow was skipped", now),
        }
    }

    /// Makes a waiting delivery due.
    pub fn resume(&mut self, now: Timestamp) {
        if self.state == State::Pending {
            self.wake.get_or_insert(now);
        }
    }

    pub fn released(&mut self, waiter: &DeliveryId) {
        self.order.waiters.retain(|id| id != waiter);
    }

    pub(super) fn next_waiter(&self) -> Option<&DeliveryId> {
        self.order.waiters.first().filter(|_| self.is_finished())
    }
}
