//! Whether an event makes a delivery to a target, judged by what its task has had there. This is where a second work
//! order is turned down.

use super::{DeliveryId, DeliveryRecord, KnownAction, Purpose, Subscription};
use crate::{Pointer, Timestamp, digest};

/// A target, with the deliveries that one task has had at it under any name of either.
pub struct Recipient<'a> {
    pub subscription: &'a Subscription,
    pub is_shadow: bool,
    /// The fields of an element that its key is made of.
    pub id_fields: &'a [Pointer],
    /// Its actions will do, except for a backfill.
    pub deliveries: Vec<&'a DeliveryRecord>,
    /// The action that it comes after.
    pub before: Option<Box<Self>>,
}

/// Why a target is offered an event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Occasion {
    Subscribed,
    Backfill,
    /// A follow-up gets a task that has come back, whose order has missed whatever changed meanwhile.
    CatchUp,
}

/// What becomes of a draft.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Plan {
    /// No delivery is made.
    Drop,
    /// Store it as it now is.
    Store,
    /// It is an action: give it a key, and store it.
    StoreWithKey,
    /// It carries a file, and its task has no order to put that on. If the task has yet to qualify for one, drop it: the
    /// event that makes the order sends the file. Otherwise as [`Self::StoreWithKey`], or as [`Self::Store`].
    UnlessOrderIsToCome { needs_key: bool },
}

/// What a follow-up has found of its action.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Sought {
    Found(DeliveryId),
    /// There is none, and rightly so.
    Needless,
    /// There is none. That needs a person if the task should have had one.
    Missing,
}

impl Recipient<'_> {
    /// Completes the draft. `when` evaluates the target's setting of that name for it.
    pub fn plan(
        &self,
        draft: &mut DeliveryRecord,
        occasion: Occasion,
        when: impl FnOnce(&DeliveryRecord) -> Result<bool, String>,
        now: Timestamp,
    ) -> Plan {
        let is_needless = match occasion {
            Occasion::Subscribed => self.has_been_shown(draft),
            Occasion::Backfill => !self.lacks(draft),
            Occasion::CatchUp => !self.has_action_to_follow(draft) || self.has_been_shown(draft),
        };
        match if is_needless { Ok(false) } else { when(draft) } {
            Ok(true) => {}
            Ok(false) => return Plan::Drop,
            Err(defect) => {
                draft.defect = Some(defect);
                return Plan::Store;
            }
        }
        // A real delivery seeks its action again when its turn comes, rather than follow one that was only shown.
        let can_follow = |action: &DeliveryRecord| self.is_shadow || action.shadow.is_none();
        draft.after = self.before.as_ref().and_then(|before| before.action_for(draft, can_follow));
        let actions = self.actions(|_| true);
        let begun =
            self.subscription.begin(draft.id().clone(), self.purpose(draft), &actions, draft.after.clone(), now);
        let Some(delivery) = begun else { return Plan::Drop };
        draft.delivery = delivery;

        let needs_key = self.subscription.is_action && !draft.delivery.is_finished();
        let is_file_action = self.subscription.is_for_files() && self.subscription.is_action;
        match () {
            () if is_file_action && self.before.is_some() && draft.after.is_none() => {
                Plan::UnlessOrderIsToCome { needs_key }
            }
            () if needs_key => Plan::StoreWithKey,
            () => Plan::Store,
        }
    }

    /// Whether a backfill is to make this delivery: nothing like it is on record, and it has an action to follow.
    /// What was only shown is not on record, so a mended template can be rehearsed again.
    pub fn lacks(&self, draft: &DeliveryRecord) -> bool {
        let has_had_it = self.deliveries.iter().any(|earlier| {
            let is_for_another_element =
                earlier.as_action().is_some_and(|action| self.purpose(draft).action_to_follow(&[action]).is_none());
            earlier.id().record() != draft.id().record() && earlier.delivery.is_on_record() && !is_for_another_element
        });
        !has_had_it && self.has_action_to_follow(draft)
    }

    /// Looks among this target's actions for the one that a follow-up comes after.
    pub fn seek(&self, follow_up: &DeliveryRecord) -> Sought {
        // An action that a later event made has a newer task than the follow-up carries. A file does not age.
        let is_not_newer = |action: &DeliveryRecord| !is_later(action, follow_up) || follow_up.event.file().is_some();
        match self.action_for(follow_up, is_not_newer) {
            Some(action) => Sought::Found(action),
            None if self.is_shadow || self.action_for(follow_up, |_| true).is_some() => Sought::Needless,
            None => Sought::Missing,
        }
    }

    /// Of the actions that hold the key for what the record is about, the one that has come furthest.
    pub fn holder(&self, record: &DeliveryRecord) -> Option<DeliveryId> {
        self.purpose(record).holder(&self.actions(|_| true)).cloned()
    }

    fn has_action_to_follow(&self, draft: &DeliveryRecord) -> bool {
        let can_follow =
            |action: &DeliveryRecord| action.delivery.holds_key() || (self.is_shadow && action.shadow.is_some());
        self.before.as_ref().is_none_or(|before| before.action_for(draft, can_follow).is_some())
    }

    /// What an action of this target's would be for, if it were made for the record's task and element.
    fn purpose<'a>(&'a self, record: &'a DeliveryRecord) -> Purpose<'a> {
        Purpose { id_fields: self.id_fields, ..record.purpose() }
    }

    /// Whether a target in shadow mode has been shown this action. Live, it would not get a second.
    fn has_been_shown(&self, draft: &DeliveryRecord) -> bool {
        self.is_shadow && self.action_for(draft, |action| action.shadow.is_some()).is_some()
    }

    fn action_for(&self, record: &DeliveryRecord, counts: impl Fn(&DeliveryRecord) -> bool) -> Option<DeliveryId> {
        self.purpose(record).action_to_follow(&self.actions(counts)).cloned()
    }

    fn actions(&self, counts: impl Fn(&DeliveryRecord) -> bool) -> Vec<KnownAction<'_>> {
        self.deliveries.iter().filter(|record| counts(record)).filter_map(|record| record.as_action()).collect()
    }
}

