//! What a master makes of the follower's copy.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Contents, Decider};
use crate::checks::Steps;
use crate::json::change::Change;
use crate::json::diff::changed_paths;
use crate::json::equality::same;
use crate::json::matching::{Found, Matching};
use crate::json::sets::SetKind;
use crate::{AttentionCode, Breach, Count, Document, EntryKind, Loss, Outcome, Refusal, Subject, Trace, compact_copy};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Master {
    /// The highest count that the follower is known to have.
    confirmed: Option<Count>,
    /// The version in which the status last changed.
    status_since: Option<Count>,
    /// The current version is not simply the follower's, so the follower has to be told of it.
    authored: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    objection: Option<Objection>,
}

/// The reason in the follower's latest SYNC. It is kept until the follower accepts a version.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Objection {
    count: Count,
    /// The highest count that the follower had before. The writes up to there are not what it objects to.
    after: Option<Count>,
    refusal: Refusal,
}

impl Decider<'_> {
    /// The master's version stands, whatever the follower says of it.
    pub(super) fn sync_from_follower(&mut self, count: Count, refusal: Option<Refusal>) {
        if Some(count) > self.task.count {
            return;
        }
        self.note_objection(count, refusal);
        if let Some(master) = self.task.master_mut() {
            master.confirmed = master.confirmed.max(Some(count));
        }
        self.task.unsettled |= self.task.summary.pending_operations > 0;
        if self.task.conversation.as_ref().is_some_and(|open| count >= open.count) {
            self.end_conversation();
        }
    }

    /// Confirms the writes in the versions that the follower has.
    pub(super) fn confirm_synced(&mut self, contents: &mut Contents) {
        let confirmed = self.task.master().and_then(|master| master.confirmed);
        let objection = self.task.master().and_then(|master| master.objection.clone());
        let operations = &mut contents.pending.operations;
        let synced: Vec<_> = operations.extract_if(.., |operation| operation.version <= confirmed).collect();
        for operation in synced {
            let objected =
                objection.as_ref().filter(|it| it.after < operation.version && operation.version <= Some(it.count));
            let reason = objected.map(|it| it.refusal.reason.clone());
            let clarification = objected.and_then(|it| it.refusal.clarification.clone());
            self.end(contents, &operation, Outcome { reason, clarification, ..Outcome::confirmed(true) });
        }
    }

    /// A follower that gives a reason may not hold our version, and only a person can find out.
    fn note_objection(&mut self, count: Count, refusal: Option<Refusal>) {
        // A late SYNC for an earlier version says nothing about what the follower holds now.
        let Some(master) = self.task.master_mut().filter(|master| master.confirmed <= Some(count)) else { return };
        let Some(refusal) = refusal else {
            master.objection = None;
            return self.end_losses(AttentionCode::Refused, |loss| loss.subject == Subject::Objection);
        };
        // A repeat must not bring back what a person has dismissed.
        if master.objection.as_ref().is_some_and(|known| known.count == count && known.refusal == refusal) {
            return;
        }
        let message = format!("Version {count} stands, but the follower objects to it: {refusal}");
        let loss = Loss::new(AttentionCode::Refused, Subject::Objection, &message).in_plain_words(
            &format!("The other party objects to our version, which stands all the same: {}", refusal.reason),
            refusal.clarification.as_deref(),
        );
        let after = master.objection.as_ref().map_or(master.confirmed, |earlier| earlier.after);
        master.objection = Some(Objection { count, after, refusal });
        self.raise_loss(loss);
    }

    /// Makes a version of our own, and announces it.
    pub(super) fn author(&mut self, contents: &mut Contents, count: Count, document: Document, mut trace: Trace) {
        self.make_current(contents, count, document);
        if let Some(master) = self.task.master_mut() {
            master.authored = true;
        }
        // The new INDICATION also announces the version whose conversation it replaces. If that was a test, so is this.
        trace.test |= self.task.conversation.as_ref().is_some_and(|open| open.trace.test);
        self.announce(count, trace);
    }

    pub(super) fn merge(&mut self, contents: &mut Contents, count: Count, theirs: Document) -> Result<(), Refusal> {
        self.confirm_synced(contents);
        let Some((current, ours)) = self.task.count.zip(contents.base.clone()) else {
            self.policy.check(None, theirs.value(), Steps::One)?;
            self.take(contents, count, theirs);
            return Ok(());
        };
        self.policy.check_identity(ours.value(), theirs.value())?;
        if count >= current && self.policy.status(theirs.value()) != self.policy.status(ours.value()) {
            self.policy.check_not_final(ours.value())?;
        }

        // Even a higher count must not overwrite a write of ours that the follower may not have seen.
        let takes = count > current && self.holds_our_writes(contents, theirs.value());
        let result = if takes { theirs.clone() } else { self.merged(ours.value(), theirs.value(), count)? };
        let changed = !same(ours.value(), result.value());
        if changed {
            self.policy.check_not_final(ours.value())?;
            self.policy.check(Some(ours.value()), result.value(), Steps::One)?;
        }

        let trace = self.task.inbound.as_ref().map(|inbound| inbound.trace.clone()).unwrap_or_default();
        let authored = self.task.master().is_some_and(|master| master.authored);
        if takes {
            self.take(contents, count, result);
        } else if changed || count > current {
            let count = count.max(current).plus(1);
            self.record(contents, count, &result);
            self.author(contents, count, result, trace);
        } else if authored && self.task.conversation.is_none() && !same(ours.value(), theirs.value()) {
            self.announce(current, trace);
        }
        Ok(())
    }

    fn take(&mut self, contents: &mut Contents, count: Count, theirs: Document) {
        self.record(contents, count, &theirs);
        self.make_current(contents, count, theirs);
        if let Some(master) = self.task.master_mut() {
            (master.confirmed, master.authored) = (Some(count), false);
        }
        self.stop_announcing();
    }

    fn record(&mut self, contents: &Contents, count: Count, document: &Document) {
        let before = contents.base_value();
        if contents.base.is_none() || !same(before, document.value()) {
            self.log(EntryKind::VersionStored).version(count, document, contents.base.as_ref());
            let changed = changed_paths(before, document.value(), &self.policy.shape);
            self.tell_of_version(contents, count, document, self.policy.status(before), changed);
        }
    }

    fn make_current(&mut self, contents: &mut Contents, count: Count, document: Document) {
        let moves_status = self.policy.status(contents.base_value()) != self.policy.status(document.value());
        if let Some(master) = self.task.master_mut().filter(|_| moves_status) {
            master.status_since = Some(count);
        }
        self.task.count = Some(count);
        self.show(contents, Some(document));
        contents.base.clone_from(&contents.view);
    }

    fn holds_our_writes(&self, contents: &Contents, theirs: &Value) -> bool {
        let (shape, ours) = (&self.policy.shape, contents.base_value());
        let compare = &self.policy.compare;
        let mut sets = [None, None];
        contents.pending.operations.iter().flat_map(|operation| &operation.changes).all(|change| match change {
            Change::Set(path, _) | Change::Remove(path) | Change::MakeObject(path) => {
                compare.same(path, path.get(ours), path.get(theirs))
            }
            Change::Add(kind, members) => {
                let set =
                    sets[*kind as usize].get_or_insert_with(|| Matching::new(kind.of(shape), compare, ours, theirs));
                members.iter().all(|member| matches!(set.by_id(member), Found::Held(_)))
            }
        })
    }

    /// Ours, with their comments and attachments, and their status unless it clashes.
    fn merged(&self, ours: &Value, theirs: &Value, count: Count) -> Result<Document, Refusal> {
        let shape = &self.policy.shape;
        let mut merged = compact_copy(ours);
        for set in SetKind::BOTH.map(|kind| kind.of(shape)).into_iter().filter(|set| !set.list(theirs).is_empty()) {
            set.insert(&mut merged, set.list(theirs));
        }
        // Their status does not clash if the follower had ours before it made its version.
        let had_ours = |master: &Master| master.status_since < Some(count) && master.status_since <= master.confirmed;
        if let Some(status) = shape.status.get(theirs).filter(|_| self.task.master().is_some_and(had_ours)) {
            shape.status.set(&mut merged, status.clone());
            // The fields that this status needs may be among those that a merge leaves behind.
            if let Err(Breach::Required { .. }) = self.policy.check(None, &merged, Steps::One) {
                shape.status.set(&mut merged, shape.status.get(ours).cloned().unwrap_or_default());
            }
        }
        let too_large =
            |error| Refusal { reason: "too_large".to_owned(), clarification: Some(format!("the task {error}")) };
        Document::new(merged).map_err(too_large)
    }
}

impl From<Breach> for Refusal {
    fn from(breach: Breach) -> Self {
        Self { reason: breach.code().to_owned(), clarification: Some(breach.to_string()) }
    }
}
