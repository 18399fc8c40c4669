//! Brings a ledger up to date with what both sides have now.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use super::entry::{Entry, Obstacle, State, UNKNOWN};
use super::notes::{is_note, quotes_note};
use super::{Beginning, Ledger, MemberKind, Notes, RecordMember, Resemblance, TaskMember, resemblance};
use crate::Timestamp;
use crate::backend::text::{gist, without_cut_marks};

/// Of the entries whose members are gone, on each side.
const MAX_GONE: usize = 200;
/// A final status waits this long for a file that is still on its way from the peer.
const WAIT_FOR_BYTES: Duration = Duration::from_secs(300);

/// One kind of member as both sides have it now.
pub struct Sight<'a> {
    pub kind: MemberKind,
    pub listed: &'a [RecordMember],
    pub held: &'a [TaskMember],
    pub can_add: bool,
    /// The pair's final status is agreed.
    pub is_closed: bool,
    /// When each side last changed, where that is known.
    pub task_changed: Option<Timestamp>,
    pub record_saved: Option<Timestamp>,
    pub settle: Duration,
    pub now: Timestamp,
}

impl Sight<'_> {
    pub(super) fn listed(&self, entry: &Entry) -> Option<&RecordMember> {
        self.listed.iter().find(|member| member.id == entry.id)
    }

    pub(super) fn held(&self, entry: &Entry) -> Option<&TaskMember> {
        self.held.iter().find(|member| member.id == entry.id && member.digest(self.kind) == entry.digest)
    }

    /// Whether the record has all that this comment of the task says.
    fn lists_whole(&self, comment: &TaskMember) -> bool {
        let said = gist(&comment.text).to_uppercase();
        self.listed.iter().any(|listed| gist(&listed.text).to_uppercase().contains(without_cut_marks(&said)))
    }

    /// For two members of which nothing tells whether either was made from the other.
    fn resemblance(&self, in_task: &Entry, in_record: &Entry) -> Option<Resemblance> {
        let (held, listed) = self.held(in_task).zip(self.listed(in_record))?;
        let (held, listed) = ((held.text.as_str(), held.size), (listed.text.as_str(), listed.size));
        let either_way = [(held, listed), (listed, held)].map(|(sent, shown)| resemblance(self.kind, sent, shown));
        // Many photos have one name, so that says little without both sizes, or of a file that has been replaced.
        let is_telling = self.kind == MemberKind::Comment || (held.1.and(listed.1).is_some() && !in_record.is_edited);
        either_way.into_iter().flatten().min().map(|closest| if is_telling { closest } else { Resemblance::Possible })
    }
}

impl Ledger {
    pub fn review(&mut self, sight: &Sight, notes: &mut Notes) {
        self.listing = Default::default();
        self.recheck = None;
        let known = self.in_task.len();
        self.see_task(sight);
        let new_in_record = self.see_record(sight);
        let new_in_record = self.find_ours(new_in_record, sight, notes);
        for (entry, member) in new_in_record {
            self.in_record.push(first_judged(entry, member, sight));
        }
        self.pair_untracked(sight);
        if let Some(beginning) = self.beginning.take() {
            self.begin(beginning, sight);
        }
        for (index, entry) in self.in_task.iter_mut().enumerate() {
            let is_coming = || sight.held(entry).is_some_and(|member| member.is_coming);
            match entry.tries().map(|tries| tries.not_before) {
                None => {}
                Some(_) if !sight.can_add => entry.end(State::Left),
                Some(_) if sight.is_closed && index >= known => entry.state = State::Stuck(Obstacle::Late),
                Some(_) if entry.digest != UNKNOWN => {}
                Some(_) if sight.held(entry).is_some_and(|member| member.is_elsewhere) => {
                    entry.state = State::Stuck(Obstacle::Failed("we do not have this file's bytes".to_owned()));
                }
                Some(_) if !is_coming() => entry.put_off(Timestamp::default()),
                Some(until) if until == Timestamp::default() => entry.put_off(sight.now + WAIT_FOR_BYTES),
                Some(_) => {}
            }
        }
        [&mut self.in_record, &mut self.in_task].into_iter().for_each(forget_oldest_gone);
    }

    /// For a list that could not be read.
    pub fn fail_to_list(&mut self, cause: &str, now: Timestamp) {
        self.recheck = None;
        if self.listing.not_before <= now {
            self.listing.fail(cause.to_owned(), Duration::ZERO, now);
        }
    }

    pub fn can_be_listed(&self) -> bool {
        !self.listing.needs_person()
    }

    /// Whether the task has nothing that a review has yet to see.
    pub(super) fn knows(&self, kind: MemberKind, held: &[TaskMember]) -> bool {
        let known = HashSet::<_>::from_iter(self.in_task.iter().map(|entry| (&entry.id, entry.digest)));
        self.beginning.is_none() && held.iter().all(|member| known.contains(&(&member.id, member.digest(kind))))
    }

