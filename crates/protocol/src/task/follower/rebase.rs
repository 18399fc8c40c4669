//! Makes a version of the master the base, and ends each operation or keeps it for the next offer.

use super::evidence::{Finding, Rebase};
use crate::json::change::{Change, changed_paths};
use crate::json::equality::same;
use crate::operation::Operation;
use crate::{Contents, Count, Decider, Document, EntryKind, OperationState, Outcome, Refusal};

/// After this many accepted offers that did not bring an operation about, it is given up.
const MAX_MISSES: u32 = 3;

/// What a rebase knows beside the documents.
struct Circumstances {
    /// How many of the first operations the offer carried.
    offered: usize,
    accepted: bool,
    refusal: Option<Refusal>,
    verified: bool,
    /// Why the master takes nothing more.
    closed: Option<String>,
}

impl Decider<'_> {
    /// Ends the offer, makes the master's version the base, and judges each operation by it.
    /// `theirs` is `None` if the master has refused to create the task.
    pub(super) fn rebase(&mut self, contents: &mut Contents, theirs: Option<(Count, Document)>, verified: bool) {
        let (offer, offered) = self.end_offer(contents).unzip();
        let answer = offer.as_ref().and_then(|offer| offer.answer.clone());
        let (count, theirs) = theirs.unzip();
        let old_base = contents.base_value();
        let master = theirs.as_ref().map_or(old_base, Document::value);
        let circumstances = Circumstances {
            offered: offer.map_or(0, |offer| offer.operations),
            accepted: answer.as_ref().is_some_and(|answer| answer.refusal.is_none()),
            refusal: answer.and_then(|answer| answer.refusal),
            verified,
            closed: self.policy.check_not_final(master).err().map(|breach| breach.to_string()),
        };

        let fetched = contents.pending.fetched_paths.as_ref().filter(|fetched| count > Some(fetched.count));
        let (findings, expected) = Rebase {
            shape: &self.policy.shape,
            base: old_base,
            theirs: master,
            offer: offered.as_ref().map(|document| (document.value(), circumstances.offered)),
            exposed: fetched.map(|fetched| &fetched.paths),
            count,
        }
        .judge(&contents.pending.operations);
        contents.pending.fetched_paths.take_if(|fetched| count >= Some(fetched.count));
        let changed = theirs.as_ref().map(|theirs| changed_paths(&expected, theirs.value(), &self.policy.shape));
        // It is as large as the task, and the new view is about to be built.
        drop(expected);

        if let (Some(count), Some(theirs), Some(changed)) = (count, theirs, changed) {
            let previous_status = self.policy.status(contents.base_value());
            self.tell_of_version(contents, count, &theirs, previous_status, changed);
            if contents.base.as_ref().is_none_or(|base| !same(base.value(), theirs.value())) {
                self.log(EntryKind::VersionStored).version(count, &theirs, contents.base.as_ref());
                contents.base = Some(theirs);
            }
            self.task.count = Some(count);
        }

        let operations = std::mem::take(&mut contents.pending.operations);
        for (index, (operation, finding)) in operations.into_iter().zip(findings).enumerate() {
            if let Some(operation) = self.release_or_cancel(contents, operation) {
                self.conclude(contents, operation, finding, index < circumstances.offered, &circumstances);
            }
        }
        self.reassemble(contents);
    }

    /// Ends the operation, or puts what is left of it back among the pending.
    fn conclude(
        &mut self,
        contents: &mut Contents,
        mut operation: Operation,
        finding: Finding,
        offered: bool,
        circumstances: &Circumstances,
    ) {
        let Finding { left, differences, lost } = finding;
        operation.changes = left;
        operation.misses += u32::from(offered && circumstances.accepted);
        let refusal = circumstances.refusal.as_ref().filter(|_| offered);
        let failed = |state, reason: &str, differences| Outcome {
            state,
            reason: Some(reason.to_owned()),
            clarification: None,
            verified: circumstances.verified,
            differences,
        };

        let outcome = if differences.is_empty() && contents.base.is_some() && operation.depends_on.is_none() {
            Outcome::confirmed(circumstances.verified)
        } else if let Some(refusal) = refusal.filter(|_| circumstances.offered == 1) {
            let rejected = failed(OperationState::Rejected, &refusal.reason, differences);
            Outcome { clarification: refusal.clarification.clone(), ..rejected }
        } else if let Some(reason) = &circumstances.closed {
            failed(OperationState::Overruled, reason, differences)
        } else if operation.misses >= MAX_MISSES {
            failed(OperationState::Overruled, "the master accepted three offers, but does not hold this", differences)
        } else if let Some(lost) = lost {
            // One intent: what did not lose is withheld too. Only comments and attachments go on.
            self.end(contents, &operation, failed(OperationState::Overruled, "the master's version won", lost));
            operation.changes.retain(|change| matches!(change, Change::Add(_, members) if !members.is_empty()));
            (operation.reported, operation.alone) = (true, operation.alone || refusal.is_some());
            contents.pending.operations.extend((!operation.changes.is_empty()).then_some(operation));
            return;
        } else {
            // Nothing says which operation of several was refused, so each gets an offer of its own.
            operation.alone |= refusal.is_some();
            return contents.pending.operations.push(operation);
        };
        self.end(contents, &operation, outcome);
    }
}
