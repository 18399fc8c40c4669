//! Brings a task and a reading of its record in step.

use std::time::Duration;

use super::{Next, Pair, Round, Terms};
use crate::backend::difference::{Cause, Keep};
use crate::backend::edits::{subject, write_all};
use crate::backend::field_state::{FieldState, Sight, Stage};
use crate::backend::members::Ledger;
use crate::backend::reading::Age;
use crate::backend::tables::Move;
use crate::backend::{Field, Loss, Origin, Reading, TaskSide, TaskStage, spelled};
use crate::{Timestamp, same};

const BETWEEN_READ_BACKS: Duration = Duration::from_secs(1);
const WHILE_TASK_IS_FULL: Duration = Duration::from_secs(60);

impl Pair {
    pub fn reconcile(&mut self, round: &Round, terms: &Terms, task: &mut dyn TaskSide) -> Next {
        let Round { reading, now, .. } = *round;
        let before = (self.fields.clone(), self.members.clone());
        if let Some(next) = self.distrust(reading, terms, task, now) {
            self.rest(next, terms, now);
            return Next::Rest;
        }
        if let Some(before) = round.before_our_save {
            self.discount_own_save(before, reading);
        }
        self.is_closed &= task.stage() == TaskStage::Finished;
        self.conclude_writes(task);
        let mut before_task = None;
        if task.stage() == TaskStage::Unborn {
            let only_key = self.terms_before_task(terms);
            self.take_edits(round, &only_key, task);
            self.make_task(reading, terms, task);
            before_task = Some(only_key).filter(|_| task.stage() == TaskStage::Unborn);
        }
        let terms = before_task.as_ref().unwrap_or(terms);

        let for_task = self.take_members(round, terms, task);
        let edits_wait_until = self.take_edits(round, terms, task);
        self.mark_unsent(reading, terms, task, now);
        self.drop_unsendable_notes(terms);
        self.count_read((&self.fields, &self.members) == (&before.0, &before.1), now);
        if let Some(next) = self.next_call(for_task, round, terms, task) {
            self.renew(terms, now);
            return next;
        }

        let waits = terms.fields.iter().filter_map(|field| self.next_look(field, task, now));
        let next = waits.chain(self.next_look_at_members(now)).chain(edits_wait_until).min();
        let is_status_open =
            |field: &Field| terms.is_status(field) && self.state(field).is_some_and(|it| it.stage != Stage::Resting);
        if !self.is_closed
            && task.stage() == TaskStage::Finished
            && next.is_none()
            && !terms.fields.iter().any(is_status_open)
        {
            (self.is_closed, self.closed_at) = (true, now);
            // There may be no reread, and a list that lags may lack a comment from just before the final status.
            if !self.members.is_empty() {
                self.look_twice(now);
            }
        }
        self.rest(next, terms, now);
        Next::Rest
    }

    /// `Some` if the reading is no evidence, with the time at which to read again if that can help.
    fn distrust(
        &mut self,
        reading: &Reading,
        terms: &Terms,
        task: &dyn TaskSide,
        now: Timestamp,
    ) -> Option<Option<Timestamp>> {
        let is_unborn = task.stage() == TaskStage::Unborn;
        let expects = |field: &Field| self.state(field).is_some_and(|it| it.expects(field, reading.value(field)));
        let is_expected = terms.fields.iter().all(expects);
        match self.seen.see(reading, terms.fields, is_expected, terms.rules.settle, now) {
            Age::Current => {}
            Age::WentBack => {
                self.fields.values_mut().for_each(FieldState::doubt);
                self.ledgers().for_each(Ledger::forget);
            }
            Age::Older(until) => return Some(Some(until)),
        }
        if is_unborn {
            return None;
        }
        self.trouble = self.foreign_key(reading, terms);
        self.trouble.as_ref()?;
        self.count_read(true, now);
        Some(None)
    }

