//! An action that may have had its effect, and the evidence that settles it.

use serde::{Deserialize, Serialize};

use super::rules::is_ahead;
use super::{Call, Delivery, DeliveryId, Facts, OnUnknown, Rules, State};
use crate::Timestamp;

const UNNAMED: &str = "the backend has taken the request, and neither its answer nor a search names the record";

/// Requests that may have had their effect. No other request may be sent while this stands.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Doubt {
    /// When the first of them started.
    since: Timestamp,
    /// When we stopped waiting for the last.
    until: Timestamp,
    /// The end of the pause that follows it.
    resend: Timestamp,
    /// When a lookup first found nothing although the settle time had passed.
    #[serde(default)]
    missing_since: Option<Timestamp>,
    /// The latest lookup did not go to the system that got the request.
    #[serde(default)]
    looked_elsewhere: bool,
    /// No call about this action's key can tell: the request in question is another's, or has been erased.
    #[serde(default)]
    about_another: bool,
    /// It is older than a restore, which may have lost what was found out about it.
    #[serde(default)]
    predates_restore: bool,
    /// The target has said that it made the result, and has only not named it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    was_made: bool,
}

/// Digests of where an action's calls go: the URL, with the headers that are written out in the configuration.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Address {
    pub send: Option<u64>,
    pub lookup: Option<u64>,
}

impl Doubt {
    fn new(since: Timestamp, until: Timestamp, resend: Timestamp) -> Self {
        let (looked_elsewhere, about_another, predates_restore, was_made) = Default::default();
        Self { since, until, resend, missing_since: None, looked_elsewhere, about_another, predates_restore, was_made }
    }

    /// The connector on the lost table may have had another request under way until `last_call`.
    pub(super) fn learn_of_restore(&mut self, last_call: Timestamp) {
        self.until = self.until.max(last_call);
        (self.missing_since, self.predates_restore) = (None, true);
    }
}

impl Delivery {
    /// Leaves a new action to a person, since an earlier one may have made the same.
    pub(super) fn question(&mut self, earlier: &DeliveryId, now: Timestamp) {
        self.leave_to_person(&format!("the key has changed, and {earlier} may be for the same element"), now);
    }

    /// Makes it `unknown` in a way that neither a lookup nor a retry can settle.
    pub(super) fn leave_to_person(&mut self, reason: &str, now: Timestamp) {
        let now = if self.reason() == Some(reason) { self.changed } else { now };
        self.tries.doubt = Some(Doubt { about_another: true, ..Doubt::new(now, now, now) });
        self.stop(State::Unknown, reason, now);
    }

    pub(super) fn doubt(&mut self, started: Timestamp, until: Timestamp, resend: Timestamp) {
        let since = self.tries.doubt.map_or(started, |doubt| doubt.since);
        self.tries.doubt = Some(Doubt::new(since, until, resend));
    }

    /// For a success that names no result. Only a lookup or a person can, and it is never sent again.
    pub(super) fn lack_reference(&mut self, started: Timestamp, rules: &Rules, now: Timestamp) {
        self.tries.doubt = Some(Doubt { was_made: true, ..Doubt::new(started, now, now) });
        match rules.on_unknown {
            OnUnknown::Lookup => self.enter(State::Unknown, Some(now), now),
            _ => self.stop(State::Unknown, UNNAMED, now),
        }
    }

    /// Why no worker can settle a doubt at this time, if none can.
    pub(super) fn unsettleable(&self, rules: &Rules, at: Timestamp) -> Option<&'static str> {
        let doubt = self.tries.doubt?;
        match rules.repeat_window() {
            _ if doubt.about_another => Some("an earlier action may have made the same"),
            Some(window) if at > doubt.since + window => Some("the target may no longer remember the key"),
            Some(_) if is_ahead(doubt.since, at) => Some("the clock has gone back, so the key's age is not known"),
            None if rules.on_unknown == OnUnknown::Manual => Some("the target may have acted on the request"),
            _ => None,
        }
    }

    /// The call that can settle its doubt. If there is none, it is left to a person.
    pub(super) fn settling_call(&mut self, rules: &Rules, facts: &Facts, now: Timestamp) -> Option<Call> {
        let rewritten = facts.request != self.tries.request;
        // A lookup_url that was added since is no move. Without an address on record, any other request is one.
        let moved = self.tries.address.map_or(rewritten, |sent| {
            sent.send != facts.address.send || (sent.lookup.is_some() && sent.lookup != facts.address.lookup)
        });
        let reason = match (self.unsettleable(rules, now), rules.on_unknown) {
            (Some(reason), _) => reason,
            (None, OnUnknown::Lookup) => {
                self.tries.doubt.as_mut()?.looked_elsewhere = moved;
                return Some(Call::Lookup);
            }
            // An adoption has named an order under another name of the target.
            (None, _) if facts.rival.is_some() => "the task has another action for the same",
            (None, _) if rewritten || moved => "the configuration has changed the request since it was sent",
            (None, _) if facts.restore.is_some() && self.tries.doubt?.predates_restore => {
                self.await_word(now);
                return None;
            }
            (None, _) => return Some(Call::Send),
        };
        self.stop(State::Unknown, reason, now);
        None
    }

    /// A lookup that began at `asked` has found nothing.
    ///
    /// A clock that jumps ahead cuts a wait short. So "not found" is believed only after two waits of the settle
    /// time, with a lookup between them: one jump cannot shorten both.
    pub(super) fn found_nothing(&mut self, asked: Timestamp, rules: &Rules, now: Timestamp) {
        self.tries.failed_lookups = 0;
        let mut resend = now;
        if let Some(doubt) = &mut self.tries.doubt {
            if doubt.looked_elsewhere {
                let reason = "its target's address has changed since it was sent, and the old system may have it";
                return self.stop(State::Unknown, reason, now);
            }
            let settled = doubt.missing_since.unwrap_or(doubt.until) + rules.settle;
            if asked < settled {
                return self.enter(State::Unknown, Some(settled), now);
            }
            if doubt.missing_since.is_none() {
                doubt.missing_since = Some(now);
                return self.enter(State::Unknown, Some(now + rules.settle), now);
            }
            if doubt.was_made {
                return self.stop(State::Unknown, UNNAMED, now);
            }
            resend = doubt.resend;
        }
        // The connector on the lost table may have sent it just before the restore.
        if let Some(settled) = self.tries.restore.map(|it| it.last_call + rules.settle).filter(|it| asked < *it) {
            return self.enter(State::Pending, Some(settled), now);
        }
        (self.tries.doubt, self.tries.absent) = (None, true);
        self.try_again(self.tries.sends, resend, rules, now);
    }
}
