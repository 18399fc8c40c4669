//! Raising and ending a task's losses. One ends when that very loss is mended or dismissed, and in no other way.

use serde::{Deserialize, Serialize};

use super::{CommandError, Contents, Decider, Task};
use crate::history::clip;
use crate::{Attention, AttentionCode, EntryKind, Event, Loss, Subject};

/// The task's record must stay small. One more loss stands for the rest, which take the place of those that end.
const MAX_OF_ONE_CODE: usize = 20;
const MAX_NOTE_CHARS: usize = 200;

/// A loss whose cause is still there, and that a person has dismissed. It comes back only with something new.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Dismissed {
    code: AttentionCode,
    subject: Subject,
    substance: u64,
}

/// Which losses a person means.
#[derive(Clone, Copy, Debug)]
pub enum Chosen<'a> {
    /// All of a code; or, with its attention's serial as they saw it, those that it had then.
    Code(AttentionCode, Option<u64>),
    /// One by its id; with its serial, only as they saw it.
    One(&'a str, Option<u64>),
}

impl Task {
    /// In the order in which they were raised.
    pub fn losses(&self) -> &[Loss] {
        &self.losses
    }

    /// Its losses, by code.
    pub fn attention(&self) -> Vec<Attention> {
        let is_first = |(index, loss): &(usize, &Loss)| self.losses[..*index].iter().all(|it| it.code != loss.code);
        let firsts = self.losses.iter().enumerate().filter(is_first);
        firsts.filter_map(|(_, loss)| Attention::of(loss.code, &self.losses)).collect()
    }

    pub fn has(&self, code: AttentionCode) -> bool {
        self.losses.iter().any(|loss| loss.code == code)
    }

    /// `seen` is the loss's serial as the person saw it.
    pub fn loss(&self, id: &str, seen: Option<u64>) -> Result<&Loss, CommandError> {
        let loss = self.losses.iter().find(|loss| loss.id() == id).ok_or(CommandError::LossEnded)?;
        Some(loss).filter(|loss| seen.is_none_or(|seen| seen == loss.serial)).ok_or(CommandError::AttentionChanged)
    }
}

