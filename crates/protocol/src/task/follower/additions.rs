//! Judges the comments and attachments of each pending operation by a new version of the master.
//!
//! A second copy cannot be taken back, while a report can be acted on. So an addition that the master may hold in a
//! form that we do not recognise is reported, and not offered again.

use serde_json::Value;

use super::Offer;
use super::evidence::{Comparison, Finding, Gap};
use crate::compact_copy;
use crate::json::change::Change;
use crate::json::equality::same;
use crate::json::matching::{Found, Matching};
use crate::json::sets::SetKind;
use crate::operation::{Doubt, Operation};

/// What the new version can tell about an addition that it lacks.
#[derive(Clone, Copy)]
pub(super) struct Situation {
    /// The master has changes of its own, so it has merged the offer at most, and this copy may be from before that.
    pub crossed: bool,
    /// The master announced this version as its own work.
    pub announced: bool,
    /// The master has had time to show all that it fetched.
    pub settled: bool,
}

/// One member that an operation adds.
pub(super) struct Addition<'o, 'a> {
    operation: usize,
    pub member: &'o Value,
    pub found: Found<'a>,
}

/// The additions to one set, and a member that the master has gained beside them.
pub(super) struct SetAdditions<'o, 'a> {
    pub kind: SetKind,
    pub additions: Vec<Addition<'o, 'a>>,
    unexplained: Option<&'a Value>,
}

impl<'a> Comparison<'_, 'a> {
    /// `None` if no operation adds to that set.
    pub fn find_additions<'o>(&self, kind: SetKind, operations: &'o [Operation]) -> Option<SetAdditions<'o, 'a>> {
        let changes = operations.iter().enumerate().flat_map(|(index, it)| it.changes.iter().map(move |c| (index, c)));
        let added = changes.flat_map(|(operation, change)| {
            let members = if let Change::Add(to, members) = change
                && *to == kind
            {
                &members[..]
            } else {
                &[]
            };
            members.iter().map(move |member| Addition { operation, member, found: Found::Missing })
        });
        let mut additions: Vec<_> = added.collect();
        additions.first()?;
        let mut matching = Matching::new(kind.of(&self.policy.shape), &self.policy.compare, self.base, self.theirs);
        additions.iter_mut().for_each(|addition| addition.found = matching.by_id(addition.member));
        for addition in additions.iter_mut().filter(|addition| !matches!(addition.found, Found::Held(_))) {
            // A comment that the master wrote before it could have seen ours is its own, whatever it says.
            if self.may_hold(&operations[addition.operation]) {
                addition.found = matching.by_content(addition.member).map_or(addition.found, Found::Held);
            }
        }
        Some(SetAdditions { kind, additions, unexplained: matching.unexplained() })
    }

    /// Adds to the findings, and gives the doubt that is left about each operation.
    pub fn judge_additions(
        &self,
        sets: &[SetAdditions<'_, 'a>],
        operations: &[Operation],
        situation: Situation,
        findings: &mut [Finding<'a>],
    ) -> Vec<Option<Doubt>> {
        let mut doubts = vec![None; operations.len()];
        for SetAdditions { kind, additions, unexplained } in sets {
            let path = &kind.of(&self.policy.shape).path;
            for of_one in additions.chunk_by(|a, b| a.operation == b.operation) {
                let index = of_one[0].operation;
                let (finding, mut again) = (&mut findings[index], Vec::new());
                let next = self.if_missing(&operations[index], index, unexplained.is_some(), situation);
                for Addition { member, found, .. } in of_one {
                    let (theirs, lost) = match (found, next) {
                        (Found::Held(theirs), _) => {
                            self.note_held(*kind, member, theirs, finding);
                            continue;
                        }
                        (Found::IdTaken(other), _) => (Some(*other), Some("the master's version won")),
                        (Found::Missing, IfMissing::Report(reason)) => (*unexplained, Some(reason)),
                        (Found::Missing, IfMissing::Offer(doubt)) => {
                            doubts[index] = doubts[index].max(doubt);
                            again.push(compact_copy(member));
                            (None, None)
                        }
                    };
                    finding.lost = finding.lost.or(lost);
                    let (ours, theirs) = (compact_copy(member).into(), theirs.unwrap_or_default());
                    finding.gaps.push(Gap { path: path.clone(), ours, theirs, goes_on: lost.is_none() });
                }
                finding.left.extend((!again.is_empty()).then_some(Change::Add(*kind, again.into())));
            }
        }
        doubts
    }

    /// The table for an addition that the master's copy lacks. Its rules are those of docs/internals/rules.md.
    fn if_missing(&self, operation: &Operation, index: usize, unexplained: bool, situation: Situation) -> IfMissing {
        const REWRITTEN: &str = "the master shows a comment or attachment that may be ours in other words";
        let Situation { crossed, announced, settled } = situation;
        let accepted = self.offer_of(index).is_some_and(Offer::is_accepted);
        let refused = self.offer_of(index).is_some_and(Offer::is_refused);
        let its_own = announced && self.count == operation.fetched_in;
        let rewritten = operation.doubt == Some(Doubt::MaybeRewritten)
            || (unexplained && self.may_hold(operation) && (accepted || !its_own));
        match operation.doubt {
            // Rule 7a: the master has not fetched it, or has refused it and stayed as it was.
            None => IfMissing::Offer(None),
            Some(_) if refused && !self.may_hold(operation) => IfMissing::Offer(None),
            // Rule 7b: the master is done with the offer, and has gained a member that we cannot explain.
            Some(_) if rewritten && (accepted || settled) => IfMissing::Report(REWRITTEN),
            // Rule 7c: the master took the offer as it was, and left this out.
            Some(_) if accepted && !crossed => {
                IfMissing::Report("the master accepted the offer, but does not hold this")
            }
            // Rule 7d: the master may be merging it, so the next offer waits for a later copy.
            Some(_) if rewritten => IfMissing::Offer(Some(Doubt::MaybeRewritten)),
            Some(_) => IfMissing::Offer((!settled).then_some(Doubt::NotYetShown)),
        }
    }

    fn note_held(&self, kind: SetKind, ours: &Value, theirs: &Value, finding: &mut Finding) {
        if same(ours, theirs) {
            return;
        }
        let set = kind.of(&self.policy.shape);
        let index = set.list(self.theirs).element_offset(theirs).unwrap_or_default();
        let sameness = self.policy.compare.at(&set.path).element();
        sameness.adjustments(&set.path.child(&index.to_string()), ours, theirs, &mut finding.adjustments);
    }

    /// Whether this version can have been made after the master fetched the operation.
    fn may_hold(&self, operation: &Operation) -> bool {
        operation.fetched_in.is_some_and(|offer| self.count >= Some(offer))
    }
}

#[derive(Clone, Copy)]
enum IfMissing {
    /// It stays pending. While there is a doubt, no offer is made.
    Offer(Option<Doubt>),
    Report(&'static str),
}
