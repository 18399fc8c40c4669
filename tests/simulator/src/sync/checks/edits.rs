//! Follows every edit of both sides through the master's copy, and holds the reports against that.
//!
//! A field of the master's copy may change for two reasons only. The master's backend wrote it; or the follower's
//! did, over the value that is now replaced, and that write has not taken effect before.

use equitri_protocol::{Difference, OperationState, Outcome};
use serde_json::Value;

use super::{Kind, Violation};
use crate::sync::Writes;
use crate::sync::party::{Party, Report, Side, Write};
use crate::sync::task::{FIELDS, FINAL_STATUS, SETS, STATUS, field, ids};

type Fields = [Value; FIELDS.len()];

pub struct Edits {
    pub violations: Vec<Violation>,
    /// The master's fields as they were, if a version of the follower has just changed them.
    pub replaced_by_follower: Option<Fields>,
    operations: Vec<Operation>,
    /// The follower's, in order.
    changes: Vec<Change>,
    /// What each backend last saw.
    seen: [Option<Fields>; 2],
    /// For each of the master's fields: the write of the follower that it last took, unless it has written there since.
    authors: [Option<usize>; FIELDS.len()],
    /// Writes of the follower whose value was replaced for no reason, and how.
    overwritten: Vec<(usize, String)>,
    /// The ids of all comments and attachments that have been written.
    added: Vec<u64>,
    master_count: u32,
    /// Each value that the master's backend has given a field or replaced there, and a version that had it.
    master_edits: Vec<(u32, usize, Value)>,
    /// Each value that a field of the master has had, whoever wrote it.
    master_values: [Vec<Value>; FIELDS.len()],
}

struct Operation {
    side: Side,
    additions: Vec<(&'static str, u64)>,
    depends_on: Option<usize>,
    /// The party's count just after it.
    count: u32,
    state: OperationState,
    /// The master had changed one of its fields, or closed the task, by the time it ended.
    contested: bool,
    /// A SYNC with a reason has come in since it was written.
    refused: bool,
}

struct Change {
    write: usize,
    field: usize,
    value: Value,
    /// What the backend meant to replace: the value that it saw, and those under its own pending writes.
    replaces: Vec<Value>,
    /// The master has had this value, or a later one of the follower, since the version that the write built on.
    held: bool,
    /// The master has taken it from the follower.
    taken: bool,
    /// It or a later change has been taken, so it must not take effect again.
    spent: bool,
}

impl Edits {
    pub fn new(task: Option<&Value>) -> Self {
        Self {
            violations: Vec::new(),
            replaced_by_follower: None,
            operations: Vec::new(),
            changes: Vec::new(),
            seen: [task.map(fields), task.map(fields)],
            authors: Default::default(),
            overwritten: Vec::new(),
            added: Vec::new(),
            master_count: 0,
            master_edits: Vec::new(),
            master_values: task.map(fields).unwrap_or_default().map(|value| vec![value]),
        }
    }

    pub fn writes(&self) -> usize {
        self.operations.len()
    }

    pub fn last_write_of(&self, side: Side) -> Option<usize> {
        self.operations.iter().rposition(|operation| operation.side == side)
    }

    pub fn written(&mut self, side: Side, write: &Write, touched: [bool; FIELDS.len()], party: &dyn Party) {
        let members = SETS.into_iter().flat_map(|set| ids(&write.task, set).map(move |id| (set, id)));
        let additions: Vec<_> = members.filter(|(_, id)| !self.added.contains(id)).collect();
        self.added.extend(additions.iter().map(|(_, id)| id));
        let (depends_on, count, state) = (write.depends_on, party.count(), OperationState::Pending);
        self.operations.push(Operation { side, additions, depends_on, count, state, contested: false, refused: false });

        let before = std::mem::replace(&mut self.seen[side as usize], party.task().map(fields)).unwrap_or_default();
        for (index, before) in before.into_iter().enumerate().filter(|(index, _)| touched[*index]) {
            match (side, field(&write.task, index)) {
                (Side::Follower, value) => self.follower_wrote(write.number, index, before, value),
                (Side::Master, value) => self.master_wrote(count, index, before, value),
            }
        }
    }

    pub fn refusal_arrived(&mut self) {
        self.operations.iter_mut().for_each(|operation| operation.refused = true);
    }

    pub fn observe(&mut self, side: Side, parties: [&dyn Party; 2], reports: Option<&[Report]>) {
        let (task, seen) = (parties[side as usize].task(), &self.seen[side as usize]);
        let unchanged = match (task, seen) {
            (Some(task), Some(seen)) => seen.iter().enumerate().all(|(index, value)| value == field(task, index)),
            _ => task.is_none() && seen.is_none(),
        };
        if !unchanged {
            self.changed_without_a_write(side, task.map(fields), reports);
        }
        let count = parties[Side::Master as usize].count();
        if count < std::mem::replace(&mut self.master_count, count) {
            self.violation(Kind::Wire, format!("the master's count falls to {count}"));
        }
        for report in reports.unwrap_or_default() {
            match report {
                Report::Ended(write, outcome) => self.ended(*write, outcome, parties),
                Report::AdditionsDropped(write) => self.operations[*write].additions.clear(),
                Report::Changed(_) => {}
            }
        }
    }

