//! Judges each pending change by a new version of the master.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::change::{Change, apply};
use crate::equality::{same, same_or_both_missing};
use crate::operation::Operation;
use crate::sets::{Members, SetKind};
use crate::{Count, Difference, Pointer, Shape};

pub(super) struct Rebase<'a> {
    pub shape: &'a Shape,
    pub base: &'a Value,
    pub theirs: &'a Value,
    /// The offer that has just ended, and how many operations it carried.
    pub offer: Option<(&'a Value, usize)>,
    /// The paths that a fetched offer changed, if the master may have taken it and has made a version since.
    pub exposed: Option<&'a BTreeSet<Pointer>>,
    /// That of `theirs`.
    pub count: Option<Count>,
}

#[derive(Default)]
pub(super) struct Verdict {
    /// The changes that the master does not hold, but for additions that it never can.
    pub left: Vec<Change>,
    /// All that the master does not hold.
    pub differences: Vec<Difference>,
    /// If a change lost: all that the master does not hold, but for the additions that are left.
    pub lost: Option<Vec<Difference>>,
}

enum Fate {
    Done,
    Stays,
    Loses,
}

impl Rebase<'_> {
    /// A verdict for each operation, and the base with the changes that are done: whatever else the
    /// master's version holds is its own work.
    pub fn judge(&self, operations: &[Operation]) -> (Vec<Verdict>, Value) {
        let last_held = self.last_held(operations);
        let sets = SetKind::BOTH.map(|kind| std::cell::LazyCell::new(move || kind.of(self.shape).members(self.theirs)));
        // A merge takes the status, and may do so long after the FETCH: even after a version that we have seen since.
        let status_exposed = operations.iter().any(|it| self.moved_on_from(it) && it.moves_status(self.shape));
        let mut expected = self.base.clone();
        let mut staying = BTreeSet::new();
        let mut added = Vec::new();
        let mut verdicts = Vec::new();
        for (index, operation) in operations.iter().enumerate() {
            let (mut verdict, mut withheld, mut lost) = (Verdict::default(), Vec::new(), false);
            for change in &operation.changes {
                let path = change.path(self.shape);
                if let Change::Add(kind, members) = change {
                    let (held, missing, clashing) = sort_out(members, &sets[*kind as usize], path);
                    lost |= !clashing.is_empty();
                    verdict.differences.extend(missing.iter().map(|member| difference(path, Some(member), None)));
                    verdict.differences.extend(clashing.iter().cloned());
                    withheld.extend(clashing);
                    verdict.left.extend((!missing.is_empty()).then_some(Change::Add(*kind, missing)));
                    added.push(Change::Add(*kind, held));
                    continue;
                }
                let ours = change.edit().and_then(|(_, value)| value);
                let as_before = untouched(path, self.base, self.theirs);
                // A later write that sets the path back is no sign that the master ever had this one.
                let held = last_held.get(path).is_some_and(|last| *last >= index)
                    && (!as_before || same_or_both_missing(ours, path.get(self.theirs)));
                let mergeable = status_exposed && path.overlaps(&self.shape.status);
                let exposed = mergeable || self.exposed.is_some_and(|paths| path.overlapping(paths).next().is_some());
                // If an earlier change has held, the master has undone nothing that it has not fetched.
                let maybe_undone = exposed && (self.moved_on_from(operation) || as_before);
                let fate = match self.fate(change, index, held, maybe_undone, &expected) {
                    // An earlier change that stays would overwrite it.
                    Fate::Done if path.overlapping(&staying).next().is_some() => Fate::Stays,
                    // So would an earlier status that the master has fetched, and may merge only after this version.
                    Fate::Done if mergeable && as_before && self.offer_of(index).is_none() => Fate::Stays,
                    fate => fate,
                };
                staying.extend(matches!(fate, Fate::Stays).then(|| path.clone()));
                if let Fate::Done = fate {
                    change.edit_unordered(&mut expected);
                } else {
                    lost |= matches!(fate, Fate::Loses);
                    withheld.push(difference(path, ours, path.get(self.theirs)));
                    verdict.differences.extend(withheld.last().cloned());
                    verdict.left.push(change.clone());
                }
            }
            verdicts.push(Verdict { lost: lost.then_some(withheld), ..verdict });
        }
        added.retain(|change| matches!(change, Change::Add(_, members) if !members.is_empty()));
        apply(&mut expected, &added, self.shape);
        (verdicts, expected)
    }

    /// `held`: the master has the value that this change, or a later one, gives the path.
    /// `maybe_undone`: it may have taken the change, and then set the path back.
    fn fate(&self, change: &Change, index: usize, held: bool, maybe_undone: bool, expected: &Value) -> Fate {
        let path = change.path(self.shape);
        let made = matches!(change, Change::MakeObject(_)) && path.get(self.theirs).is_some_and(Value::is_object);
        if made || self.offer_of(index).is_some_and(|it| same_or_both_missing(path.get(it), path.get(self.theirs))) {
            Fate::Done
        } else if !maybe_undone && untouched(path, expected, self.theirs) {
            Fate::Stays
        } else if held {
            Fate::Done
        } else {
            Fate::Loses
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
