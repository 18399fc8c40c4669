//! Makes a version of the master the base, and ends each operation or keeps it for the next offer.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::Offer;
use super::additions::{SetAdditions, Situation};
use super::evidence::{Comparison, Finding, Gap};
use crate::compact_copy;
use crate::json::change::{Change, EMPTY_OBJECT};
use crate::json::diff::changed_paths;
use crate::json::equality::same;
use crate::json::matching::Found;
use crate::json::sets::SetKind;
use crate::operation::{Operation, excerpt};
use crate::{Contents, Count, Decider, Difference, Document, EntryKind, OperationId, OperationState, Outcome, Pointer};

/// After this many accepted offers that did not bring an operation about, it is given up.
const MAX_ACCEPTED_OFFERS: u32 = 3;

/// How we know the master's version.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Source {
    /// We take the master's SYNC at its word.
    Sync,
    Fetch,
    /// A FETCH that came so long after the master's SYNC that it settles the doubt about additions.
    SettlingFetch,
}

/// What the operations of one rebase share.
struct Conclusions<'a> {
    offer: Option<&'a Offer>,
    verified: bool,
    /// Why the master takes nothing more.
    closed: Option<String>,
    /// The operation that was the first to end with each large value of the master.
    large_values: HashMap<*const Value, OperationId>,
}

