//! Which deliveries an event makes.

use serde_json::Value;

use super::{Delivery, DeliveryId, DeliveryRecord, KnownAction, Precedent, Purpose};
use crate::{Pointer, Timestamp};

/// As many as one invocation can store with ease.
const MAX_ELEMENTS: usize = 250;

/// What a target has asked for.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Subscription {
    pub events: Vec<&'static str>,
    /// Empty, the default, for all.
    pub links: Vec<String>,
    /// The task's status at the event, in any letter case. Empty, the default, for all.
    pub statuses: Vec<String>,
    /// An array in the task, for each element of which there is one delivery.
    pub for_each: Option<Pointer>,
    /// Each delivery must take effect once.
    pub is_action: bool,
    /// Each delivery comes after an action.
    pub is_follow_up: bool,
    pub has_test_url: bool,
    /// It is a backend's create. A task that was written through the API has its record already, or wants none.
    pub is_for_peers_tasks: bool,
}

impl Subscription {
    pub fn wants(&self, event: &str, link: &str, status: Option<&str>) -> bool {
        self.events.contains(&event) && self.covers(link, status)
    }

    /// Whether it has an event by which a backfill can send a task.
    pub fn takes_tasks(&self) -> bool {
        self.events.iter().any(|event| ["task.created", "task.updated"].contains(event))
    }

    pub fn serves(&self, link: &str) -> bool {
        self.links.is_empty() || self.links.iter().any(|it| it == link)
    }

    /// Whether a task on this link and with this status is one of the target's.
    pub fn covers(&self, link: &str, status: Option<&str>) -> bool {
        self.serves(link) && (self.statuses.is_empty() || self.lists(status))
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

    /// Whether it takes only the events of files. Each file is then an element, as with `for_each`.
    pub fn is_for_files(&self) -> bool {
        self.events == ["attachment.added"] && self.for_each.is_none()
    }

    /// Whether an event makes at most one delivery, whatever the task holds and whatever other targets have had.
    pub fn is_plain(&self) -> bool {
        !self.is_follow_up && self.for_each.is_none() && !self.is_for_files()
    }

    /// Whether the task's `actions` at this target leave nothing for the draft to do.
    pub fn is_served(&self, draft: &DeliveryRecord, actions: &[DeliveryRecord]) -> bool {
        let known = Vec::from_iter(actions.iter().filter_map(DeliveryRecord::as_action));
        self.begin(draft.id().clone(), draft.purpose(), &known, None, draft.at).is_none()
    }

    /// Whether the event is a test that would start or change real work.
    pub fn turns_away(&self, test: bool) -> bool {
        test && !self.has_test_url && (self.is_action || self.is_follow_up)
    }

    /// The delivery that an event makes, unless it would be a second action for its purpose.
    ///
    /// `known` are the task's actions at this target, and `action` is the one that a follow-up comes after.
    pub fn begin(
        &self,
        id: DeliveryId,
        purpose: Purpose,
        known: &[KnownAction],
        action: Option<DeliveryId>,
        now: Timestamp,
    ) -> Option<Delivery> {
        // A test's action goes to the test_url, where the real target's lookups could never find it.
        let mut delivery = Delivery::new(id, self.is_action && !purpose.test, now);
        if self.turns_away(purpose.test) {
            delivery.skip("a test starts no work, and this target has no test_url", now);
            return Some(delivery);
        }
        if self.is_follow_up {
            delivery.after(action);
        }
        match purpose.precedent(known) {
            Precedent::Served => return None,
            Precedent::Unclear(earlier) => delivery.question(&earlier, now),
            Precedent::None => {}
        }
        Some(delivery)
    }

    /// Whether a delivery that is still unsent would start work on a task that has reached this final status.
    /// One that follows another action, or asks for that status, is how such work is closed. So is a file.
    pub fn is_obsolete_at(&self, final_status: Option<&str>) -> bool {
        self.is_action && !self.is_follow_up && !self.is_for_files() && !self.lists(final_status)
    }

    /// Whether a task that has no action of this target's should have had one.
    pub fn was_meant_for(&self, link: &str, status: Option<&str>, test: bool, made_by_backend: bool) -> bool {
        // A task that the backend made has had no `task.created`.
        let is_for_peers_tasks = self.is_for_peers_tasks || self.events == ["task.created"];
        !test && self.covers(link, status) && !(made_by_backend && is_for_peers_tasks)
    }

    fn lists(&self, status: Option<&str>) -> bool {
        let plain = |status: &str| status.trim().to_lowercase();
        status.is_some_and(|status| self.statuses.iter().any(|listed| plain(listed) == plain(status)))
    }
}
