//! The writes that did not take. Each stays a loss until all that it has lost is mended, or a person dismisses it.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Contents, Decider};
use crate::history::clip;
use crate::json::change::{Change, apply};
use crate::json::sets::SetKind;
use crate::operation::Operation;
use crate::{AttentionCode, Difference, Document, Loss, Mend, OperationId, Outcome, Party, Pointer, Policy, Shape};
use crate::{ShownDifference, Subject, compact_copy};

const MAX_LOST_WRITES: usize = 100;
const MAX_PARTS: usize = 200;
/// A write whose lost values are larger than this cannot be written again from here.
const MAX_KEPT_BYTES: usize = 32 * 1024;
const MAX_PARTS_SHOWN: usize = 8;
/// A long path must leave room for the peer's reason.
const MAX_PATH_CHARS: usize = 40;
const MAX_REASON_CHARS: usize = 300;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct LostWrite {
    code: AttentionCode,
    /// The task's serial number when it was lost.
    serial: u64,
    operation: Option<OperationId>,
    reason: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    clarification: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    advice: Option<String>,
    /// What is still lost.
    parts: Vec<Part>,
}

/// One value, comment or attachment.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Part {
    /// The whole task's, for a part that stands for more than is on record. No write mends that one.
    #[serde(skip_serializing_if = "is_whole_task")]
    path: Pointer,
    /// For a comment or an attachment: its [`Shape::marks`].
    #[serde(skip_serializing_if = "Vec::is_empty")]
    marks: Vec<u64>,
    /// `None` if it is too large, or is a file, whose bytes are not kept.
    #[serde(skip_serializing_if = "Option::is_none")]
    again: Option<Change>,
    #[serde(skip_serializing_if = "Option::is_none")]
    shown: Option<ShownDifference>,
}

impl Decider<'_> {
    pub(super) fn note_lost_write(
        &mut self,
        contents: &mut Contents,
        code: AttentionCode,
        operation: &Operation,
        outcome: &Outcome,
    ) {
        let text = |text: &String| clip(text, MAX_REASON_CHARS);
        let mut lost = LostWrite {
            code,
            serial: self.next_serial(),
            operation: Some(operation.id.clone()),
            reason: outcome.reason.as_ref().map(text).unwrap_or_default(),
            clarification: outcome.clarification.as_ref().map(text),
            advice: self.advice(contents, operation, outcome).filter(|_| code == AttentionCode::Overruled),
            parts: parts_of(operation, outcome, &self.policy.shape, contents.base_value()),
        };
        // Its comments and attachments can be lost later than its values.
        let all = &mut contents.pending.lost_writes;
        for earlier in all.extract_if(.., |earlier| earlier.code == code && earlier.operation == lost.operation) {
            lost.parts.splice(..0, earlier.parts);
        }
        all.push(lost);

        let mut places = (0..all.len()).filter(|index| all[*index].code == code);
        if let Some((oldest, next)) = places.next().zip(places.next()).filter(|_| all.len() > MAX_LOST_WRITES) {
            all[next].parts.push(Part::default());
            all.remove(oldest);
        }
        self.restate_lost_writes(contents, code);
    }

    /// Ends each part that a later write has put right, or that the master now holds.
    pub(super) fn mend_lost_writes(&mut self, contents: &mut Contents, confirmed: &Operation) {
        let (policy, base) = (self.policy, contents.base.clone());
        self.end_parts(contents, |lost, part| {
            let is_replaced = match &part.marks[..] {
                [] => !is_whole_task(&part.path) && confirmed.paths.iter().any(|path| path.covers(&part.path)),
                marks => marks.iter().any(|mark| confirmed.added.contains(mark)),
            };
            let is_later = lost.serial < confirmed.serial;
            (is_later && is_replaced) || base.as_ref().is_some_and(|it| part.is_in(it, policy))
        });
    }

    /// The write `by` carries what can be written again of this loss. If that is lost too, it is a loss of its own.
    pub fn take_over(&mut self, contents: &mut Contents, loss: &Loss, by: &OperationId) {
        contents.pending.operations.iter_mut().filter(|it| it.id == *by).for_each(|it| it.repeats_loss = true);
        self.end_parts(contents, |lost, part| lost.is(loss) && part.again.is_some());
    }

    pub(super) fn restate_lost_writes(&mut self, contents: &Contents, code: AttentionCode) {
        let present = contents.pending.lost_writes.iter().filter(|lost| lost.code == code).map(LostWrite::as_loss);
        self.restate(code, Subject::Task, |subject| *subject != Subject::Objection, present.collect());
    }

    fn end_parts(&mut self, contents: &mut Contents, has_ended: impl Fn(&LostWrite, &Part) -> bool) {
        let mut codes = Vec::new();
        contents.pending.lost_writes.retain_mut(|lost| {
            let mut parts = std::mem::take(&mut lost.parts);
            let ended = parts.extract_if(.., |part| has_ended(lost, part)).count();
            lost.parts = parts;
            codes.extend((ended > 0 && !codes.contains(&lost.code)).then_some(lost.code));
            ended == 0 || !lost.parts.is_empty()
        });
        codes.into_iter().for_each(|code| self.restate_lost_writes(contents, code));
    }

    /// Names the `compare` setting that would fit, if this write loses where one had lost before it was made.
    fn advice(&self, contents: &Contents, operation: &Operation, outcome: &Outcome) -> Option<String> {
        let shape = &self.policy.shape;
        let is_earlier = |lost: &&LostWrite| lost.code == AttentionCode::Overruled && lost.serial < operation.serial;
        let earlier = contents.pending.lost_writes.iter().filter(is_earlier).flat_map(|lost| &lost.parts);
        let again = outcome.differences.iter().find(|difference| {
            let path = difference.path.up_to_array(contents.base_value());
            shape.set_at(&path).is_none() && earlier.clone().any(|part| part.path.overlaps(&path))
        })?;
        let (path, setting) = (&again.path, again.fitting_setting(&shape.status, contents.base_value()));
        Some(format!(
            "Writes to {path} keep losing. If that is the master's habit, add under the link's compare: {setting}"
        ))
    }
}