    /// `reporting`: which sides say what became of their writes. The others leave their backend to assume the best.
    pub fn finish(&mut self, master: Option<&Value>, reporting: [bool; 2]) {
        let master = master.unwrap_or(&Value::Null);
        for write in 0..self.operations.len() {
            let Operation { side, state, .. } = self.operations[write];
            if !reporting[side as usize] {
                self.operations[write].state = OperationState::Confirmed;
                self.require_held(write, &[]);
            } else if state == OperationState::Pending {
                self.violation(Kind::Unfinished, format!("write {write} never ends"));
            }
            self.require_additions(write, master);
        }
        for (write, detail) in std::mem::take(&mut self.overwritten) {
            if self.operations[write].state == OperationState::Confirmed {
                self.violation(Kind::FollowerEditLost, detail);
            }
        }
        let mut attachments: Vec<_> = ids(master, SETS[1]).collect();
        attachments.sort_unstable();
        if !ids(master, SETS[0]).is_sorted_by(|a, b| a < b) || !attachments.is_sorted_by(|a, b| a < b) {
            self.violation(Kind::CopiesDiffer, "a member is doubled, or the comments are out of order".to_owned());
        }
    }

    pub fn outcomes(&self) -> Writes {
        let mut writes = Writes::default();
        for (write, operation) in self.operations.iter().enumerate().filter(|(_, it)| it.side == Side::Follower) {
            use OperationState::{Cancelled, Confirmed, Overruled, Rejected};
            let (state, taken) = (operation.state, self.changes.iter().any(|it| it.write == write && it.taken));
            writes += Writes {
                all: 1,
                confirmed: (state == Confirmed).into(),
                rejected: (state == Rejected).into(),
                cancelled: (state == Cancelled).into(),
                taken_after_all: (matches!(state, Rejected | Cancelled) && taken).into(),
                overruled: (state == Overruled).into(),
                overruled_needlessly: (state == Overruled && !operation.contested).into(),
            };
        }
        writes
    }

    fn follower_wrote(&mut self, write: usize, field: usize, before: Value, value: &Value) {
        let pending = |change: &&Change| self.operations[change.write].state == OperationState::Pending;
        let under = self.changes.iter().filter(|change| change.field == field).filter(pending);
        let mut replaces: Vec<_> = under.flat_map(|it| it.replaces.iter().chain([&it.value])).cloned().collect();
        replaces.push(before);
        replaces.dedup();
        let theirs = self.seen[Side::Master as usize].as_ref().map_or(Value::Null, |fields| fields[field].clone());
        self.operations[write].contested |= !replaces.contains(&theirs);
        self.changes.push(Change {
            write,
            field,
            value: value.clone(),
            replaces,
            held: false,
            taken: false,
            spent: false,
        });
        let base = self.operations[write].count;
        if self.master_edits.iter().any(|edit| edit.0 > base && edit.1 == field && edit.2 == *value) {
            self.master_holds(field, value);
        }
        self.master_holds(field, &theirs);
    }

    fn master_wrote(&mut self, count: u32, field: usize, before: Value, value: &Value) {
        self.master_edits.extend([(count - 1, field, before), (count, field, value.clone())]);
        self.authors[field] = None;
        for change in self.changes.iter().filter(|change| change.field == field) {
            let operation = &mut self.operations[change.write];
            operation.contested |= operation.state == OperationState::Pending;
        }
        self.master_holds(field, value);
    }

    fn master_holds(&mut self, field: usize, value: &Value) {
        if !self.master_values[field].contains(value) {
            self.master_values[field].push(value.clone());
        }
        let last = self.changes.iter().rposition(|change| change.field == field && change.value == *value);
        let settled = self.changes.iter_mut().take(last.map_or(0, |last| last + 1));
        settled.filter(|change| change.field == field).for_each(|change| change.held = true);
    }

    fn changed_without_a_write(&mut self, side: Side, now: Option<Fields>, reports: Option<&[Report]>) {
        let before = std::mem::replace(&mut self.seen[side as usize], now.clone());
        let (old, new) = (before.clone().unwrap_or_default(), now.unwrap_or_default());
        for index in (0..FIELDS.len()).filter(|index| old[*index] != new[*index]) {
            if reports.is_some_and(|reports| !reports.iter().any(|report| self.explains(report, index))) {
                let detail = format!("the {side}'s backend is not told that {} is {}", name(index), new[index]);
                self.violation(Kind::WrongReport, detail);
            }
            if side == Side::Master {
                self.master_took(index, &old[index], &new[index]);
            }
        }
        if side == Side::Master {
            self.replaced_by_follower = before;
        }
    }