impl DeliveryRecord {
    /// Another of the task's `deliveries` at its target that will make, or has made, what this action is about to.
    pub fn rival(&self, deliveries: &[&Self]) -> Option<DeliveryId> {
        let actions = Vec::from_iter(deliveries.iter().filter_map(|record| record.as_action()));
        self.as_action()?.purpose.rival(self.id(), &actions).cloned()
    }

    /// The keys that this action could have, the best first. It takes the first that no other task owns.
    ///
    /// Two tasks can spell the same key, as `a-b` with `c` and `a` with `b-c` do, or one id on two links; and so can
    /// two lines of a task. A target would take them for one, so all but the first get a suffix. `others` are the
    /// task's other actions at the target.
    pub fn key_candidates(&self, wanted: String, others: &[&Self]) -> impl Iterator<Item = String> + use<> {
        let others = others.iter().filter(|it| it.id() != self.id() && it.event.is_test() == self.event.is_test());
        let holders = others.filter(|it| it.delivery.holds_key());
        let in_use = Vec::from_iter(holders.filter_map(|holder| holder.key.clone()));
        let suffix = self.key_suffix();
        std::iter::successors(Some(wanted), move |key| Some(format!("{key}{suffix}")))
            .filter(move |key| !in_use.contains(key))
    }

    /// Whether another action has spelled its key first. Before a restore, this one may have been the first.
    pub fn has_contested_key(&self) -> bool {
        self.key.as_ref().is_some_and(|key| key.ends_with(&self.key_suffix()))
    }

    fn key_suffix(&self) -> String {
        format!("~{}", &digest(&self.task.to_string())[..8])
    }
}

/// A clock can go back, so the numbers of their events decide, unless each name of a link has counted its own. An adopted
/// action was made from no event, and so is later than none.
fn is_later(one: &DeliveryRecord, other: &DeliveryRecord) -> bool {
    let record = one.id().record();
    if one.task == other.task { record > other.id().record() } else { record > 0 && one.at > other.at }
}
