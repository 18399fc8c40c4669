//! Gathers what a new version of the master says about each pending change.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::fate::{Evidence, Fate, Shown, Threat, Uptake};
use crate::json::change::{Change, apply};
use crate::json::equality::{same, same_or_both_missing};
use crate::json::sets::{Members, SetKind};
use crate::operation::Operation;
use crate::{Count, Difference, Pointer, Shape};

pub(super) struct Rebase<'a> {
    pub shape: &'a Shape,
    pub base: &'a Value,
    pub theirs: &'a Value,
    /// The offer that has just ended, and how many operations it carried.
    pub offer: Option<(&'a Value, usize)>,
    /// The paths that a fetched offer changed, if the master may have taken it and has made a version since.
    pub exposed: Option<&'a BTreeSet<Pointer>>,
    /// The count of `theirs`.
    pub count: Option<Count>,
}

/// What became of one operation's changes.
#[derive(Default)]
pub(super) struct Finding {
    /// The changes that the master does not hold, but for additions that it never can.
    pub left: Vec<Change>,
    /// All that the master does not hold.
    pub differences: Vec<Difference>,
    /// If a change lost: all that the master does not hold, but for the additions that are left.
    pub lost: Option<Vec<Difference>>,
}

impl Rebase<'_> {
    /// A finding for each operation, and the base with the changes that are done: whatever else the
    /// master's version holds is its own work.
    pub fn judge(&self, operations: &[Operation]) -> (Vec<Finding>, Value) {
        let last_held = self.last_held(operations);
        let sets = SetKind::BOTH.map(|kind| std::cell::LazyCell::new(move || kind.of(self.shape).members(self.theirs)));
        // A merge takes the status, and may do so long after the FETCH: even after a version that we have seen since.
        let status_exposed = operations.iter().any(|it| self.moved_on_from(it) && it.moves_status(self.shape));
        let mut expected = self.base.clone();
        let mut staying = BTreeSet::new();
        let mut added = Vec::new();
        let mut findings = Vec::new();
        for (index, operation) in operations.iter().enumerate() {
            let (mut finding, mut withheld, mut lost) = (Finding::default(), Vec::new(), false);
            for change in &operation.changes {
                let path = change.path(self.shape);
                if let Change::Add(kind, members) = change {
                    let (held, missing, clashing) = sort_out(members, &sets[*kind as usize], path);
                    lost |= !clashing.is_empty();
                    finding.differences.extend(missing.iter().map(|member| difference(path, Some(member), None)));
                    finding.differences.extend(clashing.iter().cloned());
                    withheld.extend(clashing);
                    finding.left.extend((!missing.is_empty()).then_some(Change::Add(*kind, missing)));
                    added.push(Change::Add(*kind, held));
                    continue;
                }
                let ours = change.edit().and_then(|(_, value)| value);
                let mergeable = status_exposed && path.overlaps(&self.shape.status);
                let evidence = Evidence {
                    shown: self.shown(change, index, &last_held, &expected),
                    uptake: self.uptake(path, operation, mergeable),
                    threat: self.threat(path, index, &staying, mergeable),
                };
                let fate = evidence.fate();
                staying.extend(matches!(fate, Fate::Stays).then(|| path.clone()));
                if let Fate::Done = fate {
                    change.edit_unordered(&mut expected);
                } else {
                    lost |= matches!(fate, Fate::Loses);
                    withheld.push(difference(path, ours, path.get(self.theirs)));
                    finding.differences.extend(withheld.last().cloned());
                    finding.left.push(change.clone());
                }
            }
            findings.push(Finding { lost: lost.then_some(withheld), ..finding });
        }
        added.retain(|change| matches!(change, Change::Add(_, members) if !members.is_empty()));
        apply(&mut expected, &added, self.shape);
        (findings, expected)
    }

    /// `expected` is the old base with the earlier changes that are done.
    fn shown(&self, change: &Change, index: usize, last_held: &BTreeMap<Pointer, usize>, expected: &Value) -> Shown {
        let path = change.path(self.shape);
        let theirs = path.get(self.theirs);
        let made = matches!(change, Change::MakeObject(_)) && theirs.is_some_and(Value::is_object);
        if made || self.offer_of(index).is_some_and(|offer| same_or_both_missing(path.get(offer), theirs)) {
            return Shown::Ours;
        }
        // A later write that sets the path back is no sign that the master ever had this one.
        let ours = last_held.get(path).is_some_and(|last| *last >= index)
            && (!untouched(path, self.base, self.theirs)
                || same_or_both_missing(change.edit().and_then(|(_, value)| value), theirs));
        match (ours, untouched(path, expected, self.theirs)) {
            (true, false) => Shown::Ours,
            (true, true) => Shown::OursAndOld,
            (false, true) => Shown::Old,
            (false, false) => Shown::Other,
        }
    }

    fn uptake(&self, path: &Pointer, operation: &Operation, mergeable: bool) -> Uptake {
        let fetched = mergeable || self.exposed.is_some_and(|paths| path.overlapping(paths).next().is_some());
        // If the master holds an earlier change to this path, it can only have undone this one by fetching it too.
        let could_undo = self.moved_on_from(operation) || untouched(path, self.base, self.theirs);
        if fetched && could_undo { Uptake::Possible } else { Uptake::Impossible }
    }

    fn threat(&self, path: &Pointer, index: usize, staying: &BTreeSet<Pointer>, mergeable: bool) -> Threat {
        if path.overlapping(staying).next().is_some() {
            Threat::EarlierWrite
        } else if mergeable && self.offer_of(index).is_none() && untouched(path, self.base, self.theirs) {
            Threat::LateMerge
        } else {
            Threat::None
        }
    }

    /// The offer that has just ended, if it carried this operation.
    fn offer_of(&self, index: usize) -> Option<&Value> {
        self.offer.filter(|(_, operations)| index < *operations).map(|(offer, _)| offer)
    }

    /// Whether the master has made a version since it fetched the operation.
    fn moved_on_from(&self, operation: &Operation) -> bool {
        operation.fetched_in.is_some_and(|offer| self.count > Some(offer))
    }

    /// For each path, the last operation after which the backend saw there what the master has now.
    fn last_held(&self, operations: &[Operation]) -> BTreeMap<Pointer, usize> {
        let edits = |operation| Operation::edits(operation).map(|change| change.path(self.shape));
        let paths: BTreeSet<_> = operations.iter().flat_map(edits).cloned().collect();
        let mut last_held = BTreeMap::new();
        let mut seen = if paths.is_empty() { Value::Null } else { self.base.clone() };
        for (index, operation) in operations.iter().enumerate() {
            operation.edits().for_each(|change| change.edit_unordered(&mut seen));
            let touched: BTreeSet<_> = edits(operation).flat_map(|path| path.overlapping(&paths)).collect();
            let held = touched.into_iter().filter(|path| same_or_both_missing(path.get(&seen), path.get(self.theirs)));
            last_held.extend(held.map(|path| (path.clone(), index)));
        }
        last_held
    }
}