    fn explains(&self, report: &Report, field: usize) -> bool {
        match report {
            Report::Changed(paths) => paths.iter().any(|path| covers(path, field)),
            Report::Ended(write, outcome) => {
                outcome.state != OperationState::Confirmed
                    && self.changes.iter().any(|change| change.write == *write && change.field == field)
            }
            Report::AdditionsDropped(_) => false,
        }
    }

    fn master_took(&mut self, field: usize, old: &Value, new: &Value) {
        let meant = |it: &Change| it.field == field && !it.spent && it.value == *new && it.replaces.contains(old);
        let reason = self.changes.iter().position(meant);
        let detail = || format!("{} goes from {old} to {new}, which no write asked for or not again", name(field));
        match (reason, self.authors[field]) {
            (Some(index), _) => {
                (self.authors[field], self.changes[index].taken) = (Some(self.changes[index].write), true);
                self.changes[..=index].iter_mut().filter(|it| it.field == field).for_each(|it| it.spent = true);
            }
            (None, Some(write)) => self.overwritten.push((write, detail())),
            (None, None) => self.violation(Kind::MasterEditLost, detail()),
        }
        self.master_holds(field, new);
    }

    fn ended(&mut self, write: usize, outcome: &Outcome, [follower, master]: [&dyn Party; 2]) {
        let master = master.task().unwrap_or(&Value::Null);
        let operation = &mut self.operations[write];
        operation.contested |= field(master, STATUS) == FINAL_STATUS;
        let (before, confirmed) = (operation.state, outcome.state == OperationState::Confirmed);
        operation.state = outcome.state;
        let Operation { side, depends_on, count, refused, .. } = *operation;
        let wrong = if before != OperationState::Pending || outcome.state == OperationState::Pending {
            Some("does not end exactly once")
        } else if confirmed && depends_on.is_some_and(|it| self.operations[it].state != OperationState::Confirmed) {
            Some("is confirmed, but the one that it depends on is not")
        } else if side == Side::Master && !(confirmed && follower.count() >= count) {
            Some("ends before the follower has it")
        } else if outcome.state == OperationState::Rejected && !refused {
            Some("is rejected, but the master has refused nothing")
        } else if !outcome.differences.iter().all(|difference| self.is_true(write, difference)) {
            Some("lists a value that it did not write, or that the master never had")
        } else {
            None
        };
        wrong.into_iter().for_each(|wrong| self.violation(Kind::WrongReport, format!("write {write} {wrong}")));

        match outcome.state {
            OperationState::Confirmed => {
                self.require_held(write, &[]);
                self.require_additions(write, master);
            }
            OperationState::Overruled => {
                let paths: Vec<_> = outcome.differences.iter().map(|difference| difference.path.keys()).collect();
                self.require_held(write, &paths);
                let listed = |id| outcome.differences.iter().any(|difference| difference.ours["id"] == id);
                self.operations[write].additions.retain(|(_, id)| !listed(*id));
            }
            _ => self.operations[write].additions.clear(),
        }
    }

    fn is_true(&self, write: usize, Difference { path, ours, theirs }: &Difference) -> bool {
        let Some(field) = FIELDS.iter().position(|keys| *keys == path.keys()) else { return true };
        let wrote = |change: &Change| change.write == write && change.field == field && change.value == *ours;
        self.changes.iter().any(wrote) && self.master_values[field].contains(theirs)
    }

    fn require_held(&mut self, write: usize, listed: &[&[String]]) {
        let unlisted = |change: &&Change| !listed.iter().any(|path| covers(path, change.field));
        if let Some(lost) = self.changes.iter().filter(|it| it.write == write && !it.held).find(unlisted) {
            let detail = format!("the master never had {} = {} of write {write}", name(lost.field), lost.value);
            self.violation(Kind::FollowerEditLost, detail);
        }
    }

    fn require_additions(&mut self, write: usize, master: &Value) {
        let Operation { side, additions, .. } = &self.operations[write];
        if let Some((set, id)) = additions.iter().find(|(set, id)| ids(master, set).all(|held| held != *id)) {
            let kind = if *side == Side::Master { Kind::MasterEditLost } else { Kind::FollowerEditLost };
            self.violation(kind, format!("the master's {set} lack {id} of write {write}"));
        }
    }

    fn violation(&mut self, kind: Kind, detail: String) {
        self.violations.push(Violation { kind, detail });
    }
}

fn fields(task: &Value) -> Fields {
    std::array::from_fn(|index| field(task, index).clone())
}

fn name(field: usize) -> String {
    format!("/{}", FIELDS[field].join("/"))
}

fn covers(path: &[String], field: usize) -> bool {
    path.iter().zip(FIELDS[field]).all(|(a, b)| a == b)
}
