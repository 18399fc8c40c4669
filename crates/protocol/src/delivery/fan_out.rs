//! Which deliveries an event makes.

use serde_json::Value;

use super::{Delivery, DeliveryId};
use crate::{Pointer, Timestamp};

/// As many as one invocation can store with ease.
const MAX_ELEMENTS: usize = 250;

/// What a target has asked for.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Subscription {
    pub events: Vec<&'static str>,
    /// Empty, the default, for all.
    pub links: Vec<String>,
    /// The task's status at the event. Empty, the default, for all.
    pub statuses: Vec<String>,
    /// An array in the task, for each element of which there is one delivery.
    pub for_each: Option<Pointer>,
    /// Each delivery must take effect once.
    pub is_action: bool,
    /// Each delivery comes after an action.
    pub is_follow_up: bool,
    pub has_test_url: bool,
}

impl Subscription {
    pub fn wants(&self, event: &str, link: &str, status: Option<&str>) -> bool {
        let selects =
            |list: &[String], value: Option<&str>| list.is_empty() || list.iter().any(|it| Some(it.as_str()) == value);
        self.events.contains(&event) && selects(&self.links, Some(link)) && selects(&self.statuses, status)
    }

    /// One entry for each delivery that an event makes: its element of `for_each`, if there is that setting.
    /// The error says why the task gives no elements.
    pub fn items(&self, task: Option<&Value>) -> Result<Vec<Option<Value>>, String> {
        let Some(array) = &self.for_each else { return Ok(vec![None]) };
        match task.and_then(|task| array.get(task)) {
            None | Some(Value::Null) => Ok(Vec::new()),
            Some(Value::Array(items)) if items.len() <= MAX_ELEMENTS => Ok(items.iter().cloned().map(Some).collect()),
            Some(_) => Err(format!("the task's {array} is not an array of up to {MAX_ELEMENTS} elements")),
        }
    }

    /// Whether the event is a test that would start or change real work.
    pub fn turns_away(&self, test: bool) -> bool {
        test && !self.has_test_url && (self.is_action || self.is_follow_up)
    }

    /// A new delivery. `action` is the one that the task or element has at the target which this one comes after.
    pub fn begin(&self, id: DeliveryId, test: bool, action: Option<DeliveryId>, now: Timestamp) -> Delivery {
        // A test's action goes to the test_url, where the real target's lookups could never find it.
        let mut delivery = Delivery::new(id, self.is_action && !test, now);
        match action {
            _ if self.turns_away(test) => delivery.skip("a test starts no work, and this target has no test_url", now),
            Some(action) => delivery.after(action),
            None if self.is_follow_up => delivery.skip("the task has no action for it to follow", now),
            None => {}
        }
        delivery
    }

    /// Whether a delivery that is still unsent would start work on a task that has reached this final status.
    /// One that follows another action, or asks for that status, is how such work is closed.
    pub fn is_obsolete_at(&self, final_status: Option<&str>) -> bool {
        self.is_action && !self.is_follow_up && !self.statuses.iter().any(|it| Some(it.as_str()) == final_status)
    }
}

impl DeliveryId {
    /// Whether this action, which was made for a key, keeps `new` from being made for it. `stored` is its delivery.
    pub fn keeps_key_from(&self, new: &Self, stored: Option<&Delivery>) -> bool {
        // A holder that is not older means that another worker has been through this event.
        self >= new || stored.is_some_and(Delivery::holds_key)
    }
}