    /// Gives each of the task's members its entry. A master may give a member an id and a form of its own, and may
    /// give several the same id.
    fn see_task(&mut self, sight: &Sight) {
        let kind = sight.kind;
        let mut by_identity = HashMap::<_, Vec<_>>::new();
        for (index, entry) in self.in_task.iter().enumerate().rev() {
            by_identity.entry((entry.id.clone(), entry.digest)).or_default().push(index);
        }
        let mut vanished = Vec::from_iter(self.in_task.iter().map(|entry| !entry.is_gone));
        self.in_task.iter_mut().for_each(|entry| entry.is_gone = true);
        let mut unknown = Vec::new();
        for member in sight.held {
            let digest = member.digest(kind);
            match by_identity.get_mut(&(member.id.clone(), digest)).and_then(Vec::pop) {
                Some(index) => (self.in_task[index].is_gone, vanished[index]) = (false, false),
                None => unknown.push((member, digest)),
            }
        }

        let has_its_content = |entry: &Entry, _: &TaskMember, digest| digest != UNKNOWN && entry.digest == digest;
        let has_its_id = |entry: &Entry, member: &TaskMember, digest| {
            // Other bytes under the same id are another file, and other words are an edit.
            entry.id == member.id
                && match kind {
                    MemberKind::File => entry.digest == UNKNOWN || digest == UNKNOWN,
                    MemberKind::Comment => matches!(entry.state, State::Waiting(_)) || sight.lists_whole(member),
                }
        };
        let is_masters_form = |entry: &Entry, member: &TaskMember, _| {
            let written = sight.listed.iter().find(|listed| Some(&listed.id) == entry.from.as_ref());
            written.is_some_and(|it| resemblance(kind, (&it.text, it.size), (&member.text, member.size)).is_some())
        };
        for is_it in [&has_its_content as &dyn Fn(&Entry, &TaskMember, u64) -> bool, &has_its_id, &is_masters_form] {
            unknown.retain(|&(member, digest)| {
                let mut entries = self.in_task.iter_mut().zip(&mut vanished);
                let found = entries.find(|(entry, has_vanished)| **has_vanished && is_it(entry, member, digest));
                let Some((entry, has_vanished)) = found else { return true };
                *has_vanished = false;
                let is_being_replaced = kind == MemberKind::File && digest == UNKNOWN && entry.id == member.id;
                if is_being_replaced && entry.digest != UNKNOWN {
                    // The old bytes keep their entry. Only the new ones will show whether they are the same.
                    return true;
                }
                if entry.digest == UNKNOWN && digest != UNKNOWN {
                    entry.put_off(Timestamp::default());
                }
                (entry.id, entry.digest, entry.is_gone) = (member.id.clone(), digest, false);
                false
            });
        }
        for (member, digest) in unknown {
            let is_replaced = self.in_task.iter().zip(&vanished).any(|(it, is_gone)| *is_gone && it.id == member.id);
            let is_edited = kind == MemberKind::Comment && is_replaced;
            self.in_task.push(Entry { is_edited, ..Entry::waiting(&member.id, digest, &member.text) });
        }
    }