    /// The fields go first, then the files for the task, then the members for the record, and a final status last.
    /// A call is stored as sent only if the worker is free to make it.
    fn next_call(&mut self, for_task: Option<Next>, round: &Round, terms: &Terms, task: &dyn TaskSide) -> Option<Next> {
        let mut planned = self.clone();
        let has_members_left = self.has_members_for_record(task, round.now);
        let (next, is_free) = match planned.next_update(round.reading, terms, task, has_members_left, round.now) {
            Some(update) if round.may_update => (Next::Send(update), true),
            Some(_) => return Some(Next::ReadAgain),
            None if round.lists.is_none() => return Some(Next::List),
            None => match for_task.or_else(|| planned.next_addition(round, terms, task)) {
                Some(next) => (next, round.may_add),
                None => {
                    // Picking can end an entry, and so free the final status.
                    let has_ended_some = planned.members != self.members;
                    *self = planned;
                    return has_ended_some.then_some(Next::List);
                }
            },
        };
        if is_free {
            *self = planned;
        }
        Some(if is_free { next } else { Next::List })
    }

    /// Deals with what has changed in the record. If some edits have to wait, gives the time to try them again.
    fn take_edits(&mut self, round: &Round, terms: &Terms, task: &mut dyn TaskSide) -> Option<Timestamp> {
        let Round { reading, now, .. } = *round;
        let has_members_left = self.has_members_for_task(round);
        let lists_lag_until = self.seen.lists_may_lag_until(now).filter(|_| !self.members.is_empty());
        let revision = reading.revision();
        let sight = |field| Sight {
            field,
            task: field.task_value(task),
            record: reading.value(field),
            revision: revision.as_deref(),
            updated: reading.updated,
            now,
        };
        let sights = Vec::from_iter(terms.fields.iter().map(sight));
        let follows_update = self.fields.values().any(|it| matches!(&it.stage, Stage::Sent(sent) if sent.is_answered));
        let (is_closed, mut edits) = (self.is_closed, Vec::new());
        for (name, state) in &mut self.fields {
            let Some(sight) = sights.iter().find(|sight| sight.field.name() == *name) else { continue };
            let came_with_our_update = follows_update && !matches!(state.stage, Stage::Sent(_));
            let belies_create = matches!(&state.stage, Stage::Created(created) if created.is_belied(sight));
            let (field, decided) = (sight.field, state.review(sight));
            if belies_create
                && matches!(decided, Move::Nothing | Move::Send)
                && state.agreed.as_ref().is_some_and(|it| it.is_owed)
            {
                task.lose(field, sight.record.clone(), Loss::PutRight);
            }
            let is_chosen = matches!(state.stage, Stage::Chosen { .. });
            let is_edit = decided == Move::Write || (decided == Move::Overrule && state.is_only_reverted(sight, task));
            match field.to_peer() {
                _ if decided == Move::Nothing || decided == Move::Agree => {}
                _ if matches!(state.stage, Stage::Chosen { keep: Keep::Task, .. }) => {
                    // The person's word also opens a closed record.
                    self.is_closed = false;
                    state.agreed = None;
                    state.owe(sight);
                }
                _ if decided == Move::Send => {}
                // The time of our own save is nobody's edit.
                _ if (came_with_our_update || round.before_our_save.is_some()) && is_stamp(sight, reading) => {
                    state.keep_record(sight);
                }
                None if is_chosen => state.agree(&sight.task.mapped, sight.record),
                _ if !is_chosen && (is_closed || (is_edit && task.stage() == TaskStage::Finished)) => {
                    state.differ(sight, Cause::Late);
                }
                Some(_) if came_with_our_update && is_edit && !is_chosen && field.is_nothing(sight.record) => {
                    state.differ(sight, Cause::Emptied);
                }
                to_peer if (came_with_our_update || to_peer.is_none()) && !is_chosen && state.bounce(now) => {
                    state.differ(sight, Cause::Restless);
                }
                Some(path) if is_edit => edits.extend(state.prepare_edit(sight, path, task.stage(), terms.policy)),
                // The planner's value is not given up for one that cannot be sent.
                _ if sight.task.unfit.is_some() => {}
                to_peer => {
                    let loss = if to_peer.is_some() { Loss::Overruled } else { Loss::PutRight };
                    let value = state.value_for_task(sight);
                    if loss == Loss::Overruled {
                        self.notes.overruling(&subject(field, &value), &sight.task.own);
                    }
                    task.lose(field, value, loss);
                    state.owe(sight);
                }
            }
        }
        // The task can take nothing after a final status, so that waits for every member that may have come with it.
        let closes_task = edits.iter().any(|edit| edit.closes_task(terms.policy));
        if has_members_left || lists_lag_until.is_some() {
            edits.retain(|edit| !edit.closes_task(terms.policy));
        }
        if !write_all(edits, task, &mut self.notes, terms.policy) {
            return Some(now + WHILE_TASK_IS_FULL);
        }
        lists_lag_until.filter(|_| closes_task)
    }

