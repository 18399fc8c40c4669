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
    waiters: Vec<DeliveryId>,
}

impl Delivery {
    /// Puts a new delivery behind the last one of its task and target.
    pub fn follow(&mut self, last: &Self) {
        self.order.previous = if last.is_finished() { last.order.previous.clone() } else { Some(last.id.clone()) };
    }

    /// Holds a new delivery until an action has completed. It is skipped if the action is.
    pub fn after(&mut self, action: DeliveryId) {
        self.order.action = Some(action);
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