impl Operation {
    fn edits(&self) -> impl Iterator<Item = &Change> {
        self.changes.iter().filter(|change| change.edit().is_some())
    }
}

/// Additions that the master holds, that it lacks, and whose id it has given to something else.
fn sort_out(members: &[Value], theirs: &Members, path: &Pointer) -> (Vec<Value>, Vec<Value>, Vec<Difference>) {
    let (mut held, mut missing, mut clashing) = (Vec::new(), Vec::new(), Vec::new());
    for member in members {
        match theirs.find(member) {
            None => missing.push(member.clone()),
            Some(_) if theirs.holds(member) => held.push(member.clone()),
            other => clashing.push(difference(path, Some(member), other)),
        }
    }
    (held, missing, clashing)
}

/// Whether a change at `path` would overwrite nothing that was done between two versions.
/// To make the objects around the place is no such thing; to remove or replace one is.
fn untouched(path: &Pointer, before: &Value, after: &Value) -> bool {
    let (mut before, mut after) = (Some(before), Some(after));
    for key in path.keys() {
        match (before, after) {
            (None | Some(Value::Object(_)), Some(Value::Object(members))) => {
                (before, after) = (before.and_then(|object| object.get(key)), members.get(key));
            }
            (Some(before), Some(after)) => return same(before, after),
            _ => break,
        }
    }
    same_or_both_missing(before, after)
}

fn difference(path: &Pointer, ours: Option<&Value>, theirs: Option<&Value>) -> Difference {
    Difference {
        path: path.clone(),
        ours: ours.cloned().unwrap_or_default(),
        theirs: theirs.cloned().unwrap_or_default(),
    }
}