    /// Deals with what has changed in the task, also by those edits.
    fn mark_unsent(&mut self, reading: &Reading, terms: &Terms, task: &dyn TaskSide, now: Timestamp) {
        for field in terms.fields {
            let Some(state) = self.fields.get_mut(&field.name()) else { continue };
            let sight = Sight {
                field,
                task: field.task_value(task),
                record: reading.value(field),
                revision: None,
                updated: None,
                now,
            };
            let has_changed = state.is_to_be_sent(&sight.task);
            let is_edited = state.changes(&sight).is_some_and(|changes| changes.record);
            match &sight.task.unfit {
                _ if !has_changed => {}
                Some(cause) => drop(state.differ(&sight, Cause::Unfit(cause.clone()))),
                // An edit that waits for the task's final status to be confirmed or refused is not overwritten.
                None if is_edited => {}
                None if !field.is_sent() || same(&sight.task.mapped, sight.record) => {
                    state.agree(&sight.task.mapped, sight.record)
                }
                None if self.is_closed => drop(state.differ(&sight, Cause::Late)),
                None => state.stage = Stage::Unsent,
            }
        }
    }

    /// When a field that waits has to be looked at again.
    fn next_look(&self, field: &Field, task: &dyn TaskSide, now: Timestamp) -> Option<Timestamp> {
        let state = self.state(field)?;
        match &state.stage {
            Stage::Sent(sent) if sent.is_answered => Some(sent.until.min(now + BETWEEN_READ_BACKS)),
            Stage::Sent(sent) => Some(sent.until),
            Stage::Unsent => state.tries.paused_until(&field.task_value(task).mapped),
            Stage::Differs(difference) if difference.cause.is_doubt() && !self.is_closed => {
                let value = field.task_value(task);
                (!same(&difference.task.mapped, &value.mapped)).then_some(now)
            }
            _ => None,
        }
    }

    /// An update whose answer was lost is sent again only if the record has not been saved since. Our own later save
    /// does not count.
    fn discount_own_save(&mut self, before: &Reading, after: &Reading) {
        for state in self.fields.values_mut() {
            if let Stage::Sent(sent) = &mut state.stage
                && sent.revision == before.revision()
            {
                sent.revision = after.revision();
            }
        }
    }

    /// A backend that has been restored can give the id to another task's record.
    fn foreign_key(&self, reading: &Reading, terms: &Terms) -> Option<String> {
        let field = terms.fields.iter().find(|field| field.origin == Origin::Key)?;
        let (state, shown) = (self.state(field)?, reading.value(field));
        let agreed =
            state.agreed.as_ref().filter(|it| !it.is_owed && field.likeness(&it.task, &it.record).is_some())?;
        let is_foreign =
            !field.is_nothing(&agreed.task) && !field.is_nothing(shown) && !field.says_the_same(&agreed.record, shown);
        is_foreign.then(|| format!("the record has another key, {}, and may be another task's", spelled(shown)))
    }

    fn state(&self, field: &Field) -> Option<&FieldState> {
        self.fields.get(&field.name())
    }
}

fn is_stamp(sight: &Sight, reading: &Reading) -> bool {
    let shown = sight.field.time.stamp(sight.record).filter(|_| sight.record.is_string());
    shown.zip(reading.updated).is_some_and(|(shown, updated)| shown.seconds() == updated.seconds())
}