    /// Follows the members that have an entry. Gives the others, each with a blank one.
    fn see_record<'a>(&mut self, sight: &Sight<'a>) -> Vec<(Entry, &'a RecordMember)> {
        let mut unknown = HashMap::<_, _>::from_iter(sight.listed.iter().map(|member| (&member.id, member)));
        for entry in &mut self.in_record {
            let member = unknown.remove(&entry.id);
            entry.is_gone = member.is_none();
            let recheck = member.and_then(|member| follow(entry, member, sight));
            self.recheck = self.recheck.into_iter().chain(recheck).min();
        }
        let new = sight.listed.iter().filter(|member| unknown.remove(&member.id).is_some());
        new.map(|member| (Entry::waiting(&member.id, member.digest(sight.kind), &member.text), member)).collect()
    }

    /// No agreement, no guess: what is on both sides is paired by its form, and nothing else is sent.
    fn begin(&mut self, beginning: Beginning, sight: &Sight) {
        let since = match beginning {
            Beginning::Fresh => return,
            Beginning::Adopted(since) => Some(since),
            Beginning::Doubt => None,
        };
        let is_open = |entry: &Entry| entry.tries().is_some();
        // What we have sent may show as private.
        self.pair_by_form(sight, is_open, |entry| is_open(entry) || matches!(entry.state, State::Private(_)));
        for (entries, changed) in [(&mut self.in_task, sight.task_changed), (&mut self.in_record, sight.record_saved)] {
            // A member that has come since the adoption looks just like one from before it.
            let is_old = since.is_some_and(|since| changed.is_none_or(|changed| changed <= since));
            for entry in entries.iter_mut().filter(|entry| is_open(entry)) {
                entry.state = if is_old { State::Left } else { State::Stuck(Obstacle::Untracked) };
                entry.is_untracked = !is_old;
            }
        }
        if !sight.can_add {
            let unsent = self.in_task.iter_mut().filter(|entry| entry.state == State::Stuck(Obstacle::Untracked));
            unsent.for_each(|entry| entry.end(State::Left));
        }
    }

    /// After a restore, the task gains again what it had before. The record has that already.
    fn pair_untracked(&mut self, sight: &Sight) {
        let is_untracked =
            |it: &Entry| it.is_untracked && !it.is_gone && matches!(it.state, State::Stuck(_) | State::Left);
        let is_new = |entry: &Entry| entry.tries().is_some_and(|tries| !tries.is_chosen);
        self.pair_by_form(sight, is_new, is_untracked);
        self.pair_by_form(sight, is_untracked, is_new);
        for ours in self.in_task.iter_mut().filter(|entry| is_new(entry)) {
            // By its id, it was written from a member that has been edited since. A later wording may be paired by now.
            let is_from =
                |theirs: &Entry| theirs.is_untracked && format!("{}-", ours.id).contains(&format!("-{}-", theirs.id));
            let resembles = |theirs: &Entry| is_untracked(theirs) && sight.resemblance(ours, theirs).is_some();
            if self.in_record.iter().any(|theirs| is_from(theirs) || resembles(theirs)) {
                (ours.state, ours.is_untracked) = (State::Stuck(Obstacle::Untracked), true);
            }
        }
    }

    fn pair_by_form(&mut self, sight: &Sight, in_task: impl Fn(&Entry) -> bool, in_record: impl Fn(&Entry) -> bool) {
        if !self.in_record.iter().any(&in_record) {
            return;
        }
        for wanted in [Resemblance::Same, Resemblance::Form] {
            for ours in self.in_task.iter_mut().filter(|entry| in_task(entry)) {
                let resembles = |theirs: &Entry| sight.resemblance(ours, theirs) == Some(wanted);
                if let Some(theirs) = self.in_record.iter_mut().find(|it| in_record(it) && resembles(it)) {
                    theirs.end(State::Paired);
                    ours.end(State::Paired);
                }
            }
        }
    }
}

fn first_judged(mut entry: Entry, member: &RecordMember, sight: &Sight) -> Entry {
    if sight.kind == MemberKind::Comment && is_note(&member.text) {
        entry.end(State::Note);
    } else if !member.is_public {
        entry.end(State::Private(sight.now));
    } else if sight.kind == MemberKind::Comment && quotes_note(&member.text) {
        entry.state = State::Stuck(Obstacle::QuotesNote);
    }
    entry
}

/// Notes an edit, or a change of who may read it. A list that shows an earlier state may come from a replica that
/// lags, so that counts only after `settle`: this then gives the time.
fn follow(entry: &mut Entry, member: &RecordMember, sight: &Sight) -> Option<Timestamp> {
    let (digest, now) = (member.digest(sight.kind), sight.now);
    let unsettled = |seen: Timestamp| Some(seen + sight.settle).filter(|until| now < *until);
    match (&entry.state, member.is_public) {
        (State::Note, _) | (State::Paired | State::Private(_), false) => return None,
        (_, false) => entry.end(State::Private(now)),
        (State::Private(seen), true) if unsettled(*seen).is_some() => return unsettled(*seen),
        (State::Private(_), true) => entry.wait(&member.text),
        // A file's version can change with its description alone.
        (State::Left, true) if digest == entry.digest || sight.kind == MemberKind::File => entry.name(&member.text),
        _ if digest == entry.digest => {}
        (_, true) => {
            let went_back = entry.earlier.filter(|(earlier, _)| *earlier == digest);
            if let Some(until) = went_back.and_then(|(_, seen)| unsettled(seen)) {
                // If it has yet to go across, it must not go in this form.
                entry.put_off(until);
                return Some(until);
            }
            entry.is_edited |= matches!(entry.state, State::Paired | State::Left);
            if entry.state != State::Stuck(Obstacle::Unclear) {
                entry.wait(&member.text);
            }
        }
    }
    if digest != entry.digest {
        entry.earlier = Some((std::mem::replace(&mut entry.digest, digest), now));
    }
    None
}

fn forget_oldest_gone(entries: &mut Vec<Entry>) {
    let mut excess = entries.iter().filter(|entry| entry.is_gone).count().saturating_sub(MAX_GONE);
    entries.retain(|entry| {
        let is_dropped = entry.is_gone && excess > 0;
        excess -= usize::from(is_dropped);
        !is_dropped
    });
}