impl Decider<'_> {
    /// Ends the offer, makes the master's version the base, and judges each operation by it.
    /// `theirs` is `None` if the master has refused to create the task.
    pub(super) fn rebase(&mut self, contents: &mut Contents, theirs: Option<(Count, Document)>, source: Source) {
        let (policy, (ended, offered)) = (self.policy, self.end_offer(contents).unzip());
        let (count, theirs) = theirs.unzip();
        let master = theirs.as_ref().map_or(&*EMPTY_OBJECT, Document::value);
        if count < self.task.count {
            self.forget_fetched_offers(contents);
        }
        let operations = std::mem::take(&mut contents.pending.operations);
        // Rule 4: the master can only have undone an offer in a later version than the offer.
        let fetched = contents.pending.fetched_paths.as_ref().filter(|fetched| count > Some(fetched.count));
        let comparison = Comparison {
            policy,
            base: contents.base_value(),
            theirs: master,
            count,
            offer: ended.as_ref(),
            fetched_paths: fetched.map(|fetched| &fetched.paths),
        };
        let offer = comparison.offer;

        let (mut findings, done) = comparison.judge_edits(&operations, offered);
        let sets: Vec<_> =
            SetKind::BOTH.into_iter().filter_map(|kind| comparison.find_additions(kind, &operations)).collect();
        let changed = self.masters_changes(comparison.base, &done, &sets, &findings, master);
        let situation = Situation {
            crossed: !changed.is_empty() || offer.is_some_and(|offer| offer.is_too_late || count > Some(offer.count)),
            announced: self.task.inbound.as_ref().is_some_and(|inbound| Some(inbound.count) == count),
            settled: source != Source::Fetch,
        };
        let doubts = comparison.judge_additions(&sets, &operations, situation, &mut findings);
        self.remember_renamed(contents, &sets);
        contents.pending.fetched_paths.take_if(|fetched| count >= Some(fetched.count));
        if let Some((count, theirs)) = count.zip(theirs.as_ref()) {
            self.make_base(contents, count, theirs, changed);
        }

        let closed = policy.check_not_final(master).err().map(|breach| breach.to_string());
        let mut conclusions =
            Conclusions { offer, verified: source != Source::Sync, closed, large_values: HashMap::new() };
        for (index, ((operation, finding), doubt)) in operations.into_iter().zip(findings).zip(doubts).enumerate() {
            if let Some(operation) = self.release_or_cancel(contents, Operation { doubt, ..operation }) {
                self.conclude(contents, operation, index, finding, &mut conclusions);
            }
        }
        self.reassemble(contents);
    }

    /// Where the master's version holds work of its own, of which the backend has to be told. A spelling is none.
    fn masters_changes(
        &self,
        base: &Value,
        done: &[Change],
        sets: &[SetAdditions],
        findings: &[Finding],
        master: &Value,
    ) -> Vec<Pointer> {
        let (shape, compare) = (&self.policy.shape, &self.policy.compare);
        // The base is copied only if the master has taken something of ours.
        let mut edited = None;
        for change in done {
            change.edit_unordered(edited.get_or_insert_with(|| compact_copy(base)));
        }
        for SetAdditions { kind, additions, .. } in sets {
            let held =
                additions.iter().filter_map(|it| if let Found::Held(member) = it.found { Some(member) } else { None });
            let held: Vec<_> = held.collect();
            if !held.is_empty() {
                kind.of(shape).insert(edited.get_or_insert_with(|| compact_copy(base)), held);
            }
        }
        let expected = edited.as_ref().unwrap_or(base);
        let differs = |path: &Pointer, ours, theirs| !compare.at(path).minding_owned().same(ours, theirs);
        let mut changed = changed_paths(expected, master, shape);
        changed.retain(|path| differs(path, path.get(expected), path.get(master)));
        // `expected` has the master's form of our edits. Where that says more than a spelling, it is news as well.
        let adjusted = findings.iter().flat_map(|finding| &finding.adjustments);
        let news = adjusted.filter(|it| differs(&it.path, Some(&*it.ours), Some(&*it.theirs)));
        let mut known: HashSet<_> = changed.iter().cloned().collect();
        changed.extend(news.map(|it| it.path.up_to_array(master)).filter(|path| known.insert(path.clone())));
        changed
    }

    fn remember_renamed(&self, contents: &mut Contents, sets: &[SetAdditions]) {
        for SetAdditions { kind, additions, .. } in sets {
            for addition in additions {
                if matches!(addition.found, Found::Held(theirs) if !same(addition.member, theirs)) {
                    contents.pending.remember_renamed(kind.of(&self.policy.shape), addition.member);
                }
            }
        }
    }

    fn make_base(&mut self, contents: &mut Contents, count: Count, theirs: &Document, changed: Vec<Pointer>) {
        let previous_status = self.policy.status(contents.base_value());
        self.tell_of_version(contents, count, theirs, previous_status, changed);
        if contents.base.as_ref().is_none_or(|base| !same(base.value(), theirs.value())) {
            self.log(EntryKind::VersionStored).version(count, theirs, contents.base.as_ref());
            contents.base = Some(theirs.clone());
        }
        self.task.count = Some(count);
    }

    /// Ends the operation, or puts what is left of it back among the pending, by docs/internals/rules.md.
    fn conclude(
        &mut self,
        contents: &mut Contents,
        mut operation: Operation,
        index: usize,
        Finding { left, mut gaps, lost, adjustments }: Finding,
        conclusions: &mut Conclusions,
    ) {
        let offer = conclusions.offer.filter(|offer| index < offer.operations);
        let refusal = offer.and_then(|offer| offer.answer.as_ref()?.refusal.as_ref());
        operation.changes = left;
        operation.adjustments.extend(adjustments);
        operation.accepted_offers += u32::from(offer.is_some_and(Offer::is_accepted));
        // Rule 8: nothing says which operation of several was refused, so each gets an offer of its own.
        operation.alone |= refusal.is_some();

        let (state, reason, clarification) =
            if gaps.is_empty() && contents.base.is_some() && operation.depends_on.is_none() {
                (OperationState::Confirmed, None, None)
            } else if let Some(refusal) = refusal.filter(|_| offer.is_some_and(|offer| offer.operations == 1)) {
                // Rule 8: the refusal was of this operation.
                (OperationState::Rejected, Some(refusal.reason.clone()), refusal.clarification.clone())
            } else if let Some(reason) = &conclusions.closed {
                // Rule 5: a final status allows no further change.
                (OperationState::Overruled, Some(reason.clone()), None)
            } else if operation.accepted_offers >= MAX_ACCEPTED_OFFERS {
                // Rule 3c: the master keeps leaving it out.
                (
                    OperationState::Overruled,
                    Some("the master accepted three offers, but does not hold this".to_owned()),
                    None,
                )
            } else if let Some(reason) = lost {
                // Rule 5: an operation is one intent, so what did not lose is withheld too. Rule 6: additions go on.
                gaps.retain(|gap| !gap.goes_on);
                let differences = conclusions.differences(&operation.id, gaps);
                let outcome = Outcome {
                    reason: Some(reason.to_owned()),
                    differences,
                    ..conclusions.outcome(OperationState::Overruled, &operation)
                };
                self.end(contents, &operation, outcome);
                operation.changes.retain(|change| matches!(change, Change::Add(..)));
                operation.reported = true;
                return contents.pending.operations.extend(operation.adds_members().then_some(operation));
            } else {
                return contents.pending.operations.push(operation);
            };
        let differences = conclusions.differences(&operation.id, gaps);
        self.end(
            contents,
            &operation,
            Outcome { reason, clarification, differences, ..conclusions.outcome(state, &operation) },
        );
    }
}

impl Conclusions<'_> {
    fn outcome(&self, state: OperationState, operation: &Operation) -> Outcome {
        Outcome { state, verified: self.verified, adjustments: operation.adjustments.clone(), ..Outcome::default() }
    }

    /// A thousand operations can lose to one large value. The first keeps it, and the others refer to that one.
    fn differences(&mut self, operation: &OperationId, gaps: Vec<Gap>) -> Vec<Difference> {
        let difference = |Gap { path, ours, theirs, .. }: Gap| {
            let Some(beginning) = excerpt(theirs) else {
                return Difference { path, ours, theirs: theirs.clone().into(), theirs_in: None };
            };
            match self.large_values.get(&std::ptr::from_ref(theirs)) {
                Some(first) => Difference { path, ours, theirs: beginning.into(), theirs_in: Some(first.clone()) },
                None => {
                    self.large_values.insert(theirs, operation.clone());
                    Difference { path, ours, theirs: compact_copy(theirs).into(), theirs_in: None }
                }
            }
        };
        gaps.into_iter().map(difference).collect()
    }
}