impl Contents {
    /// The task with what a write has lost put back. `None` if nothing of it can be.
    pub fn with_lost_write(&self, loss: &Loss, shape: &Shape) -> Option<Value> {
        let lost = self.pending.lost_writes.iter().find(|lost| lost.is(loss))?;
        let changes = Vec::from_iter(lost.parts.iter().flat_map(|part| &part.again));
        let mut task = self.view.as_ref().map_or_else(|| self.base_value().clone(), Document::to_value);
        apply(&mut task, changes.iter().copied(), shape);
        (!changes.is_empty()).then_some(task)
    }

    /// The attachments that the peer has not taken, each with the reason.
    pub fn lost_attachments<'a>(&'a self, shape: &'a Shape) -> impl Iterator<Item = (String, &'a str)> {
        self.pending.lost_writes.iter().flat_map(move |lost| {
            let attachments = lost.parts.iter().filter(|part| part.path == shape.attachments.path);
            attachments.filter_map(|part| Some((crate::backend::spelled(&part.shown.as_ref()?.record), &*lost.reason)))
        })
    }

    /// `raised` are all of the task's losses. One without a subject stands for the lost writes that are not among them.
    pub(super) fn forget_lost_writes(&mut self, dismissed: &[Loss], raised: &[Loss]) {
        self.pending.lost_writes.retain(|lost| {
            let stands_for_it = |loss: &Loss| {
                loss.code == lost.code && loss.subject == Subject::Task && !raised.iter().any(|it| lost.is(it))
            };
            !dismissed.iter().any(|loss| lost.is(loss) || stands_for_it(loss))
        });
    }
}

impl LostWrite {
    fn subject(&self) -> Subject {
        Subject::Write(self.operation.as_ref().map_or_else(|| self.serial.to_string(), ToString::to_string))
    }

    fn is(&self, loss: &Loss) -> bool {
        self.code == loss.code && self.subject() == loss.subject
    }