impl Decider<'_> {
    /// Makes `delivery_failed` show these, which are all of the task's deliveries that call for attention.
    pub fn deliveries_failing(&mut self, losses: Vec<Loss>) {
        self.restate(AttentionCode::DeliveryFailed, Subject::Task, |_| true, losses);
    }

    /// `note` is the person's reason, which the history keeps.
    pub fn dismiss(
        &mut self,
        contents: &mut Contents,
        chosen: Chosen,
        actor: &str,
        note: Option<&str>,
    ) -> Result<&'static str, CommandError> {
        let (code, ended) = match chosen {
            Chosen::One(id, seen) => self.task.loss(id, seen).map(|loss| (loss.code, vec![loss.clone()]))?,
            Chosen::Code(code, _) if !self.task.has(code) => {
                return Ok("The task has no such attention, so nothing has changed.");
            }
            Chosen::Code(code, seen) => {
                let was_seen = |loss: &&Loss| loss.code == code && seen.is_none_or(|seen| loss.serial <= seen);
                (code, self.task.losses.iter().filter(was_seen).cloned().collect())
            }
        };
        let Some(effect) = self.task.dismissal_effect(code) else {
            return Ok("The attention stays, since the task cannot go on until it is mended.");
        };
        let first = ended.first().ok_or(CommandError::AttentionChanged)?;
        let named = Some(first).filter(|it| ended.len() == 1 && it.subject.is_particular());
        let named = named.map(|loss| format!(" ({})", loss.subject)).unwrap_or_default();
        let note = note.map(|note| format!(": {}", clip(note, MAX_NOTE_CHARS))).unwrap_or_default();
        self.log(EntryKind::Dismissed).by(actor).say(format!("{}{named}{note}", code.as_str()));

        contents.forget_lost_writes(&ended, &self.task.losses);
        self.task.losses.retain(|loss| !ended.contains(loss));
        let lasting = ended.iter().filter(|it| it.subject.is_particular() && !matches!(it.subject, Subject::Write(_)));
        self.task.dismissed.extend(lasting.map(Dismissed::of));
        if matches!(code, AttentionCode::Refused | AttentionCode::Overruled) {
            self.restate_lost_writes(contents, code);
        }
        if self.task.is_about_a_failed_fetch(code) {
            self.give_up_fetch();
        }
        self.settle(contents);
        let is_left = matches!(chosen, Chosen::Code(..)) && self.task.has(code);
        Ok(if is_left { "What you saw is cleared. What has been raised since then stays." } else { effect })
    }

    /// Puts on record why a person has mended a loss as they did.
    pub fn note_mend(&mut self, loss: &Loss, mend: crate::Mend, actor: &str, note: &str) {
        let detail = format!("{} ({}): {}", mend.as_str(), loss.code.as_str(), clip(note, MAX_NOTE_CHARS));
        self.log(EntryKind::Noted).by(actor).say(detail);
    }

    /// For trouble with the task as a whole.
    pub(super) fn raise(&mut self, code: AttentionCode, message: &str) {
        self.raise_loss(Loss::new(code, Subject::Task, message));
    }

    /// A loss that is raised already is brought up to date. Only the first of its code has an event.
    pub(super) fn raise_loss(&mut self, mut loss: Loss) {
        let index = self.task.losses.iter().position(|raised| raised.is(&loss));
        let raised = index.map(|index| &self.task.losses[index]);
        let unchanged = raised.filter(|raised| raised.substance() == loss.substance()).map(|raised| raised.serial);
        loss.since = raised.map_or(self.now, |raised| raised.since);
        loss.serial = unchanged.unwrap_or_else(|| self.next_serial());
        if !self.task.has(loss.code) {
            let (code, message) = (loss.code, loss.message.clone());
            self.log(EntryKind::AttentionRaised).fail(Some(format!("{}: {message}", code.as_str())));
            self.effects.events.push(Event::TaskAttention { code, message, test: self.task.test });
        }
        match index {
            Some(index) => self.task.losses[index] = loss,
            None => self.task.losses.push(loss),
        }
    }

    /// Makes the losses of a code whose subjects are `within` those of `present`, except for what a person has
    /// dismissed. `rest` is the subject of the loss that stands for those for which there is no room.
    pub(super) fn restate(
        &mut self,
        code: AttentionCode,
        rest: Subject,
        within: impl Fn(&Subject) -> bool,
        mut present: Vec<Loss>,
    ) {
        let task = &mut *self.task;
        let digests = Vec::from_iter(present.iter().map(Dismissed::of));
        task.dismissed.retain(|it| it.code != code || !within(&it.subject) || digests.contains(it));
        let mut digests = digests.iter();
        present.retain(|_| digests.next().is_some_and(|digest| !task.dismissed.contains(digest)));
        // A loss that a person may be looking at keeps its place.
        present.sort_by_key(|loss| !task.losses.iter().any(|raised| raised.is(loss)));
        if present.len() > MAX_OF_ONE_CODE {
            let count = present.drain(MAX_OF_ONE_CODE..).count();
            let message = format!("The task has {count} more of these. They are shown as the others are mended.");
            present.push(Loss::new(code, rest, &message).in_plain_words(code.summary(), Some(&message)));
        }
        present.iter().for_each(|loss| self.raise_loss(loss.clone()));
        self.end_losses(code, |loss| within(&loss.subject) && !present.iter().any(|it| it.is(loss)));
    }

    /// Gives attention that was already raised an event for what it says now.
    pub(super) fn tell_again(&mut self, code: AttentionCode) {
        let Some(Attention { message, .. }) = Attention::of(code, &self.task.losses) else { return };
        self.effects.events.retain(|told| !matches!(told, Event::TaskAttention { code: told, .. } if *told == code));
        self.effects.events.push(Event::TaskAttention { code, message, test: self.task.test });
    }

    /// For trouble with the task as a whole.
    pub(super) fn clear(&mut self, code: AttentionCode) {
        self.end_losses(code, |_| true);
    }

    pub(super) fn end_losses(&mut self, code: AttentionCode, has_ended: impl Fn(&Loss) -> bool) {
        let ended = self.task.losses.extract_if(.., |loss| loss.code == code && has_ended(loss)).count();
        if ended > 0 && !self.task.has(code) {
            self.log(EntryKind::AttentionCleared).say(code.as_str());
        }
    }
}

impl Dismissed {
    fn of(loss: &Loss) -> Self {
        Self { code: loss.code, subject: loss.subject.clone(), substance: loss.substance() }
    }
}