    fn as_loss(&self) -> Loss {
        let paths = self.parts.iter().map(|part| clip(&part.path.to_string(), MAX_PATH_CHARS));
        let mut paths = Vec::from_iter(paths.filter(|path| !path.is_empty()).take(MAX_PARTS_SHOWN));
        paths.dedup();
        let values = self.parts.iter().filter(|part| !matches!(part.again, Some(Change::MakeObject(_)))).count();
        let more = values.checked_sub(MAX_PARTS_SHOWN).filter(|more| *more > 0);
        paths.extend(more.map(|more| format!("and {more} more")));
        let to = if paths.is_empty() { String::new() } else { format!(" to {}", paths.join(", ")) };
        let unshown = more.map(|_| format!("Only {MAX_PARTS_SHOWN} of its {values} lost values are shown here."));
        let detail = unshown.into_iter().chain(self.clarification.clone()).reduce(|one, other| one + " " + &other);
        let (state, summary) = match self.code {
            AttentionCode::Refused => ("rejected", format!("A change was refused: {}", self.reason)),
            _ => ("overruled", self.code.summary().to_owned()),
        };
        let why = Vec::from_iter([&self.reason].into_iter().chain(&self.clarification).map(String::as_str)).join(": ");
        let message = format!("The write {}{to} was {state}: {why}", self.subject());
        let can_repeat = self.parts.iter().any(|part| part.again.is_some());
        let mut loss = Loss::new(self.code, self.subject(), &message)
            .in_plain_words(&summary, detail.as_deref())
            .mended_by(Party::Desk, if can_repeat { &[Mend::WriteAgain] } else { &[] });
        loss.differences = self.parts.iter().filter_map(|part| part.shown.clone()).take(MAX_PARTS_SHOWN).collect();
        loss.advice.clone_from(&self.advice);
        loss
    }
}

impl Part {
    fn is_in(&self, base: &Document, Policy { compare, shape, .. }: &Policy) -> bool {
        match &self.again {
            Some(Change::Add(kind, members)) => {
                members.iter().all(|member| kind.of(shape).members(base.value()).find(member).is_some())
            }
            Some(Change::MakeObject(path)) => path.get(base.value()).is_some_and(Value::is_object),
            Some(edit) => compare.same(&self.path, edit.value(), self.path.get(base.value())),
            None => false,
        }
    }
}

fn is_whole_task(path: &Pointer) -> bool {
    path.keys().is_empty()
}

/// An operation's own changes say exactly what it asked for. One that ended before it was offered has only differences.
fn parts_of(operation: &Operation, outcome: &Outcome, shape: &Shape, base: &Value) -> Vec<Part> {
    let member = |it: &Difference| Some(Change::Add(shape.set_at(&it.path)?, [compact_copy(&it.ours)].into()));
    let edit = |it: &Difference| match *it.ours {
        Value::Null => Change::Remove(it.path.clone()),
        _ => Change::Set(it.path.clone(), it.ours.clone()),
    };
    let mut changes = Vec::from_iter(operation.changes.iter().filter(|change| change.edit().is_some()).cloned());
    let has_edits = !changes.is_empty();
    changes.extend(outcome.differences.iter().filter_map(|it| member(it).or_else(|| (!has_edits).then(|| edit(it)))));

    let is_kept = changes.len() <= MAX_PARTS && serde_json::to_writer(&mut [0; MAX_KEPT_BYTES][..], &changes).is_ok();
    let beyond = (changes.len() > MAX_PARTS).then(Part::default);
    let part = |(index, change): (usize, Change)| {
        let path = change.path(shape).clone();
        let (marks, ours, theirs) = match &change {
            Change::Add(kind, members) => {
                (shape.marks(*kind, &members[0]).to_vec(), shape.label(*kind, &members[0]), None)
            }
            edit => {
                let difference = outcome.differences.iter().find(|difference| difference.path == path);
                (Vec::new(), edit.value(), difference.map(|it| &*it.theirs).or(path.get(base)))
            }
        };
        let [ours, theirs] = [ours, theirs].map(Option::unwrap_or_default);
        let is_shown = index < 4 * MAX_PARTS_SHOWN && !matches!(change, Change::MakeObject(_));
        let shown = is_shown.then(|| ShownDifference::new(&path.to_string(), theirs, ours, outcome.state.as_str()));
        let is_file = matches!(change, Change::Add(SetKind::Attachments, _)) && shape.attachments.carrier.is_some();
        Part { path, marks, shown, again: (is_kept && !is_file).then_some(change) }
    };
    changes.into_iter().take(MAX_PARTS).enumerate().map(part).chain(beyond).collect()
}
